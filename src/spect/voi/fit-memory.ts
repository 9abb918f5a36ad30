import { max, min } from "d3-array";
import { boundsMm, vec3 } from "../../core/grid.ts";
import type { BoundsMm, Lesion, Outlines } from "../outlines.ts";
import { type FitOptions, fitLesions, type VoiFit } from "./align.ts";
import type { FitData } from "./patch-fit.ts";

interface Remembered {
  fit: VoiFit;
  /** All of the outlines that the fit looked at. */
  seen: BoundsMm;
  revision: string;
}

/** A fit holds a few hundred kB. */
const MOST_FITS = 400;
const memories = new WeakMap<FitData, Map<string, Remembered>>();

/**
 * `fitLesions`, or its earlier result where nothing that it looked at has changed. Outlines that cannot say what has
 * changed are always fitted.
 */
export async function fitOrRecall(
  data: FitData,
  lesions: Lesion[],
  outlines: Outlines,
  options: FitOptions,
): Promise<VoiFit> {
  const { revisionIn } = outlines;
  if (!revisionIn) return fitLesions(data, lesions, outlines, options);
  const memory = memories.get(data) ?? new Map<string, Remembered>();
  memories.set(data, memory);
  // A label map that grows has a new origin, which moves its lesions' centres by a rounding error.
  const key = JSON.stringify([lesions, options], (_, value) => (typeof value === "number" ? value.toFixed(6) : value));
  const earlier = memory.get(key);
  if (earlier && earlier.revision === revisionIn(earlier.seen)) return earlier.fit;

  const looks: BoundsMm[] = [];
  const fractions: Outlines["fractions"] = (grid) => {
    looks.push(boundsMm(grid));
    return outlines.fractions(grid);
  };
  const fit = await fitLesions(data, lesions, { ...outlines, fractions }, options);
  const seen = {
    lowMm: vec3((axis) => min(looks, ({ lowMm }) => lowMm[axis]) as number),
    highMm: vec3((axis) => max(looks, ({ highMm }) => highMm[axis]) as number),
  };
  if (memory.size >= MOST_FITS) memory.clear();
  memory.set(key, { fit, seen, revision: revisionIn(seen) });
  return fit;
}
