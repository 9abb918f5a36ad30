import type { Grid, Vec3, Volume } from "../core/grid.ts";

/** A block holds `counts` samples, `steps` voxels apart. */
export interface Blocks {
  counts: Vec3;
  /** Default: every voxel. */
  steps?: Vec3;
}

function addRow(
  target: Float32Array,
  source: Float32Array,
  to: number,
  length: number,
  start: number,
  count: number,
  step: number,
  scale: number,
): void {
  for (let voxel = to, from = start; voxel < to + length; voxel++) {
    let total = 0;
    for (let part = 0; part < count; part++, from += step) total += source[from];
    if (Number.isFinite(total)) target[voxel] += scale * total;
  }
}

/** Adds `weight` times the mean of each block of `source`, on the grid `fine`. Values that are not numbers count as zero. */
export function addBlockMeans(
  { data, shape }: Volume,
  source: Float32Array,
  fine: Grid,
  { counts, steps = [1, 1, 1] }: Blocks,
  weight: number,
): void {
  const scale = weight / (counts[0] * counts[1] * counts[2]);
  // `| 0` keeps the inner loop in integers, however these numbers are stored.
  const [length, count, step] = [shape[0] | 0, counts[0] | 0, steps[0] | 0];
  for (let k = 0; k < shape[2] * counts[2]; k++) {
    for (let j = 0; j < shape[1] * counts[1]; j++) {
      const from = fine.shape[0] * (j * steps[1] + fine.shape[1] * k * steps[2]);
      const row = shape[0] * (Math.floor(j / counts[1]) + shape[1] * Math.floor(k / counts[2]));
      addRow(data, source, row | 0, length, from | 0, count, step, scale);
    }
  }
}
