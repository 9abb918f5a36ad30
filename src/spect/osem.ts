import { range } from "d3-array";
import { type SharedFloats, type Workspace, withWorkspace } from "../compute/workspace.ts";
import { total } from "../core/arrays.ts";
import type { Operator } from "./operator.ts";
import { CHUNK_LENGTH } from "./projector.ts";

/** Floors relative to the starting level. They keep values clear of denormals, which are slow, and of a lasting zero. */
const LEAST_VOXEL = 1e-9;
const LEAST_EXPECTED = 1e-12;
const GOLDEN_FRACTION = (3 - Math.sqrt(5)) / 2;

/**
 * Deals the views out in order of angle, so every subset spans the orbit whatever the heads' order or the number of
 * views, and visits the subsets in golden-ratio steps, so each differs most from those just used.
 */
export function orderedSubsets(anglesDeg: number[], subsetCount: number): number[][] {
  // Rounding keeps a view at 0° from sorting last in one format and first in another.
  const around = anglesDeg.map((angle) => ((Math.round(angle * 100) % 36000) + 36000) % 36000);
  const sorted = range(anglesDeg.length).sort((a, b) => around[a] - around[b]);
  const phases = range(subsetCount).map((step) => (step * GOLDEN_FRACTION) % 1);
  const ranks = phases.map((phase) => phases.filter((other) => other < phase).length);
  return ranks.map((rank) => sorted.filter((_, place) => place % subsetCount === rank));
}

/** Ordered-subsets expectation maximisation (Hudson and Larkin 1994), for any number of data sets from one camera. */
export interface Osem {
  /** A uniform image that accounts for the total of `counts`. `workspace` owns it. */
  start(workspace: Workspace, counts: SharedFloats): OsemState;
  /** One pass through all subsets: f ← f · Pᵀ(n / (P f + additive)) / Pᵀ1. */
  iterate(state: OsemState, additive: SharedFloats): Promise<void>;
}

export interface OsemState {
  counts: SharedFloats;
  image: SharedFloats;
  startLevel: number;
  meanCount: number;
}

export async function prepareOsem(workspace: Workspace, operator: Operator, subsetCount: number): Promise<Osem> {
  const { geometry, imageLength, projectionsLength } = operator.layout;
  const correction = workspace.floats(imageLength);
  const subsets = orderedSubsets(geometry.anglesDeg, subsetCount).map((indices) => ({
    views: workspace.ints(indices),
    sensitivity: workspace.floats(imageLength),
  }));
  await withWorkspace(workspace.threads, async (temporary) => {
    const ones = temporary.floats(projectionsLength).fill(1);
    for (const { views, sensitivity } of subsets) await operator.adjoint(ones, sensitivity, views);
  });
  const countsPerUnitImage = (total(subsets[0].sensitivity) * geometry.anglesDeg.length) / subsets[0].views.length;
  const chunks = Math.ceil(imageLength / CHUNK_LENGTH);

  return {
    start(owner, counts) {
      const countSum = total(counts);
      const startLevel = countSum / countsPerUnitImage;
      return {
        counts,
        image: owner.floats(imageLength).fill(startLevel),
        startLevel,
        meanCount: countSum / counts.length,
      };
    },
    async iterate({ counts, image, startLevel, meanCount }, additive) {
      const expected = { estimate: image, additive, leastExpected: LEAST_EXPECTED * meanCount };
      for (const { views, sensitivity } of subsets) {
        await operator.backProjectRatios(counts, correction, views, expected);
        await workspace.run(
          "updateImage",
          chunks,
          image,
          correction,
          sensitivity,
          imageLength,
          CHUNK_LENGTH,
          LEAST_VOXEL * startLevel,
        );
      }
    },
  };
}
