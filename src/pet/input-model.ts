// A continuous blood curve: Feng's three exponentials, spread over the injection's length, times a smooth correction
// that lets it follow what Feng's form cannot, such as recirculation.
import { maxIndex, range } from "d3-array";
import { type Curve, interpolate } from "../core/curve.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { SECONDS_PER_MINUTE } from "../core/units.ts";

export interface InputModel {
  /** First guesses, to be tried in turn. */
  starts: number[][];
  lower: number[];
  upper: number[];
  curve(parameters: number[]): Curve;
  /** Departures from what is usual, in standard deviations. `slack` widens those of the correction. */
  penalties(parameters: number[], slack: number): number[];
}

/** Rates per minute, and the standard deviations of their logarithms. */
const RATES = { typical: [4, 0.15, 0.012], doubt: [0.8, 0.8, 0.8] };
/** The two slow terms as shares of the peak. */
const TAILS = { typical: 0.15, doubt: 1.2 };
const INJECTION_SECONDS = { typical: 8, doubt: 1.2, least: 1, most: 300 };
/** The correction is linear between these times from the arrival, and differs from 1 by about `doubt`. */
const KNOTS = {
  seconds: [10, 20, 32, 46, 64, 90, 130, 200, 330, 600, 1100, 2000, 3600, 6400],
  early: 0.04,
  late: 0.015,
};
const FENG_COUNT = 8;

/** Every second around the bolus, and then at steps of 3% of the time since it. */
function curveTimes(startSeconds: number, peakSeconds: number, endSeconds: number): number[] {
  const times = [startSeconds, ...range(Math.max(startSeconds + 1, Math.round(peakSeconds) - 59), peakSeconds + 40)];
  for (let last = times[times.length - 1]; last < endSeconds; times.push(last))
    last += Math.max(1, Math.round(0.03 * (last - peakSeconds)));
  return times;
}

/** `rough` is roughly the blood in each frame. The curve lasts until `endSeconds` at least. */
export function inputModel(rough: number[], times: FrameTimes, endSeconds: number): InputModel {
  const middles = frameMiddleSeconds(times);
  const peakFrame = maxIndex(rough);
  const [peak, peakSeconds] = [rough[peakFrame], middles[peakFrame]];
  const risingFrame = rough.findIndex((value) => value > peak / 4);
  const [riseStart, riseSeconds] = [times.frameStartSeconds[risingFrame], middles[risingFrame]];
  const timesSeconds = curveTimes(
    Math.min(0, Math.floor(times.frameStartSeconds[0])),
    riseSeconds + 15,
    Math.max(endSeconds, ...frameEndSeconds(times)),
  );
  const knots = KNOTS.seconds.filter(
    (_, knot) => (KNOTS.seconds[knot - 1] ?? 0) + riseStart < middles[middles.length - 1],
  );

  const curve = (parameters: number[]): Curve => {
    const arrivalSeconds = parameters[0];
    const [seconds, height, tail2, tail3, ...rates] = parameters.slice(1, FENG_COUNT).map(Math.exp);
    const [rate1, rate2, rate3] = rates;
    const integral = (since: number): number => {
      if (since <= 0) return 0;
      const t = since / SECONDS_PER_MINUTE;
      const fast = -Math.expm1(-rate1 * t) / rate1;
      const bolus = Math.E * (fast - t * (1 - rate1 * fast));
      return (
        bolus + tail2 * (-Math.expm1(-rate2 * t) / rate2 - fast) + tail3 * (-Math.expm1(-rate3 * t) / rate3 - fast)
      );
    };
    const correction = { timesSeconds: knots, values: parameters.slice(FENG_COUNT) };
    const scale = (peak * height * SECONDS_PER_MINUTE) / seconds;
    const values = timesSeconds.map((time) => {
      const since = time - arrivalSeconds;
      return (
        scale * (integral(since) - integral(since - seconds)) * Math.exp(interpolate(correction, time - riseStart))
      );
    });
    return { timesSeconds, values };
  };

  const usual = [INJECTION_SECONDS.typical, 1, TAILS.typical, TAILS.typical, ...RATES.typical].map(Math.log);
  const doubts = [INJECTION_SECONDS.doubt, 3, TAILS.doubt, TAILS.doubt, ...RATES.doubt];
  const startWith = (arrivalSeconds: number, seconds: number): number[] => [
    arrivalSeconds,
    Math.log(seconds),
    ...usual.slice(1),
    ...knots.map(() => 0),
  ];
  const bounds = (arrival: number, seconds: number, sign: number, fastest: number): number[] => [
    arrival,
    Math.log(seconds),
    ...usual
      .slice(1)
      .map((value, index) =>
        index === 3 ? Math.log(fastest) : index === 4 ? Math.log(sign > 0 ? 0.8 : 0.02) : value + sign * 4,
      ),
    ...knots.map(() => sign),
  ];
  return {
    starts: [
      startWith(riseStart - 2, INJECTION_SECONDS.typical),
      startWith(riseStart - 5, Math.max(15, peakSeconds - riseStart)),
    ],
    lower: bounds(Math.max(riseStart - 45, timesSeconds[0]), INJECTION_SECONDS.least, -1, 0.8),
    upper: bounds(peakSeconds + 10, INJECTION_SECONDS.most, 1, 40),
    curve,
    penalties: (parameters, slack) => [
      (parameters[0] - riseStart) / 30,
      ...usual.map((value, index) => (parameters[index + 1] - value) / doubts[index]),
      ...knots.map(
        (seconds, knot) => parameters[FENG_COUNT + knot] / (slack * (seconds < 300 ? KNOTS.early : KNOTS.late)),
      ),
    ],
  };
}
