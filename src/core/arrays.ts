// Plain loops, which are several times as fast as callbacks over millions of voxels.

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
