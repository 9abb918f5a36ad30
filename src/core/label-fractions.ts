import { type Grid, type Volume, type VoxelArray, voxelCount } from "./grid.ts";
import { type AlignedPart, type AxisOverlaps, alignedParts } from "./overlaps.ts";

/** Takes one label's share of one target voxel. */
type Deposit = (targetIndex: number, label: number, fraction: number) => void;

/** A source line that overlaps a row of the target. */
interface Line {
  start: number;
  weight: number;
}

/** Deposits each run of one label once. */
function depositRow(data: VoxelArray, lines: Line[], x: AxisOverlaps, firstTarget: number, deposit: Deposit): void {
  const { first, offsets, weights } = x;
  for (let i = 0; i < first.length - 1; i++) {
    let runLabel = 0;
    let runFraction = 0;
    for (let line = 0; line < lines.length; line++) {
      const { start, weight } = lines[line];
      for (let a = first[i], end = first[i + 1]; a < end; a++) {
        const label = data[start + offsets[a]];
        if (label !== runLabel) {
          if (runLabel) deposit(firstTarget + i, runLabel, runFraction);
          runLabel = label;
          runFraction = 0;
        }
        runFraction += weight * weights[a];
      }
    }
    if (runLabel) deposit(firstTarget + i, runLabel, runFraction);
  }
}

function holdsLabel(data: VoxelArray, start: number, offsets: Int32Array): boolean {
  for (let a = 0; a < offsets.length; a++) if (data[start + offsets[a]]) return true;
  return false;
}

function depositAligned({ data, overlaps: [x, y, z], firstTarget }: AlignedPart, deposit: Deposit): void {
  for (let k = 0, target = firstTarget; k < z.first.length - 1; k++) {
    for (let j = 0; j < y.first.length - 1; j++, target += x.first.length - 1) {
      const lines: Line[] = [];
      for (let c = z.first[k]; c < z.first[k + 1]; c++) {
        for (let b = y.first[j]; b < y.first[j + 1]; b++)
          lines.push({ start: z.offsets[c] + y.offsets[b], weight: z.weights[c] * y.weights[b] });
      }
      if (lines.some(({ start }) => holdsLabel(data, start, x.offsets))) depositRow(data, lines, x, target, deposit);
    }
  }
}

/** Leaves out label 0. */
function depositLabels(labels: Volume<VoxelArray>, target: Grid, deposit: Deposit): void {
  for (const part of alignedParts(labels, target)) depositAligned(part, deposit);
}

/** The fraction of each target voxel that each label fills, for the labels other than 0 that reach the target. */
export function labelFractions(labels: Volume<VoxelArray>, target: Grid): Map<number, Float32Array> {
  const fractions = new Map<number, Float32Array>();
  depositLabels(labels, target, (index, label, fraction) => {
    let data = fractions.get(label);
    if (!data) {
      data = new Float32Array(voxelCount(target));
      fractions.set(label, data);
    }
    data[index] += fraction;
  });
  return fractions;
}

/** Voxels of a grid, each with a weight. A voxel may be listed more than once. */
export interface WeightedVoxels {
  voxels: Int32Array;
  weights: Float32Array;
}

/** As `labelFractions`, but listing only the voxels that each label reaches, which suits an atlas of many labels. */
export function labelVoxels(labels: Volume<VoxelArray>, target: Grid): Map<number, WeightedVoxels> {
  const lists = new Map<number, { voxels: number[]; weights: number[] }>();
  depositLabels(labels, target, (index, label, fraction) => {
    let list = lists.get(label);
    if (!list) {
      list = { voxels: [], weights: [] };
      lists.set(label, list);
    }
    list.voxels.push(index);
    list.weights.push(fraction);
  });
  return new Map(
    Array.from(lists, ([label, { voxels, weights }]) => [
      label,
      { voxels: new Int32Array(voxels), weights: new Float32Array(weights) },
    ]),
  );
}
