// Chen et al. 1998: the carotids read r·blood + s·tissue. Late samples give r and s, and with them blood at all times.
import { sum } from "d3-array";
import { type Curve, interpolate } from "../core/curve.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { SECONDS_PER_MINUTE } from "../core/units.ts";
import { filterCurve } from "./blood-model.ts";
import type { CarotidCurves } from "./carotids/checks.ts";

export interface ChenFit {
  /** r: the share of the blood's activity that the mask reads. */
  recovery: number;
  /** s: the share of the surrounding tissue's activity that it reads. */
  spillIn: number;
  /** The standard error of the corrected curve's area, as a share of it. Ki is about as uncertain. */
  areaError: number;
  /** Corrected whole blood in each frame. */
  wholeBlood: number[];
  warnings: string[];
}

/** Venous blood equals arterial blood only after this. */
const EQUILIBRIUM_SECONDS = 600;
/** A sample may follow the scan by this long. The curves then continue their trend over `TREND_SECONDS`. */
const LATEST_AFTER_SCAN_SECONDS = 300;
const TREND_SECONDS = 600;
/** Two or three samples cannot show their own noise, so the fit assumes at least this much. */
const LEAST_NOISE = 0.015;
/** The image's noise is shared by samples in one frame, so more samples than this add no certainty. */
const MOST_INDEPENDENT_SAMPLES = 8;
const AREA_ERROR = { doubtful: 0.04, refused: 0.07 };
const MISFIT = { doubtful: 0.05, refused: 0.12 };
const RECOVERY = { lowest: 0.04, highest: 1.3 };

function samplingAdvice(times: FrameTimes): string {
  const end = frameEndSeconds(times)[times.frameStartSeconds.length - 1] / SECONDS_PER_MINUTE;
  const first = Math.min(15, EQUILIBRIUM_SECONDS / SECONDS_PER_MINUTE + end / 12);
  const minutes = [0, 0.25, 0.6, 0.95].map((share) => Math.round(first + share * Math.max(end - first, 0)));
  return `Draw three or four samples spread from 10 min to the end of the scan, such as at ${minutes.join(", ")} min.`;
}

/** The samples that the fit can use. It needs no image, so a table that cannot work is refused at once. */
export function lateSamples(wholeBlood: Curve | undefined, times: FrameTimes): Curve {
  if (!wholeBlood) {
    throw new InputError(
      `Chen's correction needs blood samples in --blood. ${samplingAdvice(times)} ` +
        "--correction none runs without them, but its Ki is far too high.",
    );
  }
  const latest = frameEndSeconds(times)[times.frameStartSeconds.length - 1] + LATEST_AFTER_SCAN_SECONDS;
  const samples = filterCurve(wholeBlood, (_, seconds) => seconds >= EQUILIBRIUM_SECONDS && seconds <= latest);
  if (samples.values.length < 2) {
    throw new InputError(
      `Chen's correction needs at least two blood samples between 10 min and the end of the scan, but has ` +
        `${samples.values.length}. Check that their times are in the stated unit. ${samplingAdvice(times)}`,
    );
  }
  if (samples.values.some((value) => value <= 0)) throw new InputError("A late blood sample is zero or negative.");
  return samples;
}

/** Between frame middles, not the frame that holds the sample: frames may last 20 min. */
export function valuesAt(curve: number[], times: FrameTimes, atSeconds: number[]): number[] {
  const timesSeconds = frameMiddleSeconds(times);
  const last = timesSeconds[timesSeconds.length - 1];
  const at = (seconds: number): number => interpolate({ timesSeconds, values: curve }, seconds);
  const trend = (at(last) - at(last - TREND_SECONDS)) / TREND_SECONDS;
  return atSeconds.map((seconds) => at(seconds) + trend * Math.max(0, seconds - last));
}

const dot = (a: number[], b: number[]): number => sum(a, (value, index) => value * b[index]);

export function fitChen({ carotid, tissue }: CarotidCurves, times: FrameTimes, samples: Curve): ChenFit {
  // Each equation is divided by its measured side, so that it reads r·b + s·t = 1 with relative errors.
  const measured = valuesAt(carotid, times, samples.timesSeconds);
  const b = samples.values.map((value, sample) => value / measured[sample]);
  const t = valuesAt(tissue, times, samples.timesSeconds).map((value, sample) => value / measured[sample]);
  const [bb, bt, tt] = [dot(b, b), dot(b, t), dot(t, t)];
  const determinant = bb * tt - bt * bt;
  const spillIn = Math.max(0, (bb * sum(t) - bt * sum(b)) / determinant);
  const recovery = (sum(b) - spillIn * bt) / bb;
  const wholeBlood = carotid.map((value, frame) => (value - spillIn * tissue[frame]) / recovery);

  const count = b.length;
  const misfit = Math.sqrt(
    sum(b, (value, sample) => (recovery * value + spillIn * t[sample] - 1) ** 2) / Math.max(count - 2, 1),
  );
  // Area A = (∫carotid − s·∫tissue)/r, so δA/A = −(δr + δs·∫tissue/A)/r. The first third of the scan sets Patlak's slope.
  const areaTo = (curve: number[], seconds: number): number =>
    sum(
      curve,
      (value, frame) =>
        value * Math.min(Math.max(seconds - times.frameStartSeconds[frame], 0), times.frameDurationSeconds[frame]),
    );
  const thirdSeconds = frameEndSeconds(times)[carotid.length - 1] / 3;
  const lever = areaTo(tissue, thirdSeconds) / areaTo(wholeBlood, thirdSeconds);
  const variance =
    ((tt - 2 * lever * bt + lever * lever * bb) / determinant) * Math.max(1, count / MOST_INDEPENDENT_SAMPLES);
  const errorPerNoise = Math.sqrt(variance) / Math.abs(recovery);
  const fit = { recovery, spillIn, areaError: Math.max(misfit, LEAST_NOISE) * errorPerNoise, wholeBlood };
  return { ...fit, warnings: checkFit(fit, { misfit, designError: LEAST_NOISE * errorPerNoise, count }, times) };
}

function checkFit(
  { recovery, areaError }: Omit<ChenFit, "warnings">,
  { misfit, designError, count }: { misfit: number; designError: number; count: number },
  times: FrameTimes,
): string[] {
  const percent = (share: number): string => `${formatNumber(100 * share, 2)}%`;
  const checkSamples =
    "Check the samples' times, unit and decay correction, the well counter's calibration, and the head for motion.";
  if (!(designError <= AREA_ERROR.refused)) {
    throw new InputError(
      "The blood samples cannot separate the carotids' own activity from what spills in, so Ki could be far off. " +
        `They must span a time in which blood falls and tissue rises. ${samplingAdvice(times)}`,
    );
  }
  if (recovery < RECOVERY.lowest || recovery > RECOVERY.highest) {
    throw new InputError(
      `The samples give the carotids a recovery of ${formatNumber(recovery, 2)}, which is not possible. ${checkSamples}`,
    );
  }
  if (misfit > MISFIT.refused || areaError > 2 * AREA_ERROR.refused) {
    throw new InputError(`The blood samples disagree with the carotid curve by ${percent(misfit)}. ${checkSamples}`);
  }
  const warnings = [];
  if (misfit > MISFIT.doubtful)
    warnings.push(`The blood samples scatter by ${percent(misfit)} about the fit. ${checkSamples}`);
  if (areaError > AREA_ERROR.doubtful) {
    warnings.push(
      `The blood samples fix the input, and so every Ki, only to ±${percent(areaError)}. ${samplingAdvice(times)}`,
    );
  }
  if (count === 2) warnings.push("Two samples always fit exactly, so a faulty one cannot be noticed.");
  return warnings;
}
