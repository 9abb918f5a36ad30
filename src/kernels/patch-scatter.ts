import { at, clearFloats, floatAt, intAt } from "./lib/arrays";
import { addScaled } from "./lib/vector-math";

/** Adds blurred copies of each patch to itself. Nothing lies outside a patch. */
@unmanaged
export class PatchHalo {
  /** Row fastest, then bin, then image, then view. `rows` is a multiple of 4. */
  values: usize;
  bins: i32;
  rows: i32;
  imageCount: i32;
  /** 0 to leave only the copies. */
  keepsPrimary: i32;
  /** Per row: 1 where the detector counts, otherwise 0. */
  liveRows: usize;
  blurCount: i32;
  /** Per blur: `tapCount` taps across bins and as many along rows, with the centre in the middle and zeros at the ends. */
  taps: usize;
  tapCount: i32;
  /** Per blur: how far its taps reach across bins and along rows. */
  reaches: usize;
  /** Per view and blur. */
  weights: usize;
  /** Per thread: (bins + 9)·rows floats of zeros. */
  scratch: usize;
}

function addProduct(sum: v128, values: v128, tap: v128): v128 {
  return f32x4.add(sum, f32x4.mul(values, tap));
}

/** Blurs across bins into four columns from `bin` on, each with `rows` zeros on either side. */
function blurBins(halo: PatchHalo, original: usize, bin: i32, centre: usize, reach: i32, columns: usize): void {
  const rows = halo.rows;
  const end = min(halo.bins, bin + 4 + reach);
  for (let row = 0; row < rows; row += 4) {
    let a = f32x4.splat(0);
    let b = a;
    let c = a;
    let d = a;
    for (let other = max(0, bin - reach); other < end; other++) {
      const values = v128.load(at(original, other * rows + row));
      const taps = at(centre, bin - other);
      a = addProduct(a, values, v128.load32_splat(taps));
      b = addProduct(b, values, v128.load32_splat(taps, 4));
      c = addProduct(c, values, v128.load32_splat(taps, 8));
      d = addProduct(d, values, v128.load32_splat(taps, 12));
    }
    v128.store(at(columns, row), a);
    v128.store(at(columns, 2 * rows + row), b);
    v128.store(at(columns, 4 * rows + row), c);
    v128.store(at(columns, 6 * rows + row), d);
  }
}

/** Blurs the four columns along their rows, and adds the first `count` of them to `target`. */
function addBlurredRows(
  rows: i32,
  columns: usize,
  centre: usize,
  reach: i32,
  target: usize,
  count: i32,
  weight: f32,
): void {
  const weights = f32x4.splat(weight);
  for (let row = 0; row < rows; row += 4) {
    let a = f32x4.splat(0);
    let b = a;
    let c = a;
    let d = a;
    for (let other = max(-3, row - reach), end = min(rows, row + reach + 1); other < end; other++) {
      const tap = v128.load32_splat(at(centre, other - row));
      a = addProduct(a, v128.load(at(columns, other)), tap);
      b = addProduct(b, v128.load(at(columns, 2 * rows + other)), tap);
      c = addProduct(c, v128.load(at(columns, 4 * rows + other)), tap);
      d = addProduct(d, v128.load(at(columns, 6 * rows + other)), tap);
    }
    addScaled(at(target, row), a, weights);
    if (count > 1) addScaled(at(target, rows + row), b, weights);
    if (count > 2) addScaled(at(target, 2 * rows + row), c, weights);
    if (count > 3) addScaled(at(target, 3 * rows + row), d, weights);
  }
}

export function applyPatchHalo(task: i32, thread: i32, halo: PatchHalo): void {
  const rows = halo.rows;
  const length = halo.bins * rows;
  const patch = at(halo.values, task * length);
  const original = at(halo.scratch, thread * (length + 9 * rows));
  const columns = at(original, length + rows);
  for (let index = 0; index < length; index += 4) v128.store(at(original, index), v128.load(at(patch, index)));
  if (!halo.keepsPrimary) clearFloats(patch, length);
  for (let blur = 0; blur < halo.blurCount; blur++) {
    const weight = floatAt(halo.weights, (task / halo.imageCount) * halo.blurCount + blur);
    const binCentre = at(halo.taps, 2 * blur * halo.tapCount + halo.tapCount / 2);
    const rowCentre = at(binCentre, halo.tapCount);
    for (let bin = 0; bin < halo.bins; bin += 4) {
      blurBins(halo, original, bin, binCentre, intAt(halo.reaches, 2 * blur), columns);
      addBlurredRows(
        rows,
        columns,
        rowCentre,
        intAt(halo.reaches, 2 * blur + 1),
        at(patch, bin * rows),
        halo.bins - bin,
        weight,
      );
    }
  }
  for (let start = 0; start < length; start += rows) {
    for (let row = 0; row < rows; row += 4) {
      v128.store(
        at(patch, start + row),
        f32x4.mul(v128.load(at(patch, start + row)), v128.load(at(halo.liveRows, row))),
      );
    }
  }
}
