// The response is built up in levels. Variances add, so a small blur between each level and the next gives every
// depth its own width, and only the air gap needs a wide kernel. Two planes exist at a time: `near` and `far`.
import { at, clearFloats, floatAt, recordAt, setFloat } from "./arrays";
import { Footprint, fineLevelsIn, SpectModel, SpectScratch } from "./spect-model";
import { weightedPair } from "./vector-math";

/** The planes' extent, in the detector's bins and the grid's slices. Module globals belong to one thread. */
let firstBin = 0;
let binCount = 0;
let firstRow = 0;
let rowCount = 0;
/** Each column is followed by zeros, and the plane has two empty ones at each side, so the blur needs no edge cases. */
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
  const sigmaMm = sqrt(
    <f32>(fineLevelsIn(model, recordAt<Footprint>(footprints, 0).level + 1) + 1) * model.levelVariance,
  );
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
  clearFloats(scratch.nearPlane, (binCount + 5) * columnLength);
  clearFloats(scratch.farPlane, (binCount + 5) * columnLength);
  near = scratch.nearPlane + 2 * columnBytes;
  far = scratch.farPlane + 2 * columnBytes;
}

export function offsetInPlane(bin: i32, row: i32): usize {
  return at(<usize>(bin - firstBin) * columnBytes, row - firstRow);
}

function blurAcrossBins(address: usize, stride: usize, centre: v128): v128 {
  const neighbours = f32x4.add(v128.load(address - stride), v128.load(address + stride));
  return f32x4.add(f32x4.mul(v128.load(address), centre), neighbours);
}

/**
 * Blurs by one level: three taps along each axis. Towards the detector, `far` is added to `near` and left empty.
 * With `isAdjoint`, `near` replaces `far`.
 */
function blurOnce(model: SpectModel, isCoarse: bool, isAdjoint: bool): void {
  const binSide = model.levelVariance / (2 * model.binMm * model.binMm);
  const rowSide = model.levelVariance / (2 * model.rowMm * model.rowMm);
  // The side weight across bins is folded into the row weights, which saves a multiplication.
  const binCentre = f32x4.splat((1 - 2 * binSide) / binSide);
  const side = f32x4.splat(rowSide * binSide);
  const centre = f32x4.splat((1 - 2 * rowSide) * binSide);
  const zero = f32x4.splat(0);
  const stride = isCoarse ? columnBytes * 2 : columnBytes;
  const source = isAdjoint ? near : far;
  const target = isAdjoint ? far : near;
  const rowBytes = <usize>rowCount * 4;
  const lastColumn = <usize>(binCount - 1) * columnBytes;
  let column: usize = 0;
  do {
    let from = source + column;
    let to = target + column;
    const end = to + rowBytes;
    let previous = zero;
    let current = inline.always(blurAcrossBins(from, stride, binCentre));
    do {
      if (!isAdjoint) v128.store(from - stride, zero);
      from += 16;
      const next = inline.always(blurAcrossBins(from, stride, binCentre));
      const beside = isCoarse
        ? f32x4.add(f32x4.shuffle(previous, current, 2, 3, 4, 5), f32x4.shuffle(current, next, 2, 3, 4, 5))
        : f32x4.add(f32x4.shuffle(previous, current, 3, 4, 5, 6), f32x4.shuffle(current, next, 1, 2, 3, 4));
      const blurred = inline.always(weightedPair(current, centre, beside, side));
      v128.store(to, isAdjoint ? blurred : f32x4.add(v128.load(to), blurred));
      previous = current;
      current = next;
      to += 16;
    } while (to < end);
    column += columnBytes;
  } while (column <= lastColumn);
  if (!isAdjoint) clearFloats(source + lastColumn - columnBytes, <i32>(columnBytes / 2));
}

/** Between `level` and the one beyond it. */
export function blurLevel(model: SpectModel, level: i32, isAdjoint: bool): void {
  if (level < model.firstCoarseLevel) inline.always(blurOnce(model, false, isAdjoint));
  else inline.always(blurOnce(model, true, isAdjoint));
}

/** Relative to the centre. Smaller taps, from 3.9σ out, are dropped. */
const FAINTEST_TAP: f32 = 5e-4;

/** The taps, centre first, of `count` three-tap blurs with `side` and one more with `lastSide`. Returns their radius. */
function composeTaps(taps: usize, count: i32, side: f32, lastSide: f32): i32 {
  clearFloats(taps, count + 3);
  setFloat(taps, 0, 1);
  let radius = 0;
  for (let step = 0; step <= count; step++) {
    const outer = step < count ? side : lastSide;
    let before = floatAt(taps, 1);
    if (floatAt(taps, radius) > 1e-9) radius++;
    for (let tap = 0; tap <= radius; tap++) {
      const here = floatAt(taps, tap);
      setFloat(taps, tap, here + outer * (before + floatAt(taps, tap + 1) - 2 * here));
      before = here;
    }
  }
  for (; floatAt(taps, radius) < FAINTEST_TAP * floatAt(taps, 0); radius--) {
    setFloat(taps, radius - 1, floatAt(taps, radius - 1) + floatAt(taps, radius));
  }
  return radius;
}

/**
 * near = far blurred by all levels below `level` at once, and by `rowVariance` mm² more along the rows. No column lies in the gap
 * between the nearest one and the detector. The blur is symmetric, so it is its own transpose.
 */
export function blurAcrossGap(model: SpectModel, scratch: SpectScratch, level: i32, rowVariance: f32): void {
  const levels = fineLevelsIn(model, level);
  const rowScale = <f32>0.5 / (model.rowMm * model.rowMm);
  const binTaps = scratch.taps;
  const rowTaps = at(binTaps, levels + 8);
  const binRadius = composeTaps(binTaps, levels, model.levelVariance / (2 * model.binMm * model.binMm), 0);
  const rowRadius = composeTaps(rowTaps, levels, model.levelVariance * rowScale, rowVariance * rowScale);
  const line = at(scratch.line, rowRadius);
  const lineBytes = <usize>rowCount * 4;
  clearFloats(scratch.line, rowCount + 2 * rowRadius);
  for (let bin = 0; bin < binCount; bin++) {
    const source = far + <usize>bin * columnBytes;
    const centre = v128.load32_splat(binTaps);
    for (let offset: usize = 0; offset < lineBytes; offset += 16) {
      v128.store(line + offset, f32x4.mul(v128.load(source + offset), centre));
    }
    for (let tap = 1; tap <= binRadius; tap++) {
      // Past the plane's sides, the column of zeros beside it stands in.
      const left = source - <usize>min(tap, bin + 1) * columnBytes;
      const right = source + <usize>min(tap, binCount - bin) * columnBytes;
      const weight = v128.load32_splat(at(binTaps, tap));
      for (let offset: usize = 0; offset < lineBytes; offset += 16) {
        const pair = f32x4.add(v128.load(left + offset), v128.load(right + offset));
        v128.store(line + offset, f32x4.add(v128.load(line + offset), f32x4.mul(pair, weight)));
      }
    }
    const target = near + <usize>bin * columnBytes;
    for (let offset: usize = 0; offset < lineBytes; offset += 16) {
      const middle = line + offset;
      let sum = f32x4.mul(v128.load(middle), v128.load32_splat(rowTaps));
      for (let reach: usize = <usize>rowRadius * 4; reach > 0; reach -= 4) {
        const pair = f32x4.add(v128.load(middle - reach), v128.load(middle + reach));
        sum = f32x4.add(sum, f32x4.mul(pair, v128.load32_splat(rowTaps + reach)));
      }
      v128.store(target + offset, sum);
    }
  }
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
