import { median } from "d3-array";
import type { Curve } from "../core/curve.ts";
import { type FrameTimes, frameEndSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { filterCurve } from "./blood-model.ts";
import type { CarotidCurves } from "./carotids/checks.ts";
import { type ChenFit, fitChen } from "./chen.ts";
import { lateSamples, valuesAt } from "./late-samples.ts";
import type { Correction } from "./methods.ts";
import type { PetSettings } from "./settings.ts";

/** Whole blood in each frame, with whatever the method estimated on the way. */
export type CorrectedBlood = Pick<ChenFit, "wholeBlood" | "warnings"> & Partial<ChenFit>;

/** Late in a scan, spill-in and spill-out roughly cancel. A unit mistake is a factor of 27 or more. */
const CAROTID_OVER_BLOOD = { lowest: 0.08, highest: 12, fromSeconds: 300 };

function requireSameUnit(carotid: number[], times: FrameTimes, samples: Curve): void {
  const { lowest, highest, fromSeconds } = CAROTID_OVER_BLOOD;
  const lastSeconds = Math.max(...frameEndSeconds(times));
  const late = filterCurve(samples, (value, seconds) => value > 0 && seconds >= fromSeconds && seconds <= lastSeconds);
  const ratio = median(valuesAt(carotid, times, late.timesSeconds), (value, sample) => value / late.values[sample]);
  if (ratio === undefined || (ratio >= lowest && ratio <= highest)) return;
  throw new InputError(
    `The carotids read ${formatNumber(ratio, 2)} times the blood samples, so the two cannot be in the same unit. ` +
      "Check the scan's unit, and state the blood's in its sidecar, its headings or --blood-unit.",
  );
}

export type Corrector = (curves: CarotidCurves) => CorrectedBlood;

/** Each method first checks the samples, which takes no image, and returns the step that corrects the curve. */
const CORRECTIONS: Record<
  Correction,
  (samples: Curve | undefined, times: FrameTimes, tStarMinutes: number) => Corrector
> = {
  chen: (samples, times, tStarMinutes) => {
    const late = lateSamples(samples, times);
    return (curves) => fitChen(curves, times, late, tStarMinutes);
  },
  none:
    () =>
    ({ carotid }) => ({
      wholeBlood: carotid,
      warnings: [
        "The carotid curve is not corrected for partial volume, so Ki and CMRglc may be two or three times too high.",
      ],
    }),
};

export function prepareCorrection(
  samples: Curve | undefined,
  times: FrameTimes,
  { correction, tStarMinutes }: PetSettings,
): Corrector {
  const correct = CORRECTIONS[correction](samples, times, tStarMinutes);
  return (curves) => {
    if (samples) requireSameUnit(curves.carotid, times, samples);
    return correct(curves);
  };
}
