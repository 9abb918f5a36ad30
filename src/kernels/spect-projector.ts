import { at, clearFloats, intAt, recordAt } from "./lib/arrays";
import { copyFootprint, planFootprints } from "./lib/spect-footprints";
import {
  Footprint,
  FULL_TRANSMISSION,
  SpectModel,
  SpectScratch,
  SpectView,
  transmissionColumn,
} from "./lib/spect-model";
import {
  blurAcrossGap,
  blurLevel,
  columnBytes,
  DetectorWindow,
  exchange,
  far,
  near,
  offsetInPlane,
  openPlanes,
  swapPlanes,
} from "./lib/spect-planes";
import { traceTransmission } from "./lib/spect-transmission";
import { addScaled, weightedPair } from "./lib/vector-math";

/** Images on a box of the grid, each stored as columns of `slices` floats, x before y. */
@unmanaged
export class SpectRegion {
  firstX: i32;
  firstY: i32;
  firstSlice: i32;
  width: i32;
  depth: i32;
  slices: i32;
  imageCount: i32;
  images: usize;
  /** One `DetectorWindow` per view, all the same size. */
  windows: usize;
  /** By view, then by image. */
  projections: usize;
}

/** Moves one column into the four places that share it, or with `isAdjoint` gathers it from them. */
function transferColumn(
  footprint: Footprint,
  column: usize,
  transmission: usize,
  firstSlice: i32,
  count: i32,
  isAdjoint: bool,
): void {
  const right = footprint.binFraction;
  const beyond = footprint.levelFraction;
  const nearLeft = f32x4.splat((1 - beyond) * (1 - right));
  const nearRight = f32x4.splat((1 - beyond) * right);
  const farLeft = f32x4.splat(beyond * (1 - right));
  const farRight = f32x4.splat(beyond * right);
  const stride = columnBytes;
  const offset = offsetInPlane(footprint.bin, firstSlice);
  let inNear = near + offset;
  let inFar = far + offset;
  let table = transmission + <usize>firstSlice * 2;
  let voxel = column;
  const end = at(column, count);
  do {
    const transmitted = f32x4.convert_i32x4_s(v128.load16x4_u(table));
    if (isAdjoint) {
      const fromNear = inline.always(weightedPair(v128.load(inNear), nearLeft, v128.load(inNear + stride), nearRight));
      const fromFar = inline.always(weightedPair(v128.load(inFar), farLeft, v128.load(inFar + stride), farRight));
      inline.always(addScaled(voxel, f32x4.add(fromNear, fromFar), transmitted));
    } else {
      const values = f32x4.mul(v128.load(voxel), transmitted);
      inline.always(addScaled(inNear, values, nearLeft));
      inline.always(addScaled(inNear + stride, values, nearRight));
      inline.always(addScaled(inFar, values, farLeft));
      inline.always(addScaled(inFar + stride, values, farRight));
    }
    inNear += 16;
    inFar += 16;
    table += 8;
    voxel += 16;
  } while (voxel < end);
}

function transmissionOf(model: SpectModel, view: SpectView, scratch: SpectScratch, firstSlice: i32, count: i32): usize {
  if (view.transmission) return view.transmission;
  traceTransmission(model, view, scratch, scratch.transmission, firstSlice, count);
  return scratch.transmission;
}

/** Walks towards the detector through open planes, and leaves the projection in `near`. */
function projectColumns(
  model: SpectModel,
  view: SpectView,
  scratch: SpectScratch,
  footprints: usize,
  count: i32,
  image: usize,
  table: usize,
  firstSlice: i32,
  slices: i32,
): void {
  const nearest = recordAt<Footprint>(footprints, count - 1).level;
  for (let level = recordAt<Footprint>(footprints, 0).level, index = 0; level >= nearest; level--) {
    for (; index < count && recordAt<Footprint>(footprints, index).level === level; index++) {
      const footprint = recordAt<Footprint>(footprints, index);
      const transmission = transmissionColumn(model, table, footprint.transmissionColumn);
      const column = at(image, footprint.column * slices);
      inline.always(transferColumn(footprint, column, transmission, firstSlice, slices, false));
    }
    inline.always(blurLevel(model, level, false));
    swapPlanes();
  }
  blurAcrossGap(model, scratch, nearest, view.splatVariance);
}

/** The transpose of `projectColumns`, from the projection in `far`. */
function backProjectColumns(
  model: SpectModel,
  view: SpectView,
  scratch: SpectScratch,
  image: usize,
  table: usize,
): void {
  const slices = model.columnLength;
  const nearest = recordAt<Footprint>(view.footprints, model.columnCount - 1).level;
  blurAcrossGap(model, scratch, nearest, view.splatVariance);
  for (let level = nearest, end = model.columnCount; end > 0; level++) {
    inline.always(blurLevel(model, level, true));
    let start = end;
    while (start > 0 && recordAt<Footprint>(view.footprints, start - 1).level === level) start--;
    for (let index = start; index < end; index++) {
      const footprint = recordAt<Footprint>(view.footprints, index);
      const column = at(image, footprint.column * slices);
      const transmission = transmissionColumn(model, table, index);
      inline.always(transferColumn(footprint, column, transmission, 0, slices, true));
    }
    end = start;
    swapPlanes();
  }
}

export function planView(viewIndex: i32, thread: i32, model: SpectModel): void {
  const view = recordAt<SpectView>(model.views, viewIndex);
  const scratch = recordAt<SpectScratch>(model.scratch, thread);
  planFootprints(model, view, scratch);
  if (view.transmission) traceTransmission(model, view, scratch, view.transmission, 0, model.columnLength);
}

/** Overwrites one view's `values`. */
function projectWhole(
  model: SpectModel,
  view: SpectView,
  scratch: SpectScratch,
  detector: DetectorWindow,
  table: usize,
  image: usize,
  values: usize,
): void {
  openPlanes(model, scratch, view.footprints, model.columnCount, 0, model.columnLength);
  projectColumns(model, view, scratch, view.footprints, model.columnCount, image, table, 0, model.columnLength);
  clearFloats(values, detector.bins * detector.rows);
  exchange(model, near, detector, values, view.gain / FULL_TRANSMISSION, false);
}

export function projectView(
  task: i32,
  thread: i32,
  model: SpectModel,
  detector: DetectorWindow,
  viewIndices: usize,
  image: usize,
  projections: usize,
): void {
  const viewIndex = intAt(viewIndices, task);
  const view = recordAt<SpectView>(model.views, viewIndex);
  const scratch = recordAt<SpectScratch>(model.scratch, thread);
  const table = transmissionOf(model, view, scratch, 0, model.columnLength);
  projectWhole(
    model,
    view,
    scratch,
    detector,
    table,
    image,
    at(projections, viewIndex * detector.bins * detector.rows),
  );
}

/** Each of `shares` tasks sums its own views into its own one of `images`, so that no two threads write to one. */
@unmanaged
export class BackProjection {
  viewIndices: usize;
  viewCount: i32;
  projections: usize;
  images: usize;
  shares: i32;
  /** Unless this image is 0, each view is first divided by the image's projection plus `additive`. */
  estimate: usize;
  additive: usize;
  leastExpected: f32;
}

/** expected ← counts / (expected + additive). Counts that the model cannot reach are left out. */
function divideCounts(counts: usize, expected: usize, additive: usize, length: i32, least: f32): void {
  for (let index = 0; index < length; index += 4) {
    const sum = f32x4.add(v128.load(at(expected, index)), v128.load(at(additive, index)));
    const ratio = f32x4.div(v128.load(at(counts, index)), sum);
    v128.store(at(expected, index), v128.and(ratio, f32x4.gt(sum, f32x4.splat(least))));
  }
}

export function backProjectViews(
  share: i32,
  thread: i32,
  model: SpectModel,
  detector: DetectorWindow,
  job: BackProjection,
): void {
  const scratch = recordAt<SpectScratch>(model.scratch, thread);
  const image = <usize>intAt(job.images, share);
  const viewLength = detector.bins * detector.rows;
  clearFloats(image, model.columnCount * model.columnLength);
  for (let task = share; task < job.viewCount; task += job.shares) {
    const viewIndex = intAt(job.viewIndices, task);
    const view = recordAt<SpectView>(model.views, viewIndex);
    const table = transmissionOf(model, view, scratch, 0, model.columnLength);
    let values = at(job.projections, viewIndex * viewLength);
    if (job.estimate) {
      projectWhole(model, view, scratch, detector, table, job.estimate, scratch.view);
      divideCounts(values, scratch.view, at(job.additive, viewIndex * viewLength), viewLength, job.leastExpected);
      values = scratch.view;
    }
    openPlanes(model, scratch, view.footprints, model.columnCount, 0, model.columnLength);
    exchange(model, far, detector, values, view.gain / FULL_TRANSMISSION, true);
    backProjectColumns(model, view, scratch, image, table);
  }
}

/** The view's footprints that lie in the region, renumbered as the region's columns. Returns how many. */
function selectFootprints(model: SpectModel, view: SpectView, region: SpectRegion, scratch: SpectScratch): i32 {
  const regionColumns = scratch.indices;
  for (let column = 0; column < model.columnCount; column++) store<i32>(at(regionColumns, column), -1);
  for (let y = 0; y < region.depth; y++) {
    for (let x = 0; x < region.width; x++) {
      const column = intAt(model.columnAt, (region.firstY + y) * model.bins + region.firstX + x);
      if (column >= 0) store<i32>(at(regionColumns, column), y * region.width + x);
    }
  }
  let count = 0;
  for (let index = 0; index < model.columnCount; index++) {
    const footprint = recordAt<Footprint>(view.footprints, index);
    const regionColumn = intAt(regionColumns, footprint.column);
    if (regionColumn < 0) continue;
    const selected = recordAt<Footprint>(scratch.footprints, count++);
    copyFootprint(footprint, selected);
    selected.column = regionColumn;
  }
  return count;
}

export function projectRegionView(viewIndex: i32, thread: i32, model: SpectModel, region: SpectRegion): void {
  const view = recordAt<SpectView>(model.views, viewIndex);
  const scratch = recordAt<SpectScratch>(model.scratch, thread);
  const table = transmissionOf(model, view, scratch, region.firstSlice, region.slices);
  const count = selectFootprints(model, view, region, scratch);
  if (count === 0) return;
  const window = recordAt<DetectorWindow>(region.windows, viewIndex);
  for (let index = 0; index < region.imageCount; index++) {
    const image = at(region.images, index * region.width * region.depth * region.slices);
    openPlanes(model, scratch, scratch.footprints, count, region.firstSlice, region.slices);
    projectColumns(model, view, scratch, scratch.footprints, count, image, table, region.firstSlice, region.slices);
    const values = at(region.projections, (viewIndex * region.imageCount + index) * window.bins * window.rows);
    exchange(model, near, window, values, view.gain / FULL_TRANSMISSION, false);
  }
}
