import type { Volume, VoxelArray } from "../core/grid.ts";
import type { WeightedVoxels } from "../core/label-fractions.ts";
import { regionMean } from "../core/region-mean.ts";
import type { FrameSource } from "./frame-source.ts";

function positiveIndices(data: VoxelArray): number[] {
  const found = [];
  for (let voxel = 0, { length } = data; voxel < length; voxel++) if (data[voxel] > 0) found.push(voxel);
  return found;
}

export function maskVoxels({ data }: Volume<VoxelArray>): WeightedVoxels {
  const voxels = new Int32Array(positiveIndices(data));
  return { voxels, weights: new Float32Array(voxels.length).fill(1) };
}

/** Each region's mean in every frame. Frames from `firstKeptFrame` on are kept for a later sweep. */
export async function readRegionCurves(
  source: FrameSource,
  regions: WeightedVoxels[],
  firstKeptFrame: number,
  onFrame: (values: Float32Array, fractionDone: number) => void,
): Promise<number[][]> {
  const curves = regions.map((): number[] => []);
  for await (const [frame, values] of source.sweep(0, (frame) => frame >= firstKeptFrame)) {
    for (const [index, region] of regions.entries()) curves[index].push(regionMean(values, region));
    onFrame(values, (frame + 1) / source.scan.frameStartSeconds.length);
  }
  return curves;
}
