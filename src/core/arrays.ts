// Plain loops, which are several times as fast as callbacks over millions of voxels.
import { quickselect } from "d3-array";

export function total(values: Float32Array): number {
  let sum = 0;
  for (let index = 0; index < values.length; index++) sum += values[index];
  return sum;
}

export function weightedMean(values: Float32Array, weights: Float32Array): number {
  let [sum, weightSum] = [0, 0];
  for (let index = 0; index < values.length; index++) {
    sum += values[index] * weights[index];
    weightSum += weights[index];
  }
  return sum / weightSum;
}

/** Zeros to add to. Fresh memory that is read before it is written is mapped twice, which stalls every thread. */
export function emptySums(length: number): Float32Array {
  return new Float32Array(length).fill(0);
}

/** target = kept·target + weight·source. */
export function addScaled(target: Float32Array, source: Float32Array, weight: number, kept: number = 1): Float32Array {
  const { length } = target;
  let at = 0;
  // Four at a time, which spares three of each four checks that the engine makes on the arrays.
  for (; at + 4 <= length; at += 4) {
    target[at] = kept * target[at] + weight * source[at];
    target[at + 1] = kept * target[at + 1] + weight * source[at + 1];
    target[at + 2] = kept * target[at + 2] + weight * source[at + 2];
    target[at + 3] = kept * target[at + 3] + weight * source[at + 3];
  }
  for (; at < length; at++) target[at] = kept * target[at] + weight * source[at];
  return target;
}

export function scaleInPlace(values: Float32Array, factor: number): Float32Array {
  if (factor !== 1) for (let index = 0; index < values.length; index++) values[index] *= factor;
  return values;
}

/** The first of the highest. */
export function highestIndex(values: Float32Array): number {
  let best = 0;
  for (let index = 1; index < values.length; index++) if (values[index] > values[best]) best = index;
  return best;
}

/** As d3's `quantile`, without its slow copy: it reorders `values`, which must all be numbers. NaN if there are none. */
export function quantileInPlace(values: Float64Array, share: number): number {
  const place = (values.length - 1) * share;
  const below = valueAtRank(values, Math.floor(place));
  return below + (place % 1) * (valueAtRank(values, Math.ceil(place)) - below);
}

/** `into[i] = values[indices[i]]`. */
export function gather(values: Float32Array, indices: Int32Array, into: Float32Array): Float32Array {
  for (let member = 0; member < indices.length; member++) into[member] = values[indices[member]];
  return into;
}

/** The value that a sort would put at `rank`. It reorders `values`, which must all be numbers. */
export function valueAtRank(values: Float64Array, rank: number): number {
  return quickselect(values, rank)[rank];
}
