// Small copies of the frames, which is all that registration needs.
import { smoothVolume } from "../../compute/smooth.ts";
import {
  composeAffines,
  emptyVolume,
  type Grid,
  scalingAffine,
  type Volume,
  vec3,
  voxelSizeMm,
} from "../../core/grid.ts";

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
  const { data, shape } = coarse;
  const [scale, step, count] = [1 / (counts[0] * counts[1] * counts[2]), steps[0], counts[0]];
  for (let k = 0; k < shape[2] * factors[2]; k += steps[2]) {
    for (let j = 0; j < shape[1] * factors[1]; j += steps[1]) {
      let from = grid.shape[0] * (j + grid.shape[1] * k);
      const row = shape[0] * (Math.floor(j / factors[1]) + shape[1] * Math.floor(k / factors[2]));
      for (let voxel = row, end = row + shape[0]; voxel < end; voxel++) {
        let total = 0;
        for (let part = 0; part < count; part++, from += step) total += values[from];
        if (Number.isFinite(total)) data[voxel] += scale * total;
      }
    }
  }
  return coarse;
}

export function blurred(image: Volume, fwhmMm: number): Promise<Volume> {
  return smoothVolume(image, [fwhmMm, fwhmMm, fwhmMm], 1);
}

/** Keeps edges, which move with the head, and drops both the noise and the broad changes that kinetics bring. */
export async function edgesOf(image: Volume): Promise<Volume> {
  const [fine, broad] = [await blurred(image, BAND_FWHM_MM.fine), await blurred(image, BAND_FWHM_MM.broad)];
  for (let voxel = 0; voxel < fine.data.length; voxel++) fine.data[voxel] -= broad.data[voxel];
  return fine;
}
