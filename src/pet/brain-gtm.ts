// Partial-volume correction of region curves by the geometric transfer matrix. The space outside the labels is two more
// regions: a rim, which is mostly fluid and bone, and the rest of the head.

import { range, sum } from "d3-array";
import { smoothVolume } from "../compute/smooth.ts";
import { boxAroundVoxels } from "../core/box.ts";
import { InputError } from "../core/errors.ts";
import { type Box, emptyVolume, type Grid, subGrid, type Vec3, vec3, voxelCount, voxelSizeMm } from "../core/grid.ts";
import { gtmSolver } from "../core/gtm.ts";
import type { WeightedVoxels } from "../core/label-fractions.ts";
import { regionMean } from "../core/region-mean.ts";
import type { Region } from "./regions.ts";
import { indicesWhere } from "./segmentation/foreground.ts";

export interface BrainCorrector {
  /** Voxels whose curves `correct` needs, after those of the regions. */
  surroundings: WeightedVoxels[];
  correct(curves: number[][]): { curves: number[][]; warnings: string[] };
}

/** Inverting a larger matrix takes minutes, and its regions would be too small to tell apart. */
const MOST_REGIONS = 600;
/** Less than 0.02% of a Gaussian lies further out. */
const REACH_FWHM = 1.5;
/** The rim and the band beyond it end where the labels, blurred this much, fall to these levels: about 6 and 13 mm out. */
const SURROUNDINGS = { fwhmMm: 12, rimLevel: 0.12, bandLevel: 0.005 };
/** Fluid and bone stay well below this share of the labels' activity. Unlabelled brain does not. */
const ACTIVE_RIM_SHARE = 0.3;

const overlap = (a: Box, b: Box): boolean =>
  a.start.every((start, axis) => start < b.start[axis] + b.shape[axis] && b.start[axis] < start + a.shape[axis]);

function addWeights(image: Float32Array, { voxels, weights }: WeightedVoxels): void {
  for (let member = 0; member < voxels.length; member++) image[voxels[member]] += weights[member];
}

/** Calls `visit` with where each of a box's rows starts in the grid and in the box. */
function forRows([nx, ny]: Vec3, { start, shape }: Box, visit: (inGrid: number, inBox: number) => void): void {
  for (let k = 0; k < shape[2]; k++) {
    for (let j = 0; j < shape[1]; j++)
      visit(start[0] + nx * (start[1] + j + ny * (start[2] + k)), shape[0] * (j + shape[1] * k));
  }
}

async function surroundingsOf(regions: Region[], grid: Grid, threads?: number): Promise<WeightedVoxels[]> {
  const labelled = emptyVolume(grid);
  for (const region of regions) addWeights(labelled.data, region);
  const { fwhmMm, rimLevel, bandLevel } = SURROUNDINGS;
  const { data: near } = await smoothVolume(labelled, [fwhmMm, fwhmMm, fwhmMm], threads);
  const { data } = labelled;
  return [
    [rimLevel, 2],
    [bandLevel, rimLevel],
  ].map(([low, high]) => {
    const voxels = indicesWhere(
      data.length,
      (voxel) => near[voxel] > low && near[voxel] <= high && data[voxel] < 0.999,
    );
    return { voxels, weights: new Float32Array(voxels.length).map((_, member) => 1 - data[voxels[member]]) };
  });
}

/** The last region stands for all the space that the others leave, so each row adds up to 1. */
async function transferFractions(
  sets: WeightedVoxels[],
  grid: Grid,
  fwhmMm: Vec3,
  threads?: number,
): Promise<number[][]> {
  const margins = vec3((axis) => Math.ceil((REACH_FWHM * fwhmMm[axis]) / voxelSizeMm(grid)[axis]));
  const boxes = sets.map(({ voxels }) => boxAroundVoxels(grid, voxels, [0, 0, 0]));
  const image = new Float32Array(voxelCount(grid));
  const fractions = sets.map((): number[] => []);
  for (const source of sets.slice(0, -1)) {
    const box = boxAroundVoxels(grid, source.voxels, margins);
    const [part, width] = [emptyVolume(subGrid(grid, box)), box.shape[0]];
    addWeights(image, source);
    forRows(grid.shape, box, (inGrid, inBox) => part.data.set(image.subarray(inGrid, inGrid + width), inBox));
    const { data } = await smoothVolume(part, fwhmMm, threads);
    forRows(grid.shape, box, (inGrid, inBox) => image.set(data.subarray(inBox, inBox + width), inGrid));
    for (const [row, set] of sets.entries()) fractions[row].push(overlap(box, boxes[row]) ? regionMean(image, set) : 0);
    forRows(grid.shape, box, (inGrid) => image.fill(0, inGrid, inGrid + width));
  }
  return fractions.map((row) => [...row, 1 - sum(row)]);
}

/** `fwhmMm` follows the grid's own axes. It needs no frame, so labels that cannot work are refused at once. */
export async function prepareGtm(
  regions: Region[],
  grid: Grid,
  fwhmMm: Vec3,
  threads?: number,
): Promise<BrainCorrector> {
  if (regions.length === 0) throw new InputError("--brain-correction gtm corrects regions, so it needs --labels.");
  if (regions.length > MOST_REGIONS) {
    throw new InputError(
      `The partial-volume correction takes at most ${MOST_REGIONS} regions, not ${regions.length}. Merge some.`,
    );
  }
  const surroundings = (await surroundingsOf(regions, grid, threads)).filter(({ voxels }) => voxels.length > 0);
  const names = [
    ...regions.map(({ name }) => name),
    ...["the unlabelled rim", "the rest of the head"].slice(0, surroundings.length),
  ];
  const solve = gtmSolver({
    names,
    fractions: await transferFractions([...regions, ...surroundings], grid, fwhmMm, threads),
  });
  const correct: BrainCorrector["correct"] = (measured) => {
    const unseen = measured.findIndex((curve) => !curve.every(Number.isFinite));
    if (unseen >= 0) {
      throw new InputError(
        `The partial-volume correction needs every region in every frame, but ${names[unseen]} has no values in some. Remove its label.`,
      );
    }
    const byFrame = range(measured[0].length).map(
      (frame) => solve(measured.map((curve) => curve[frame])).concentrations,
    );
    const last = byFrame[byFrame.length - 1];
    const brain =
      sum(regions, ({ volumeMl }, index) => volumeMl * last[index]) / sum(regions, ({ volumeMl }) => volumeMl);
    const rimShare = last[regions.length] / brain;
    const warning =
      `The unlabelled tissue next to the regions holds ${Math.round(100 * rimShare)}% of their activity, and the ` +
      "partial-volume correction takes it as uniform. Label the whole brain, white matter included.";
    return {
      curves: regions.map((_, region) => byFrame.map((values) => values[region])),
      warnings: rimShare > ACTIVE_RIM_SHARE ? [warning] : [],
    };
  };
  return { surroundings, correct };
}
