import { centredGrid, type Vec3, type Volume, type VoxelArray } from "./grid.ts";
import { sampleNearest } from "./resample.ts";

/** The voxel that holds a point, or NaN outside the volume. */
export function valueAt(volume: Volume<VoxelArray>, pointMm: Vec3): number {
  return sampleNearest(volume, centredGrid([1, 1, 1], [1, 1, 1], pointMm), Number.NaN).data[0];
}
