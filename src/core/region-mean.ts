import type { WeightedVoxels } from "./label-fractions.ts";

/** Voxels that are not numbers, as reslicing leaves at the edges, are left out. NaN where none remains. */
export function regionMean(values: Float32Array, { voxels, weights }: WeightedVoxels): number {
  let total = 0;
  let totalWeight = 0;
  for (let member = 0; member < voxels.length; member++) {
    const value = values[voxels[member]];
    if (!Number.isFinite(value)) continue;
    total += weights[member] * value;
    totalWeight += weights[member];
  }
  return total / totalWeight;
}
