import type { Vec3 } from "../../core/grid.ts";

/** One step in drawing outlines. Coordinates are LPS in mm. */
export type Edit =
  /** Outlines the lesion at a point from the CT. */
  | { kind: "point"; label: number; atMm: Vec3 }
  | { kind: "sphere"; label: number; centreMm: Vec3; diameterMm: number }
  /** A ball moved along a path. Erasing gives the label's voxels back to the tissue beneath. */
  | { kind: "paint" | "erase"; label: number; pathMm: Vec3[]; diameterMm: number }
  | { kind: "remove"; label: number }
  | { kind: "name"; label: number; name: string }
  /** A label that is no lesion is fitted only as a lesion's neighbour. */
  | { kind: "role"; label: number; isLesion: boolean };

export type ShapeEdit = Extract<Edit, { kind: "point" | "sphere" | "paint" | "erase" }>;

export function isShape(edit: Edit): edit is ShapeEdit {
  return ["point", "sphere", "paint", "erase"].includes(edit.kind);
}
