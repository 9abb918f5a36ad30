import { max, min, range } from "d3-array";
import { weightedMean } from "../../core/arrays.ts";
import { boxBetween } from "../../core/box.ts";
import { InputError } from "../../core/errors.ts";
import {
  type Box,
  boundsMm,
  type Grid,
  invertAffine,
  subGrid,
  transformPoint,
  type Vec3,
  vec3,
  voxelCount,
  voxelSizeMm,
} from "../../core/grid.ts";
import type { ProjectionGeometry } from "../../core/projections.ts";
import type { Acquisition } from "../acquisition.ts";
import { imageGrid, type Layout } from "../layout.ts";
import type { Lesion, Outlines } from "../outlines.ts";
import { type Response, systemFwhmMm } from "../response.ts";

/** The small volume whose tissues are fitted. All activity outside it comes from the reconstruction. */
export interface Voi {
  lesions: Lesion[];
  /** The system's resolution there. */
  fwhmMm: number;
  marginMm: number;
  /** Of the layout's grid. */
  box: Box;
  grid: Grid;
  /** For each voxel of the box, the largest step along any axis to the nearest lesion. */
  distanceMm: Float32Array;
  /** 1 within the margin, wherever the model allows activity. */
  mask: Float32Array;
  /** Of each voxel of the box, for the labels that reach it. */
  labelFractions: Map<number, Float32Array>;
}

/** Any nearer, and the lesion's blur in the reconstruction crosses the VOI's edge and biases it low. */
const MARGIN_FWHMS = 1.5;
/** Lesions with a smaller gap reach into each other's VOI. */
const TOGETHER_WITHIN_FWHMS = 2;
/** A voxel belongs to the lesion, for placing the VOI, from this share of the lesion's fullest voxel. */
const OCCUPIED_FROM = 0.2;

const describe = ({ name, centreMm }: Lesion): string => `${name}, at (${centreMm.map(Math.round).join(", ")}) mm LPS,`;

function reachesOutside({ lowMm, highMm }: Lesion, grid: Grid, slackMm: number): boolean {
  const bounds = boundsMm(grid);
  return range(3).some(
    (axis) => lowMm[axis] < bounds.lowMm[axis] - slackMm || highMm[axis] > bounds.highMm[axis] + slackMm,
  );
}

function holdsPoint(grid: Grid, pointMm: Vec3): boolean {
  return transformPoint(invertAffine(grid.affine), pointMm).every(
    (index, axis) => index >= -0.5 && index <= grid.shape[axis] - 0.5,
  );
}

/** Refuses lesions that the scan or the CT did not see, and returns warnings of those that the detector's edge cuts. */
export function checkLesions(lesions: Lesion[], { geometry, anatomy }: Acquisition): string[] {
  const warnings: string[] = [];
  const field = imageGrid(geometry);
  for (const lesion of lesions) {
    if (!holdsPoint(field, lesion.centreMm)) {
      const { lowMm, highMm } = boundsMm(field);
      const extent = ["x", "y", "z"]
        .map((name, axis) => `${name} ${Math.round(lowMm[axis])} to ${Math.round(highMm[axis])}`)
        .join(", ");
      throw new InputError(
        `The lesion ${describe(lesion)} lies outside the SPECT field of view (${extent}). Coordinates are LPS, not RAS.`,
      );
    }
    if (anatomy && (!holdsPoint(anatomy, lesion.centreMm) || reachesOutside(lesion, anatomy, geometry.rowMm))) {
      throw new InputError(
        `The lesion ${describe(lesion)} reaches outside the CT or attenuation map, so its attenuation is unknown.`,
      );
    }
    if (reachesOutside(lesion, field, 1)) {
      warnings.push(
        `${lesion.name} reaches outside the field of view. Its total activity assumes the same concentration in the unseen part.`,
      );
    }
  }
  return warnings;
}

/** Each lesion by itself, or with those that are too close to fit apart. */
export function groupLesions(lesions: Lesion[], geometry: ProjectionGeometry, response: Response): Lesion[][] {
  const fwhms = new Map(lesions.map((lesion) => [lesion, systemFwhmMm(response, geometry, lesion.centreMm)]));
  const fwhmOf = (lesion: Lesion): number => fwhms.get(lesion) as number;
  const areClose = (a: Lesion, b: Lesion): boolean =>
    Math.hypot(...vec3((axis) => Math.max(0, a.lowMm[axis] - b.highMm[axis], b.lowMm[axis] - a.highMm[axis]))) <
    TOGETHER_WITHIN_FWHMS * Math.max(fwhmOf(a), fwhmOf(b));
  let groups: Lesion[][] = [];
  for (const lesion of lesions) {
    const joined = groups.filter((group) => group.some((other) => areClose(lesion, other)));
    groups = [...groups.filter((group) => !joined.includes(group)), [...joined.flat(), lesion]];
  }
  return groups;
}

/** The voxels of `grid` that the lesions touch, and those whose centres lie within `marginMm` of them. */
export function boxAround(grid: Grid, lesions: Lesion[], marginMm: number): Box {
  const toIndex = invertAffine(grid.affine);
  const low = transformPoint(
    toIndex,
    vec3((axis) => (min(lesions, (lesion) => lesion.lowMm[axis]) as number) - marginMm),
  );
  const high = transformPoint(
    toIndex,
    vec3((axis) => (max(lesions, (lesion) => lesion.highMm[axis]) as number) + marginMm),
  );
  return boxBetween(
    grid,
    vec3((axis) => low[axis] + 0.501),
    vec3((axis) => high[axis] - 0.501),
  );
}

/** The chessboard distance from the zeros, one axis at a time, for distances up to `reachMm`. */
function spreadDistances(distanceMm: Float32Array, grid: Grid, reachMm: number): void {
  const voxelMm = voxelSizeMm(grid);
  let stride = 1;
  for (const [axis, length] of grid.shape.entries()) {
    const before = distanceMm.slice();
    const steps = Math.ceil(reachMm / voxelMm[axis]);
    for (let index = 0; index < before.length; index++) {
      const along = Math.floor(index / stride) % length;
      let nearest = before[index];
      for (let step = 1; step <= steps && step * voxelMm[axis] < nearest; step++) {
        const lower = along >= step ? before[index - step * stride] : nearest;
        const upper = along + step < length ? before[index + step * stride] : nearest;
        nearest = Math.min(nearest, Math.max(step * voxelMm[axis], Math.min(lower, upper)));
      }
      distanceMm[index] = nearest;
    }
    stride *= length;
  }
}

/** `fractions` are the lesions' own, on the VOI's grid. */
function distancesFrom(fractions: Float32Array[], grid: Grid, reachMm: number): Float32Array {
  const distanceMm = new Float32Array(voxelCount(grid)).fill(Number.POSITIVE_INFINITY);
  for (const fraction of fractions) {
    const least = OCCUPIED_FROM * fraction.reduce((most, value) => Math.max(most, value));
    for (let index = 0; index < fraction.length; index++) if (fraction[index] > least) distanceMm[index] = 0;
  }
  spreadDistances(distanceMm, grid, reachMm);
  return distanceMm;
}

export function placeVoi(lesions: Lesion[], outlines: Outlines, layout: Layout, response: Response): Voi {
  const fwhmMm = max(lesions, ({ centreMm }) => systemFwhmMm(response, layout.geometry, centreMm)) as number;
  const marginMm = Math.max(MARGIN_FWHMS * fwhmMm, 2 * Math.max(...voxelSizeMm(layout.grid)));
  const box = boxAround(layout.grid, lesions, marginMm);
  const grid = subGrid(layout.grid, box);
  const all = outlines.fractions(grid);
  const own = lesions.map(({ label }) => all.get(label) ?? new Float32Array(voxelCount(grid)));
  const reachMm = marginMm + layout.geometry.binMm / 2;
  const distanceMm = distancesFrom(own, grid, reachMm);
  const [width, depth] = box.shape;
  const mask = distanceMm.map((distance, index) => {
    const position =
      (box.start[1] + (Math.floor(index / width) % depth)) * layout.geometry.bins + box.start[0] + (index % width);
    return Number(distance <= reachMm && layout.columnAt[position] >= 0);
  });
  return { lesions, fwhmMm, marginMm, box, grid, distanceMm, mask, labelFractions: all };
}

/** Refuses a lesion that lies where the model allows no activity. */
export function checkInsideBody({ lesions, labelFractions, mask }: Voi): void {
  for (const lesion of lesions) {
    const fractions = labelFractions.get(lesion.label);
    if (!(fractions && weightedMean(mask, fractions) > 0.5)) {
      throw new InputError(
        `The lesion ${describe(lesion)} lies outside the body, where there is neither tissue nor activity. Coordinates are LPS, not RAS.`,
      );
    }
  }
}
