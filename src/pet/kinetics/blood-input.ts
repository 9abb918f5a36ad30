// From what was measured in arterial blood to the two curves that a kinetic model needs.
import { greatest } from "d3-array";
import { BLOOD_ACTIVITIES, BLOOD_QUANTITIES, type BloodSamples } from "../../core/blood.ts";
import { type Curve, interpolate, mapCurve } from "../../core/curve.ts";
import { InputError, requireInRange } from "../../core/errors.ts";
import { constant, filterCurve, parentFractionOf, plasmaRatioOf, ratioBetween, scaled } from "../blood-model.ts";
import { bloodAtInjection } from "../decay.ts";
import type { BloodInput } from "./compartments.ts";

export interface BloodOptions {
  /** Plasma over whole blood. Default: from the samples. */
  plasmaRatio?: number;
  /** The unchanged share of plasma activity, if constant. Default: from the samples, or else 1 with a warning. */
  parentFraction?: number;
  /** The scanner's reading over the well counter's, for one source. Blood is multiplied by it. Default: 1. */
  calibration?: number;
  /** The time constant of smearing in the artery and the sampling line. Default: 0. */
  dispersionSeconds?: number;
  /** The radionuclide, for samples that are not yet corrected for decay to the injection. */
  decayCorrect?: string;
}

const lastTime = ({ timesSeconds }: Curve): number => timesSeconds[timesSeconds.length - 1];
const sampleCount = ({ values }: Curve): number => values.length;

/** `main`, with the samples of `extra` at the times that `isWanted` picks. */
function join(main: Curve, extra: Curve, isWanted: (seconds: number) => boolean): Curve {
  const added = filterCurve(extra, (_, seconds) => isWanted(seconds));
  const samples = [main, added].flatMap(({ timesSeconds, values }) => timesSeconds.map((time, i) => [time, values[i]]));
  samples.sort(([a], [b]) => a - b);
  return { timesSeconds: samples.map(([time]) => time), values: samples.map(([, value]) => value) };
}

/** A measured curve, filled in with one derived from another measurement at the times that it lacks. */
function fillIn(measured: Curve | undefined, derived: Curve | undefined): Curve | undefined {
  if (!measured || !derived) return measured ?? derived;
  const taken = new Set(measured.timesSeconds);
  return join(measured, derived, (seconds) => !taken.has(seconds));
}

/** Multiplies every activity by the scanner's reading over the well counter's. */
export function calibrateBlood(samples: BloodSamples, calibration: number = 1): BloodSamples {
  requireInRange("The well counter's calibration", calibration, 1e-6, 1e6);
  const calibrated = { ...samples };
  for (const quantity of BLOOD_ACTIVITIES) {
    const curve = samples[quantity];
    if (curve) calibrated[quantity] = mapCurve(curve, (value) => value * calibration);
  }
  return calibrated;
}

/**
 * Joins recordings of one scan, such as an automatic sampler's and manual tubes. Where two overlap, the one with more
 * samples stands. The plasma ratio comes from within a recording if it can, so it is free of their calibration.
 */
export function mergeBlood(recordings: BloodSamples[]): BloodSamples {
  const withActivity = recordings.filter((blood) => BLOOD_ACTIVITIES.some((quantity) => blood[quantity]));
  if (new Set(withActivity.map(({ unit }) => unit)).size > 1) {
    throw new InputError("One blood table states its unit of activity and another does not. Give --blood-unit.");
  }
  const merged: BloodSamples = { unit: withActivity[0]?.unit };
  for (const quantity of BLOOD_QUANTITIES) {
    const curves = recordings.flatMap((blood) => blood[quantity] ?? []).sort((a, b) => sampleCount(b) - sampleCount(a));
    if (curves.length === 0) continue;
    merged[quantity] = curves.reduce((dense, sparse) =>
      join(dense, sparse, (seconds) => seconds < dense.timesSeconds[0] || seconds > lastTime(dense)),
    );
  }
  const ratios = recordings.flatMap(({ plasma, wholeBlood }) => ratioBetween(plasma, wholeBlood) ?? []);
  merged.plasmaRatio ??= greatest(ratios, sampleCount);
  return merged;
}

/**
 * Undoes smearing by exp(−t/τ)/τ: the true curve is C + τ·dC/dt. The slope is taken over ±τ/4, which keeps the noise in
 * check, and the result is sampled at each of its corners, which keeps the area.
 */
function undoDispersion(curve: Curve, dispersionSeconds: number): Curve {
  if (dispersionSeconds === 0) return curve;
  const reach = dispersionSeconds / 4;
  const fromZero = join(curve, constant(0), () => curve.timesSeconds[0] > 0);
  const corners = fromZero.timesSeconds.flatMap((time) => [time - reach, time, time + reach]);
  const timesSeconds = [...new Set(corners)]
    .filter((time) => time >= 0 && time <= lastTime(curve))
    .sort((a, b) => a - b);
  const at = (seconds: number): number => interpolate(fromZero, seconds);
  const slope = (seconds: number): number => (at(seconds + reach) - at(seconds - reach)) / (2 * reach);
  return { timesSeconds, values: timesSeconds.map((time) => at(time) + dispersionSeconds * slope(time)) };
}

/** The unchanged tracer in plasma, and whole blood, with what had to be assumed to get them. */
export function arterialInput(
  samples: BloodSamples,
  options: BloodOptions = {},
): { input: Required<BloodInput>; warnings: string[] } {
  const { calibration, dispersionSeconds = 0, decayCorrect } = options;
  requireInRange("The dispersion in seconds", dispersionSeconds, 0, 60);
  const blood = bloodAtInjection(calibrateBlood(samples, calibration), 0, {
    isBloodDecayCorrected: !decayCorrect,
    radionuclide: decayCorrect,
  });
  const warnings: string[] = [];

  const ratio = plasmaRatioOf(blood, options.plasmaRatio);
  const parentFraction = parentFractionOf(blood.parentFraction, options.parentFraction);
  const plasma = fillIn(blood.plasma, ratio && scaled(blood.wholeBlood, ratio, 1));
  const parent = blood.parentPlasma ?? scaled(plasma, parentFraction ?? constant(1), 1);
  if (!parent) {
    throw new InputError(
      blood.wholeBlood
        ? "The blood table has whole blood but no plasma. Add plasma samples, or give --plasma-ratio (1.1 for FDG)."
        : "The blood table has no activity in plasma or whole blood.",
    );
  }
  if (blood.parentPlasma && options.parentFraction !== undefined) {
    throw new InputError("The blood table's input is already corrected for metabolites. Leave out --parent-fraction.");
  }
  if (!blood.parentPlasma && !parentFraction) {
    warnings.push(
      "There is no parent fraction, so all activity in plasma is taken to be unchanged tracer. That is right for FDG; " +
        "--parent-fraction 1 confirms it.",
    );
  } else if (!blood.parentPlasma && blood.parentFraction && lastTime(blood.parentFraction) < 0.75 * lastTime(parent)) {
    warnings.push(
      `The parent fraction is held at its last value after ${Math.round(lastTime(blood.parentFraction))} s.`,
    );
  }
  const wholeBlood = fillIn(blood.wholeBlood, ratio && scaled(blood.plasma ?? plasma ?? parent, ratio, -1));
  if (!wholeBlood) warnings.push("There is no whole blood, so plasma stands in for it in the blood-volume term.");

  const correct = (curve: Curve): Curve => undoDispersion(curve, dispersionSeconds);
  return { input: { plasma: correct(parent), wholeBlood: correct(wholeBlood ?? plasma ?? parent) }, warnings };
}
