import { InputError } from "../../core/errors.ts";
import { type Grid, type Volume, type VoxelArray, voxelCentreMm } from "../../core/grid.ts";
import { averageOnto } from "../../core/resample.ts";
import type { Mask } from "./find-vessels.ts";

/** The voxels of `grid` that a user's mask, on any grid, at least half fills. Any value above 0 is vessel. */
export function placeMask(mask: Volume<VoxelArray>, grid: Grid, lowerBoundMm: number = Number.NEGATIVE_INFINITY): Mask {
  const { shape, affine, data: fractions } = averageOnto(mask, grid, (value) => Number(value > 0));
  const data = new Uint8Array(fractions.length);
  for (let voxel = 0; voxel < data.length; voxel++) {
    if (fractions[voxel] >= 0.5 && voxelCentreMm(grid, voxel)[2] >= lowerBoundMm) data[voxel] = 1;
  }
  if (data.includes(1)) return { shape, affine, data };
  throw new InputError(
    "The vessel mask fills no PET voxel by half. Check that it is not empty, and that it lies in the PET's " +
      "patient coordinates and above any --lower-bound.",
  );
}
