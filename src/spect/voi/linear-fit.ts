import { maxIndex, range, sum } from "d3-array";
import { choleskySolver, dot } from "../../core/small-matrix.ts";
import type { Weighing } from "./patch-fit.ts";

/** A Gaussian belief about one coefficient. A spread of 0 fixes it, and an infinite one leaves it to the data. */
export interface Prior {
  mean: number;
  spread: number;
}

export const FREE: Prior = { mean: 0, spread: Number.POSITIVE_INFINITY };
export const fixedAt = (mean: number): Prior => ({ mean, spread: 0 });

export interface LinearFit {
  coefficients: number[];
  /** Of one coefficient with each of them. */
  covariances(index: number): number[];
  /** Σ (n − λ)² / λ at the solution. */
  chiSquare: number;
  /** The log probability of the counts under the priors, up to a constant. */
  logEvidence: number;
}

export const standardError = (fit: LinearFit, index: number): number => Math.sqrt(fit.covariances(index)[index]);

/**
 * Equation 5, with priors. `dispersion` is the counts' variance relative to Poisson.
 * Undefined where the counts cannot tell the free terms apart.
 */
export function solveWeighing(weighing: Weighing, priors: Prior[], dispersion: number = 1): LinearFit | undefined {
  const { information, score, coefficients: start } = weighing;
  const free = range(priors.length).filter((index) => priors[index].spread > 0);
  const toMeans = priors.map(({ mean }, index) => start[index] - mean);
  const pull = free.map((index) => (score[index] + dot(information[index], toMeans)) / dispersion);
  const precision = free.map((row) =>
    free.map((column) => information[row][column] / dispersion + (row === column ? priors[row].spread ** -2 : 0)),
  );
  const solve = choleskySolver(precision);
  if (!solve) return undefined;
  const everywhere = (values: number[]): number[] => {
    const all = priors.map(() => 0);
    for (const [place, index] of free.entries()) all[index] = values[place];
    return all;
  };
  const solution = solve(pull);
  const coefficients = everywhere(solution).map((value, index) => value + priors[index].mean);
  const step = coefficients.map((value, index) => value - start[index]);
  const logSpreads = sum(free, (index) => (Number.isFinite(priors[index].spread) ? Math.log(priors[index].spread) : 0));
  return {
    coefficients,
    covariances: (index) => everywhere(solve(free.map((other) => Number(other === index)))),
    chiSquare:
      weighing.chiSquare +
      dot(
        step,
        information.map((row, index) => dot(row, step) - 2 * score[index]),
      ),
    logEvidence: (dot(pull, solution) - solve.logDeterminant) / 2 - logSpreads,
  };
}

/** Scales to try for a family's spreads, from too small to matter up to as large as the activity itself. */
const SCALES: number[] = range(7).map((step) => 3 ** (step - 6));

export interface ScaleChoice {
  scale: number;
  /** How much one coefficient varies over the scales that the counts leave open. */
  varianceOf(index: number): number;
}

/**
 * Empirical Bayes: the scale that is most probable given the counts and a prior of scale^`power` on its logarithm.
 * A uniform background then costs little precision, and an uneven one little accuracy.
 */
export function likeliestScale(
  weighing: Weighing,
  priorsAt: (scale: number) => Prior[],
  dispersion: number,
  power: number,
): ScaleChoice {
  const fits = SCALES.map((scale) => solveWeighing(weighing, priorsAt(scale), dispersion));
  const evidence = fits.map((fit, step) => (fit ? fit.logEvidence + power * Math.log(SCALES[step]) : -Infinity));
  const best = Math.max(0, maxIndex(evidence));
  // The vertex of a parabola through the best three, so that the scale follows the counts without jumps.
  const [below, above] = [evidence[best - 1] - evidence[best], evidence[best + 1] - evidence[best]];
  const offset = (below - above) / (2 * (below + above));
  const weights = evidence.map((value) => Math.exp(value - evidence[best]));
  const expectation = (of: (fit: LinearFit) => number): number =>
    sum(fits, (fit, step) => fit && weights[step] * of(fit)) / sum(weights);
  return {
    scale: SCALES[best] * 3 ** (offset || 0),
    varianceOf(index: number): number {
      const mean = expectation(({ coefficients }) => coefficients[index]);
      return expectation(({ coefficients }) => (coefficients[index] - mean) ** 2);
    },
  };
}
