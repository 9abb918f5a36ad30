import { mean, sum } from "d3-array";
import type { Curve } from "../../core/curve.ts";
import { type FrameTimes, frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { FrameReader, type FrameSampling } from "./input-curve.ts";

export const DEFAULT_T_STAR_MINUTES: number = 15;
/** A line through fewer points has no residual to give it a standard error. */
export const FEWEST_LINE_FRAMES: number = 3;

export interface PatlakOptions {
  /** The line goes through the frames whose middle is at or after this time. Default: 15. */
  tStarMinutes?: number;
  /** A positive delay moves the input later. Default: 0. */
  delaySeconds?: number;
  /** Default: "middle". */
  sampling?: FrameSampling;
}

/** Patlak's line is linear in the tissue curve: Ki = Σ ki[frame]·tissue[frame], and so is its intercept. */
export interface PatlakWeights {
  /** Zero before `firstFrame`. */
  ki: number[];
  intercept: number[];
  firstFrame: number;
  /** The plot is tissue / `plasma` against `normalisedMinutes`, which is ∫plasma / plasma. */
  plasma: number[];
  normalisedMinutes: number[];
}

export function firstFrameFrom(frames: FrameTimes, tStarMinutes: number): number {
  const middles = frameMiddleSeconds(frames);
  const lateCount = middles.filter((middle) => middle / SECONDS_PER_MINUTE >= tStarMinutes).length;
  if (lateCount < FEWEST_LINE_FRAMES) {
    throw new InputError(
      `t* of ${tStarMinutes} min leaves ${lateCount} frames, but a line needs ${FEWEST_LINE_FRAMES}. Lower --t-star.`,
    );
  }
  return middles.length - lateCount;
}

/** tissue/Cp = Ki·∫Cp/Cp + intercept, unweighted, with Ki in mL/cm³/min. */
export function patlakWeights(
  input: Curve,
  frames: FrameTimes,
  { tStarMinutes = DEFAULT_T_STAR_MINUTES, delaySeconds = 0, sampling = "middle" }: PatlakOptions = {},
): PatlakWeights {
  const firstFrame = firstFrameFrom(frames, tStarMinutes);
  const reader = new FrameReader(frames, sampling, delaySeconds);
  const plasma = reader.values(input);
  if (!plasma.slice(firstFrame).every((value) => value > 0)) {
    throw new InputError("The plasma input is zero or negative after t*, and Patlak's plot divides by it.");
  }
  const normalisedMinutes = reader.convolved(input, 0).map((integral, frame) => integral / plasma[frame]);
  const late = normalisedMinutes.slice(firstFrame);
  const centre = mean(late) as number;
  const spread = sum(late, (x) => (x - centre) ** 2);
  const ki = normalisedMinutes.map((x, frame) => (frame < firstFrame ? 0 : (x - centre) / spread / plasma[frame]));
  const intercept = ki.map((weight, frame) =>
    frame < firstFrame ? 0 : 1 / late.length / plasma[frame] - centre * weight,
  );
  return { ki, intercept, firstFrame, plasma, normalisedMinutes };
}

/** Patlak's line for one curve, which has a value for each frame in the input's unit. */
export function patlak(tissue: ArrayLike<number>, weights: PatlakWeights): { ki: number; intercept: number } {
  const weighted = (byFrame: number[]): number => byFrame.reduce((total, w, frame) => total + w * tissue[frame], 0);
  return { ki: weighted(weights.ki), intercept: weighted(weights.intercept) };
}
