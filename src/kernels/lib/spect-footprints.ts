import { intAt, recordAt, setInt } from "./arrays";
import { Footprint, levelOfVariance, SpectModel, SpectScratch, SpectView } from "./spect-model";

export function copyFootprint(from: Footprint, to: Footprint): void {
  to.column = from.column;
  to.transmissionColumn = from.transmissionColumn;
  to.bin = from.bin;
  to.level = from.level;
  to.binFraction = from.binFraction;
  to.levelFraction = from.levelFraction;
}

/** Places each column, leaving its response's variance in `levelFraction`. Returns the mean of f(1 − f) in bins². */
function placeColumns(model: SpectModel, view: SpectView, footprints: usize): f32 {
  const middle = <f32>(model.bins - 1) / 2;
  let splatVariance: f64 = 0;
  for (let column = 0; column < model.columnCount; column++) {
    const position = intAt(model.positions, column);
    const x = <f32>(position % model.bins) - middle;
    const y = <f32>(position / model.bins) - middle;
    const bin = middle - x * view.cosine + y * view.sine;
    const distanceMm = max<f32>(0, view.radiusMm - (x * view.sine + y * view.cosine) * model.binMm);
    const sigmaMm = model.sigmaSlope * distanceMm + model.sigmaAtFaceMm;
    const footprint = recordAt<Footprint>(footprints, column);
    footprint.column = column;
    footprint.bin = <i32>floor(bin);
    footprint.binFraction = bin - floor(bin);
    footprint.levelFraction = sigmaMm * sigmaMm + model.intrinsicVariance;
    splatVariance += footprint.binFraction * (1 - footprint.binFraction);
  }
  return <f32>(splatVariance / model.columnCount);
}

/**
 * Voxels hold averages of a continuous object, so the sharing between bins is taken out of the blur.
 * Left in, it would widen the response and overcorrect a small lesion.
 */
export function planFootprints(model: SpectModel, view: SpectView, scratch: SpectScratch): void {
  const splatVariance = placeColumns(model, view, scratch.footprints) * model.binMm * model.binMm;
  view.splatVariance = min<f32>(splatVariance, (model.rowMm * model.rowMm) / 2);

  const starts = scratch.indices;
  for (let level = 0; level < model.levelCount; level++) setInt(starts, level, 0);
  for (let column = 0; column < model.columnCount; column++) {
    const footprint = recordAt<Footprint>(scratch.footprints, column);
    const level = levelOfVariance(model, footprint.levelFraction - view.splatVariance);
    footprint.level = <i32>level;
    footprint.levelFraction = level - floor(level);
    setInt(starts, footprint.level, intAt(starts, footprint.level) + 1);
  }
  for (let level = model.levelCount - 1, start = 0; level >= 0; level--) {
    const count = intAt(starts, level);
    setInt(starts, level, start);
    start += count;
  }
  for (let column = 0; column < model.columnCount; column++) {
    const footprint = recordAt<Footprint>(scratch.footprints, column);
    const place = intAt(starts, footprint.level);
    setInt(starts, footprint.level, place + 1);
    footprint.transmissionColumn = place;
    copyFootprint(footprint, recordAt<Footprint>(view.footprints, place));
  }
}
