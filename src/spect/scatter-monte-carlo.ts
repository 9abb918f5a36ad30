import { smoothInPlace } from "../compute/smooth.ts";
import { type SharedFloats, type Workspace, withWorkspace } from "../compute/workspace.ts";
import type { RunOptions } from "../core/progress.ts";
import { GUARD_SLICES, type Layout } from "./layout.ts";
import type { MonteCarloProjector } from "./monte-carlo/projector.ts";

import { type Osem, total } from "./osem.ts";
import type { ScatterModel } from "./scatter.ts";

/** Rough estimates get OSEM started. They are smoothed, so that their noise leaves no mark on the image. */
const ROUGH = { histories: 200_000, sigmaMm: 10, fewestRounds: 2, mostRounds: 5 };
/** The full simulation leaves the image this many iterations to settle on it. */
const ITERATIONS_AFTER = 2;

async function smoothViews(
  { geometry, columnLength }: Layout,
  projections: SharedFloats,
  threads: number,
): Promise<void> {
  const { bins, rows, binMm, rowMm, anglesDeg } = geometry;
  // The rows that pad each column would otherwise darken the detector's ends.
  for (let start = 0; start < projections.length; start += columnLength) {
    projections.fill(projections[start + GUARD_SLICES], start, start + GUARD_SLICES);
    projections.fill(projections[start + GUARD_SLICES + rows - 1], start + GUARD_SLICES + rows, start + columnLength);
  }
  await smoothInPlace(
    projections,
    [columnLength, bins, anglesDeg.length],
    [ROUGH.sigmaMm / rowMm, ROUGH.sigmaMm / binMm, 0],
    threads,
  );
  for (let start = 0; start < projections.length; start += columnLength) {
    projections.fill(0, start, start + GUARD_SLICES).fill(0, start + GUARD_SLICES + rows, start + columnLength);
  }
}

/** Scatter that follows from the image. Each needs the other, so a short reconstruction of its own comes first. */
export async function monteCarloScatter(
  workspace: Workspace,
  projector: MonteCarloProjector,
  { osem, counts, onProgress }: { osem: Osem; counts: SharedFloats } & RunOptions,
): Promise<ScatterModel> {
  const { layout, histories } = projector;
  const projections = workspace.floats(layout.projectionsLength);

  /** Returns scatter over primary. An image made with too little scatter is too bright, so the sum is scaled to the counts. */
  const estimate = (image: SharedFloats, followed: number, report?: (fraction: number) => void): Promise<number> =>
    withWorkspace(workspace.threads, async (owner) => {
      const primary = owner.floats(layout.projectionsLength);
      await projector.primary.forward(image, primary);
      await projector.forwardScatter(image, projections, { histories: followed, onProgress: report });
      const [direct, scattered] = [total(primary), total(projections)];
      const scale = total(counts) / (direct + scattered);
      for (let index = 0; index < projections.length; index++) projections[index] *= scale;
      return scattered / direct;
    });

  await withWorkspace(workspace.threads, async (owner) => {
    const state = osem.start(owner, counts);
    // The more scatter there is, the more slowly it and the image agree.
    for (let round = 0, rounds = ROUGH.fewestRounds; round < rounds; round++) {
      onProgress?.("Estimating scatter", round / rounds);
      await osem.iterate(state, projections);
      const ratio = await estimate(state.image, Math.min(histories, ROUGH.histories));
      await smoothViews(layout, projections, workspace.threads);
      rounds = Math.min(ROUGH.mostRounds, Math.max(ROUGH.fewestRounds, Math.ceil(3 * ratio)));
    }
  });

  return {
    projections,
    async update(image, iteration, iterations) {
      if (iteration !== Math.max(1, iterations - ITERATIONS_AFTER)) return;
      await estimate(image, histories, (fraction) => onProgress?.("Following photons", fraction));
    },
    addToPatches: projector.addScatterToPatches,
  };
}
