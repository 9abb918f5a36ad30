// Chen et al. 1998: the carotids read r·blood + s·tissue. Late samples give r and s, and with them blood at all times.
import { sum } from "d3-array";
import type { Curve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { dot } from "../core/small-matrix.ts";
import type { CarotidCurves } from "./carotids/checks.ts";
import { CHECK_SAMPLES, checkMisfit, disagreement, percent, relativeKi } from "./correction-checks.ts";
import { samplingAdvice, valuesAt } from "./late-samples.ts";

export interface ChenFit {
  /** r: the share of the blood's activity that the mask reads. */
  recovery: number;
  /** s: the share of the surrounding tissue's activity that it reads. */
  spillIn: number;
  /** The standard error that the fit gives every Ki, as a share of it. */
  kiError: number;
  /** Corrected whole blood in each frame. */
  wholeBlood: number[];
  warnings: string[];
}

interface FitQuality {
  sampleCount: number;
  /** The samples' relative scatter about the fit. */
  misfit: number;
  /** Ki's relative error over the samples'. It depends on when they were drawn, and on how much spills in. */
  errorGain: number;
}

/** A few samples cannot show their own noise, so the fit assumes at least this much. */
const LEAST_NOISE = 0.015;
/** Samples share the image's noise, so more than this many add no certainty. */
const MOST_INDEPENDENT_SAMPLES = 8;
const SPILL_STEP = 1e-4;
const KI_ERROR = { doubtful: 0.03, refusedAtLeastNoise: 0.045, refused: 0.09 };
const RECOVERY = { lowest: 0.04, highest: 1.3 };

function checkFit(recovery: number, kiError: number, quality: FitQuality, times: FrameTimes): string[] {
  const { sampleCount, misfit, errorGain } = quality;
  const warnings = checkMisfit(misfit);
  if (recovery < RECOVERY.lowest || recovery > RECOVERY.highest) {
    throw new InputError(
      `The blood samples give the carotids an impossible recovery of ${formatNumber(recovery, 2)}. ${CHECK_SAMPLES} ${samplingAdvice(times)}`,
    );
  }
  if (!(LEAST_NOISE * errorGain <= KI_ERROR.refusedAtLeastNoise)) {
    throw new InputError(
      "The blood samples cannot separate the carotids' own activity from what spills in, so Ki could be far off. " +
        samplingAdvice(times),
    );
  }
  if (kiError > KI_ERROR.refused) throw new InputError(disagreement(misfit));
  if (kiError > KI_ERROR.doubtful) {
    warnings.push(`The blood samples fix Ki only to ±${percent(kiError)}. ${samplingAdvice(times)}`);
  }
  if (sampleCount === 2) warnings.push("Two samples always fit exactly, so a faulty one cannot be noticed.");
  return warnings;
}

/** Least squares with s ≥ 0. */
export function solveChen(
  { carotid, tissue }: CarotidCurves,
  times: FrameTimes,
  samples: Curve,
  tStarMinutes: number,
): Omit<ChenFit, "warnings"> & { quality: FitQuality } {
  // Each equation is divided by its measured side, so that it reads r·b + s·t = 1 with relative errors.
  const measured = valuesAt(carotid, times, samples.timesSeconds);
  const b = samples.values.map((value, sample) => value / measured[sample]);
  const t = valuesAt(tissue, times, samples.timesSeconds).map((value, sample) => value / measured[sample]);
  const [bb, bt] = [dot(b, b), dot(b, t)];
  const determinant = bb * dot(t, t) - bt * bt;
  const recoveryWith = (spill: number): number => (sum(b) - spill * bt) / bb;
  const bloodWith = (spill: number): number[] =>
    carotid.map((value, frame) => (value - spill * tissue[frame]) / recoveryWith(spill));
  const spillIn = Math.max(0, (bb * sum(t) - bt * sum(b)) / determinant);
  const [recovery, wholeBlood] = [recoveryWith(spillIn), bloodWith(spillIn)];

  const sampleCount = b.length;
  const squares = sum(b, (value, sample) => (recovery * value + spillIn * t[sample] - 1) ** 2);
  const misfit = Math.sqrt(squares / Math.max(sampleCount - 2, 1));
  // Two independent errors: r at a fixed s, which scales the curve, and s with r following it, which tilts the curve.
  const kiPerSpill = (relativeKi(wholeBlood, bloodWith(spillIn + SPILL_STEP), times, tStarMinutes) - 1) / SPILL_STEP;
  const variance = 1 / (bb * recovery ** 2) + (kiPerSpill ** 2 * bb) / determinant;
  const errorGain = Math.sqrt(variance * Math.max(1, sampleCount / MOST_INDEPENDENT_SAMPLES));
  const kiError = Math.max(misfit, LEAST_NOISE) * errorGain;
  return { recovery, spillIn, kiError, wholeBlood, quality: { sampleCount, misfit, errorGain } };
}

/** As `solveChen`, but it refuses samples that leave Ki uncertain. */
export function fitChen(curves: CarotidCurves, times: FrameTimes, samples: Curve, tStarMinutes: number): ChenFit {
  const { quality, ...fit } = solveChen(curves, times, samples, tStarMinutes);
  return { ...fit, warnings: checkFit(fit.recovery, fit.kiError, quality, times) };
}
