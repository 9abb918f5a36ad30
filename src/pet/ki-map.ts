import { emptyVolume, type Volume } from "../core/grid.ts";
import type { FrameSource } from "./frame-source.ts";
import type { PatlakWeights } from "./kinetics/patlak.ts";

/** Patlak's slope in every voxel, as a running sum over the frames. A voxel that is not a number in any of them is 0. */
export async function patlakMap(source: FrameSource, { ki, firstFrame }: PatlakWeights): Promise<Volume> {
  const map = emptyVolume(source.scan);
  const { data } = map;
  for await (const [frame, values] of source.sweep(firstFrame, () => false)) {
    const weight = ki[frame];
    for (let voxel = 0; voxel < data.length; voxel++) data[voxel] += weight * values[voxel];
  }
  for (let voxel = 0; voxel < data.length; voxel++) if (!Number.isFinite(data[voxel])) data[voxel] = 0;
  return map;
}

export function scaleVolume(volume: Volume, factor: number): Volume {
  const data = new Float32Array(volume.data);
  for (let voxel = 0; voxel < data.length; voxel++) data[voxel] *= factor;
  return { ...volume, data };
}
