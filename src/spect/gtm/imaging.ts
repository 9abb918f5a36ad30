// The two reconstructions whose regional means the transfer matrix corrects.
import { type SharedFloats, type Workspace, withWorkspace } from "../../compute/workspace.ts";
import { orderedSubsets } from "../osem.ts";
import type { Reconstruction } from "../reconstruct.ts";

export interface Imaging {
  /** Of the measured counts. */
  image: Float32Array;
  /** How the image changes when these counts are added, and the modelled scatter grows by `scatterShare` of itself. */
  respond(addedCounts: Float32Array, scatterShare?: number): Promise<Float32Array>;
}

/** a + factor · b. */
export function plus(a: Float32Array, b: Float32Array, factor: number = 1): Float32Array {
  const sum = new Float32Array(a.length);
  for (let index = 0; index < sum.length; index++) sum[index] = a[index] + factor * b[index];
  return sum;
}

/** OSEM's resolution depends on the object, so it is measured around the patient's own counts (Du et al. 2005). */
export async function perturbedOsem(
  { threads }: Workspace,
  { osem, settings, scatter, counts, image }: Reconstruction,
): Promise<Imaging> {
  const reconstruct = (measured: Float32Array, scatterShare: number): Promise<Float32Array> =>
    withWorkspace(threads, async (owner) => {
      const state = osem.start(owner, owner.floats(measured));
      const additive = owner.floats(plus(scatter.projections, scatter.projections, scatterShare));
      for (let iteration = 0; iteration < settings.iterations; iteration++) await osem.iterate(state, additive);
      return state.image.slice();
    });
  // Scatter that changed during the first reconstruction must not pass for a response.
  const base = scatter.update ? await reconstruct(counts, 0) : image;
  return {
    image: base,
    respond: async (added, scatterShare = 0) => plus(await reconstruct(plus(counts, added), scatterShare), base, -1),
  };
}

/** Of the largest. Pixels and voxels that see less of each other are left out. */
const LEAST_WEIGHT = 1e-4;

function invertInPlace(values: SharedFloats): SharedFloats {
  let largest = 0;
  for (let index = 0; index < values.length; index++) largest = Math.max(largest, values[index]);
  for (let index = 0; index < values.length; index++)
    values[index] = values[index] > LEAST_WEIGHT * largest ? 1 / values[index] : 0;
  return values;
}

/**
 * The classic method reconstructs each region alone, which holds only for a linear reconstruction. This is one with
 * OSEM's own model and subsets: f ← f + Pᵀ((n − P f) / P1) / Pᵀ1, from zero.
 */
export async function linearImaging(
  workspace: Workspace,
  { operator, settings, counts }: Reconstruction,
): Promise<Imaging> {
  const { geometry, imageLength, projectionsLength, viewLength } = operator.layout;
  const [image, correction] = [workspace.floats(imageLength).fill(1), workspace.floats(imageLength)];
  const [perRay, residuals] = [workspace.floats(projectionsLength), workspace.floats(projectionsLength).fill(1)];
  await operator.forward(image, perRay);
  invertInPlace(perRay);
  const subsets = orderedSubsets(geometry.anglesDeg, settings.subsets).map((views) => ({
    views: workspace.ints(views),
    perVoxel: workspace.floats(imageLength),
  }));
  for (const { views, perVoxel } of subsets) {
    await operator.adjoint(residuals, perVoxel, views);
    invertInPlace(perVoxel);
  }

  async function respond(measured: Float32Array): Promise<Float32Array> {
    image.fill(0);
    for (let step = 0; step < settings.iterations * subsets.length; step++) {
      const { views, perVoxel } = subsets[step % subsets.length];
      await operator.forward(image, residuals, views);
      for (const view of views) {
        for (let pixel = view * viewLength, end = pixel + viewLength; pixel < end; pixel++) {
          residuals[pixel] = (measured[pixel] - residuals[pixel]) * perRay[pixel];
        }
      }
      await operator.adjoint(residuals, correction, views);
      for (let voxel = 0; voxel < imageLength; voxel++) image[voxel] += correction[voxel] * perVoxel[voxel];
    }
    return image.slice();
  }
  return { image: await respond(counts), respond };
}
