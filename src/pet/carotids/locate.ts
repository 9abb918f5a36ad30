import { averageOnto } from "../../core/average.ts";
import { type Grid, type Vec3, type Volume, type VoxelArray, voxelCentreMm } from "../../core/grid.ts";
import type { WeightedVoxels } from "../../core/label-fractions.ts";
import type { BolusImage } from "../bolus.ts";
import { maskVoxels } from "../region-curves.ts";
import { fwhmAlongGrid } from "../settings.ts";
import { checkAnatomy, checkGivenMask } from "./checks.ts";
import { type FindVesselsOptions, findVessels, type Mask } from "./find-vessels.ts";
import { surroundingTissue } from "./surroundings.ts";
import type { Tube } from "./tube.ts";

export interface LocatedVessels {
  carotids: Mask;
  veins: Mask;
  /** A first tube for each carotid, where they were traced. */
  tubes?: Tube[];
  carotidVoxels: WeightedVoxels;
  veinVoxels: WeightedVoxels;
  tissueVoxels: WeightedVoxels;
  headCentreMm: Vec3;
  warnings: string[];
}

/** The voxels of `grid` that a mask on any grid at least half fills. Any value above 0 is vessel. */
function placeMask(mask: Volume<VoxelArray>, grid: Grid): Mask {
  const { shape, affine, data: fractions } = averageOnto(mask, grid, (value) => Number(value > 0));
  const data = new Uint8Array(fractions.length);
  for (let voxel = 0; voxel < data.length; voxel++) if (fractions[voxel] >= 0.5) data[voxel] = 1;
  return { shape, affine, data };
}

export function clearBelow(mask: Mask, lowestMm: number): void {
  for (const voxel of maskVoxels(mask).voxels) if (voxelCentreMm(mask, voxel)[2] < lowestMm) mask.data[voxel] = 0;
}

/** The carotids, found or given, with the veins and the tissue around them. `fwhmMm` is along the patient's axes. */
export async function locateVessels(
  bolus: BolusImage,
  grid: Grid,
  options: FindVesselsOptions & { vesselMask?: Volume<VoxelArray> },
): Promise<LocatedVessels> {
  const fwhmMm = fwhmAlongGrid(grid, options.fwhmMm);
  const found = await findVessels(bolus, grid, { ...options, fwhmMm });
  const { veins, headCentreMm } = found;
  const carotids = options.vesselMask ? placeMask(options.vesselMask, grid) : found.carotids;
  if (options.lowerBoundMm !== undefined) clearBelow(carotids, options.lowerBoundMm);
  const carotidVoxels = maskVoxels(carotids);
  const warnings = options.vesselMask
    ? checkGivenMask(carotidVoxels.voxels, veins.data)
    : checkAnatomy(grid, carotidVoxels.voxels, headCentreMm);
  for (const voxel of carotidVoxels.voxels) veins.data[voxel] = 0;
  const veinVoxels = maskVoxels(veins);
  const tissueVoxels = surroundingTissue(grid, carotidVoxels.voxels, veinVoxels.voxels, fwhmMm);
  const tubes = options.vesselMask ? undefined : found.tubes;
  return { carotids, veins, tubes, carotidVoxels, veinVoxels, tissueVoxels, headCentreMm, warnings };
}
