import { range } from "d3-array";
import { frameEndSeconds } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { fitCovariance, fitLeastSquares, type LeastSquaresProblem, propagatedError } from "../../core/least-squares.ts";
import { HIGHEST_VB } from "./basis.ts";
import { type CompartmentProblem, CompartmentResiduals, type Parameters } from "./compartment-residuals.ts";
import { type RateConstants, tissueCurve } from "./compartments.ts";
import { type CurveFit, type EstimateName, type Estimates, macroParameters } from "./estimates.ts";
import { findStarts } from "./starts.ts";

/** VT divides by k₂ and k₄, so they stop short of zero. */
const LOWER_BOUNDS = { k1: 0, k2: 1e-4, k3: 0, k4: 1e-4, vb: 0 };
const UPPER_BOUNDS = { k1: 5, k2: 5, k3: 1, k4: 1, vb: HIGHEST_VB };
const ARRIVAL_DELAYS = range(-60, 61, 5);
const ARRIVAL = { seconds: 300, fewestFrames: 8 };
/** How far the whole curve may move the delay from that of the arrival. */
const DELAY_FREEDOM_SECONDS = 6;

interface Search {
  startCount: number;
  upperBounds?: Partial<RateConstants>;
  /** Rising. The first and last bound a fitted delay. */
  trialDelays: number[];
}

function estimatesOf(parameters: Parameters): Estimates {
  return Object.assign(macroParameters(parameters), parameters);
}

/** Weighted least squares on (1 − vB)·tissue + vB·whole blood, refined from each start. The best result is kept. */
function solve(problem: CompartmentProblem, { startCount, upperBounds, trialDelays }: Search): CurveFit {
  const model = new CompartmentResiduals(problem);
  const { names } = model;
  const frameCount = problem.rootWeights.filter((weight) => weight > 0).length;
  if (frameCount <= names.length) {
    throw new InputError(`${frameCount} frames with a weight are too few to fit ${names.length} parameters.`);
  }
  const pack = (parameters: Partial<Parameters>): number[] => names.map((name) => parameters[name] as number);
  const leastSquares: LeastSquaresProblem = {
    residuals: (values) => model.residuals(values),
    jacobian: (values, residuals) => model.jacobian(values, residuals),
    lower: pack({ ...LOWER_BOUNDS, delaySeconds: trialDelays[0] }),
    upper: pack({ ...UPPER_BOUNDS, ...upperBounds, delaySeconds: trialDelays.at(-1) }),
  };
  // Most starts end in one valley, so only the lowest is followed to the very bottom.
  const lowest = findStarts(problem, trialDelays, startCount)
    .map((start) => fitLeastSquares(leastSquares, pack(start), { tolerance: 1e-4 }))
    .reduce((a, b) => (b.sumOfSquares < a.sumOfSquares ? b : a));
  const best = fitLeastSquares(leastSquares, lowest.parameters, { tolerance: 1e-8 });

  const atBound = names.filter((_, index) => best.atBound[index]);
  const variance = best.sumOfSquares / (frameCount - names.length + atBound.length);
  const covariance = fitCovariance(leastSquares, best, variance);
  const parameters = model.unpack(best.parameters);
  const [estimates, standardErrors]: Estimates[] = [{}, {}];
  for (const [name, value] of Object.entries(estimatesOf(parameters)) as [EstimateName, number | undefined][]) {
    if (value === undefined) continue;
    estimates[name] = value;
    const estimateAt = (values: number[]): number => estimatesOf(model.unpack(values))[name] as number;
    const error = covariance && propagatedError(estimateAt, best.parameters, covariance);
    if (error) standardErrors[name] = error;
  }
  return {
    ...estimates,
    standardErrors,
    atBound,
    converged: best.converged,
    frameCount,
    aic: frameCount * Math.log(best.sumOfSquares / frameCount) + 2 * names.length,
    weightedSumOfSquares: best.sumOfSquares,
    fitted: tissueCurve(parameters, problem.input, problem.frames, { ...parameters, sampling: problem.sampling }),
  };
}

/** The first minutes alone, with equal weights: tables often give no weight to the very frames that show the rise. */
function fitArrival(problem: CompartmentProblem, startCount: number): CurveFit {
  const earlyCount = frameEndSeconds(problem.frames).filter((end) => end <= ARRIVAL.seconds).length;
  const take = (byFrame: number[]): number[] => byFrame.slice(0, Math.max(earlyCount, ARRIVAL.fewestFrames));
  const { frameStartSeconds, frameDurationSeconds } = problem.frames;
  const arrival: CompartmentProblem = {
    ...problem,
    model: "1tcm",
    tissue: take(problem.tissue),
    frames: { frameStartSeconds: take(frameStartSeconds), frameDurationSeconds: take(frameDurationSeconds) },
    rootWeights: take(problem.rootWeights).fill(1),
    // Read at single moments, the noise of an automatic sampler would make a false minimum of every second.
    sampling: "mean",
  };
  return solve(arrival, { startCount, trialDelays: ARRIVAL_DELAYS });
}

/**
 * Over a whole scan, a delay that is wrong by a minute can give the lower sum of squares, by making up for a model that
 * does not suit the tail. So the whole curve may only refine the delay of the arrival. If it pulls away, that one stands.
 */
export function fitCompartments(
  problem: CompartmentProblem,
  startCount: number,
  upperBounds?: Partial<RateConstants>,
): CurveFit {
  const withDelay = (delaySeconds: number): CurveFit =>
    solve({ ...problem, delaySeconds }, { startCount, upperBounds, trialDelays: [delaySeconds] });
  if (problem.delaySeconds !== "fit") return withDelay(problem.delaySeconds);
  const arrival = fitArrival(problem, startCount);
  const centre = arrival.delaySeconds as number;
  const trialDelays = range(-2, 3).map((step) => centre + (step / 2) * DELAY_FREEDOM_SECONDS);
  const refined = solve(problem, { startCount, upperBounds, trialDelays });
  const isLost = arrival.atBound.includes("delaySeconds");
  if (!isLost && !refined.atBound.includes("delaySeconds")) return refined;
  const fit = withDelay(centre);
  return {
    ...fit,
    standardErrors: { ...fit.standardErrors, delaySeconds: arrival.standardErrors.delaySeconds },
    atBound: isLost ? [...fit.atBound, "delaySeconds"] : fit.atBound,
    aic: (fit.aic as number) + 2,
  };
}
