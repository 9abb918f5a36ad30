import { at, clearFloats, floatAt, setFloat } from "./lib/arrays";
import { copyFloats, FourierPlan, fourier } from "./lib/fft";
import { addBlend, PetSinogramShape } from "./lib/pet-sinogram";

/** Filtered backprojection of two rebinned sinograms, the real and imaginary parts of one radial spectrum. */
@unmanaged
export class PetBackprojection {
  shape: PetSinogramShape;
  re: usize;
  im: usize;
  radialPlan: FourierPlan;
  /** Over twice the bins, so that the filter does not wrap around. */
  paddedPlan: FourierPlan;
  /** The filter's gain at each padded frequency. */
  gains: usize;
  /** Two arrays [view][padded bin][lane], `filteredLength` floats apart. */
  filtered: usize;
  filteredLength: i32;
  /** [y][x][lane]. */
  pixels: usize;
  matrix: i32;
  /** The step along x and y from one pixel to the next, with its sign. */
  pixelMm: f32;
  planes: i32;
  scratch: usize;
  scratchLength: i32;
}

export function filterPetView(view: i32, thread: i32, job: PetBackprojection): void {
  const bins = job.shape.bins;
  const lanes = job.shape.directLanes;
  const scratch = at(job.scratch, thread * job.scratchLength);
  const re = at(job.filtered, view * 2 * bins * lanes);
  const im = at(re, job.filteredLength);
  const middle = (bins / 2) * lanes;
  clearFloats(re, 2 * bins * lanes);
  clearFloats(im, 2 * bins * lanes);
  for (let bin = 0; bin < bins; bin++) {
    const from = (view * bins + bin) * job.shape.lanes;
    copyFloats(at(re, middle + bin * lanes), at(job.re, from), lanes);
    copyFloats(at(im, middle + bin * lanes), at(job.im, from), lanes);
  }
  fourier(job.radialPlan, at(im, middle), at(re, middle), lanes, scratch);
  fourier(job.paddedPlan, re, im, lanes, scratch);
  for (let frequency = 0; frequency < 2 * bins; frequency++) {
    const gain = v128.load32_splat(at(job.gains, frequency));
    for (let index = frequency * lanes; index < (frequency + 1) * lanes; index += 4) {
      v128.store(at(re, index), f32x4.mul(gain, v128.load(at(re, index))));
      v128.store(at(im, index), f32x4.mul(gain, v128.load(at(im, index))));
    }
  }
  fourier(job.paddedPlan, im, re, lanes, scratch);
}

// Along a line of pixels, a linearly interpolated view is straight except where the line crosses a bin. So only the
// bends are added up, and summing them twice gives the pixels. Each view goes along rows or along columns, whichever
// crosses fewer bins: on the HR+'s grid there is one bend for every six pixels.

/** Adds the second difference about `bin` to two neighbouring pixels' bends. */
function addBend(bends: usize, bin: usize, rowBytes: usize, firstWeight: f32, secondWeight: f32): void {
  const first = f32x4.splat(firstWeight);
  const second = f32x4.splat(secondWeight);
  for (let to = bends, from = bin, end = bends + rowBytes; to < end; to += 16, from += 16) {
    const middle = v128.load(from);
    const bend = f32x4.add(
      f32x4.sub(v128.load(from - rowBytes), middle),
      f32x4.sub(v128.load(from + rowBytes), middle),
    );
    v128.store(to, f32x4.add(v128.load(to), f32x4.mul(first, bend)));
    v128.store(to + rowBytes, f32x4.add(v128.load(to + rowBytes), f32x4.mul(second, bend)));
  }
}

/** Pixel n lies at bin `start` + n·`step`. `sums` holds the first pixel's value, then its slope, then the bends. */
function addViewToLine(sums: usize, view: usize, start: f32, step: f32, pixels: i32, lanes: i32): void {
  const rowBytes = at(0, lanes);
  const below = <i32>start;
  const share = start - <f32>below;
  const low = at(view, below * lanes);
  addBlend(sums, low, 1 - share, low + rowBytes, share, lanes);
  addBlend(sums + rowBytes, low, -step, low + rowBytes, step, lanes);
  if (step === 0) return;
  const direction = step > 0 ? 1 : -1;
  const pixelsPerBin: f32 = 1 / step;
  for (let bin = step > 0 ? below + 1 : below; ; bin += direction) {
    const crossing = (<f32>bin - start) * pixelsPerBin;
    if (crossing >= <f32>(pixels - 1)) break;
    const pixel = <i32>crossing;
    const next = abs(step) * (crossing - <f32>pixel);
    inline.always(addBend(at(sums, (pixel + 2) * lanes), at(view, bin * lanes), rowBytes, abs(step) - next, next));
  }
}

function sumTwice(sums: usize, pixels: i32, lanes: i32, target: usize, stride: i32, isFirst: bool): void {
  const slopes = at(sums, lanes);
  for (let pixel = 0; pixel < pixels; pixel++) {
    const bends = at(sums, (pixel + 2) * lanes);
    const to = at(target, pixel * stride);
    for (let offset: usize = 0, end = at(0, lanes); offset < end; offset += 16) {
      const value = v128.load(sums + offset);
      v128.store(to + offset, isFirst ? value : f32x4.add(value, v128.load(to + offset)));
      const slope = f32x4.add(v128.load(slopes + offset), v128.load(bends + offset));
      v128.store(slopes + offset, slope);
      v128.store(sums + offset, f32x4.add(value, slope));
    }
  }
}

/**
 * Sets a row of `pixels` (`axis` 0), or adds to a column (`axis` 1). `part` is 0 for the real sinogram and 1 for the
 * imaginary.
 */
export function backprojectPetLine(line: i32, thread: i32, job: PetBackprojection, part: i32, axis: i32): void {
  const shape = job.shape;
  const lanes = shape.directLanes;
  const sums = at(job.scratch, thread * job.scratchLength);
  const binsPerPixel = job.pixelMm / shape.binMm;
  const middle = <f32>(job.matrix - 1) / 2;
  clearFloats(sums, (job.matrix + 2) * lanes);
  for (let view = 0; view < shape.views; view++) {
    const isForRows = 4 * view >= shape.views && 4 * view < 3 * shape.views;
    if (isForRows !== (axis === 0)) continue;
    const step = binsPerPixel * floatAt(shape.directions, 2 * view + axis);
    const across = binsPerPixel * floatAt(shape.directions, 2 * view + 1 - axis);
    const start = <f32>shape.bins + (<f32>line - middle) * across - middle * step;
    const filtered = at(job.filtered, part * job.filteredLength + view * 2 * shape.bins * lanes);
    addViewToLine(sums, filtered, start, step, job.matrix, lanes);
  }
  const rowLength = job.matrix * lanes;
  if (axis === 0) sumTwice(sums, job.matrix, lanes, at(job.pixels, line * rowLength), lanes, true);
  else sumTwice(sums, job.matrix, lanes, at(job.pixels, line * lanes), rowLength, false);
}

/** Copies a row of `pixels`, times `scale`, into each plane of an image with x fastest. */
export function storePetRow(row: i32, _thread: i32, job: PetBackprojection, scale: f32, image: usize): void {
  const matrix = job.matrix;
  const lanes = job.shape.directLanes;
  for (let plane = 0; plane < job.planes; plane++) {
    const from = at(job.pixels, row * matrix * lanes + plane);
    const to = at(image, (plane * matrix + row) * matrix);
    for (let x = 0; x < matrix; x++) setFloat(to, x, scale * floatAt(from, x * lanes));
  }
}
