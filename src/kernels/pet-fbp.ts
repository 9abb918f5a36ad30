import { at, clearFloats, floatAt, setFloat } from "./lib/arrays";
import { copyFloats, FourierPlan, fourier } from "./lib/fft";
import { PetSinogramShape } from "./lib/pet-sinogram";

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
  matrix: i32;
  /** The step along x and y from one pixel to the next, with its sign. */
  pixelMm: f32;
  planes: i32;
  scratch: usize;
  scratchLength: i32;
}

/** Pixels along a tile's side: a tile's sums and the bins that it reads stay in the first cache. */
const TILE = 8;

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

function interpolate(low: usize, rowBytes: usize, share: v128): v128 {
  const lower = v128.load(low);
  return f32x4.add(lower, f32x4.mul(share, f32x4.sub(v128.load(low + rowBytes), lower)));
}

/** Where four views see a pixel, in padded bins. */
function positions(directions: usize, xBins: f32, yBins: f32, centre: f32): v128 {
  const first = v128.load(directions);
  const second = v128.load(directions, 16);
  const across = f32x4.mul(f32x4.splat(xBins), v128.shuffle<f32>(first, second, 0, 2, 4, 6));
  const down = f32x4.mul(f32x4.splat(yBins), v128.shuffle<f32>(first, second, 1, 3, 5, 7));
  return f32x4.add(f32x4.splat(centre), f32x4.add(across, down));
}

function addFourViews(sums: usize, views: usize, viewBytes: usize, rowBytes: usize, position: v128): void {
  const whole = f32x4.floor(position);
  const shares = f32x4.sub(position, whole);
  const rows = i32x4.mul(i32x4.trunc_sat_f32x4_s(whole), i32x4.splat(<i32>rowBytes));
  const row0 = views + i32x4.extract_lane(rows, 0);
  const row1 = views + viewBytes + i32x4.extract_lane(rows, 1);
  const row2 = views + 2 * viewBytes + i32x4.extract_lane(rows, 2);
  const row3 = views + 3 * viewBytes + i32x4.extract_lane(rows, 3);
  const share0 = v128.shuffle<f32>(shares, shares, 0, 0, 0, 0);
  const share1 = v128.shuffle<f32>(shares, shares, 1, 1, 1, 1);
  const share2 = v128.shuffle<f32>(shares, shares, 2, 2, 2, 2);
  const share3 = v128.shuffle<f32>(shares, shares, 3, 3, 3, 3);
  for (let offset: usize = 0; offset < rowBytes; offset += 16) {
    const first = f32x4.add(
      inline.always(interpolate(row0 + offset, rowBytes, share0)),
      inline.always(interpolate(row1 + offset, rowBytes, share1)),
    );
    const second = f32x4.add(
      inline.always(interpolate(row2 + offset, rowBytes, share2)),
      inline.always(interpolate(row3 + offset, rowBytes, share3)),
    );
    v128.store(sums + offset, f32x4.add(v128.load(sums + offset), f32x4.add(first, second)));
  }
}

/** A band of 8 image rows in every plane, x fastest. `part` is 0 for the real sinogram and 1 for the imaginary. */
export function backprojectPetBand(band: i32, thread: i32, job: PetBackprojection, part: i32, image: usize): void {
  const shape = job.shape;
  const lanes = shape.directLanes;
  const sums = at(job.scratch, thread * job.scratchLength);
  const filtered = at(job.filtered, part * job.filteredLength);
  const rowBytes = at(0, lanes);
  const viewBytes = rowBytes * 2 * shape.bins;
  const binsPerPixel = job.pixelMm / shape.binMm;
  const middle = <f32>(job.matrix - 1) / 2;
  const centre = <f32>shape.bins;
  const top = band * TILE;
  const height = min(TILE, job.matrix - top);
  for (let left = 0; left < job.matrix; left += TILE) {
    const width = min(TILE, job.matrix - left);
    clearFloats(sums, TILE * TILE * lanes);
    for (let view = 0; view < shape.views; view += 4) {
      const directions = at(shape.directions, 2 * view);
      for (let y = 0; y < height; y++) {
        const yBins = (<f32>(top + y) - middle) * binsPerPixel;
        for (let x = 0; x < width; x++) {
          const xBins = (<f32>(left + x) - middle) * binsPerPixel;
          const position = inline.always(positions(directions, xBins, yBins, centre));
          inline.always(
            addFourViews(at(sums, (y * TILE + x) * lanes), filtered + viewBytes * view, viewBytes, rowBytes, position),
          );
        }
      }
    }
    for (let plane = 0; plane < job.planes; plane++) {
      for (let y = 0; y < height; y++) {
        const row = at(image, (plane * job.matrix + top + y) * job.matrix + left);
        for (let x = 0; x < width; x++) setFloat(row, x, floatAt(sums, (y * TILE + x) * lanes + plane));
      }
    }
  }
}
