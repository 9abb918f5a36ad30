import { choleskySolver, dot } from "./small-matrix.ts";

type Column = ArrayLike<number>;

export interface LeastSquaresProblem {
  /** Model minus data, each already multiplied by the square root of its weight. */
  residuals(parameters: number[]): number[];
  /** The residuals' derivatives, one array for each parameter. Default: forward differences. */
  jacobian?(parameters: number[], residuals: number[]): Column[];
  /** Default: no bounds. */
  lower?: number[];
  upper?: number[];
}

export interface LeastSquaresOptions {
  /** Default: 200. */
  mostIterations?: number;
  /** Stop once a step lowers the sum of squares by less than this fraction. Default: 1e-9. */
  tolerance?: number;
}

export interface LeastSquaresFit {
  parameters: number[];
  residuals: number[];
  sumOfSquares: number;
  atBound: boolean[];
  /** False where the iterations ran out. */
  converged: boolean;
}

const FIRST_DAMPING = 1e-3;
const MOST_DAMPING = 1e12;
const BLOCK_ROWS = 128;

const lowerOf = ({ lower }: LeastSquaresProblem, index: number): number => lower?.[index] ?? Number.NEGATIVE_INFINITY;
const upperOf = ({ upper }: LeastSquaresProblem, index: number): number => upper?.[index] ?? Number.POSITIVE_INFINITY;

function clamp(problem: LeastSquaresProblem, parameters: number[]): number[] {
  return parameters.map((value, index) => Math.min(Math.max(value, lowerOf(problem, index)), upperOf(problem, index)));
}

/** A forward-difference step. It suits parameters from about 1e-4 upwards: rescale smaller ones. */
export function differenceStep(value: number): number {
  return 1e-7 * Math.max(Math.abs(value), 1e-2);
}

function jacobianAt(problem: LeastSquaresProblem, parameters: number[], residuals: number[]): Column[] {
  if (problem.jacobian) return problem.jacobian(parameters, residuals);
  return parameters.map((value, index) => {
    const step = (value + differenceStep(value) > upperOf(problem, index) ? -1 : 1) * differenceStep(value);
    return problem.residuals(parameters.with(index, value + step)).map((moved, row) => (moved - residuals[row]) / step);
  });
}

function isZero(column: Column, start: number, end: number): boolean {
  for (let row = start; row < end; row++) if (column[row] !== 0) return false;
  return true;
}

function partialDot(a: Column, b: Column, start: number, end: number): number {
  let total = 0;
  for (let row = start; row < end; row++) total += a[row] * b[row];
  return total;
}

/** By blocks of rows, to skip zeros: in a fit to an image, most parameters reach only a few of the voxels. */
function normalMatrix(columns: Column[]): number[][] {
  const matrix = columns.map(() => columns.map(() => 0));
  const rowCount = columns[0]?.length ?? 0;
  for (let start = 0; start < rowCount; start += BLOCK_ROWS) {
    const end = Math.min(start + BLOCK_ROWS, rowCount);
    const active: number[] = [];
    for (let i = 0; i < columns.length; i++) {
      if (isZero(columns[i], start, end)) continue;
      active.push(i);
      for (const j of active) matrix[i][j] += partialDot(columns[i], columns[j], start, end);
    }
  }
  for (let i = 0; i < matrix.length; i++) for (let j = 0; j < i; j++) matrix[j][i] = matrix[i][j];
  return matrix;
}

/**
 * Solves (JᵀJ + damping)·step = −gradient. A parameter that would cross a bound is pinned there and the others are
 * solved again: merely clipping the step makes the search stall along a bound.
 */
function boundedTrial(
  problem: LeastSquaresProblem,
  parameters: number[],
  normal: number[][],
  gradient: number[],
  damping: number[],
): number[] | undefined {
  const trial = parameters.slice();
  const pushesOut = (i: number): boolean => parameters[i] === (gradient[i] > 0 ? lowerOf : upperOf)(problem, i);
  let free = parameters.map((_, i) => i).filter((i) => normal[i][i] > 0 && !pushesOut(i));
  for (;;) {
    const solve = choleskySolver(free.map((i) => free.map((j) => normal[i][j] + (i === j ? damping[i] : 0))));
    if (!solve) return undefined;
    const pinnedStep = trial.map((value, i) => value - parameters[i]);
    const step = solve(free.map((i) => -gradient[i] - dot(normal[i], pinnedStep)));
    const wanted = trial.slice();
    for (let k = 0; k < free.length; k++) wanted[free[k]] += step[k];
    const allowed = clamp(problem, wanted);
    const inside = free.filter((i) => allowed[i] === wanted[i]);
    if (inside.length === free.length) return allowed;
    for (const i of free) if (allowed[i] !== wanted[i]) trial[i] = allowed[i];
    free = inside;
  }
}

/** Levenberg-Marquardt within bounds, with Marquardt's scaling and Nielsen's rule for the damping. */
export function fitLeastSquares(
  problem: LeastSquaresProblem,
  start: number[],
  { mostIterations = 200, tolerance = 1e-9 }: LeastSquaresOptions = {},
): LeastSquaresFit {
  let parameters = clamp(problem, start);
  let residuals = problem.residuals(parameters);
  let sumOfSquares = dot(residuals, residuals);
  let scales = parameters.map(() => 0);
  let damping = FIRST_DAMPING;
  let converged = false;
  for (let iteration = 0; iteration < mostIterations && !converged && Number.isFinite(sumOfSquares); iteration++) {
    const columns = jacobianAt(problem, parameters, residuals);
    const normal = normalMatrix(columns);
    const gradient = columns.map((column) => dot(column, residuals));
    scales = scales.map((scale, i) => Math.max(scale / 2, normal[i][i]));
    converged = true;
    for (let growth = 2; damping < MOST_DAMPING; damping *= growth, growth *= 2) {
      const diagonal = scales.map((scale) => damping * scale);
      const trial = boundedTrial(problem, parameters, normal, gradient, diagonal);
      if (!trial) continue;
      const trialResiduals = problem.residuals(trial);
      const gain = sumOfSquares - dot(trialResiduals, trialResiduals);
      if (!(gain > 0)) continue;
      const step = trial.map((value, i) => value - parameters[i]);
      const predictedGain = -step.reduce(
        (total, move, i) => total + move * (2 * gradient[i] + dot(normal[i], step)),
        0,
      );
      damping *= Math.min(2, Math.max(1 / 10, 1 - ((2 * gain) / predictedGain - 1) ** 3));
      converged = gain <= tolerance * sumOfSquares;
      [parameters, residuals, sumOfSquares] = [trial, trialResiduals, dot(trialResiduals, trialResiduals)];
      break;
    }
  }
  const atBound = parameters.map((value, i) => value === lowerOf(problem, i) || value === upperOf(problem, i));
  return { parameters, residuals, sumOfSquares, atBound, converged };
}

/**
 * σ²(JᵀJ)⁻¹, with rows of zeros for parameters at a bound or without effect. Undefined where the data cannot tell the
 * others apart. Without `variance`, σ² comes from the residuals; give 1 where they are divided by known errors.
 */
export function fitCovariance(
  problem: LeastSquaresProblem,
  { parameters, residuals, sumOfSquares, atBound }: LeastSquaresFit,
  variance?: number,
): number[][] | undefined {
  const columns = jacobianAt(problem, parameters, residuals);
  const free = parameters.map((_, i) => i).filter((i) => !atBound[i] && !isZero(columns[i], 0, residuals.length));
  const solve = choleskySolver(normalMatrix(free.map((i) => columns[i])));
  const degreesOfFreedom = residuals.length - free.length;
  if (!solve || (variance === undefined && degreesOfFreedom < 1)) return undefined;
  const scale = variance ?? sumOfSquares / degreesOfFreedom;
  return parameters.map((_, i) => {
    const row = solve(free.map((j) => (i === j ? scale : 0)));
    return parameters.map((_, j) => row[free.indexOf(j)] ?? 0);
  });
}

/** The standard error of any function of the parameters, to first order. */
export function propagatedError(
  quantity: (parameters: number[]) => number,
  parameters: number[],
  covariance: number[][],
): number {
  const value = quantity(parameters);
  const slopes = parameters.map(
    (p, i) => (quantity(parameters.with(i, p + differenceStep(p))) - value) / differenceStep(p),
  );
  return Math.sqrt(slopes.reduce((total, slope, i) => total + slope * dot(covariance[i], slopes), 0));
}
