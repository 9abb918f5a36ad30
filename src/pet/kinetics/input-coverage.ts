// Whether arterial samples cover the time that a fit depends on.
import { max, range } from "d3-array";
import { type Curve, interpolate } from "../../core/curve.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { formatNumber } from "../../core/format-number.ts";
import { fitLeastSquares } from "../../core/least-squares.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import type { BloodInput } from "./compartments.ts";

const LONGEST_BOLUS_GAP_SECONDS = 65;
/** Shares of the scan's length that sampling must reach to be extrapolated at all, and to be simply held level. */
const REACH = { least: 1 / 4, level: 0.9 };
const MOST_BLOOD_PER_SCAN_TIME = 20;
const FEWEST_TAIL_SAMPLES = 3;

const minutes = (seconds: number): string => `${formatNumber(seconds / SECONDS_PER_MINUTE)} min`;

/** The rise must be sampled at least once a minute, or in proportion where an infusion makes it slow. */
function requireBolus({ timesSeconds, values }: Curve): void {
  const peak = max(values) as number;
  if (!(peak > 0)) throw new InputError("The blood table holds no activity.");
  const risen = values.findIndex((value) => value >= peak / 2);
  const before = risen === 0 ? 0 : timesSeconds[risen - 1];
  if (timesSeconds[risen] - before > Math.max(LONGEST_BOLUS_GAP_SECONDS, timesSeconds[risen] / 2)) {
    throw new InputError(
      `The blood samples miss the bolus: there is none between ${minutes(before)} and ${minutes(timesSeconds[risen])}. ` +
        "The input is integrated from the injection, so give --blood again with an automatic sampler's table, or " +
        "take the input from the image with pet quantify.",
    );
  }
}

/** Continues a curve with one exponential, fitted to the last half of its time. */
function extrapolate(curve: Curve, endSeconds: number): Curve {
  const { timesSeconds, values } = curve;
  const last = timesSeconds[timesSeconds.length - 1];
  const tailCount = Math.max(FEWEST_TAIL_SAMPLES, timesSeconds.filter((time) => time >= last / 2).length);
  const [tailTimes, tailValues] = [timesSeconds.slice(-tailCount), values.slice(-tailCount)];
  const scale = max(tailValues, Math.abs) || 1;
  const tail = ([level, rate]: number[], seconds: number): number =>
    scale * level * Math.exp(rate * (1 - seconds / last));
  const { parameters } = fitLeastSquares(
    { residuals: (trial) => tailTimes.map((time, i) => tail(trial, time) - tailValues[i]), lower: [0, 0] },
    [interpolate(curve, last) / scale, 0.5],
  );
  const added = range(1, 21).map((step) => last + (step / 20) * (endSeconds - last));
  return {
    timesSeconds: [...timesSeconds, ...added],
    values: [...values, ...added.map((time) => tail(parameters, time))],
  };
}

/** Refuses samples that miss the bolus or most of the scan, and extrapolates those that end early. */
export function coverScan(
  input: Required<BloodInput>,
  frames: FrameTimes,
): { input: Required<BloodInput>; warnings: string[] } {
  const scanEnd = frameEndSeconds(frames).at(-1) as number;
  const lastOf = ({ timesSeconds }: Curve): number => timesSeconds[timesSeconds.length - 1];
  const last = lastOf(input.plasma);
  if (last < REACH.least * scanEnd || last > MOST_BLOOD_PER_SCAN_TIME * scanEnd) {
    throw new InputError(
      `The blood samples end at ${minutes(last)} and the frames at ${minutes(scanEnd)}. If one table's times are not ` +
        "in seconds, give --blood-time-unit or --tac-time-unit. Otherwise the samples must cover more of the scan.",
    );
  }
  requireBolus(input.plasma);
  const endsEarly = (curve: Curve): boolean => lastOf(curve) < REACH.level * scanEnd;
  const cover = (curve: Curve): Curve => (endsEarly(curve) ? extrapolate(curve, scanEnd) : curve);
  const how = endsEarly(input.plasma) ? "with a falling exponential" : "at its last value";
  const warning = `The blood samples end at ${minutes(last)}. The input is extrapolated ${how} to ${minutes(scanEnd)}.`;
  return {
    input: { plasma: cover(input.plasma), wholeBlood: cover(input.wholeBlood) },
    warnings: last < (frameMiddleSeconds(frames).at(-1) as number) ? [warning] : [],
  };
}
