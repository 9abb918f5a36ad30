// Turns a list of edits into a label map. The list is replayed whole each time, so undoing is dropping its last entry.
import { max } from "d3-array";
import { InputError } from "../../core/errors.ts";
import { formatNumber } from "../../core/format-number.ts";
import {
  type Affine,
  type Box,
  boundsMm,
  centredGrid,
  type Grid,
  refineGrid,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelCount,
  voxelSizeMm,
} from "../../core/grid.ts";
import { sampleNearest } from "../../core/resample.ts";
import { type LabelMap, type Lesion, labelOutlines, type Outlines, surveyLabels } from "../outlines.ts";
import { NEIGHBOURS } from "../point/neighbours.ts";
import type { PointOutlines } from "../point/outline-points.ts";
import { type Edit, isShape, type ShapeEdit } from "./edits.ts";
import { boxOver, boxOverAll, forRows, gridOf, type Patch, refinedPatch, spherePatch, strokePatch } from "./patches.ts";

export interface Drawing {
  labelMap: Required<LabelMap>;
  /** Every label that has voxels. */
  labels: (Lesion & { isLesion: boolean })[];
  /** Absent until there is a lesion. */
  outlines?: Outlines;
  /** A number for the next new lesion. */
  freeLabel: number;
  warnings: string[];
}

export interface DrawingOptions {
  /** Outlines to begin with. */
  base?: LabelMap;
  /** `outlinePoints` for one point of the study. */
  outlinePoint(pointMm: Vec3): Promise<PointOutlines>;
}

interface Shape {
  edit: ShapeEdit;
  /** 1 inside. A point's also holds the labels of its neighbours. */
  patch: Patch;
  warnings: string[];
}

/** A larger outline that the user brings starts as a neighbouring tissue, such as an organ. */
const LARGEST_LESION_ML = 100;
/** Coarser label maps are refined before they are drawn on. */
const FINEST_VOXEL_MM = 1.5;
const MOST_VOXELS = 2 ** 29;
/** The lattice that `outlinePoints` uses. */
const WHOLE_MILLIMETRES: Affine = centredGrid([1, 1, 1], [1, 1, 1]).affine;
const ONE_VOXEL: Box = { start: [0, 0, 0], shape: [1, 1, 1] };
const DEFAULT_NAMES = { point: "lesion", sphere: "sphere", paint: "painted" };

const gridAround = ({ lowMm, highMm }: Lesion): Grid =>
  centredGrid(
    [1, 1, 1],
    vec3((axis) => highMm[axis] - lowMm[axis]),
    vec3((axis) => (lowMm[axis] + highMm[axis]) / 2),
  );

const labelArray = (highest: number, length: number): VoxelArray =>
  new (highest < 256 ? Uint8Array : Int32Array)(length);

function applyShapes(shapes: Shape[], whole: Patch, neighbours: Set<number>): void {
  const { data } = whole;
  const visit = ({ patch }: Shape, change: (value: number, index: number) => void): void =>
    forRows(patch, whole, (from, to, length) => {
      for (let i = 0; i < length; i++) if (patch.data[from + i]) change(patch.data[from + i], to + i);
    });
  for (const shape of shapes.filter(({ edit }) => edit.kind === "point" && neighbours.size > 0)) {
    visit(shape, (value, index) => {
      if (value > 1 && data[index] === 0 && neighbours.has(value)) data[index] = value;
    });
  }
  const beneath = shapes.some(({ edit }) => edit.kind === "erase") ? data.slice() : data;
  for (const shape of shapes) {
    const { kind, label } = shape.edit;
    visit(shape, (value, index) => {
      if (kind !== "erase" && value === 1) data[index] = label;
      else if (kind === "erase" && data[index] === label) data[index] = beneath[index] === label ? 0 : beneath[index];
    });
  }
}

/** Returns the function that draws. It remembers each edit's voxels, so a call costs little more than its new edits. */
export function openDrawing({ base, outlinePoint }: DrawingOptions): (edits: Edit[]) => Promise<Drawing> {
  const given = base ? surveyLabels(base).lesions : [];
  const factors = vec3((axis) => (base ? Math.floor(voxelSizeMm(base.volume)[axis] / FINEST_VOXEL_MM) || 1 : 1));
  const lattice = base ? refineGrid(base.volume, factors).affine : WHOLE_MILLIMETRES;
  const highestGiven = max(given, ({ label }) => label) ?? 0;
  let basePatch: Patch | undefined;
  const known = new Map<string, Shape>();
  // Two label maps can hold the same lesion among different neighbours.
  const identity = crypto.randomUUID();

  function croppedBase({ volume }: LabelMap, refinement: Vec3): Patch {
    const boxes = given.map((lesion) => boxOver(volume.affine, gridAround(lesion)));
    const { start, shape } = boxOverAll(boxes.length > 0 ? boxes : [ONE_VOXEL]);
    const first = vec3((axis) => Math.max(0, start[axis]));
    const size = vec3((axis) => Math.min(volume.shape[axis], start[axis] + shape[axis]) - first[axis]);
    return refinedPatch(volume, { start: first, shape: size }, refinement, (length) =>
      labelArray(highestGiven, length),
    );
  }

  /** Without its empty margins, which are most of a label map on a CT's grid. */
  function untouchedBase(labelMap: LabelMap): Volume<VoxelArray> {
    const patch = croppedBase(labelMap, [1, 1, 1]);
    return { ...gridOf(labelMap.volume.affine, patch), data: patch.data };
  }

  async function shapeOf(edit: ShapeEdit): Promise<Shape> {
    if (edit.kind === "sphere") return { edit, patch: spherePatch(lattice, edit), warnings: [] };
    if (edit.kind !== "point") return { edit, patch: strokePatch(lattice, edit.pathMm, edit.diameterMm), warnings: [] };
    const { labelMap, warnings } = await outlinePoint(edit.atMm);
    // Among the user's own tissues, only the lesion is taken.
    const box = boxOver(lattice, base ? gridAround(labelOutlines(labelMap, [1]).lesions[0]) : labelMap.volume);
    const { data } = base ? sampleNearest(labelMap.volume, gridOf(lattice, box)) : labelMap.volume;
    return { edit, patch: { ...box, data }, warnings };
  }

  function join(shapes: Shape[], removed: Set<number>): Patch {
    basePatch ??= base && croppedBase(base, factors);
    const parts: Box[] = [...(basePatch ? [basePatch] : []), ...shapes.map(({ patch }) => patch)];
    const box = boxOverAll(parts.length > 0 ? parts : [ONE_VOXEL]);
    if (voxelCount(box) > MOST_VOXELS) {
      throw new InputError(
        `The outlines would span ${formatNumber(voxelCount(box) / 1e6)} million voxels, too many to edit.`,
      );
    }
    const data = labelArray(Math.max(highestGiven, max(shapes, ({ edit }) => edit.label) ?? 0), voxelCount(box));
    const source = basePatch?.data;
    if (source)
      forRows(basePatch as Patch, box, (from, to, length) => data.set(source.subarray(from, from + length), to));
    for (const { label } of given.filter(({ label }) => removed.has(label))) {
      for (let index = data.indexOf(label); index >= 0; index = data.indexOf(label, index)) data[index] = 0;
    }
    const neighbours = base ? [] : NEIGHBOURS.map(({ label }) => label).filter((label) => !removed.has(label));
    applyShapes(shapes, { ...box, data }, new Set(neighbours));
    return { ...box, data };
  }

  return async (edits) => {
    const removed = new Set(edits.filter(({ kind }) => kind === "remove").map(({ label }) => label));
    const shapes: Shape[] = [];
    for (const edit of edits.filter(isShape).filter(({ label }) => !removed.has(label))) {
      const key = JSON.stringify(edit);
      known.set(key, known.get(key) ?? (await shapeOf(edit)));
      shapes.push(known.get(key) as Shape);
    }
    const joined = base && shapes.length === 0 && removed.size === 0 ? undefined : join(shapes, removed);
    const volume = joined ? { ...gridOf(lattice, joined), data: joined.data } : untouchedBase(base as LabelMap);

    const names = new Map((base ? given : NEIGHBOURS).map(({ label, name }) => [label, name]));
    const lesions = new Set(given.filter(({ volumeMl }) => volumeMl <= LARGEST_LESION_ML).map(({ label }) => label));
    for (const edit of edits) {
      const { kind, label } = edit;
      if (kind === "name") names.set(label, edit.name);
      else if (kind === "role") lesions[edit.isLesion ? "add" : "delete"](label);
      else if (kind !== "erase" && kind !== "remove" && !names.has(label)) {
        names.set(label, `${DEFAULT_NAMES[kind]} ${label}`);
        lesions.add(label);
      }
    }
    let freeLabel = 1;
    while (names.has(freeLabel)) freeLabel++;

    const all = surveyLabels({ volume, names });
    const labels = all.lesions.map((lesion) => ({ ...lesion, isLesion: lesions.has(lesion.label) }));
    const revisionIn: Outlines["revisionIn"] = ({ lowMm, highMm }) => {
      const isNear = ({ patch }: Shape): boolean => {
        const own = boundsMm(gridOf(lattice, patch));
        return lowMm.every((low, axis) => low < own.highMm[axis] && highMm[axis] > own.lowMm[axis]);
      };
      const renamed = edits.filter(({ kind }) => kind === "name");
      const gone = [...given, ...NEIGHBOURS].filter(({ label }) => removed.has(label));
      return JSON.stringify([identity, shapes.filter(isNear).map(({ edit }) => edit), renamed, gone]);
    };
    const fitted = all.lesions.filter(({ label }) => lesions.has(label));
    return {
      labelMap: { volume, names: new Map(labels.map(({ label, name }) => [label, name])) },
      labels,
      outlines: fitted.length > 0 ? { ...all, lesions: fitted, revisionIn } : undefined,
      freeLabel,
      warnings: shapes.flatMap(({ edit, warnings }) =>
        warnings.map((text) => text.replace("point 1", () => names.get(edit.label) as string)),
      ),
    };
  };
}
