import { max, sum } from "d3-array";
import type { BloodSamples } from "../../core/blood.ts";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { formatNumber } from "../../core/format-number.ts";
import type { KineticModel } from "../../core/kinetic-models.ts";
import type { RegionCurves } from "../../core/region-curves.ts";
import { type ResultsHeader, resultsHeader } from "../../core/results.ts";
import { arterialInput, type BloodOptions } from "./blood-input.ts";
import type { BloodInput } from "./compartments.ts";
import { type CurveFit, ESTIMATE_LABELS, type FitOptions } from "./estimates.ts";
import { type FitSettings, fitCurve, fitSettings } from "./fit-curve.ts";
import { SLOPE_TOLERANCE } from "./graphical-fit.ts";
import { coverScan } from "./input-coverage.ts";
import { frameMeans } from "./input-curve.ts";

export interface FitRegionsOptions extends Omit<FitOptions, "weights">, BloodOptions {
  /** Default: "table" where the curves come with weights, and otherwise "equal". */
  weighting?: "table" | "equal" | "duration";
  /** The names of the regions to fit. Default: all. */
  regions?: string[];
}

export interface RegionFit extends CurveFit {
  name: string;
  measured: number[];
}

export type KineticSettings = FitSettings &
  BloodOptions &
  Pick<FitRegionsOptions, "weighting"> & { model: KineticModel };

export interface RegionFits extends FrameTimes {
  model: KineticModel;
  /** Of the curves. None where neither table stated one. */
  unit?: "Bq/mL";
  regions: RegionFit[];
  weights: number[];
  /** After every correction, before any delay. */
  input: Required<BloodInput>;
}

export type KineticResults = ResultsHeader<KineticSettings> & RegionFits;

/** The hottest region's mean over that of blood. Real tissue stays inside; a unit wrong by 1000 falls outside. */
const PLAUSIBLE_UPTAKE = { lowest: 0.02, highest: 100 };
const DOUBTFUL_RELATIVE_ERROR = 0.25;
const MOST_NAMES_IN_A_WARNING = 8;

function checkUnits(curves: RegionCurves, blood: BloodSamples, input: Required<BloodInput>): string[] {
  if (curves.unit !== blood.unit) {
    const [stated, unstated, option] = blood.unit
      ? ["blood", "region", "--tac-unit"]
      : ["region", "blood", "--blood-unit"];
    throw new InputError(
      `The ${stated} table states its unit of activity, but the ${unstated} table does not. Give ${option}, such as kBq/mL.`,
    );
  }
  const area = (values: number[]): number => sum(values, (value, frame) => value * curves.frameDurationSeconds[frame]);
  const uptake =
    (max(curves.regions, ({ values }) => area(values)) as number) / area(frameMeans(input.wholeBlood, curves));
  if (uptake >= PLAUSIBLE_UPTAKE.lowest && uptake <= PLAUSIBLE_UPTAKE.highest) {
    return blood.unit ? [] : ["Neither table states a unit of activity, so they are taken to share one."];
  }
  const doubt = `The hottest region holds ${formatNumber(uptake)} times the activity of blood.`;
  if (blood.unit) return [`${doubt} Check the units of both tables.`];
  throw new InputError(`${doubt} The tables do not seem to share a unit: give --tac-unit and --blood-unit.`);
}

function chooseRegions({ regions }: RegionCurves, names: string[] | undefined): RegionCurves["regions"] {
  return (names ?? regions.map(({ name }) => name)).map((name, index) => {
    const region = names ? regions.find((candidate) => candidate.name === name) : regions[index];
    if (region) return region;
    throw new InputError(`There is no region "${name}". The table has ${regions.map((r) => r.name).join(", ")}.`);
  });
}

function chooseWeights(curves: RegionCurves, weighting: KineticSettings["weighting"]): number[] {
  if (weighting === "duration") return curves.frameDurationSeconds;
  if (weighting === "equal") return curves.frameDurationSeconds.map(() => 1);
  if (curves.weights) return curves.weights;
  throw new InputError('The region table has no "weight" column.');
}

/** Ki for the models of a trapped tracer, VT for the others. */
export function outcomeOf(model: KineticModel): "ki" | "vt" {
  return model === "patlak" || model === "2tcm-irreversible" ? "ki" : "vt";
}

function doubtsAbout(fit: CurveFit, outcome: "ki" | "vt"): string[] {
  const { symbol } = ESTIMATE_LABELS[outcome];
  const value = fit[outcome];
  if (value === undefined) return [`There is no ${symbol}, for want of activity`];
  const isUncertain = !((fit.standardErrors[outcome] ?? Number.NaN) <= DOUBTFUL_RELATIVE_ERROR * Math.abs(value));
  return [
    ...fit.atBound.map((name) => `${ESTIMATE_LABELS[name].symbol} ended on a bound`),
    ...(fit.converged ? [] : ["The fit did not converge"]),
    ...(Math.abs(fit.slopeBias ?? 0) > SLOPE_TOLERANCE
      ? [
          `The plot still bends after t*, so ${symbol} is off by more than ${100 * SLOPE_TOLERANCE}% (see slopeBias), which --model ${outcome === "vt" ? "2tcm" : "2tcm-irreversible"} avoids`,
        ]
      : []),
    ...(value < 0 ? [`${symbol} is negative, so the model does not suit the curve`] : []),
    ...(isUncertain ? [`${symbol} is uncertain by more than ${100 * DOUBTFUL_RELATIVE_ERROR}%`] : []),
  ];
}

/** One warning for each kind of doubt, with its regions. */
export function fitWarnings(regions: (CurveFit & { name: string })[], model: KineticModel): string[] {
  const namesByDoubt = new Map<string, string[]>();
  for (const region of regions) {
    for (const doubt of doubtsAbout(region, outcomeOf(model))) {
      namesByDoubt.set(doubt, [...(namesByDoubt.get(doubt) ?? []), region.name]);
    }
  }
  return [...namesByDoubt].map(([doubt, names]) => {
    const more = names.length - MOST_NAMES_IN_A_WARNING;
    return `${doubt}: ${names.slice(0, MOST_NAMES_IN_A_WARNING).join(", ")}${more > 0 ? ` and ${more} more` : ""}.`;
  });
}

/** Fits a model to each region's curve, with an input function made from arterial samples. */
export function fitRegions(
  curves: RegionCurves,
  blood: BloodSamples,
  model: KineticModel,
  options: FitRegionsOptions = {},
): KineticResults {
  const { plasmaRatio, parentFraction, calibration, dispersionSeconds, decayCorrect } = options;
  const settings: KineticSettings = {
    model,
    ...fitSettings(model, options),
    weighting: options.weighting ?? (curves.weights ? "table" : "equal"),
    ...{ plasmaRatio, parentFraction, calibration, dispersionSeconds, decayCorrect },
  };
  const corrected = arterialInput(blood, settings);
  const { input, warnings: coverageWarnings } = coverScan(corrected.input, curves);
  const unitWarnings = checkUnits(curves, blood, input);
  const weights = chooseWeights(curves, settings.weighting);
  const chosen = chooseRegions(curves, options.regions);
  const isEmpty = ({ values }: { values: number[] }): boolean => !values.some(Number.isFinite);
  if (chosen.every(isEmpty)) throw new InputError("The regions have no values.");
  const regions = chosen
    .filter((region) => !isEmpty(region))
    .map(({ name, values }) => ({
      name,
      ...fitCurve(values, input, curves, model, { ...settings, weights }),
      measured: values,
    }));
  const warnings = [
    ...unitWarnings,
    ...corrected.warnings,
    ...coverageWarnings,
    ...chosen.filter(isEmpty).map(({ name }) => `${name} has no values, and is left out.`),
    ...fitWarnings(regions, model),
  ];
  const { unit, frameStartSeconds, frameDurationSeconds } = curves;
  return {
    ...resultsHeader(settings, warnings),
    model,
    unit,
    regions,
    frameStartSeconds,
    frameDurationSeconds,
    weights,
    input,
  };
}
