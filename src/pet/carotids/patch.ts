import { extent } from "d3-array";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import { type Box, type Grid, subGrid, vec3, voxelCount, voxelSizeMm } from "../../core/grid.ts";

/** The block of the scan around the carotids, in every frame. */
export interface Patch extends Grid, FrameTimes {
  box: Box;
  frames: Float32Array[];
}

/** Room for the blur, and for the veins and cortex that it reaches. */
const MARGIN_MM = 22;

/** A patch without frames, around some of the scan's voxels. */
export function patchAround(scan: Grid & FrameTimes, voxels: Int32Array): Patch {
  const { shape, frameStartSeconds, frameDurationSeconds } = scan;
  const strides = [1, shape[0], shape[0] * shape[1]];
  const ranges = shape.map((size, axis) => {
    const [low = 0, high = 0] = extent(voxels, (voxel) => Math.floor(voxel / strides[axis]) % size);
    const margin = Math.ceil(MARGIN_MM / voxelSizeMm(scan)[axis]);
    return [Math.max(0, low - margin), Math.min(size, high + 1 + margin)];
  });
  const box = { start: vec3((axis) => ranges[axis][0]), shape: vec3((axis) => ranges[axis][1] - ranges[axis][0]) };
  return { ...subGrid(scan, box), box, frameStartSeconds, frameDurationSeconds, frames: [] };
}

export function cutOut(
  values: Float32Array | Uint8Array,
  { shape: [nx, ny] }: Grid,
  { start, shape }: Box,
): Float32Array {
  const part = new Float32Array(voxelCount({ shape }));
  for (let k = 0; k < shape[2]; k++) {
    for (let j = 0; j < shape[1]; j++) {
      const from = start[0] + nx * (start[1] + j + ny * (start[2] + k));
      part.set(values.subarray(from, from + shape[0]), shape[0] * (j + shape[1] * k));
    }
  }
  return part;
}
