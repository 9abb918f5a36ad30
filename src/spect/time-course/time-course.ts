import { extent, mean } from "d3-array";
import { InputError, requireInRange } from "../../core/errors.ts";
import { formatNumber } from "../../core/format-number.ts";
import { halfLifeSeconds } from "../../core/radionuclides.ts";
import { type ResultsHeader, resultsHeader } from "../../core/results.ts";
import { SECONDS_PER_HOUR } from "../../core/units.ts";
import type { TimePoint } from "../../formats/time-point.ts";
import { NORMAL_QUANTILE_975 } from "../results.ts";
import { activityAt, type CurveFit, type CurveModel, fitCurve, type Sample, shareAfter } from "./curves.ts";
import { matchLesions, type Sighting } from "./matching.ts";
import { alignScans, commonRadionuclide, type StatedFacts } from "./scans.ts";

export interface TimeCourseOptions extends StatedFacts {
  /** Default: "uptake-washout" where there are three points or more and it fits them better. */
  model?: CurveModel;
  /** The SD from scan to scan beyond counting noise: outline, registration, attenuation and drift. Default: 5. */
  repeatabilityPercent?: number;
  /** The SD of what is common to all scans, such as the dose calibrator's error. Default: 0. */
  calibrationErrorPercent?: number;
}

export interface TimeCourseSettings {
  radionuclide: string;
  physicalHalfLifeHours: number;
  /** In the order that the time points were given. */
  hours: number[];
  model: CurveModel | "automatic";
  repeatabilityPercent: number;
  calibrationErrorPercent: number;
  matchedBy: "name" | "label";
  injectedMBq?: number;
}

export interface LesionTimeCourse {
  /** As in the lesion's earliest time point. */
  label: number;
  name: string;
  /** The mean over the time points. */
  volumeMl: number;
  model: CurveModel;
  effectiveHalfLifeHours: number;
  /** The half-time of the approach to the washout curve. Absent for a mono-exponential. */
  uptakeHalfTimeHours?: number;
  /** From injection to infinity, in `unit` × hours. */
  timeIntegratedActivity: number;
  /** Per injected activity, where that is known. */
  timeIntegratedActivityCoefficientHours?: number;
  /** Each interval's width over 3.92. */
  standardErrors: Record<Estimate, number>;
  intervals95: Record<Estimate, [number, number]>;
  /** The shares of the integral that lie before the first scan and after the last. */
  extrapolated: { before: number; after: number };
  chiSquare: number;
  degreesOfFreedom: number;
  /** `standardError` includes the repeatability. */
  points: (Sample & { fitted: number })[];
}

type Estimate = "effectiveHalfLifeHours" | "timeIntegratedActivity";

/** The contents of results.json. */
export interface TimeCourseResults extends ResultsHeader<TimeCourseSettings> {
  /** Of activity. "cps" are the counts per second that a lesion would give in one head, in air. */
  unit: "MBq" | "cps";
  lesions: LesionTimeCourse[];
}

const MOST_TIME_POINTS = 100;
const EXTRAPOLATED_TO_WARN = 0.25;
const VOLUME_RATIO_TO_WARN = 1.5;

/** The 99th percentile, by Wilson and Hilferty's cube root. */
function largestLikelyChiSquare(degreesOfFreedom: number): number {
  const variance = 2 / (9 * degreesOfFreedom);
  return degreesOfFreedom * (1 - variance + 2.326 * Math.sqrt(variance)) ** 3;
}

function doubts(
  lesion: LesionTimeCourse,
  fit: CurveFit,
  sightings: Sighting[],
  settings: TimeCourseSettings,
): string[] {
  const { extrapolated, chiSquare, degreesOfFreedom, points } = lesion;
  const percent = (share: number): string => `${Math.round(100 * share)}%`;
  const [smallestMl = 0, largestMl = 0] = extent(sightings, (sighting) => sighting.lesion.volumeMl);
  const checks: [boolean, string][] = [
    [points.length < settings.hours.length, `is in only ${points.length} of the ${settings.hours.length} time points.`],
    [points.length === 2, "has two points, which can show neither uptake nor a poor fit."],
    [
      fit.isAtPhysicalHalfLife,
      `falls more slowly than ${settings.radionuclide} decays, so the physical half-life is used. If uptake went on after the last scan, the integral is too low.`,
    ],
    [
      degreesOfFreedom > 0 && chiSquare > largestLikelyChiSquare(degreesOfFreedom),
      `does not follow the model (χ² ${formatNumber(chiSquare)} on ${degreesOfFreedom} degrees of freedom), so its intervals are widened. Look at the curve: it may have a fast early phase, or a wrong point.`,
    ],
    [
      extrapolated.before + extrapolated.after > EXTRAPOLATED_TO_WARN,
      `has ${percent(extrapolated.before)} of its integral before the first scan and ${percent(extrapolated.after)} after the last, where only the model speaks.`,
    ],
    [
      largestMl > VOLUME_RATIO_TO_WARN * smallestMl,
      `is outlined as ${formatNumber(smallestMl)} to ${formatNumber(largestMl)} mL in the time points.`,
    ],
  ];
  return checks.flatMap(([applies, text]) => (applies ? `${lesion.name} ${text}` : []));
}

/** Adds a relative SD in quadrature to each side of an interval. */
function widened(value: number, [low, high]: [number, number], relativeSd: number): [number, number] {
  const factor = (limit: number): number =>
    Math.exp(Math.hypot(Math.log(limit / value), NORMAL_QUANTILE_975 * relativeSd));
  return [value / factor(low), value * factor(high)];
}

function lesionTimeCourse(sightings: Sighting[], settings: TimeCourseSettings, warnings: string[]): LesionTimeCourse[] {
  const { label, name } = sightings[0].lesion;
  const samples = sightings.map(({ scan: { hours, toActivity }, lesion }) => ({
    hours,
    activity: lesion.concentration * lesion.volumeMl * toActivity,
    standardError: lesion.standardError * lesion.volumeMl * toActivity,
  }));
  if (samples.filter(({ activity, standardError }) => activity > 2 * standardError).length < 2) {
    warnings.push(`${name} is left out: it has measurable activity in fewer than two time points.`);
    return [];
  }
  const fit = fitCurve(samples, {
    physicalHalfLifeHours: settings.physicalHalfLifeHours,
    repeatability: settings.repeatabilityPercent / 100,
    model: settings.model === "automatic" ? undefined : settings.model,
  });
  const { curve, halfLifeIntervalHours } = fit;
  const integralInterval = widened(curve.integral, fit.integralInterval, settings.calibrationErrorPercent / 100);
  const errorOf = ([low, high]: [number, number]): number => (high - low) / (2 * NORMAL_QUANTILE_975);
  const hasUptake = Number.isFinite(curve.uptakePerHour);
  const lesion: LesionTimeCourse = {
    label,
    name,
    volumeMl: mean(sightings, (sighting) => sighting.lesion.volumeMl) as number,
    model: hasUptake ? "uptake-washout" : "mono-exponential",
    effectiveHalfLifeHours: Math.LN2 / curve.washoutPerHour,
    uptakeHalfTimeHours: hasUptake ? Math.LN2 / curve.uptakePerHour : undefined,
    timeIntegratedActivity: curve.integral,
    timeIntegratedActivityCoefficientHours: settings.injectedMBq && curve.integral / settings.injectedMBq,
    standardErrors: {
      effectiveHalfLifeHours: errorOf(halfLifeIntervalHours),
      timeIntegratedActivity: errorOf(integralInterval),
    },
    intervals95: { effectiveHalfLifeHours: halfLifeIntervalHours, timeIntegratedActivity: integralInterval },
    extrapolated: {
      before: 1 - shareAfter(curve, samples[0].hours),
      after: shareAfter(curve, samples[samples.length - 1].hours),
    },
    chiSquare: fit.chiSquare,
    degreesOfFreedom: fit.degreesOfFreedom,
    points: samples.map((sample, index) => ({
      ...sample,
      standardError: fit.errors[index],
      fitted: activityAt(curve, sample.hours),
    })),
  };
  warnings.push(...doubts(lesion, fit, sightings, settings));
  return [lesion];
}

/** Known where the time points are calibrated and all that state it agree. */
function injectedActivityMBq(timePoints: TimePoint[]): number | undefined {
  const [least, most = 0] = extent(timePoints, ({ provenance }) => provenance.settings.injectedMBq);
  return timePoints[0].unit === "kBq/mL" && least && most <= 1.01 * least ? most : undefined;
}

/** Each lesion's effective half-life and time-integrated activity, from the results of `quantifySpect` at several times. */
export function fitTimeCourse(timePoints: TimePoint[], options: TimeCourseOptions = {}): TimeCourseResults {
  requireInRange("The number of time points", timePoints.length, 2, MOST_TIME_POINTS);
  if (options.model === "uptake-washout" && timePoints.length < 3)
    throw new InputError("Uptake and washout need at least three time points.");
  const warnings = timePoints.flatMap((point, index) =>
    point.warnings.map((text) => `Time point ${index + 1}: ${text}`),
  );
  const radionuclide = commonRadionuclide(timePoints, options.radionuclide);
  const scans = alignScans(timePoints, options, warnings);
  const { by, matched } = matchLesions(scans, warnings);
  const settings: TimeCourseSettings = {
    radionuclide,
    physicalHalfLifeHours: halfLifeSeconds(radionuclide) / SECONDS_PER_HOUR,
    hours: scans.toSorted((a, b) => a.number - b.number).map(({ hours }) => hours),
    model: options.model ?? "automatic",
    repeatabilityPercent: requireInRange("--repeatability", options.repeatabilityPercent ?? 5, 0, 50),
    calibrationErrorPercent: requireInRange("--calibration-error", options.calibrationErrorPercent ?? 0, 0, 50),
    matchedBy: by,
    injectedMBq: injectedActivityMBq(timePoints),
  };
  const lesions = matched.flatMap((sightings) => lesionTimeCourse(sightings, settings, warnings));
  if (lesions.length === 0)
    throw new InputError(`No lesion has measurable activity in two time points. Lesions were matched by ${by}.`);
  return { ...resultsHeader(settings, warnings), unit: timePoints[0].unit === "kBq/mL" ? "MBq" : "cps", lesions };
}
