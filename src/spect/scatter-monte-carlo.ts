import { type SharedFloats, type Workspace, withWorkspace } from "../compute/workspace.ts";
import { scaleInPlace, total, weightedMean } from "../core/arrays.ts";
import type { RunOptions } from "../core/progress.ts";
import type { MonteCarloProjector, Sampling } from "./monte-carlo/projector.ts";
import { smoothScatter } from "./monte-carlo/smooth-scatter.ts";
import type { Osem } from "./osem.ts";
import type { ScatterModel } from "./scatter.ts";

/** Rough estimates get the first reconstruction started. */
const ROUGH = { histories: 200_000, fewestRounds: 2, mostRounds: 5 };
/** The detail is brought up to date late, with this many iterations left for the image to settle on it. */
const ITERATIONS_AFTER = 2;

interface Start extends RunOptions {
  osem: Osem;
  counts: SharedFloats;
}

/**
 * Scatter that follows from the image. Its fine detail comes from close to the source, so it is nearly a fixed blur of
 * the primary counts. Only the remainder is taken from the simulation: that is smooth, so its sampling noise can be
 * filtered away, and it hardly depends on how sharp the image is, so a short reconstruction is enough to simulate it.
 */
export async function monteCarloScatter(
  workspace: Workspace,
  projector: MonteCarloProjector,
  { osem, counts, onProgress }: Start,
): Promise<ScatterModel> {
  const { layout, histories, silhouette } = projector;
  const { threads } = workspace;
  const [projections, remainder] = [0, 1].map(() => workspace.floats(layout.projectionsLength));

  /**
   * Returns the scatter's ratio to the primary counts, and the factor that makes both sum to the measured counts. That
   * is judged where the primary counts are: around the body, an early image has not yet fallen to zero.
   */
  const simulate = async (image: SharedFloats, sampling: Sampling): Promise<{ ratio: number; scale: number }> => {
    await projector.primary.forward(image, projections);
    await projector.forwardScatter(image, remainder, sampling);
    const scale =
      weightedMean(counts, projections) /
      (weightedMean(projections, projections) + weightedMean(remainder, projections));
    return { ratio: total(remainder) / total(projections), scale };
  };

  const projectDetail = await withWorkspace(threads, async (owner) => {
    const state = osem.start(owner, counts);
    for (let round = 0, rounds = ROUGH.fewestRounds; round < rounds; round++) {
      onProgress?.("Estimating scatter", round / rounds);
      await osem.iterate(state, projections);
      const { ratio, scale } = await simulate(state.image, { histories: Math.min(histories, ROUGH.histories) });
      // An image made with too little scatter is too bright, hence the scale.
      await smoothScatter(layout, remainder, silhouette, threads);
      for (let index = 0; index < remainder.length; index++) projections[index] = Math.max(0, scale * remainder[index]);
      // The more scatter there is, the more slowly it and the image agree.
      rounds = Math.min(ROUGH.mostRounds, Math.max(ROUGH.fewestRounds, Math.ceil(3 * ratio)));
    }
    await osem.iterate(state, projections);
    const { scale } = await simulate(state.image, {
      histories,
      onProgress: (fraction) => onProgress?.("Following photons", fraction),
    });
    scaleInPlace(state.image, scale);
    const forwardDetail = await projector.typicalScatter(state.image);
    await forwardDetail(state.image, projections);
    for (let index = 0; index < remainder.length; index++)
      remainder[index] = scale * remainder[index] - projections[index];
    await smoothScatter(layout, remainder, silhouette, threads);
    addRemainder();
    return forwardDetail;
  });

  function addRemainder(): void {
    for (let index = 0; index < remainder.length; index++)
      projections[index] = Math.max(0, projections[index] + remainder[index]);
  }

  return {
    projections,
    async update(image, iteration, iterations) {
      if (iteration !== iterations - ITERATIONS_AFTER || iteration <= ROUGH.fewestRounds) return;
      await projectDetail(image, projections);
      addRemainder();
    },
    addToPatches: projector.addScatterToPatches,
  };
}
