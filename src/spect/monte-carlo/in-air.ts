import { sum } from "d3-array";
import { energyStep } from "./materials.ts";
import type { ResponseTable } from "./response-table.ts";
import type { Scene } from "./scene.ts";

/** Sensitivity is measured with a source this far from the face, over a whole detector of about this radius. */
const SOURCE_DISTANCE_MM = 100;
const DETECTOR_RADIUS_MM = 250;

/** Counts per decay in the first window, from a point in air: within the core of the response, and in all. */
export function countsInAir(
  { lines, windows }: Scene,
  { scorerFields, tailRings }: ResponseTable,
): { core: number; all: number } {
  const { coreEfficiency, tail } = scorerFields;
  const core = sum(lines, ([keV, perDecay]) => perDecay * coreEfficiency[energyStep(keV)]);
  const stray = sum(lines, ([keV, perDecay]) =>
    sum(tailRings, ({ slope, solidShare }, ring) => {
      const row = (energyStep(keV) * tailRings.length + ring) * (windows.length + 1);
      return slope * SOURCE_DISTANCE_MM + tail[row] < DETECTOR_RADIUS_MM ? perDecay * solidShare * tail[row + 1] : 0;
    }),
  );
  return { core, all: core + stray };
}
