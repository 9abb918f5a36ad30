// A maximum-intensity projection that turns about the patient's long axis, with masks as shaded bodies in it.
import { type Vec3, type Volume, voxelCentreMm } from "../../core/grid.ts";
import type { Rgba } from "./outlines.ts";

export interface Scene {
  /** On cubic voxels along the patient's axes. */
  image: Volume;
  /** On the same grid. */
  bodies: { fractions: Float32Array; colour: Rgba }[];
}

export interface Projection {
  picture: ImageData;
  /** Where a pixel's ray meets a body, or else its highest value. */
  pointAt(column: number, row: number): Vec3 | undefined;
}

const BODY_FROM = 0.3;

/** Each column's ray, as positions in a slice from near to far. At 0° the patient faces the viewer. */
function rays([nx, ny]: Vec3, angleDeg: number): Int32Array[] {
  const width = Math.ceil(Math.max(nx, ny) / 2) * 2 + (nx % 2);
  const [sin, cos] = [Math.sin((angleDeg * Math.PI) / 180), Math.cos((angleDeg * Math.PI) / 180)];
  return Array.from({ length: width }, (_, column) =>
    Int32Array.from({ length: width }, (_, depth) => {
      const [across, along] = [column - (width - 1) / 2, depth - (width - 1) / 2];
      const i = Math.round((nx - 1) / 2 + across * cos - along * sin);
      const j = Math.round((ny - 1) / 2 + across * sin + along * cos);
      return i >= 0 && j >= 0 && i < nx && j < ny ? i + nx * j : -1;
    }),
  );
}

export function project({ image, bodies }: Scene, angleDeg: number, highest: number): Projection {
  const { shape, data } = image;
  const columns = rays(shape, angleDeg);
  const [width, height] = [columns.length, shape[2]];
  const picture = new ImageData(width, height);
  const hits = new Int32Array(width * height).fill(-1);
  const brightest = bodies.length > 0 ? 130 : 255;
  for (let pixel = 0; pixel < hits.length; pixel++) {
    const ray = columns[pixel % width];
    const slice = shape[0] * shape[1] * (height - 1 - Math.floor(pixel / width));
    let most = 0;
    for (let depth = 0; depth < width; depth++) {
      if (ray[depth] < 0 || !(data[slice + ray[depth]] > most)) continue;
      hits[pixel] = slice + ray[depth];
      most = data[hits[pixel]];
    }
    const grey = brightest * Math.min(1, most / highest);
    let [colour, nearest] = [[grey, grey, grey], width];
    for (const { fractions, colour: own } of bodies) {
      let [first, thickness] = [width, 0];
      for (let depth = 0; depth < width; depth++) {
        if (ray[depth] < 0 || fractions[slice + ray[depth]] < BODY_FROM) continue;
        first = Math.min(first, depth);
        thickness += fractions[slice + ray[depth]];
      }
      if (first >= nearest) continue;
      // Nearer is brighter, and a tube's rim is darker than its middle.
      const light = (1.25 - (0.8 * first) / width) * Math.min(1, 0.45 + 0.18 * thickness);
      [colour, nearest, hits[pixel]] = [own.slice(0, 3).map((channel) => channel * light), first, slice + ray[first]];
    }
    picture.data.set([...colour, 255], 4 * pixel);
  }
  return {
    picture,
    pointAt: (column, row) => {
      const voxel = column >= 0 && column < width ? hits[Math.floor(row) * width + Math.floor(column)] : -1;
      return voxel >= 0 ? voxelCentreMm(image, voxel) : undefined;
    },
  };
}
