import { boxAroundVoxels } from "../../core/box.ts";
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
  const { frameStartSeconds, frameDurationSeconds } = scan;
  const box = boxAroundVoxels(
    scan,
    voxels,
    vec3((axis) => MARGIN_MM / voxelSizeMm(scan)[axis]),
  );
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
