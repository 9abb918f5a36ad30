// Noise by frame and by axial slice. A 3D scanner's end planes count far less than its middle, and the carotids cross them.
import { maxIndex, mean, median, range } from "d3-array";
import { valueAtRank } from "../../core/arrays.ts";
import { type Grid, vec3, voxelCount, voxelSizeMm } from "../../core/grid.ts";
import { type DynamicImage, indicesWhere } from "../segmentation/foreground.ts";

export interface ImageNoise {
  /** In proportion to each frame's noise. */
  byFrame: number[];
  /** Each slice's noise over the typical slice's. */
  bySlice: number[];
  sliceOf(voxel: number): number;
}

/** Frames before the bolus have no noise, but must not take all the weight; nor must a slice outside the head. */
const LEAST_SHARE = { frame: 0.3, slice: 0.6 };
const SAMPLE_COUNT = { frame: 4000, slice: 600 };
const FRAMES_PER_SLICE = 4;
/** Slices up to this many times as noisy as the typical one are left as they are. */
const TOLERATED_NOISE = 1.5;

function thinned<Item>(items: ArrayLike<Item>, count: number): Item[] {
  return range(0, items.length, Math.ceil(items.length / count) || 1).map((index) => items[index]);
}

/** The grid's axis that is closest to the patient's z. */
function slicing(grid: Grid): { stride: number; count: number } {
  const axis = maxIndex(vec3((each) => Math.abs(grid.affine[2][each]) / voxelSizeMm(grid)[each]));
  return { stride: [1, grid.shape[0], grid.shape[0] * grid.shape[1]][axis], count: grid.shape[axis] };
}

/** From second differences within slices, which hold noise and little anatomy. Voxels without data must be zero. */
export function imageNoise(image: DynamicImage): ImageNoise {
  const { frames } = image;
  const { stride, count } = slicing(image);
  const step = stride === 1 ? image.shape[0] : 1;
  const roughness = (values: Float32Array, voxels: number[]): number => {
    const sizes = new Float64Array(voxels.length);
    for (let member = 0; member < voxels.length; member++) {
      const voxel = voxels[member];
      sizes[member] = Math.abs((values[voxel - step] ?? 0) - 2 * values[voxel] + (values[voxel + step] ?? 0));
    }
    return valueAtRank(sizes, sizes.length >> 1) ?? 0;
  };
  const sliceOf = (voxel: number): number => Math.floor(voxel / stride) % count;
  const seen = indicesWhere(voxelCount(image), (voxel) => frames[frames.length - 1][voxel] !== 0);
  const sample = thinned(seen, SAMPLE_COUNT.frame);
  const byFrame = frames.map((frame) => roughness(frame, sample));
  const typical = median(byFrame.filter((noise) => noise > 0)) ?? 1;
  const noisy = thinned(
    range(frames.length).filter((frame) => byFrame[frame] >= typical),
    FRAMES_PER_SLICE,
  );
  const slices = range(count).map((): number[] => []);
  for (const voxel of thinned(seen, SAMPLE_COUNT.slice * count)) slices[sliceOf(voxel)].push(voxel);
  return {
    byFrame: byFrame.map((noise) => Math.max(noise, LEAST_SHARE.frame * typical)),
    bySlice: slices.map((voxels) =>
      Math.max(mean(noisy, (frame) => roughness(frames[frame], voxels) / byFrame[frame]) ?? 1, LEAST_SHARE.slice),
    ),
    sliceOf,
  };
}

/** Blends each noisy slice with its inner neighbour, in place, so that its noise cannot pass for a vessel. */
export function calmEndSlices(image: DynamicImage): void {
  const { bySlice } = imageNoise(image);
  const { stride, count } = slicing(image);
  const middle = count >> 1;
  for (const slice of [...range(middle - 1, -1, -1), ...range(middle + 1, count)]) {
    const kept = (TOLERATED_NOISE / bySlice[slice]) ** 2;
    if (kept >= 1) continue;
    const inwards = slice < middle ? stride : -stride;
    for (const frame of image.frames) {
      for (let start = slice * stride; start < frame.length; start += stride * count) {
        for (let voxel = start; voxel < start + stride; voxel++)
          frame[voxel] = kept * frame[voxel] + (1 - kept) * frame[voxel + inwards];
      }
    }
  }
}
