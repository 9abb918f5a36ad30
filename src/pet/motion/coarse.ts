// Small copies of the frames, which is all that registration needs.
import { smoothVolume } from "../../compute/smooth.ts";
import { addScaled } from "../../core/arrays.ts";
import {
  composeAffines,
  emptyVolume,
  type Grid,
  scalingAffine,
  type Volume,
  vec3,
  voxelSizeMm,
} from "../../core/grid.ts";
import { addBlockMeans } from "../block-means.ts";

const COARSE_MM = 6;
/** Voxels closer than this share most of their noise, so only some are read. */
const SAMPLE_MM = 3.1;
/** The widths of the two Gaussians whose difference is kept. */
const BAND_FWHM_MM = { fine: 6, broad: 15 };

/** Block means on voxels of about 6 mm. Values that are not numbers count as zero. */
export function coarseCopy(grid: Grid, values: Float32Array): Volume {
  const sizesMm = voxelSizeMm(grid);
  const steps = vec3((axis) => Math.max(1, Math.floor(SAMPLE_MM / sizesMm[axis])));
  const counts = vec3((axis) => Math.max(1, Math.round(COARSE_MM / sizesMm[axis] / steps[axis])));
  const factors = vec3((axis) => steps[axis] * counts[axis]);
  const coarse = emptyVolume({
    shape: vec3((axis) => Math.floor(grid.shape[axis] / factors[axis])),
    affine: composeAffines(
      grid.affine,
      scalingAffine(
        factors,
        vec3((axis) => (factors[axis] - steps[axis]) / 2),
      ),
    ),
  });
  addBlockMeans(coarse, values, grid, { counts, steps }, 1);
  return coarse;
}

export function blurred(image: Volume, fwhmMm: number): Promise<Volume> {
  return smoothVolume(image, [fwhmMm, fwhmMm, fwhmMm], 1);
}

/** Keeps edges, which move with the head, and drops both the noise and the broad changes that kinetics bring. */
export async function edgesOf(image: Volume): Promise<Volume> {
  const [fine, broad] = [await blurred(image, BAND_FWHM_MM.fine), await blurred(image, BAND_FWHM_MM.broad)];
  addScaled(fine.data, broad.data, -1);
  return fine;
}
