// Whether the frames and samples cover the time that the result depends on.
import type { BloodSamples } from "../core/blood.ts";
import { type DynamicScan, type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import type { BloodModel } from "./blood-model.ts";
import { isFdg, type PetSettings } from "./settings.ts";

/** Shorter gaps are rounding, or the scanner's own pause between frames. */
const NOTED_GAP_SECONDS = 2;
/** A longer gap during the first pass may hide the peak. */
const LONGEST_BOLUS_GAP_SECONDS = 5;

function gapsOf(times: FrameTimes): [number, number][] {
  const ends = frameEndSeconds(times);
  return times.frameStartSeconds
    .slice(1)
    .map((start, frame): [number, number] => [ends[frame], start])
    .filter(([from, to]) => to - from > NOTED_GAP_SECONDS);
}

const span = ([from, to]: [number, number]): string => `${from.toFixed(0)} to ${to.toFixed(0)} s`;

/** Refuses a gap in the first pass, and returns the numbers of the scan's frames in it. */
export function checkGaps(scan: FrameTimes, bolus: FrameTimes): number[] {
  const [start, end] = [bolus.frameStartSeconds[0], Math.max(...frameEndSeconds(bolus))];
  const gap = gapsOf(scan).find(([from, to]) => to - from > LONGEST_BOLUS_GAP_SECONDS && to >= start && from < end);
  if (gap) throw new InputError(`The scan misses part of the bolus: no frame covers ${span(gap)}.`);
  return frameMiddleSeconds(scan).flatMap((middle, frame) => (middle > start && middle < end ? frame : []));
}

export function studyWarnings(
  scan: DynamicScan,
  samples: BloodSamples | undefined,
  blood: BloodModel,
  settings: PetSettings,
): string[] {
  const warnings = [];
  const gaps = gapsOf(scan);
  if (gaps.length > 0) warnings.push(`No frame covers ${gaps.map(span).join(", ")}. The input is interpolated there.`);
  if (blood.wholeBlood && !samples?.unit)
    warnings.push("The blood table states no unit, so it is taken to be in Bq/mL.");
  if (samples && scan.timeZeroSeconds) {
    warnings.push(
      `Blood times are taken to count from the sidecar's TimeZero, as BIDS prescribes. The injection is at ${-scan.timeZeroSeconds} s on that clock.`,
    );
  }
  if (!isFdg(settings.tracer) && !settings.fit) {
    warnings.push(
      `${settings.tracer} is not FDG, so there is no CMRglc, and Ki holds only if the tracer is trapped. ` +
        "--model chooses another model.",
    );
  }
  return warnings;
}
