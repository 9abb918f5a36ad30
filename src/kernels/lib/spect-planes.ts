// The response is built up in levels. Variances add, so a small blur between each level and the next gives every
// depth its own width, and no wide kernel is ever applied. Two planes exist at a time: `near` and `far`.
import { at, clearFloats, recordAt } from "./arrays";
import { Footprint, SpectModel, SpectScratch } from "./spect-model";

/** The planes' extent, in the detector's bins and the grid's slices. Module globals belong to one thread. */
let firstBin = 0;
let binCount = 0;
let firstRow = 0;
let rowCount = 0;
/** Each column is followed by zeros, as is the plane at both sides, so the blur needs no edge cases. */
export let columnBytes: usize = 0;
export let near: usize = 0;
export let far: usize = 0;

/** Sizes the planes to hold these footprints' blur out to 3σ, but only 1.5σ past the grid's ends, and clears them. */
export function openPlanes(
  model: SpectModel,
  scratch: SpectScratch,
  footprints: usize,
  count: i32,
  firstSlice: i32,
  sliceCount: i32,
): void {
  let lowestBin = i32.MAX_VALUE;
  let highestBin = i32.MIN_VALUE;
  for (let index = 0; index < count; index++) {
    lowestBin = min(lowestBin, recordAt<Footprint>(footprints, index).bin);
    highestBin = max(highestBin, recordAt<Footprint>(footprints, index).bin);
  }
  const sigmaMm = sqrt(<f32>(recordAt<Footprint>(footprints, 0).level + 2) * model.levelVariance);
  const binReach = <i32>ceil((sigmaMm * 3) / model.binMm);
  const rowReach = <i32>ceil((sigmaMm * 3) / model.rowMm);
  firstBin = lowestBin - binReach;
  binCount = highestBin + 2 + binReach - firstBin;
  firstRow = max(firstSlice - rowReach, model.firstRow - rowReach / 2) & ~3;
  firstRow = min(firstRow, firstSlice);
  const endRow = min(firstSlice + sliceCount + rowReach, model.endRow + rowReach / 2);
  rowCount = (max(endRow, firstSlice + sliceCount) - firstRow + 3) & ~3;
  // An odd number of vectors, so that columns do not compete for the same cache sets.
  const columnLength = (rowCount + 4) | 4;
  columnBytes = <usize>columnLength * 4;
  clearFloats(scratch.nearPlane, (binCount + 3) * columnLength);
  clearFloats(scratch.farPlane, (binCount + 3) * columnLength);
  near = scratch.nearPlane + columnBytes;
  far = scratch.farPlane + columnBytes;
}

export function offsetInPlane(bin: i32, row: i32): usize {
  return at(<usize>(bin - firstBin) * columnBytes, row - firstRow);
}

function blurAlongRows(address: usize, side: v128, centre: v128): v128 {
  const neighbours = f32x4.add(v128.load(address - 4), v128.load(address + 4));
  return f32x4.add(f32x4.mul(v128.load(address), centre), f32x4.mul(neighbours, side));
}

/** target += source blurred by three taps along each axis, adding the given variances in mm². */
export function addBlurred(model: SpectModel, source: usize, target: usize, binVariance: f32, rowVariance: f32): void {
  const binSide = binVariance / (2 * model.binMm * model.binMm);
  const rowSide = rowVariance / (2 * model.rowMm * model.rowMm);
  const binCentre: f32 = 1 - 2 * binSide;
  // The centre weight across bins is folded into the row weights, which saves a multiplication.
  const side = f32x4.splat(rowSide * binCentre);
  const centre = f32x4.splat((1 - 2 * rowSide) * binCentre);
  const across = f32x4.splat(binSide / binCentre);
  const stride = columnBytes;
  for (let row = 0; row < rowCount; row += 4) {
    let from = at(source, row);
    let previous = f32x4.splat(0);
    let current = inline.always(blurAlongRows(from, side, centre));
    for (let to = at(target, row), end = to + <usize>binCount * stride; to < end; to += stride) {
      from += stride;
      const next = inline.always(blurAlongRows(from, side, centre));
      v128.store(to, f32x4.add(f32x4.add(v128.load(to), current), f32x4.mul(f32x4.add(previous, next), across)));
      previous = current;
      current = next;
    }
  }
}

export function clearPlane(plane: usize): void {
  clearFloats(plane, binCount * <i32>(columnBytes / 4));
}

export function swapPlanes(): void {
  const wasNear = near;
  near = far;
  far = wasNear;
}

/** A part of one view: `bins` columns of `rows` floats. */
@unmanaged
export class DetectorWindow {
  firstBin: i32;
  bins: i32;
  firstRow: i32;
  rows: i32;
}

/** Copies between a plane and a window's values, wherever both lie on the live detector. */
export function exchange(
  model: SpectModel,
  plane: usize,
  window: DetectorWindow,
  values: usize,
  gain: f32,
  isToPlane: bool,
): void {
  const startRow = max(max(firstRow, window.firstRow), model.firstRow);
  const count = min(min(firstRow + rowCount, window.firstRow + window.rows), model.endRow) - startRow;
  const endBin = min(firstBin + binCount, window.firstBin + window.bins);
  for (let bin = max(firstBin, window.firstBin); bin < endBin; bin++) {
    const inPlane = plane + offsetInPlane(bin, startRow);
    const inWindow = at(values, (bin - window.firstBin) * window.rows + startRow - window.firstRow);
    const from = isToPlane ? inWindow : inPlane;
    const to = isToPlane ? inPlane : inWindow;
    let row = 0;
    for (; row + 4 <= count; row += 4) v128.store(at(to, row), f32x4.mul(v128.load(at(from, row)), f32x4.splat(gain)));
    for (; row < count; row++) store<f32>(at(to, row), load<f32>(at(from, row)) * gain);
  }
}
