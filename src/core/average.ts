import { emptyVolume, type Grid, type Volume, type VoxelArray } from "./grid.ts";
import { type AxisOverlaps, alignedParts } from "./overlaps.ts";

/** `compute` writes a source line's or plane's means. Neighbouring targets ask for the same one, so the last is kept. */
function lastKept(
  length: number,
  compute: (means: Float32Array, offset: number) => void,
): (offset: number) => Float32Array {
  const means = new Float32Array(length);
  let keptOffset = -1;
  return (offset) => {
    if (offset !== keptOffset) compute(means.fill(0), offset);
    keptOffset = offset;
    return means;
  };
}

/** Adds to each run of `means` the lines or planes that overlap it along `axis`. */
function addOverlapping(
  means: Float32Array,
  axis: AxisOverlaps,
  start: number,
  partAt: (offset: number) => Float32Array,
): void {
  for (let index = 0; index < axis.first.length - 1; index++) {
    for (let overlap = axis.first[index]; overlap < axis.first[index + 1]; overlap++) {
      const part = partAt(start + axis.offsets[overlap]);
      const weight = axis.weights[overlap];
      for (let from = 0, to = index * part.length; from < part.length; from++) means[to++] += weight * part[from];
    }
  }
}

/** One axis at a time, so that each source voxel is read and converted once. */
function averageAligned(
  data: VoxelArray,
  [x, y, z]: AxisOverlaps[],
  convert: (value: number) => number,
  result: Float32Array,
): void {
  const { first, offsets, weights } = x;
  const lineAt = lastKept(first.length - 1, (means, start) => {
    let [lastValue, converted] = [Number.NaN, 0];
    for (let index = 0; index < means.length; index++) {
      let mean = 0;
      for (let overlap = first[index], end = first[index + 1]; overlap < end; overlap++) {
        const value = data[start + offsets[overlap]];
        if (value !== lastValue) converted = convert(value);
        lastValue = value;
        mean += weights[overlap] * converted;
      }
      means[index] = mean;
    }
  });
  const planeAt = lastKept((first.length - 1) * (y.first.length - 1), (means, start) =>
    addOverlapping(means, y, start, lineAt),
  );
  addOverlapping(result, z, 0, planeAt);
}

/**
 * The mean of `convert(value)` over each target voxel, counting space outside the source as zero.
 * It conserves totals and never overshoots, which interpolation does not promise.
 */
export function averageOnto(
  source: Volume<VoxelArray>,
  target: Grid,
  convert: (value: number) => number = (value) => value,
): Volume {
  const result = emptyVolume(target);
  const convertInside = (value: number): number => (Number.isNaN(value) ? 0 : convert(value));
  for (const { data, overlaps, firstTarget, isSampled } of alignedParts(source, target))
    averageAligned(data, overlaps, isSampled ? convertInside : convert, result.data.subarray(firstTarget));
  return result;
}
