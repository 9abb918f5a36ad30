// One blood curve for all stretches of vessel and all samples. Each stretch reads gain·(blood − background) plus a
// little of its neighbours; the samples fix the gain, and without them the vessels' known size does.
import { least, mean, range, sum } from "d3-array";
import { type Curve, interpolate } from "../core/curve.ts";
import { type FrameTimes, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { fitCovariance, fitLeastSquares, type LeastSquaresProblem } from "../core/least-squares.ts";
import { dot } from "../core/small-matrix.ts";
import type { Stretch, VesselReadings } from "./carotids/stretches.ts";
import { inputModel } from "./input-model.ts";
import { FrameReader } from "./kinetics/input-curve.ts";

export interface InputFit {
  wholeBlood: Curve;
  /** The carotids' true cross-section over the model's, and the standard error of its logarithm. */
  gain: number;
  gainError: number;
  /** The samples' relative scatter about the curve. */
  sampleMisfit: number;
  /** The stretches' scatter about the fit, over their noise. */
  imageMisfit: number;
  /** χ² of the whole fit. */
  sumOfSquares: number;
  /** The standard errors of any quantities that follow from the curve. */
  errorsOf(quantities: (wholeBlood: Curve) => number[]): number[];
}

const SAMPLE_NOISE = 0.025;
/** Samples share a counter and its calibration, so more than this many add no certainty. */
const MOST_INDEPENDENT_SAMPLES = 8;
/** A carotid's cross-section varies along it by this share. */
const GAIN_SPREAD = 0.12;
/** However quiet the image, a stretch follows the model only to this share. */
const LEAST_MISFIT = 0.015;
/** Veins hold the same blood as arteries from this long after the peak. */
const VEINS_FROM_SECONDS = 150;
const SLACKS = [1, 3, 9];
const SLACK_COST = 12;
const TRIAL = { mostIterations: 8, tolerance: 2e-3 };
const FINAL = { mostIterations: 40, tolerance: 1e-4 };
const STEP = 1e-5;

/** Adds a stretch's weighted residuals, given the blood's excess and the gain that the stretch is expected to have. */
type StretchResiduals = (bloodExcess: number[], gain: number, residuals: number[]) => void;

/** The stretch's own gain and spills are fitted within what is expected of them. */
function stretchResiduals({ excess, spills }: Stretch, weights: number[], gainSpread: number): StretchResiduals {
  const frameCount = weights.length;
  // With a row more for each spill's expected size, fitting the spills is projecting them out.
  const weighted = (curve: number[], spill?: number): Float64Array =>
    Float64Array.from([
      ...curve.map((value, frame) => value * weights[frame]),
      ...spills.map((_, k) => Number(k === spill)),
    ]);
  const directions: Float64Array[] = [];
  const withoutSpills = (column: Float64Array): Float64Array => {
    for (const direction of directions) {
      const share = dot(direction, column);
      for (let row = 0; row < column.length; row++) column[row] -= share * direction[row];
    }
    return column;
  };
  for (const [k, spill] of spills.entries()) {
    const rest = withoutSpills(weighted(spill, k));
    directions.push(rest.map((value) => value / Math.sqrt(dot(rest, rest))));
  }
  const data = withoutSpills(weighted(excess));
  const model = new Float64Array(data.length);
  return (bloodExcess, gain, residuals) => {
    for (let row = 0; row < model.length; row++)
      model[row] = row < frameCount ? gain * bloodExcess[row] * weights[row] : 0;
    withoutSpills(model);
    const squares = dot(model, model);
    const ownGain = (gainSpread * (dot(model, data) - squares)) / (gainSpread ** 2 * squares + 1);
    for (let row = 0; row < model.length; row++) residuals.push(data[row] - (1 + gainSpread * ownGain) * model[row]);
    residuals.push(ownGain);
  };
}

/** `areaError` is how far the logarithm of the gain may be from 0. */
export function fitInput(
  { stretches, background, excess }: VesselReadings,
  times: FrameTimes,
  samples: Curve,
  areaError: number,
): InputFit {
  const rough = excess.map((value, frame) => value + background[frame]);
  const model = inputModel(rough, times, Math.max(0, ...samples.timesSeconds));
  const middles = frameMiddleSeconds(times);
  const veinsFromSeconds = middles[rough.indexOf(Math.max(...rough))] + VEINS_FROM_SECONDS;
  const weights = stretches.map(({ kind, noise }) =>
    noise.map((value, frame) =>
      kind === "vein" && middles[frame] < veinsFromSeconds
        ? 0
        : 1 / Math.hypot(value, LEAST_MISFIT * rough[frame], 1e-4 * Math.max(...rough)),
    ),
  );
  const sampleCount = samples.values.length;
  const sampleNoise = SAMPLE_NOISE * Math.sqrt(Math.max(1, sampleCount / MOST_INDEPENDENT_SAMPLES));
  const sampleErrors = (curve: Curve): number[] =>
    samples.values.map((value, sample) => Math.log(interpolate(curve, samples.timesSeconds[sample]) / value));
  // Samples overrule a size that is plainly wrong: the penalty is Student's t with two degrees of freedom.
  const gainPenalty = (z: number): number =>
    sampleCount > 0 ? Math.sign(z) * Math.sqrt(3 * Math.log1p((z * z) / 3)) : z;
  const ofStretches = stretches.map((stretch, index) =>
    stretchResiduals(stretch, weights[index], stretch.kind === "vein" ? 10 : GAIN_SPREAD),
  );
  const reader = new FrameReader(times, "mean");
  const withImageResiduals = (curve: Curve, gain: number, residuals: number[]): number[] => {
    const blood = reader.values(curve).map((value, frame) => value - background[frame]);
    for (let index = 0; index < stretches.length; index++)
      ofStretches[index](blood, stretches[index].kind === "vein" ? 1 : gain, residuals);
    return residuals;
  };
  const problemWith = (slack: number): LeastSquaresProblem => ({
    residuals: ([logGain, ...own]) => {
      const curve = model.curve(own);
      return withImageResiduals(curve, Math.exp(logGain), [
        gainPenalty(logGain / areaError),
        ...model.penalties(own, slack),
        ...sampleErrors(curve).map((error) => error / sampleNoise),
      ]);
    },
    lower: [-4, ...model.lower],
    upper: [4, ...model.upper],
  });
  let problem = problemWith(SLACKS[0]);
  const trials = model.starts.map((start) => fitLeastSquares(problem, [0, ...start], TRIAL));
  let fit = fitLeastSquares(problem, (least(trials, (trial) => trial.sumOfSquares) ?? trials[0]).parameters, FINAL);
  // A looser correction must pay for itself, by about what its extra freedom would gain on noise alone.
  for (const slack of SLACKS.slice(1)) {
    const looser = fitLeastSquares(problemWith(slack), fit.parameters, TRIAL);
    if (fit.sumOfSquares - looser.sumOfSquares < SLACK_COST) break;
    problem = problemWith(slack);
    fit = fitLeastSquares(problem, looser.parameters, FINAL);
  }

  const [logGain, ...own] = fit.parameters;
  const wholeBlood = model.curve(own);
  const imageMisfit = Math.sqrt(
    sum(withImageResiduals(wholeBlood, Math.exp(logGain), []), (residual) => residual ** 2) /
      sum(weights.flat(), (weight) => Number(weight > 0)),
  );
  const covariance = fitCovariance(problem, fit, Math.max(1, imageMisfit ** 2));
  const errorsOf = (quantities: (wholeBlood: Curve) => number[]): number[] => {
    const values = quantities(wholeBlood);
    const stepped = own.map((value, index) => quantities(model.curve(own.with(index, value + STEP))));
    return values.map((value, index) => {
      const slopes = [0, ...stepped.map((moved) => (moved[index] - value) / STEP)];
      return covariance
        ? Math.sqrt(sum(range(slopes.length), (row) => slopes[row] * dot(covariance[row], slopes)))
        : Number.POSITIVE_INFINITY;
    });
  };
  return {
    wholeBlood,
    gain: Math.exp(logGain),
    gainError: Math.sqrt(covariance?.[0][0] ?? Number.POSITIVE_INFINITY),
    sampleMisfit: Math.sqrt(mean(sampleErrors(wholeBlood), (error) => error * error) ?? 0),
    imageMisfit,
    sumOfSquares: fit.sumOfSquares,
    errorsOf,
  };
}
