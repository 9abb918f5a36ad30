import { bisectLeft, range } from "d3-array";
import { solve } from "ml-matrix";
import type { Curve } from "../core/curve.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { SECONDS_PER_MINUTE } from "../core/units.ts";
import { filterCurve } from "./blood-model.ts";

/** Venous blood equals arterial blood only after this. */
const EQUILIBRIUM_SECONDS = 600;
const LATEST_AFTER_SCAN_SECONDS = 300;
/** Blood and tissue change too little between samples whose times are closer than this ratio. */
const LEAST_TIME_RATIO = 1.3;
/** From this time on, curves are close to a parabola in log time, over a Gaussian window of this width. */
const SMOOTH_FROM_SECONDS = 300;
const LOG_TIME_SIGMA = 0.6;

const scanEndSeconds = (times: FrameTimes): number => Math.max(...frameEndSeconds(times));

export function samplingAdvice(times: FrameTimes): string {
  const end = Math.max(scanEndSeconds(times) / SECONDS_PER_MINUTE, 20);
  const first = Math.max(EQUILIBRIUM_SECONDS / SECONDS_PER_MINUTE, Math.min(20, end / 4));
  const minutes = [0, 0.25, 0.6, 0.95].map((share) => Math.round(first + share * (end - first)));
  return `Draw three or four samples spread from 10 min to the end of the scan, such as at ${minutes.join(", ")} min.`;
}

/** The samples that can calibrate the carotid curve. It needs no image, so a table that cannot work is refused at once. */
export function lateSamples(wholeBlood: Curve | undefined, times: FrameTimes, fewest: 1 | 2): Curve {
  const advice = samplingAdvice(times);
  if (!wholeBlood) {
    throw new InputError(
      `The correction needs blood samples in --blood. ${advice} Without any, --correction model needs --vessel-mask from an angiogram, and --fwhm.`,
    );
  }
  const latest = scanEndSeconds(times) + LATEST_AFTER_SCAN_SECONDS;
  const samples = filterCurve(wholeBlood, (_, seconds) => seconds >= EQUILIBRIUM_SECONDS && seconds <= latest);
  const { timesSeconds, values } = samples;
  if (values.length < fewest) {
    throw new InputError(
      `The correction needs at least ${fewest === 1 ? "one blood sample" : "two blood samples"} between 10 min and the end of the scan, but has ` +
        `${values.length}. Check that their times are in the stated unit. ${advice}`,
    );
  }
  if (fewest > 1 && timesSeconds[values.length - 1] < LEAST_TIME_RATIO * timesSeconds[0]) {
    throw new InputError(
      `The blood samples are too close in time to separate the carotids from what spills in. ${advice}`,
    );
  }
  if (values.some((value) => value <= 0)) throw new InputError("A late blood sample is zero or negative.");
  return samples;
}

/**
 * A curve's values at late times, by a local parabola in log time. Pairing a sample with its frame would bias the fit,
 * as frames may last 20 min, and the two nearest frames alone are noisier than the sample.
 */
export function valuesAt(curve: number[], times: FrameTimes, atSeconds: number[]): number[] {
  const middles = frameMiddleSeconds(times);
  const frames = range(Math.min(bisectLeft(middles, SMOOTH_FROM_SECONDS), middles.length - 3), middles.length);
  return atSeconds.map((seconds) => {
    const rows = frames.map((frame) => {
      const x = Math.log(middles[frame] / seconds);
      const root = Math.sqrt(times.frameDurationSeconds[frame] * Math.exp(-((x / LOG_TIME_SIGMA) ** 2) / 2));
      return [root, root * x, root * x * x, root * curve[frame]];
    });
    return solve(
      rows.map((row) => row.slice(0, 3)),
      rows.map((row) => row.slice(3)),
      true,
    ).get(0, 0);
  });
}
