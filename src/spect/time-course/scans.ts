import { extent, pairs } from "d3-array";
import { InputError, requireInRange } from "../../core/errors.ts";
import { formatNumber } from "../../core/format-number.ts";
import { decayFactor, halfLifeSeconds, requireRadionuclide } from "../../core/radionuclides.ts";
import { SECONDS_PER_HOUR } from "../../core/units.ts";
import { hoursBetween, requireIsoTime } from "../../formats/local-time.ts";
import type { TimePoint } from "../../formats/time-point.ts";

/** Facts that the time points lack, or have wrong. */
export interface StatedFacts {
  /** From injection to each scan, in the order of the time points. Default: from each one's settings. */
  hours?: number[];
  /** On the scanner's clock, as YYYY-MM-DDThh:mm. Each scan's time is then its `referenceTime`. */
  injectionTime?: string;
  /** Default: the one that the time points name. */
  radionuclide?: string;
}

/** A time point on the common clock and scale. */
export interface Scan {
  /** Its place among the time points as given, from 1. */
  number: number;
  hours: number;
  /** Turns concentration × mL into MBq, or counts per second, at the scan. */
  toActivity: number;
  lesions: TimePoint["lesions"];
}

type Settings = TimePoint["provenance"]["settings"];

const settingsOf = (point: TimePoint): Settings => point.provenance.settings;
/** A change to summer time, and some rounding. */
const CLOCK_TOLERANCE_HOURS = 1.5;

function differ(points: TimePoint[], aspect: (settings: Settings) => unknown): boolean {
  return new Set(points.map((point) => JSON.stringify(aspect(settingsOf(point))))).size > 1;
}

export function commonRadionuclide(points: TimePoint[], stated?: string): string {
  const spellings = stated === undefined ? points.flatMap((point) => settingsOf(point).radionuclide ?? []) : [stated];
  const names = [...new Set(spellings.map(requireRadionuclide))];
  if (names.length > 1) throw new InputError(`The time points are of different radionuclides: ${names.join(", ")}.`);
  if (names.length === 0) throw new InputError("No time point names the radionuclide: give --radionuclide.");
  return names[0];
}

/** From a moment to the start of a time point's scan. */
function hoursToScan(from: string | undefined, point: TimePoint): number | undefined {
  const { decayTo, hoursSinceInjection = Number.NaN } = settingsOf(point);
  const toReference = hoursBetween(from, point.referenceTime);
  return toReference === undefined ? undefined : toReference + (decayTo === "injection" ? hoursSinceInjection : 0);
}

/** Later scans are often entered without the injection, or with that day's date for it. */
function hoursFromFiles(points: TimePoint[]): (number | undefined)[] {
  const origin = points.find(({ referenceTime }) => referenceTime)?.referenceTime;
  const injections = points.map(
    (point) => (hoursToScan(origin, point) ?? Number.NaN) - (settingsOf(point).hoursSinceInjection ?? Number.NaN),
  );
  const [earliest = Number.NaN, latest = Number.NaN] = extent(injections);
  if (latest - earliest > CLOCK_TOLERANCE_HOURS) {
    throw new InputError(
      `The time points put the injection at moments ${formatNumber(latest - earliest)} h apart. If they follow one injection, give --injection-time or --hours.`,
    );
  }
  return points.map(
    (point) => settingsOf(point).hoursSinceInjection ?? (hoursToScan(origin, point) ?? Number.NaN) - earliest,
  );
}

function scanHours(points: TimePoint[], { hours, injectionTime }: StatedFacts): number[] {
  if (hours && hours.length !== points.length)
    throw new InputError(`--hours has ${hours.length} values for ${points.length} time points.`);
  const injection = injectionTime === undefined ? undefined : requireIsoTime("--injection-time", injectionTime);
  const found = hours ?? (injection ? points.map((point) => hoursToScan(injection, point)) : hoursFromFiles(points));
  return found.map((value = Number.NaN, index) => {
    if (Number.isNaN(value)) {
      const remedy = points[index].referenceTime ? "--injection-time or --hours" : "--hours";
      throw new InputError(`Time point ${index + 1} does not say how long after the injection it was: give ${remedy}.`);
    }
    return requireInRange(`The time from injection to time point ${index + 1}, in hours,`, value, 0.01, 2000);
  });
}

function checkComparable(points: TimePoint[], warnings: string[]): void {
  if (points.some(({ unit }) => unit !== points[0].unit))
    throw new InputError("Some time points are in kBq/mL and some in counts. Quantify all with a calibrated camera.");
  if (differ(points, ({ attenuation }) => attenuation === "none"))
    throw new InputError("Only some time points are corrected for attenuation, so they cannot be compared.");
  for (const key of ["scatter", "method"] as const) {
    if (differ(points, (settings) => settings[key]))
      warnings.push(`The time points differ in --${key}, which may put a step in the curves.`);
  }
  if (points[0].unit === "kBq/mL") return;
  if (differ(points, ({ camera, windowKeV }) => [camera?.collimator, camera?.psf, windowKeV?.flat().map(Math.round)]))
    throw new InputError("Counts from different cameras or energy windows cannot be compared. Calibrate each.");
  if (points.some((point) => !settingsOf(point).secondsPerView))
    throw new InputError("Counts can be compared only as rates. Quantify each time point with --seconds-per-view.");
  warnings.push("The time points are in counts, so half-lives hold but time-integrated activity is not calibrated.");
}

/** Undoes a correction to injection just as it was made, whatever times are stated now. */
function leftAtScan(point: TimePoint): number {
  const { decayTo, radionuclide, hoursSinceInjection } = settingsOf(point);
  if (decayTo !== "injection") return 1;
  if (!radionuclide || hoursSinceInjection === undefined)
    throw new InputError("A time point is corrected to injection, but does not say by how much.");
  return decayFactor(halfLifeSeconds(radionuclide), hoursSinceInjection * SECONDS_PER_HOUR);
}

/** In order of time. */
export function alignScans(points: TimePoint[], stated: StatedFacts, warnings: string[]): Scan[] {
  checkComparable(points, warnings);
  const hours = scanHours(points, stated);
  const scans = points
    .map((point, index) => ({
      number: index + 1,
      hours: hours[index],
      toActivity: leftAtScan(point) / (point.unit === "kBq/mL" ? 1000 : (settingsOf(point).secondsPerView as number)),
      lesions: point.lesions,
    }))
    .sort((a, b) => a.hours - b.hours);
  for (const [early, late] of pairs(scans)) {
    if (late.hours - early.hours < 0.01)
      throw new InputError(`Time points ${early.number} and ${late.number} are at the same time.`);
  }
  return scans;
}
