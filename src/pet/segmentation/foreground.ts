import { smoothVolume } from "../../compute/smooth.ts";
import { addScaled, emptySums } from "../../core/arrays.ts";
import { InputError } from "../../core/errors.ts";
import { type Grid, type Vec3, type Volume, vec3, voxelCount } from "../../core/grid.ts";

/** A few frames held in memory. */
export interface DynamicImage extends Grid {
  frames: Float32Array[];
  frameDurationSeconds: number[];
}

/** The time-activity curves of the voxels that are not background. Segmentations number voxels by their place here. */
export interface Foreground extends Grid {
  /** Each voxel's index in the grid, ascending. */
  voxels: Int32Array;
  /** One curve after another. */
  curves: Float32Array;
  frameDurationSeconds: number[];
  /** Six per voxel, as −x, +x, −y, +y, −z, +z; −1 for background. */
  neighbours: Int32Array;
}

export interface ForegroundOptions {
  /** The image's resolution along its own axes. */
  fwhmMm: Vec3;
  /** Whether the curves are smoothed by the resolution, as LMA prescribes. Default: true. */
  isSmoothed?: boolean;
  threads?: number;
}

export const NEIGHBOUR_COUNT: number = 6;
const HISTOGRAM_BINS = 256;
/** The histogram's split falls between air and the brightest organ; soft tissue lies below it. */
const SHARE_OF_SPLIT = 0.5;

export async function smoothImage<Image extends DynamicImage>(
  image: Image,
  fwhmMm: Vec3,
  threads?: number,
): Promise<Image> {
  const frames = [];
  for (const data of image.frames) frames.push((await smoothVolume({ ...image, data }, fwhmMm, threads)).data);
  return { ...image, frames };
}

/** Σ weight·frame. */
export function combineFrames(image: DynamicImage, weights: number[]): Volume {
  const volume = { shape: image.shape, affine: image.affine, data: emptySums(voxelCount(image)) };
  for (const [index, frame] of image.frames.entries()) addScaled(volume.data, frame, weights[index]);
  return volume;
}

export function meanImage(image: DynamicImage): Volume {
  const seconds = image.frameDurationSeconds.reduce((total, duration) => total + duration);
  return combineFrames(
    image,
    image.frameDurationSeconds.map((duration) => duration / seconds),
  );
}

/** Otsu's split of the histogram, clipped so that a few hot voxels cannot claim a class. */
function histogramSplit(values: Float32Array): number {
  let [total, squares] = [0, 0];
  for (let voxel = 0; voxel < values.length; voxel++) {
    const value = Math.max(values[voxel], 0);
    total += value;
    squares += value * value;
  }
  if (!(total > 0)) throw new InputError("The image holds no activity.");
  const binWidth = squares / total / HISTOGRAM_BINS;
  const counts = new Float64Array(HISTOGRAM_BINS);
  for (let voxel = 0; voxel < values.length; voxel++) {
    counts[Math.min(HISTOGRAM_BINS - 1, Math.max(0, Math.floor(values[voxel] / binWidth)))]++;
  }
  const mean = counts.reduce((sum, count, bin) => sum + count * bin, 0) / values.length;
  let [below, moment, best, split] = [0, 0, 0, 0];
  for (let bin = 0; bin < HISTOGRAM_BINS - 1; bin++) {
    below += counts[bin];
    moment += counts[bin] * bin;
    const between = (mean * below - moment) ** 2 / (below * (values.length - below));
    if (!(between > best)) continue;
    // Midway between the two classes' means, which also settles a tie across an empty stretch.
    const meanAbove = (mean * values.length - moment) / (values.length - below);
    [best, split] = [between, (moment / below + meanAbove + 1) / 2];
  }
  return split * binWidth;
}

function neighbourTable([nx, ny, nz]: Vec3, voxels: Int32Array): Int32Array {
  const places = new Int32Array(nx * ny * nz).fill(-1);
  for (let place = 0; place < voxels.length; place++) places[voxels[place]] = place;
  const table = new Int32Array(NEIGHBOUR_COUNT * voxels.length).fill(-1);
  let stride = 1;
  for (const [axis, size] of [nx, ny, nz].entries()) {
    for (let place = 0; place < voxels.length; place++) {
      const position = ((voxels[place] / stride) | 0) % size;
      if (position > 0) table[NEIGHBOUR_COUNT * place + 2 * axis] = places[voxels[place] - stride];
      if (position < size - 1) table[NEIGHBOUR_COUNT * place + 2 * axis + 1] = places[voxels[place] + stride];
    }
    stride *= size;
  }
  return table;
}

export function indicesWhere(count: number, test: (index: number) => boolean): Int32Array {
  const indices = new Int32Array(count);
  let found = 0;
  for (let index = 0; index < count; index++) if (test(index)) indices[found++] = index;
  return indices.slice(0, found);
}

/** The first step of all three segmentations: drops the noisy background by the histogram of the mean image. */
export async function extractForeground(image: DynamicImage, options: ForegroundOptions): Promise<Foreground> {
  const { fwhmMm, isSmoothed = true, threads } = options;
  const wideMm = vec3((axis) => 2 * fwhmMm[axis]);
  const { data: mean } = await smoothVolume(meanImage(image), wideMm, threads);
  const threshold = SHARE_OF_SPLIT * histogramSplit(mean);
  const voxels = indicesWhere(mean.length, (voxel) => mean[voxel] > threshold);
  const layout = { voxels, neighbours: neighbourTable(image.shape, voxels) };
  return withFrames(layout, isSmoothed ? await smoothImage(image, fwhmMm, threads) : image);
}

/** The same voxels, with their curves from another image on the same grid. */
export function withFrames(
  { voxels, neighbours }: Pick<Foreground, "voxels" | "neighbours">,
  { shape, affine, frames, frameDurationSeconds }: DynamicImage,
): Foreground {
  const curves = new Float32Array(voxels.length * frames.length);
  for (const [index, frame] of frames.entries()) {
    for (let place = 0; place < voxels.length; place++) curves[place * frames.length + index] = frame[voxels[place]];
  }
  return { shape, affine, voxels, neighbours, curves, frameDurationSeconds };
}

/** Classes counted from 0, one per foreground voxel, as a label map: class 0 is label 1, and background is 0. */
export function labelMap({ shape, affine, voxels }: Foreground, classes: Int32Array): Volume<Int32Array> {
  const data = new Int32Array(voxelCount({ shape }));
  for (let place = 0; place < voxels.length; place++) data[voxels[place]] = classes[place] + 1;
  return { shape, affine, data };
}

/** The foreground voxels of each piece of each class, where faces connect. A negative class is left out. */
export function connectedPieces({ neighbours }: Foreground, classes: Int32Array): Int32Array[] {
  const queue = new Int32Array(classes.length);
  const isQueued = new Uint8Array(classes.length);
  const pieces: Int32Array[] = [];
  let end = 0;
  for (let seed = 0; seed < classes.length; seed++) {
    if (isQueued[seed] || classes[seed] < 0) continue;
    const start = end;
    queue[end++] = seed;
    isQueued[seed] = 1;
    for (let next = start; next < end; next++) {
      for (let side = 0; side < NEIGHBOUR_COUNT; side++) {
        const neighbour = neighbours[NEIGHBOUR_COUNT * queue[next] + side];
        if (neighbour < 0 || isQueued[neighbour] || classes[neighbour] !== classes[seed]) continue;
        isQueued[neighbour] = 1;
        queue[end++] = neighbour;
      }
    }
    pieces.push(queue.subarray(start, end));
  }
  return pieces;
}
