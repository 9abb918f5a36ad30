import { smoothVolume } from "../../compute/smooth.ts";
import { boxBetween } from "../../core/box.ts";
import {
  type Box,
  boundsMm,
  centredGrid,
  composeAffines,
  type Grid,
  invertAffine,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelSizeMm,
} from "../../core/grid.ts";
import { sampleNearest } from "../../core/resample.ts";
import { FWHM_PER_SIGMA } from "../../core/units.ts";

/** The CT near a click, smoothed, to be read at any point. */
export interface Density {
  /** In Hounsfield units. */
  volume: Volume;
  /** Trilinear samples `stepMm` apart along a ray, for as long as it stays inside the CT. */
  along(fromMm: Vec3, direction: Vec3, stepMm: number, count: number): Float32Array;
  /** The blur along a direction that voxels, smoothing and interpolation cause, in mm². */
  blurVariance(direction: Vec3): number;
}

/** Scanners pad the corners of a slice with values far below air. */
const AIR_HU = -1000;

/** The voxels of `grid` that hold a cube around a point. */
export function boxAround(grid: Grid, centreMm: Vec3, reachMm: number): Box {
  const cube = centredGrid([1, 1, 1], [2 * reachMm, 2 * reachMm, 2 * reachMm], centreMm);
  const { lowMm: low, highMm: high } = boundsMm({
    ...cube,
    affine: composeAffines(invertAffine(grid.affine), cube.affine),
  });
  return boxBetween(grid, low, high);
}

export function sampleHounsfield(
  source: Volume<VoxelArray>,
  grid: Grid,
  toHounsfield: (value: number) => number,
): Volume {
  const crop = sampleNearest(source, grid);
  for (let index = 0; index < crop.data.length; index++)
    crop.data[index] = Math.max(AIR_HU, toHounsfield(crop.data[index]));
  return crop;
}

/** Smooths each axis until its blur, with that of its voxels, reaches `sigmaMm`: thick slices need none. */
export async function smoothedDensity(crop: Volume, sigmaMm: number, threads?: number): Promise<Density> {
  const sizeMm = voxelSizeMm(crop);
  // A voxel's box adds 1/12 of its size squared, and linear interpolation 1/6.
  const variances = vec3((axis) => Math.max(sigmaMm ** 2, sizeMm[axis] ** 2 / 4));
  const fwhmMm = vec3((axis) => FWHM_PER_SIGMA * Math.sqrt(variances[axis] - sizeMm[axis] ** 2 / 4));
  const volume = await smoothVolume(crop, fwhmMm, threads);
  const { data } = volume;
  const [nx, ny, nz] = volume.shape;
  const toIndex = invertAffine(volume.affine);
  const inVoxels = ([x, y, z]: Vec3): Vec3 =>
    vec3((row) => toIndex[row][0] * x + toIndex[row][1] * y + toIndex[row][2] * z);
  const between = (index: number, share: number): number => data[index] + share * (data[index + 1] - data[index]);
  return {
    volume,
    blurVariance: (direction) =>
      inVoxels(direction).reduce((sum, step, axis) => sum + (step * sizeMm[axis]) ** 2 * variances[axis], 0),
    along(fromMm, direction, stepMm, count) {
      const [from, step] = [inVoxels(fromMm), inVoxels(direction)];
      const values = new Float32Array(count);
      for (let sample = 0; sample < count; sample++) {
        const x = toIndex[0][3] + from[0] + sample * stepMm * step[0];
        const y = toIndex[1][3] + from[1] + sample * stepMm * step[1];
        const z = toIndex[2][3] + from[2] + sample * stepMm * step[2];
        if (x < 0 || y < 0 || z < 0 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1) return values.subarray(0, sample);
        const index = (x | 0) + nx * ((y | 0) + ny * (z | 0));
        const fx = x - (x | 0);
        const fy = y - (y | 0);
        const near = (1 - fy) * between(index, fx) + fy * between(index + nx, fx);
        const far = (1 - fy) * between(index + nx * ny, fx) + fy * between(index + nx * ny + nx, fx);
        values[sample] = near + (z - (z | 0)) * (far - near);
      }
      return values;
    },
  };
}
