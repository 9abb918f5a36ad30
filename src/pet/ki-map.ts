import { addScaled, emptySums, scaleInPlace } from "../core/arrays.ts";
import { type Volume, voxelCount } from "../core/grid.ts";
import type { FrameSource } from "./frame-source.ts";
import type { PatlakWeights } from "./kinetics/patlak.ts";

/** Patlak's slope in every voxel, as a running sum over the frames. A voxel that is not a number in any of them is 0. */
export async function patlakMap(source: FrameSource, { ki, firstFrame }: PatlakWeights): Promise<Volume> {
  const { shape, affine } = source.scan;
  const map = { shape, affine, data: emptySums(voxelCount(source.scan)) };
  for await (const [frame, values] of source.sweep(firstFrame, () => false)) addScaled(map.data, values, ki[frame]);
  zeroUnlessFinite(map.data);
  return map;
}

function zeroUnlessFinite(data: Float32Array): void {
  for (let voxel = 0; voxel < data.length; voxel++) if (!Number.isFinite(data[voxel])) data[voxel] = 0;
}

export function scaleVolume(volume: Volume, factor: number): Volume {
  return { ...volume, data: scaleInPlace(volume.data.slice(), factor) };
}
