// Soft-decision similar component analysis (Brankov et al. 2003, IEEE TNS 50:1410). A curve y belongs to class k with
// probability ∝ π·c(β)·exp(β·ρ), where ρ = y·e/‖y‖ is its cosine with the class's unit shape e.
import type { Volume } from "../../core/grid.ts";
import type { Foreground } from "./foreground.ts";
import { bestOfRestarts, type ClusterFit, type ClusterOptions, type Points } from "./restarts.ts";

interface Mixture {
  /** e, one after another. */
  shapes: Float64Array;
  /** π. */
  priors: Float64Array;
  /** β. */
  concentrations: Float64Array;
}

const MOST_ITERATIONS = 200;
/** Converged once an iteration raises the log-likelihood by less than this, per curve. */
const TOLERANCE = 5e-4;
const FIRST_CONCENTRATION = 50;
/** Keeps β finite for a class of identical curves. */
const HIGHEST_MEAN_COSINE = 1 - 1e-6;

/**
 * log c(β) + β for directions in `dimension` dimensions (von Mises-Fisher), less a constant. It integrates the mean
 * cosine A(β) ≈ β/(h + √(h² + β²)), h = (dimension − 1)/2, which is tight for large β, where Bessel functions overflow.
 */
function logPeakDensity(concentration: number, dimension: number): number {
  const half = (dimension - 1) / 2;
  const root = Math.hypot(half, concentration);
  return half * Math.log(half + root) + concentration - root;
}

/** The E step, summed as the M step needs it. */
function expectation(
  { values, dimension }: Points,
  { shapes, priors, concentrations }: Mixture,
  classes: Int32Array,
): { weights: Float64Array; resultants: Float64Array; logLikelihood: number } {
  const offsets = priors.map((prior, k) => Math.log(prior) + logPeakDensity(concentrations[k], dimension));
  const [weights, odds] = [new Float64Array(priors.length), new Float64Array(priors.length)];
  const resultants = new Float64Array(shapes.length);
  let logLikelihood = 0;
  for (let point = 0; point < classes.length; point++) {
    let highest = Number.NEGATIVE_INFINITY;
    for (let k = 0; k < odds.length; k++) {
      let cosine = 0;
      for (let axis = 0; axis < dimension; axis++)
        cosine += values[point * dimension + axis] * shapes[k * dimension + axis];
      odds[k] = offsets[k] + concentrations[k] * (cosine - 1);
      if (odds[k] <= highest) continue;
      highest = odds[k];
      classes[point] = k;
    }
    let total = 0;
    for (let k = 0; k < odds.length; k++) {
      odds[k] = Math.exp(odds[k] - highest);
      total += odds[k];
    }
    logLikelihood += highest + Math.log(total);
    for (let k = 0; k < odds.length; k++) {
      const weight = odds[k] / total;
      weights[k] += weight;
      for (let axis = 0; axis < dimension; axis++)
        resultants[k * dimension + axis] += weight * values[point * dimension + axis];
    }
  }
  return { weights, resultants, logLikelihood };
}

function fitMixture(points: Points, start: Mixture): ClusterFit<Mixture> {
  const { dimension } = points;
  const classes = new Int32Array(points.values.length / dimension);
  const model = structuredClone(start);
  let score = Number.NEGATIVE_INFINITY;
  for (let iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
    const { weights, resultants, logLikelihood } = expectation(points, model, classes);
    const gain = (logLikelihood - score) / classes.length;
    score = logLikelihood;
    if (gain < TOLERANCE) break;
    for (const [k, weight] of weights.entries()) {
      const resultant = resultants.subarray(k * dimension, (k + 1) * dimension);
      const length = Math.hypot(...resultant);
      model.priors[k] = weight / classes.length;
      if (!(length > 0)) continue;
      model.shapes.set(
        resultant.map((value) => value / length),
        k * dimension,
      );
      const meanCosine = Math.min(length / weight, HIGHEST_MEAN_COSINE);
      // Solves A(β) = the mean cosine.
      model.concentrations[k] = ((dimension - 1) * meanCosine) / (1 - meanCosine * meanCosine);
    }
  }
  return { model, classes, score };
}

function startMixture(shapes: Float64Array, dimension: number): Mixture {
  const filled = (value: number): Float64Array => new Float64Array(shapes.length / dimension).fill(value);
  return { shapes, priors: filled(dimension / shapes.length), concentrations: filled(FIRST_CONCENTRATION) };
}

function unitCurves({ curves, frameDurationSeconds: { length: dimension } }: Foreground): Float32Array {
  const units = new Float32Array(curves.length);
  for (let start = 0; start < curves.length; start += dimension) {
    let squares = 0;
    for (let index = start; index < start + dimension; index++) squares += curves[index] * curves[index];
    const length = Math.sqrt(squares) || 1;
    for (let index = start; index < start + dimension; index++) units[index] = curves[index] / length;
  }
  return units;
}

/** Classes of like curve shape, whatever the level of activity. Each voxel takes its most probable class. */
export function segmentSca(foreground: Foreground, options: ClusterOptions = {}): Volume<Int32Array> {
  return bestOfRestarts(foreground, unitCurves(foreground), { start: startMixture, fit: fitMixture }, options);
}
