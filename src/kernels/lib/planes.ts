import { addFloat, at, clearFloats, floatAt } from "./arrays";

/**
 * Images of the detector with a margin all round, one for each distance from the collimator, and how to blur them into
 * one. Blurs are repeats of one small step, whose variances add: a plane joins the sum as many steps from the end as
 * its distance needs.
 */
@unmanaged
export class Planes {
  bins: i32;
  rows: i32;
  margin: i32;
  /** With the margins. A multiple of 4. */
  width: i32;
  height: i32;
  binsPerMm: f32;
  rowsPerMm: f32;
  count: i32;
  planesPerMm: f32;
  /** The outer taps of one step. */
  binTap: f32;
  rowTap: f32;
}

/** Per number of steps left, from 0 to `steps`: the weight with which each of `count` planes joins. */
@unmanaged
export class Ladder {
  steps: i32;
  count: i32;
  weights: usize;
}

export function planeLength(planes: Planes): i32 {
  return planes.width * planes.height;
}

function blurOnce(from: usize, to: usize, length: i32, stride: i32, tap: f32): void {
  const outer = f32x4.splat(tap);
  const middle = f32x4.splat(1 - 2 * tap);
  // Flushing the faintest values keeps the tails out of the slow subnormal range.
  const faintest = f32x4.splat(1e-25);
  const reach = (<usize>stride) << 2;
  for (let offset: usize = 0, end = (<usize>length) << 2; offset < end; offset += 16) {
    const pair = f32x4.add(v128.load(from + offset - reach), v128.load(from + offset + reach));
    const value = f32x4.add(f32x4.mul(outer, pair), f32x4.mul(middle, v128.load(from + offset)));
    v128.store(to + offset, v128.and(value, f32x4.gt(f32x4.abs(value), faintest)));
  }
}

function addPlane(sum: usize, plane: usize, length: i32, weight: f32): void {
  const weights = f32x4.splat(weight);
  for (let offset: usize = 0, end = (<usize>length) << 2; offset < end; offset += 16) {
    v128.store(sum + offset, f32x4.add(v128.load(sum + offset), f32x4.mul(weights, v128.load(plane + offset))));
  }
}

/** The response's Gaussians have weights of both signs, so it ripples slightly. Drops negatives and keeps the total. */
function addToImage(planes: Planes, sum: usize, image: usize, scale: f32): void {
  let total: f64 = 0;
  let positive: f64 = 0;
  for (let index = 0, end = planeLength(planes); index < end; index++) {
    const value = floatAt(sum, index);
    total += value;
    if (value > 0) positive += value;
  }
  if (total <= 0) return;
  const factor = scale * <f32>(total / positive);
  for (let row = 0; row < planes.rows; row++) {
    const line = at(sum, (row + planes.margin) * planes.width + planes.margin);
    for (let bin = 0; bin < planes.bins; bin++) {
      const value = floatAt(line, bin);
      if (value > 0) addFloat(image, row * planes.bins + bin, factor * value);
    }
  }
}

/** Blurs a stack of planes, adds it to `image` and empties it. `scratch` is two planes and three rows of zeros. */
export function collapsePlanes(
  planes: Planes,
  ladder: Ladder,
  stack: usize,
  scratch: usize,
  image: usize,
  scale: f32,
): void {
  const length = planeLength(planes);
  const sum = at(scratch, planes.width);
  const other = at(sum, length + planes.width);
  clearFloats(sum, length);
  for (let step = ladder.steps; step >= 0; step--) {
    for (let plane = 0; plane < ladder.count; plane++) {
      const weight = floatAt(ladder.weights, step * ladder.count + plane);
      if (weight !== 0) addPlane(sum, at(stack, plane * length), length, weight);
    }
    if (step === 0) break;
    blurOnce(sum, other, length, 1, planes.binTap);
    blurOnce(other, sum, length, planes.width, planes.rowTap);
  }
  addToImage(planes, sum, image, scale);
  clearFloats(stack, ladder.count * length);
}
