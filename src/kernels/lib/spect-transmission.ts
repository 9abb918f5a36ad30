import { at, intAt, recordAt, setFloat, setInt } from "./arrays";
import {
  Footprint,
  FULL_TRANSMISSION,
  muColumn,
  SpectModel,
  SpectScratch,
  SpectView,
  transmissionColumn,
} from "./spect-model";
import { expOfNegative, ROUNDING_BIAS, weightedPair } from "./vector-math";

const OPAQUE: f32 = 100;

/** One column's transmission: from the two rays beside it, and half of the way through itself. */
function storeTransmission(
  table: usize,
  rays: usize,
  rayBytes: usize,
  fraction: f32,
  mu: usize,
  pathLength: f32,
  count: i32,
): void {
  const firstWeight = f32x4.splat(-fraction);
  const secondWeight = f32x4.splat(fraction - 1);
  const halfPath = f32x4.splat(pathLength / 2);
  const scale = f32x4.splat(FULL_TRANSMISSION);
  const bias = f32x4.splat(ROUNDING_BIAS);
  for (let offset: usize = 0, end = <usize>count * 4; offset < end; offset += 16) {
    const outside = inline.always(
      weightedPair(v128.load(rays + offset), firstWeight, v128.load(rays + rayBytes + offset), secondWeight),
    );
    const transmission = inline.always(expOfNegative(f32x4.sub(outside, f32x4.mul(v128.load(mu + offset), halfPath))));
    const rounded = f32x4.add(f32x4.mul(transmission, scale), bias);
    v128.store64_lane(table + offset / 2, i16x8.shuffle(rounded, rounded, 0, 2, 4, 6, 0, 2, 4, 6), 0);
  }
}

function extendRay(ray: usize, first: usize, second: usize, fraction: f32, pathLength: f32, count: i32): void {
  const firstWeight = f32x4.splat((1 - fraction) * pathLength);
  const secondWeight = f32x4.splat(fraction * pathLength);
  for (let offset: usize = 0, end = <usize>count * 4; offset < end; offset += 16) {
    const step = inline.always(
      weightedPair(v128.load(first + offset), firstWeight, v128.load(second + offset), secondWeight),
    );
    v128.store(ray + offset, f32x4.add(v128.load(ray + offset), step));
  }
}

/**
 * Fills `table` with each voxel's transmission to the detector, for `count` slices from `firstSlice`.
 * Parallel rays, one voxel apart, carry the integral of µ through the grid's planes, starting at the detector
 * (Joseph's method). The padding at a column's end is opaque, so it never projects.
 */
export function traceTransmission(
  model: SpectModel,
  view: SpectView,
  scratch: SpectScratch,
  table: usize,
  firstSlice: i32,
  count: i32,
): void {
  const size = model.bins;
  const isAlongY = abs(view.cosine) >= abs(view.sine);
  const towardsDetector = isAlongY ? view.cosine : view.sine;
  const slope = (isAlongY ? view.sine : view.cosine) / towardsDetector;
  const pathLength = <f32>1 / abs(towardsDetector);
  const planeStride = isAlongY ? size : 1;
  const lineStride = isAlongY ? 1 : size;

  for (let index = 0; index < model.columnCount; index++) {
    setInt(scratch.indices, recordAt<Footprint>(view.footprints, index).column, index);
  }
  for (let ray = 0; ray < 2 * size + 4; ray++) {
    for (let slice = 0; slice < count; slice++) {
      setFloat(scratch.rays, ray * count + slice, firstSlice + slice < model.slices ? 0 : OPAQUE);
    }
  }
  for (let step = 0; step < size; step++) {
    const plane = towardsDetector > 0 ? size - 1 - step : step;
    const shift = slope * (<f32>plane - <f32>(size - 1) / 2);
    const fraction = shift - floor(shift);
    // In this plane, ray `firstRay + i` passes between positions i − 1 and i.
    const firstRay = size / 2 + 1 - <i32>floor(shift);
    let previous = model.mu;
    for (let along = 0; along <= size; along++) {
      const position = plane * planeStride + along * lineStride;
      const current = along < size ? muColumn(model, position) : model.mu;
      const ray = at(scratch.rays, (firstRay + along) * count);
      const column = along < size ? intAt(model.columnAt, position) : -1;
      if (column >= 0) {
        const target = transmissionColumn(model, table, intAt(scratch.indices, column)) + <usize>firstSlice * 2;
        storeTransmission(target, ray, <usize>count * 4, fraction, at(current, firstSlice), pathLength, count);
      }
      if (previous !== model.mu || current !== model.mu) {
        extendRay(ray, at(previous, firstSlice), at(current, firstSlice), fraction, pathLength, count);
      }
      previous = current;
    }
  }
}
