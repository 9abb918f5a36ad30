import { sum } from "d3-array";
import { energyStep } from "./materials.ts";
import type { ResponseTable } from "./response-table.ts";
import type { Scene } from "./scene.ts";

/** Sensitivity is measured with a source this far from the face, over a whole detector of about this radius. */
const SOURCE_DISTANCE_MM = 100;
const DETECTOR_RADIUS_MM = 250;

/** The chance that a photon from a point in air is counted in the first window, from outside the core. */
function strayChance({ windows }: Scene, { scorerFields: { tail }, tailRings }: ResponseTable, keV: number): number {
  return sum(tailRings, ({ slope, solidShare }, ring) => {
    const row = (energyStep(keV) * tailRings.length + ring) * (windows.length + 1);
    return slope * SOURCE_DISTANCE_MM + tail[row] < DETECTOR_RADIUS_MM ? solidShare * tail[row + 1] : 0;
  });
}

/** Counts per decay in the first window, from a point in air: within the core of the response, and in all. */
export function countsInAir(scene: Scene, table: ResponseTable): { core: number; all: number } {
  const core = sum(scene.lines, ([keV, perDecay]) => perDecay * table.scorerFields.coreEfficiency[energyStep(keV)]);
  return { core, all: core + sum(scene.lines, ([keV, perDecay]) => perDecay * strayChance(scene, table, keV)) };
}

/**
 * Weights under which each line is drawn about as often as it gives counts. The hard lines of I-123 are 3% of its
 * photons, but through a low-energy collimator they give half of its counts.
 */
export function lineWeights(scene: Scene, table: ResponseTable): number[] {
  const coreChance = Math.max(...table.scorerFields.coreEfficiency);
  const chances = scene.lines.map(([keV]) => coreChance + strayChance(scene, table, keV));
  return chances.map((chance) => Math.max(...chances) / chance || 1);
}
