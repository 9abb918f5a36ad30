// Copies of images for the screen. No estimate is made from them.
import { valueAtRank } from "../../core/arrays.ts";
import {
  boundsMm,
  centredGrid,
  type Grid,
  subGrid,
  type Vec3,
  type Volume,
  vec3,
  voxelCount,
  voxelSizeMm,
} from "../../core/grid.ts";

const SAMPLE_COUNT = 50_000;

/** A grid along the patient's axes over `field`, as fine as `finestMm` or as `mostVoxels` allows. */
export function displayGrid(field: Grid, finestMm: Vec3, mostVoxels: number): Grid {
  const { lowMm, highMm } = boundsMm(field);
  const middleMm = vec3((axis) => (lowMm[axis] + highMm[axis]) / 2);
  for (let leastMm = Math.min(...finestMm); ; leastMm *= 1.05) {
    const sizeMm = vec3((axis) => Math.max(leastMm, finestMm[axis]));
    const shape = vec3((axis) => Math.max(1, Math.round((highMm[axis] - lowMm[axis]) / sizeMm[axis])));
    if (voxelCount({ shape }) <= mostVoxels) return centredGrid(shape, sizeMm, middleMm);
  }
}

/** The size of a grid's voxels along the patient's axes. */
export function spacingMm(grid: Grid): Vec3 {
  return vec3((axis) => {
    const along = grid.affine[axis].slice(0, 3).map(Math.abs);
    return voxelSizeMm(grid)[along.indexOf(Math.max(...along))];
  });
}

/** The part of an image that holds values above 0. */
export function occupiedGrid(volume: Volume): Grid {
  const { shape, data } = volume;
  const seen = shape.map((length) => new Uint8Array(length));
  for (let k = 0, voxel = 0; k < shape[2]; k++) {
    for (let j = 0; j < shape[1]; j++) {
      for (let i = 0; i < shape[0]; i++) if (data[voxel++] > 0) seen[0][i] = seen[1][j] = seen[2][k] = 1;
    }
  }
  const start = vec3((axis) => Math.max(0, seen[axis].indexOf(1)));
  return subGrid(volume, { start, shape: vec3((axis) => Math.max(1, seen[axis].lastIndexOf(1) + 1 - start[axis])) });
}

/** A little above `share` of the values, so that a few noisy voxels do not set the scale. */
export function brightLevel(data: Float32Array, share: number): number {
  const step = Math.ceil(data.length / SAMPLE_COUNT) | 1;
  const sample = new Float64Array(Math.floor(data.length / step));
  for (let index = 0; index < sample.length; index++) sample[index] = data[index * step] || 0;
  return Math.max(0, 1.2 * valueAtRank(sample, Math.floor(share * (sample.length - 1)))) || 1;
}
