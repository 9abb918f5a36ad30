// Carotids hold whole blood, but tissue takes up the unchanged tracer in plasma. This file relates the two.
import { greatest, maxIndex, mean, median } from "d3-array";
import type { BloodSamples } from "../core/blood.ts";
import { type Curve, interpolate, mapCurve } from "../core/curve.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import { isFdg, type PetSettings } from "./settings.ts";

export interface BloodModel {
  /** Plasma over whole blood. */
  plasmaRatio: Curve;
  plasmaRatioSource: "given" | "samples" | "default";
  parentFraction: Curve;
  /** Measured, or else derived from plasma. */
  wholeBlood?: Curve;
  warnings: string[];
}

const FDG_PLASMA_RATIO = 1.1;
const PLASMA_RATIO_RANGE = [0.05, 5] as const;
/** A given ratio that differs from the measured one by more than this share is worth a warning. */
const RATIO_TOLERANCE = 0.05;
/** Ratios of samples below this share of their curve's peak are noise from before the bolus. */
const NEGLIGIBLE_SHARE = 0.002;

export const constant = (value: number): Curve => ({ timesSeconds: [0], values: [value] });

export function filterCurve(
  { timesSeconds, values }: Curve,
  isKept: (value: number, seconds: number) => boolean,
): Curve {
  const kept = [...values.keys()].filter((sample) => isKept(values[sample], timesSeconds[sample]));
  return { timesSeconds: kept.map((sample) => timesSeconds[sample]), values: kept.map((sample) => values[sample]) };
}

/** At the numerator's times, where the denominator was measured too. */
function ratioOf(numerator: Curve | undefined, denominator: Curve | undefined): Curve | undefined {
  if (!numerator || !denominator) return undefined;
  const { timesSeconds: times, values } = denominator;
  const least = NEGLIGIBLE_SHARE * values[maxIndex(values)];
  const paired = filterCurve(
    numerator,
    (value, seconds) =>
      value > 0 &&
      seconds >= times[0] &&
      seconds <= times[times.length - 1] &&
      interpolate(denominator, seconds) > least,
  );
  return paired.values.length > 0
    ? mapCurve(paired, (value, seconds) => value / interpolate(denominator, seconds))
    : undefined;
}

/** At the times of the sparser curve, since only the denser one can be interpolated safely. */
export function ratioBetween(numerator: Curve | undefined, denominator: Curve | undefined): Curve | undefined {
  if (!numerator || !denominator || numerator.values.length <= denominator.values.length) {
    return ratioOf(numerator, denominator);
  }
  const inverse = ratioOf(denominator, numerator);
  return inverse && mapCurve(inverse, (value) => 1 / value);
}

/** Plasma over whole blood: the given constant, or else what the samples show. */
export function plasmaRatioOf(blood: BloodSamples, given?: number): Curve | undefined {
  if (given !== undefined) return constant(requireInRange("The plasma ratio", given, ...PLASMA_RATIO_RANGE));
  const measured = blood.plasmaRatio ?? ratioBetween(blood.plasma, blood.wholeBlood);
  const usable = measured && filterCurve(measured, (ratio) => ratio > 0);
  if (!usable?.values.length) return undefined;
  requireInRange("The samples' ratio of plasma to whole blood", median(usable.values) ?? 0, ...PLASMA_RATIO_RANGE);
  return usable;
}

/** The given constant, or else the measured curve. All of the tracer is unchanged at the injection, whatever that has there. */
export function parentFractionOf(measured: Curve | undefined, given?: number): Curve | undefined {
  if (given !== undefined) return constant(requireInRange("The parent fraction", given, 0.01, 1));
  if (!measured) return undefined;
  const { timesSeconds, values } = filterCurve(measured, (_, seconds) => seconds > 0);
  return { timesSeconds: [0, ...timesSeconds], values: [1, ...values] };
}

function choosePlasmaRatio(
  blood: BloodSamples,
  settings: PetSettings,
  warnings: string[],
): Pick<BloodModel, "plasmaRatio" | "plasmaRatioSource"> {
  const measured = plasmaRatioOf(blood);
  const typical = measured && mean(measured.values);
  const given = plasmaRatioOf({}, settings.plasmaRatio);
  if (given) {
    if (typical && Math.abs(given.values[0] / typical - 1) > RATIO_TOLERANCE) {
      warnings.push(
        `The given plasma ratio, ${settings.plasmaRatio}, is used, but the samples give ${typical.toFixed(2)}.`,
      );
    }
    return { plasmaRatio: given, plasmaRatioSource: "given" };
  }
  // FDG's ratio barely changes, so its mean carries less noise than each pair of samples.
  if (measured && typical)
    return { plasmaRatio: isFdg(settings.tracer) ? constant(typical) : measured, plasmaRatioSource: "samples" };
  if (isFdg(settings.tracer)) return { plasmaRatio: constant(FDG_PLASMA_RATIO), plasmaRatioSource: "default" };
  throw new InputError(
    `The tracer is ${settings.tracer}, not FDG, so its ratio of plasma to whole blood is needed. ` +
      "Give --plasma-ratio, or samples of both in --blood.",
  );
}

export const scaled = (curve: Curve | undefined, factor: Curve, power: 1 | -1): Curve | undefined =>
  curve && mapCurve(curve, (value, seconds) => value * interpolate(factor, seconds) ** power);

/** The unchanged tracer in plasma that goes with a whole-blood curve. */
export function plasmaInput(wholeBlood: Curve, { plasmaRatio, parentFraction }: BloodModel): Curve {
  return mapCurve(
    wholeBlood,
    (value, seconds) => value * interpolate(plasmaRatio, seconds) * interpolate(parentFraction, seconds),
  );
}

/** Undefined for a tracer without metabolites. */
export function parentFractionsAt({ parentFraction }: BloodModel, atSeconds: number[]): number[] | undefined {
  if (parentFraction.values.every((fraction) => fraction === 1)) return undefined;
  return atSeconds.map((seconds) => interpolate(parentFraction, seconds));
}

export function modelBlood(samples: BloodSamples, settings: PetSettings): BloodModel {
  const warnings: string[] = [];
  // FDG has no metabolites in plasma, so a finished input function is its plasma curve.
  const blood = isFdg(settings.tracer) ? { ...samples, plasma: samples.plasma ?? samples.parentPlasma } : samples;
  const ratio = choosePlasmaRatio(blood, settings, warnings);
  const plasmaFromBlood = scaled(blood.wholeBlood, ratio.plasmaRatio, 1);
  const implied = isFdg(settings.tracer) ? constant(1) : ratioOf(blood.parentPlasma, blood.plasma ?? plasmaFromBlood);
  const parentFraction = parentFractionOf(blood.parentFraction ?? implied, settings.parentFraction);
  if (!parentFraction) {
    throw new InputError(
      `The tracer is ${settings.tracer}, not FDG, so its parent fraction is needed. Add a metabolite_parent_fraction ` +
        "column to --blood, or give --parent-fraction 1 for a tracer without metabolites.",
    );
  }
  const plasma = blood.plasma ?? scaled(blood.parentPlasma, parentFraction, -1);
  const lastSeconds = (curve: Curve | undefined): number => curve?.timesSeconds.at(-1) ?? Number.NEGATIVE_INFINITY;
  // An autosampler may give whole blood for the first minutes only, and manual samples plasma after that.
  const wholeBlood = greatest([blood.wholeBlood, scaled(plasma, ratio.plasmaRatio, -1)], lastSeconds);
  return { ...ratio, parentFraction, wholeBlood, warnings };
}
