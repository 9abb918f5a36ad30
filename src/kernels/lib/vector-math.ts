/** Adding this to a small float leaves the nearest integer in the low bits. */
export const ROUNDING_BIAS: f32 = 12582912;

/** eˣ for x ≤ 0, to a relative 6e-5, with a floor near 1e-26 that keeps results normal. */
export function expOfNegative(x: v128): v128 {
  const power = f32x4.mul(f32x4.pmax(x, f32x4.splat(-60)), f32x4.splat(<f32>Math.LOG2E));
  const biased = f32x4.add(power, f32x4.splat(ROUNDING_BIAS));
  const rest = f32x4.mul(f32x4.sub(power, f32x4.sub(biased, f32x4.splat(ROUNDING_BIAS))), f32x4.splat(<f32>Math.LN2));
  let series = f32x4.add(f32x4.mul(rest, f32x4.splat(1.0 / 24)), f32x4.splat(1.0 / 6));
  series = f32x4.add(f32x4.mul(rest, series), f32x4.splat(0.5));
  series = f32x4.add(f32x4.mul(rest, series), f32x4.splat(1));
  series = f32x4.add(f32x4.mul(rest, series), f32x4.splat(1));
  return i32x4.add(series, i32x4.shl(biased, 23));
}

export function weightedPair(first: v128, firstWeight: v128, second: v128, secondWeight: v128): v128 {
  return f32x4.add(f32x4.mul(first, firstWeight), f32x4.mul(second, secondWeight));
}

export function addScaled(address: usize, values: v128, weight: v128): void {
  v128.store(address, f32x4.add(v128.load(address), f32x4.mul(values, weight)));
}

export function sumLanes(values: v128): f32 {
  const low = f32x4.extract_lane(values, 0) + f32x4.extract_lane(values, 1);
  return low + f32x4.extract_lane(values, 2) + f32x4.extract_lane(values, 3);
}
