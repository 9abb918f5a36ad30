import { range, sort } from "d3-array";
import { InputError, requireInRange } from "../core/errors.ts";
import {
  boundsMm,
  distanceMm,
  type Grid,
  subGrid,
  transformPoint,
  translateGrid,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelVolumeMl,
} from "../core/grid.ts";
import { labelFractions } from "../core/label-fractions.ts";
import { type Sphere, sphereFractions, sphereVolumeMl } from "../phantoms/sphere.ts";

export interface BoundsMm {
  lowMm: Vec3;
  highMm: Vec3;
}

export interface Lesion extends BoundsMm {
  label: number;
  name: string;
  volumeMl: number;
  centreMm: Vec3;
}

/** Lesions and their neighbouring tissues, from any source. */
export interface Outlines {
  lesions: Lesion[];
  nameOf(label: number): string;
  /** The fraction of each voxel that each label fills, for the labels that reach the grid. */
  fractions(grid: Grid): Map<number, Float32Array>;
  /** From an editor: a text that changes whenever a label or a name inside `bounds` does. */
  revisionIn?: (bounds: BoundsMm) => string;
}

export interface LabelMap {
  volume: Volume<VoxelArray>;
  names?: Map<number, string>;
}

const MOST_LABELS = 4096;
const MOST_LESIONS = 500;

interface Tally {
  count: number;
  sums: number[];
  low: number[];
  high: number[];
}

/** One pass over the map, a run of equal labels at a time. */
function tallyLabels({ data, shape: [width, depth] }: Volume<VoxelArray>): Map<number, Tally> {
  const tallies = new Map<number, Tally>();
  const addRun = (label: number, line: number, first: number, last: number): void => {
    let tally = tallies.get(label);
    if (!tally) {
      if (!(Number.isInteger(label) && label > 0) || tallies.size >= MOST_LABELS) {
        throw new InputError(
          `The label map holds the value ${label}, but labels are at most ${MOST_LABELS} different whole numbers above 0.`,
        );
      }
      tally = { count: 0, sums: [0, 0, 0], low: [Infinity, Infinity, Infinity], high: [0, 0, 0] };
      tallies.set(label, tally);
    }
    tally.count += last - first + 1;
    for (let axis = 0; axis < 3; axis++) {
      const across = axis === 1 ? line % depth : Math.floor(line / depth);
      tally.sums[axis] += (last - first + 1) * (axis === 0 ? (first + last) / 2 : across);
      tally.low[axis] = Math.min(tally.low[axis], axis === 0 ? first : across);
      tally.high[axis] = Math.max(tally.high[axis], axis === 0 ? last : across);
    }
  };
  const bytes = data instanceof Uint8Array && new DataView(data.buffer, data.byteOffset, data.length);
  for (let line = 0, start = 0; start < data.length; line++, start += width) {
    for (let index = start, end = start + width; index < end; ) {
      const [label, first] = [data[index], index++];
      // Most runs are long, so bytes are compared four at a time.
      if (bytes) while (index + 4 <= end && bytes.getUint32(index, true) === label * 0x01010101) index += 4;
      while (index < end && data[index] === label) index++;
      if (label !== 0) addRun(label, line, first - start, index - 1 - start);
    }
  }
  return tallies;
}

/** Every label that the map holds, in order, as a lesion. */
export function surveyLabels({ volume, names }: LabelMap): Outlines {
  const nameOf = (label: number): string => names?.get(label) ?? `label ${label}`;
  const lesions = sort(tallyLabels(volume), ([label]) => label).map(([label, { count, sums, low, high }]) => {
    return {
      label,
      name: nameOf(label),
      volumeMl: count * voxelVolumeMl(volume),
      centreMm: transformPoint(
        volume.affine,
        vec3((axis) => sums[axis] / count),
      ),
      ...boundsMm(
        subGrid(volume, { start: vec3((axis) => low[axis]), shape: vec3((axis) => high[axis] - low[axis] + 1) }),
      ),
    };
  });
  return { lesions, nameOf, fractions: (grid) => labelFractions(volume, grid) };
}

/** `lesionLabels` are the labels to centre a VOI on; the others are their neighbours. Default: every label. */
export function labelOutlines(labelMap: LabelMap, lesionLabels?: number[]): Outlines {
  const all = surveyLabels(labelMap);
  const present = all.lesions.map(({ label }) => label);
  if (present.length === 0) throw new InputError("The label map is empty: every voxel is 0.");
  const wanted = [...new Set(lesionLabels ?? present)];
  requireInRange("The number of lesions", wanted.length, 1, MOST_LESIONS);
  const lesions = wanted.map((label) => {
    if (present.includes(label)) return all.lesions[present.indexOf(label)];
    throw new InputError(`The label map has no label ${label}. It has ${present.slice(0, 50).join(", ")}.`);
  });
  return { ...all, lesions };
}

export function shiftLesion(lesion: Lesion, shiftMm: Vec3): Lesion {
  const [centreMm, lowMm, highMm] = [lesion.centreMm, lesion.lowMm, lesion.highMm].map((point) =>
    vec3((axis) => point[axis] + shiftMm[axis]),
  );
  return { ...lesion, centreMm, lowMm, highMm };
}

export function shiftOutlines(outlines: Outlines, shiftMm: Vec3): Outlines {
  return {
    nameOf: outlines.nameOf,
    lesions: outlines.lesions.map((lesion) => shiftLesion(lesion, shiftMm)),
    fractions: (grid) =>
      outlines.fractions(
        translateGrid(
          grid,
          vec3((axis) => -shiftMm[axis]),
        ),
      ),
  };
}

/** Labelled 1, 2, … in the order given. */
export function sphereOutlines(spheres: Sphere[]): Outlines {
  requireInRange("The number of spheres", spheres.length, 1, MOST_LESIONS);
  const nameOf = (label: number): string => `sphere ${label}`;
  const lesions = spheres.map((sphere, index) => {
    const { centreMm, diameterMm } = sphere;
    requireInRange("A sphere's diameter in mm", diameterMm, 1, 400);
    const touched = spheres
      .slice(0, index)
      .findIndex((other) => 2 * distanceMm(centreMm, other.centreMm) < diameterMm + other.diameterMm);
    if (touched >= 0)
      throw new InputError(`Spheres ${touched + 1} and ${index + 1} overlap. Outline them in a label map instead.`);
    const [lowMm, highMm] = [-0.5, 0.5].map((side) => vec3((axis) => centreMm[axis] + side * diameterMm));
    return { label: index + 1, name: nameOf(index + 1), volumeMl: sphereVolumeMl(sphere), centreMm, lowMm, highMm };
  });
  return {
    lesions,
    nameOf,
    fractions(grid) {
      const { lowMm, highMm } = boundsMm(grid);
      const reaching = lesions.filter((lesion) =>
        range(3).every((axis) => lesion.lowMm[axis] < highMm[axis] && lesion.highMm[axis] > lowMm[axis]),
      );
      return new Map(reaching.map(({ label }) => [label, sphereFractions(grid, spheres[label - 1])]));
    },
  };
}
