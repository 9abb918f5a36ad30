import { at, clearFloats, floatAt, intAt, recordAt, setInt } from "./lib/arrays";
import { addBlend, PetSegment, PetSinogramShape } from "./lib/pet-sinogram";

/**
 * Projection on a lattice twice as fine as the sinogram in radius and along the axis, then the PSF.
 * Columns are summed in slabs across the line of sight, and each slab is shifted along the axis once per segment.
 */
@unmanaged
export class PetProjection {
  shape: PetSinogramShape;
  /** Columns along the axis, `depth` floats each. Plane 0 lies at `firstPlaneDepth`, and planes are 2 apart. */
  object: usize;
  depth: i32;
  firstPlaneDepth: i32;
  /** For each column that holds anything: its index, and its x and y in mm. */
  columnIndices: usize;
  columnsMm: usize;
  columnCount: i32;
  slabCount: i32;
  slabMm: f32;
  /** Zeros before and after each of a slab's columns, enough for the largest shift. */
  margin: i32;
  /** Per bin, from the centre outwards: `radialRadius` + 1 and `axialRadius` + 1 taps. */
  radialTaps: usize;
  radialRadius: i32;
  axialTaps: usize;
  axialRadius: i32;
  sinogram: usize;
  scratch: usize;
  scratchLength: i32;
}

/** Chains each slab's columns through `next`, from `heads`. */
function sortIntoSlabs(job: PetProjection, cos: f32, sin: f32, heads: usize, next: usize): void {
  for (let slab = 0; slab < job.slabCount; slab++) setInt(heads, slab, -1);
  for (let column = job.columnCount - 1; column >= 0; column--) {
    const alongMm = floatAt(job.columnsMm, 2 * column + 1) * cos - floatAt(job.columnsMm, 2 * column) * sin;
    const slab = <i32>(alongMm / job.slabMm + <f32>job.slabCount / 2);
    setInt(next, column, intAt(heads, slab));
    setInt(heads, slab, column);
  }
}

function shareColumn(low: usize, high: usize, column: usize, highShare: f32, depth: i32): void {
  const share = f32x4.splat(highShare);
  for (let offset: usize = 0, end = at(0, depth); offset < end; offset += 16) {
    const value = v128.load(column + offset);
    const upper = f32x4.mul(value, share);
    v128.store(high + offset, f32x4.add(v128.load(high + offset), upper));
    v128.store(low + offset, f32x4.add(v128.load(low + offset), f32x4.sub(value, upper)));
  }
}

/** Adds one row of a slab to that row of every segment, and clears it. */
function shiftIntoSegments(job: PetProjection, row: usize, alongMm: f32, sums: usize): void {
  for (let index = 0; index < job.shape.segmentCount; index++) {
    const shift: f32 = 2 * alongMm * recordAt<PetSegment>(job.shape.segments, index).planesPerMm;
    const whole = Mathf.floor(shift);
    const from = at(row, <i32>whole);
    addBlend(at(sums, index * job.depth), from, 1 - (shift - whole), at(from, 1), shift - whole, job.depth);
  }
  clearFloats(row, job.depth);
}

/** The sum of the PSF's axial taps at four planes, which lie 2 floats apart. */
function blurFourPlanes(first: usize, taps: usize, radius: i32): v128 {
  let low = f32x4.splat(0);
  let high = low;
  for (let tap = -radius; tap <= radius; tap++) {
    const weight = v128.load32_splat(at(taps, abs(tap)));
    low = f32x4.add(low, f32x4.mul(weight, v128.load(at(first, tap))));
    high = f32x4.add(high, f32x4.mul(weight, v128.load(at(first, tap + 4))));
  }
  return v128.shuffle<f32>(low, high, 0, 2, 4, 6);
}

function blurIntoBin(job: PetProjection, bin: i32, sums: usize, blurred: usize, target: usize): void {
  const shape = job.shape;
  const rowLength = shape.segmentCount * job.depth;
  const radialTaps = at(job.radialTaps, bin * (job.radialRadius + 1));
  const axialTaps = at(job.axialTaps, bin * (job.axialRadius + 1));
  clearFloats(blurred, rowLength);
  for (let tap = 0; tap <= job.radialRadius; tap++) {
    const weight = floatAt(radialTaps, tap) * (tap === 0 ? 0.5 : 1);
    addBlend(
      blurred,
      at(sums, (2 * bin - tap) * rowLength),
      weight,
      at(sums, (2 * bin + tap) * rowLength),
      weight,
      rowLength,
    );
  }
  for (let index = 0; index < shape.segmentCount; index++) {
    const segment = recordAt<PetSegment>(shape.segments, index);
    const first = at(blurred, index * job.depth + job.firstPlaneDepth + 2 * segment.firstPlane);
    for (let lane = 0; lane < segment.laneCount; lane += 4) {
      const planes = blurFourPlanes(at(first, 2 * lane), axialTaps, job.axialRadius);
      const ringPairs = v128.load(at(shape.ringPairs, segment.firstLane + lane));
      v128.store(at(target, segment.firstLane + lane), f32x4.mul(planes, ringPairs));
    }
  }
}

export function projectPetView(view: i32, thread: i32, job: PetProjection): void {
  const shape = job.shape;
  const cos = floatAt(shape.directions, 2 * view);
  const sin = floatAt(shape.directions, 2 * view + 1);
  const rows = 2 * shape.bins;
  const depth = job.depth;
  const slabStride = job.depth + job.margin;
  const sumStride = shape.segmentCount * job.depth;
  const slabRows = at(job.scratch, thread * job.scratchLength + job.margin);
  const sums = at(slabRows, rows * slabStride + job.radialRadius * sumStride);
  const blurred = at(sums, (rows + job.radialRadius) * sumStride);
  const heads = at(blurred, sumStride);
  const next = at(heads, job.slabCount);
  clearFloats(sums, rows * sumStride);
  sortIntoSlabs(job, cos, sin, heads, next);
  const rowsPerMm: f32 = 2 / shape.binMm;
  for (let slab = 0; slab < job.slabCount; slab++) {
    let firstRow = rows;
    let lastRow = -1;
    for (let column = intAt(heads, slab); column >= 0; column = intAt(next, column)) {
      const radialMm = floatAt(job.columnsMm, 2 * column) * cos + floatAt(job.columnsMm, 2 * column + 1) * sin;
      const position = radialMm * rowsPerMm + <f32>shape.bins;
      const row = <i32>position;
      const low = at(slabRows, row * slabStride);
      const values = at(job.object, intAt(job.columnIndices, column) * job.depth);
      inline.always(shareColumn(low, at(low, slabStride), values, position - <f32>row, depth));
      firstRow = min(firstRow, row);
      lastRow = max(lastRow, row + 1);
    }
    const alongMm = (<f32>slab - <f32>(job.slabCount - 1) / 2) * job.slabMm;
    for (let row = firstRow; row <= lastRow; row++) {
      shiftIntoSegments(job, at(slabRows, row * slabStride), alongMm, at(sums, row * sumStride));
    }
  }
  for (let bin = 0; bin < shape.bins; bin++) {
    blurIntoBin(job, bin, sums, blurred, at(job.sinogram, (view * shape.bins + bin) * shape.lanes));
  }
}

/** One view of Σ weights[n]·sinograms[n]. `sinograms` holds addresses. */
export function mixPetView(
  view: i32,
  _thread: i32,
  target: usize,
  sinograms: usize,
  weights: usize,
  count: i32,
  viewLength: i32,
): void {
  const start = view * viewLength;
  clearFloats(at(target, start), viewLength);
  for (let index = 0; index < count; index += 2) {
    const other = min(index + 1, count - 1);
    const otherWeight = other > index ? floatAt(weights, other) : 0;
    const first = at(<usize>intAt(sinograms, index), start);
    const second = at(<usize>intAt(sinograms, other), start);
    addBlend(at(target, start), first, floatAt(weights, index), second, otherWeight, viewLength);
  }
}
