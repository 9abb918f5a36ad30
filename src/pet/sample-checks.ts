// What the image can say against blood samples that are consistently wrong.
import { maxIndex, sum } from "d3-array";
import { type Curve, mapCurve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import type { Vec3 } from "../core/grid.ts";
import { decayFactor, halfLifeSeconds } from "../core/radionuclides.ts";
import { percent } from "./correction-checks.ts";
import type { InputFit } from "./fit-input.ts";

/** Samples that scatter less than this about the curve are not worth a second fit. */
const SUSPECT_MISFIT = 0.035;
/** Correction must lower χ² by this much, and the samples' scatter to this share. */
const CLEARLY_BETTER = { sumOfSquares: 16, misfitShare: 0.6 };
const FIRST_PASS_AFTER_PEAK_SECONDS = 90;
/**
 * The veins' mean over the blood in them. An outline takes in their blurred edge, so it stays well under 1; and sinuses
 * and jugular veins are too wide to fall under the lower limit, except in an image blurred by more than `widestFwhmMm`.
 */
const VEIN_RECOVERY = { least: 0.3, most: 0.88, widestFwhmMm: 8 };

/** Refuses samples that follow the image clearly better once they are corrected for decay. */
export function requireDecayCorrected(
  samples: Curve,
  fit: InputFit,
  refit: (samples: Curve) => InputFit,
  radionuclide: string,
): void {
  if (fit.sampleMisfit < SUSPECT_MISFIT) return;
  const halfLife = halfLifeSeconds(radionuclide);
  const corrected = refit(mapCurve(samples, (value, seconds) => value / decayFactor(halfLife, seconds)));
  const isBetter =
    fit.sumOfSquares - corrected.sumOfSquares > CLEARLY_BETTER.sumOfSquares &&
    corrected.sampleMisfit < CLEARLY_BETTER.misfitShare * fit.sampleMisfit;
  if (!isBetter) return;
  throw new InputError(
    `The blood samples seem not to be corrected for decay: they miss the carotid curve by ${percent(fit.sampleMisfit)}, ` +
      `but by ${percent(corrected.sampleMisfit)} once corrected. Give --decay-correct-blood ${radionuclide}, ` +
      "or --blood-decay-corrected if they are.",
  );
}

/** The first pass goes through arteries and veins alike, so the veins bound the scale that the samples give it. */
export function checkScale(wholeBlood: number[], vein: number[], times: FrameTimes, fwhmMm: Vec3): string[] {
  const { frameStartSeconds: starts, frameDurationSeconds: durations } = times;
  const untilSeconds = starts[maxIndex(wholeBlood)] + FIRST_PASS_AFTER_PEAK_SECONDS;
  const area = (curve: number[]): number =>
    sum(curve, (value, frame) => (starts[frame] < untilSeconds ? value * durations[frame] : 0));
  const recovery = area(vein) / area(wholeBlood);
  const { least, most, widestFwhmMm } = VEIN_RECOVERY;
  const isTooLow = recovery > most;
  if (!isTooLow && !(recovery < least && Math.max(...fwhmMm) <= widestFwhmMm)) return [];
  return [
    `The blood samples seem too ${isTooLow ? "low" : "high"} for the image, and Ki too ${isTooLow ? "high" : "low"}: ` +
      `by them, the veins show ${Math.round(100 * recovery)}% of the blood's first pass, where 40 to 80% is usual. ` +
      "Check the well counter's calibration, the units, and the samples' decay correction.",
  ];
}
