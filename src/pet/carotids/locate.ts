import type { Grid, Vec3, Volume, VoxelArray } from "../../core/grid.ts";
import type { WeightedVoxels } from "../../core/resample.ts";
import type { BolusImage } from "../bolus.ts";
import { maskVoxels } from "../region-curves.ts";
import { fwhmAlongGrid } from "../settings.ts";
import { checkAnatomy } from "./checks.ts";
import { type FindVesselsOptions, findVessels, type Mask } from "./find-vessels.ts";
import { placeMask } from "./given-mask.ts";
import { surroundingTissue } from "./surroundings.ts";

export interface LocatedVessels {
  carotids: Mask;
  veins: Mask;
  carotidVoxels: WeightedVoxels;
  veinVoxels: WeightedVoxels;
  tissueVoxels: WeightedVoxels;
  headCentreMm: Vec3;
  warnings: string[];
}

/** The carotids, found or given, with the veins and the tissue around them. `fwhmMm` is along the patient's axes. */
export async function locateVessels(
  bolus: BolusImage,
  grid: Grid,
  options: FindVesselsOptions & { vesselMask?: Volume<VoxelArray> },
): Promise<LocatedVessels> {
  const fwhmMm = fwhmAlongGrid(grid, options.fwhmMm);
  const given = options.vesselMask && placeMask(options.vesselMask, grid, options.lowerBoundMm);
  const found = await findVessels(bolus, grid, { ...options, fwhmMm });
  const { veins, headCentreMm } = found;
  const carotids = given ?? found.carotids;
  const carotidVoxels = maskVoxels(carotids);
  const warnings = given ? [] : checkAnatomy(grid, carotidVoxels.voxels, headCentreMm);
  for (const voxel of carotidVoxels.voxels) veins.data[voxel] = 0;
  const veinVoxels = maskVoxels(veins);
  const tissueVoxels = surroundingTissue(grid, carotidVoxels.voxels, veinVoxels.voxels, fwhmMm);
  return { carotids, veins, carotidVoxels, veinVoxels, tissueVoxels, headCentreMm, warnings };
}
