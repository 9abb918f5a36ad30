import { mean, sum } from "d3-array";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import type { GraphicalModel } from "../../core/kinetic-models.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import type { BloodInput } from "./compartments.ts";
import type { CurveFit } from "./estimates.ts";
import { FrameReader, type FrameSampling, integralsAt } from "./input-curve.ts";
import { FEWEST_LINE_FRAMES, firstFrameFrom, patlakWeights } from "./patlak.ts";

/** Up to here the tissue curve's integral can be bridged from the injection with a straight line. */
const LATEST_LOGAN_START_SECONDS = 180;
/** A plot counts as straight where its slope is within this fraction of the one that it tends to. */
export const SLOPE_TOLERANCE: number = 0.03;
const SURE_RELATIVE_ERROR = 0.25;

export interface GraphicalProblem {
  model: GraphicalModel;
  input: BloodInput;
  frames: FrameTimes;
  vb: number;
  delaySeconds: number;
  sampling: FrameSampling;
}

interface Plot {
  x: number[];
  y: number[];
}

export function requireScanFromInjection({ frameStartSeconds: [start] }: FrameTimes): void {
  if (start > LATEST_LOGAN_START_SECONDS) {
    throw new InputError(
      `The scan starts ${Math.round(start / SECONDS_PER_MINUTE)} min after the injection, but this model needs the ` +
        "tissue curve from its beginning. Only Patlak's does not.",
    );
  }
}

/** Logan's plot is ∫C/C against ∫Cp/C, with the slope VT. C is linear between mid-frames. */
function plotOf(measured: number[], problem: GraphicalProblem, tStarMinutes: number): Plot {
  const { model, input, frames, vb, delaySeconds, sampling } = problem;
  const reader = new FrameReader(frames, sampling, delaySeconds);
  const blood = reader.values(input.wholeBlood ?? input.plasma);
  const tissue = measured.map((value, frame) => (value - vb * blood[frame]) / (1 - vb));
  if (model === "patlak") {
    const { plasma, normalisedMinutes } = patlakWeights(input.plasma, frames, { tStarMinutes, delaySeconds, sampling });
    return { x: normalisedMinutes, y: tissue.map((value, frame) => value / plasma[frame]) };
  }
  const timesSeconds = frameMiddleSeconds(frames);
  const overTissue = (integrals: number[]): number[] =>
    integrals.map((integral, frame) => (tissue[frame] > 0 ? integral / tissue[frame] : Number.NaN));
  return {
    x: overTissue(reader.convolved(input.plasma, 0)),
    y: overTissue(integralsAt({ timesSeconds, values: tissue }, timesSeconds)),
  };
}

function fitLine(
  plot: Plot,
  first: number,
  end?: number,
): Record<"slope" | "intercept" | "slopeError" | "interceptError", number> {
  const [x, y] = [plot.x.slice(first, end), plot.y.slice(first, end)];
  const [meanX, meanY] = [mean(x) as number, mean(y) as number];
  const spread = x.reduce((total, value) => total + (value - meanX) ** 2, 0);
  const slope = sum(x, (value, i) => (value - meanX) * (y[i] - meanY)) / spread;
  const intercept = meanY - slope * meanX;
  const variance = sum(x, (value, i) => (y[i] - intercept - slope * value) ** 2) / (x.length - 2);
  const interceptError = Math.sqrt(variance * (1 / x.length + meanX ** 2 / spread));
  return { slope, intercept, slopeError: Math.sqrt(variance / spread), interceptError };
}

/** A compartment model's fit has no noise, and knows the slope that its plot tends to. This compares a stretch with that. */
function guideBias(
  guide: CurveFit,
  problem: GraphicalProblem,
  tStarMinutes: number,
): (first: number, end?: number) => number {
  const plot = plotOf(guide.fitted as number[], { ...problem, vb: guide.vb as number }, tStarMinutes);
  const finalSlope = (problem.model === "patlak" ? guide.ki : guide.vt) as number;
  return (first, end) => fitLine(plot, first, end).slope / finalSlope - 1;
}

/** By what share the line from t* misses the slope that the plot tends to. Undefined where `guide` is unsure of that. */
export function slopeBias(guide: CurveFit, problem: GraphicalProblem, tStarMinutes: number): number | undefined {
  const slopeName = problem.model === "patlak" ? "ki" : "vt";
  const isSure = Number(guide.standardErrors[slopeName]) <= SURE_RELATIVE_ERROR * Number(guide[slopeName]);
  return isSure ? guideBias(guide, problem, tStarMinutes)(firstFrameFrom(problem.frames, tStarMinutes)) : undefined;
}

/** The earliest frame from which the plot of `guide` is straight, but no later than two thirds of the scan. */
export function automaticTStar(guide: CurveFit, problem: GraphicalProblem): number {
  const minutes = frameMiddleSeconds(problem.frames).map((middle) => middle / SECONDS_PER_MINUTE);
  let first = Math.max(0, minutes.length - FEWEST_LINE_FRAMES);
  const bias = guideBias(guide, problem, minutes[first]);
  const isStraight = (from: number): boolean => Math.abs(bias(from, from + FEWEST_LINE_FRAMES)) <= SLOPE_TOLERANCE;
  const latestMinutes = ((2 / 3) * (frameEndSeconds(problem.frames).at(-1) as number)) / SECONDS_PER_MINUTE;
  while (first > 0 && (minutes[first] > latestMinutes || isStraight(first - 1))) first--;
  return minutes[first];
}

export function fitGraphical(tissue: number[], problem: GraphicalProblem, tStarMinutes: number): CurveFit {
  const firstFrame = firstFrameFrom(problem.frames, tStarMinutes);
  const plot = plotOf(tissue, problem, tStarMinutes);
  const { slope, intercept, slopeError, interceptError } = fitLine(plot, firstFrame);
  const slopeName = problem.model === "patlak" ? "ki" : "vt";
  // Logan's plot divides by the curve, so a region without activity has no line. The other regions still do.
  const hasLine = Number.isFinite(slope);
  return {
    ...(hasLine && { [slopeName]: slope, intercept }),
    vb: problem.vb,
    delaySeconds: problem.delaySeconds,
    standardErrors: hasLine ? { [slopeName]: slopeError, intercept: interceptError } : {},
    atBound: [],
    converged: hasLine,
    frameCount: tissue.length - firstFrame,
    tStarMinutes,
    plot: { ...plot, firstFrame },
  };
}
