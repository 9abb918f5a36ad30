// Outlines that have all moved the same way may have been drawn in the wrong place, or on a CT that is itself off.
// Only in the second case must the attenuation map move too, and the projections can tell which it is.
import { sum } from "d3-array";
import { type Vec3, vec3 } from "../core/grid.ts";
import type { Acquisition } from "./acquisition.ts";
import { FINE_PIXEL_MM, misfitMeter, shiftBy } from "./consistency.ts";
import { SHIFT_SPREAD_MM, type VoiFit } from "./voi/align.ts";

/** How far lesions move apart from each other along one axis, with breathing and the outlines' own errors. */
const OWN_SPREAD_MM = 1.5;
/** A smaller shift of the attenuation map changes no estimate by much more than 1%. */
const LEAST_SHIFT_MM = 1.5;
const LEAST_SIGNIFICANCE = 2;
/** Rounding lets an editor keep its reconstruction while outlines change slightly. */
const STEP_MM = 0.5;

/** The shift that the lesions share, where it is large and certain enough to matter. */
export function commonShift(fits: VoiFit[]): Vec3 | undefined {
  const located = fits.flatMap(({ shiftMm, shiftErrorMm }) => (shiftErrorMm ? [{ shiftMm, shiftErrorMm }] : []));
  if (located.length === 0) return undefined;
  const variances = (axis: number): number[] =>
    located.map(({ shiftErrorMm }) => shiftErrorMm[axis] ** 2 + OWN_SPREAD_MM ** 2);
  // A fitted shift was shrunk towards none by this factor, which must not be applied once for each lesion.
  const kept = (errorMm: number): number => Math.max(0, 1 - (errorMm / SHIFT_SPREAD_MM) ** 2);
  const precisions = vec3((axis) =>
    sum(variances(axis), (variance, order) => kept(located[order].shiftErrorMm[axis]) ** 2 / variance),
  );
  const shiftMm = vec3((axis) => {
    const pull = sum(variances(axis), (variance, order) => {
      const { shiftMm, shiftErrorMm } = located[order];
      return (kept(shiftErrorMm[axis]) * shiftMm[axis]) / variance;
    });
    return pull / precisions[axis] || 0;
  });
  const significance = Math.sqrt(sum(shiftMm, (shift, axis) => shift ** 2 * precisions[axis]));
  if (Math.hypot(...shiftMm) < LEAST_SHIFT_MM || significance < LEAST_SIGNIFICANCE) return undefined;
  return vec3((axis) => STEP_MM * Math.round(shiftMm[axis] / STEP_MM) + 0);
}

/**
 * Whether the projections fit the attenuation map best near `shiftMm`. A misfit that goes on falling at twice the shift
 * has another cause, such as scatter.
 */
export async function isAnatomyShifted(acquisition: Acquisition, shiftMm: Vec3, threads?: number): Promise<boolean> {
  if (!acquisition.anatomy) return false;
  const meter = misfitMeter(acquisition, FINE_PIXEL_MM, threads);
  const misfitAt = async (times: number): Promise<number> =>
    (await meter(shiftBy(vec3((axis) => times * shiftMm[axis])))).chiSquare;
  const moved = await misfitAt(1);
  return moved < (await misfitAt(0)) && moved < (await misfitAt(2));
}
