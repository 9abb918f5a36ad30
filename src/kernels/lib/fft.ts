import { at, floatAt } from "./arrays";

/**
 * Many complex Fourier transforms of one length, side by side: each element is a row of `width` floats, a multiple
 * of 4, with real and imaginary parts in separate arrays. The length has no prime factor but 2 and 3.
 */
@unmanaged
export class FourierPlan {
  length: i32;
  /** cos and sin of −2πn/length, in pairs. */
  twiddles: usize;
}

/** Stores (re + i·im)·(cos + i·sin). */
function storeTurned(to: usize, imaginaryOffset: usize, re: v128, im: v128, cos: v128, sin: v128): void {
  v128.store(to, f32x4.sub(f32x4.mul(re, cos), f32x4.mul(im, sin)));
  v128.store(to + imaginaryOffset, f32x4.add(f32x4.mul(re, sin), f32x4.mul(im, cos)));
}

function twiddle(plan: FourierPlan, index: i32, part: i32): v128 {
  return f32x4.splat(floatAt(plan.twiddles, 2 * index + part));
}

// A butterfly reads runs of `run` bytes that lie `gap` apart, and writes them one after another.
// `fromIm` and `toIm` lead from a real part to its imaginary part.

function butterfly2(
  plan: FourierPlan,
  turn: i32,
  from: usize,
  fromIm: usize,
  gap: usize,
  to: usize,
  toIm: usize,
  run: usize,
): void {
  const cos = twiddle(plan, turn, 0);
  const sin = twiddle(plan, turn, 1);
  for (let source = from, target = to; source < from + run; source += 16, target += 16) {
    const aRe = v128.load(source);
    const aIm = v128.load(source + fromIm);
    const bRe = v128.load(source + gap);
    const bIm = v128.load(source + gap + fromIm);
    v128.store(target, f32x4.add(aRe, bRe));
    v128.store(target + toIm, f32x4.add(aIm, bIm));
    inline.always(storeTurned(target + run, toIm, f32x4.sub(aRe, bRe), f32x4.sub(aIm, bIm), cos, sin));
  }
}

function butterfly3(
  plan: FourierPlan,
  turn: i32,
  from: usize,
  fromIm: usize,
  gap: usize,
  to: usize,
  toIm: usize,
  run: usize,
): void {
  const cos1 = twiddle(plan, turn, 0);
  const sin1 = twiddle(plan, turn, 1);
  const cos2 = twiddle(plan, 2 * turn, 0);
  const sin2 = twiddle(plan, 2 * turn, 1);
  const half = f32x4.splat(0.5);
  const sin60 = f32x4.splat(Mathf.sqrt(0.75));
  for (let source = from, target = to; source < from + run; source += 16, target += 16) {
    const aRe = v128.load(source);
    const aIm = v128.load(source + fromIm);
    const bRe = v128.load(source + gap);
    const bIm = v128.load(source + gap + fromIm);
    const cRe = v128.load(source + 2 * gap);
    const cIm = v128.load(source + 2 * gap + fromIm);
    const sumRe = f32x4.add(bRe, cRe);
    const sumIm = f32x4.add(bIm, cIm);
    v128.store(target, f32x4.add(aRe, sumRe));
    v128.store(target + toIm, f32x4.add(aIm, sumIm));
    const midRe = f32x4.sub(aRe, f32x4.mul(half, sumRe));
    const midIm = f32x4.sub(aIm, f32x4.mul(half, sumIm));
    const sideRe = f32x4.mul(sin60, f32x4.sub(bIm, cIm));
    const sideIm = f32x4.mul(sin60, f32x4.sub(cRe, bRe));
    inline.always(storeTurned(target + run, toIm, f32x4.add(midRe, sideRe), f32x4.add(midIm, sideIm), cos1, sin1));
    inline.always(storeTurned(target + 2 * run, toIm, f32x4.sub(midRe, sideRe), f32x4.sub(midIm, sideIm), cos2, sin2));
  }
}

function butterfly4(
  plan: FourierPlan,
  turn: i32,
  from: usize,
  fromIm: usize,
  gap: usize,
  to: usize,
  toIm: usize,
  run: usize,
): void {
  const cos1 = twiddle(plan, turn, 0);
  const sin1 = twiddle(plan, turn, 1);
  const cos2 = twiddle(plan, 2 * turn, 0);
  const sin2 = twiddle(plan, 2 * turn, 1);
  const cos3 = twiddle(plan, 3 * turn, 0);
  const sin3 = twiddle(plan, 3 * turn, 1);
  for (let source = from, target = to; source < from + run; source += 16, target += 16) {
    const aRe = v128.load(source);
    const cRe = v128.load(source + 2 * gap);
    const evenRe = f32x4.add(aRe, cRe);
    const midRe = f32x4.sub(aRe, cRe);
    const aIm = v128.load(source + fromIm);
    const cIm = v128.load(source + 2 * gap + fromIm);
    const evenIm = f32x4.add(aIm, cIm);
    const midIm = f32x4.sub(aIm, cIm);
    const bRe = v128.load(source + gap);
    const dRe = v128.load(source + 3 * gap);
    const oddRe = f32x4.add(bRe, dRe);
    const sideIm = f32x4.sub(dRe, bRe);
    const bIm = v128.load(source + gap + fromIm);
    const dIm = v128.load(source + 3 * gap + fromIm);
    const oddIm = f32x4.add(bIm, dIm);
    const sideRe = f32x4.sub(bIm, dIm);
    v128.store(target, f32x4.add(evenRe, oddRe));
    v128.store(target + toIm, f32x4.add(evenIm, oddIm));
    inline.always(storeTurned(target + 2 * run, toIm, f32x4.sub(evenRe, oddRe), f32x4.sub(evenIm, oddIm), cos2, sin2));
    inline.always(storeTurned(target + run, toIm, f32x4.add(midRe, sideRe), f32x4.add(midIm, sideIm), cos1, sin1));
    inline.always(storeTurned(target + 3 * run, toIm, f32x4.sub(midRe, sideRe), f32x4.sub(midIm, sideIm), cos3, sin3));
  }
}

export function copyFloats(to: usize, from: usize, count: i32): void {
  for (let index = 0; index < count; index += 4) v128.store(at(to, index), v128.load(at(from, index)));
}

/**
 * Stockham's self-sorting transform, in place and unscaled. `scratch` holds 2·length·width floats.
 * Passing the imaginary array first gives the inverse.
 */
export function fourier(plan: FourierPlan, re: usize, im: usize, width: i32, scratch: usize): void {
  const floats = plan.length * width;
  let from = re;
  let fromIm = im - re;
  let to = scratch;
  let toIm = at(0, floats);
  for (let remaining = plan.length, stride = 1; remaining > 1; ) {
    const radix = remaining % 4 === 0 ? 4 : remaining % 3 === 0 ? 3 : 2;
    remaining /= radix;
    const run = at(0, stride * width);
    const gap = run * remaining;
    for (let group = 0; group < remaining; group++) {
      const source = from + run * group;
      const target = to + run * group * radix;
      if (radix === 4) butterfly4(plan, group * stride, source, fromIm, gap, target, toIm, run);
      else if (radix === 3) butterfly3(plan, group * stride, source, fromIm, gap, target, toIm, run);
      else butterfly2(plan, group * stride, source, fromIm, gap, target, toIm, run);
    }
    stride *= radix;
    const spare = from;
    const spareIm = fromIm;
    from = to;
    fromIm = toIm;
    to = spare;
    toIm = spareIm;
  }
  if (from !== re) {
    copyFloats(re, from, floats);
    copyFloats(im, from + fromIm, floats);
  }
}
