import { at, clearFloats, floatAt } from "./lib/arrays";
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
  /** Per blur: `tapCount` taps across bins and as many along rows, from the centre outwards and 0 past their end. */
  taps: usize;
  tapCount: i32;
  /** Per view and blur. */
  weights: usize;
  /** Per thread: (bins + 3)·rows floats of zeros. */
  scratch: usize;
}

function addColumn(to: usize, from: usize, rows: i32, weight: f32): void {
  const weights = f32x4.splat(weight);
  for (let row = 0; row < rows; row += 4) addScaled(at(to, row), v128.load(at(from, row)), weights);
}

/** `column` has `rows` zeros on either side. */
function addBlur(halo: PatchHalo, original: usize, patch: usize, taps: usize, weight: f32, column: usize): void {
  const rows = halo.rows;
  const rowTaps = at(taps, halo.tapCount);
  for (let bin = 0; bin < halo.bins; bin++) {
    clearFloats(column, rows);
    for (let other = 0; other < halo.bins; other++) {
      const tap = floatAt(taps, abs(other - bin));
      if (tap !== 0) addColumn(column, at(original, other * rows), rows, weight * tap);
    }
    for (let shift = 1 - rows; shift < rows; shift++) {
      const tap = floatAt(rowTaps, abs(shift));
      if (tap !== 0) addColumn(at(patch, bin * rows), at(column, shift), rows, tap);
    }
  }
}

export function applyPatchHalo(task: i32, thread: i32, halo: PatchHalo): void {
  const rows = halo.rows;
  const length = halo.bins * rows;
  const patch = at(halo.values, task * length);
  const original = at(halo.scratch, thread * (length + 3 * rows));
  for (let index = 0; index < length; index += 4) v128.store(at(original, index), v128.load(at(patch, index)));
  if (!halo.keepsPrimary) clearFloats(patch, length);
  for (let blur = 0; blur < halo.blurCount; blur++) {
    const weight = floatAt(halo.weights, (task / halo.imageCount) * halo.blurCount + blur);
    addBlur(halo, original, patch, at(halo.taps, 2 * blur * halo.tapCount), weight, at(original, length + rows));
  }
  for (let index = 0; index < length; index += 4) {
    v128.store(at(patch, index), f32x4.mul(v128.load(at(patch, index)), v128.load(at(halo.liveRows, index % rows))));
  }
}
