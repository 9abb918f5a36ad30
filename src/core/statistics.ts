// Summaries and tests of small samples. Errors and p-values assume independent, normally distributed values.
import { mean, sum, variance } from "d3-array";
import jStat from "jstat";

/** A figure from a sample, with its standard error. */
export interface Estimate {
  value: number;
  samplingError: number;
}

export interface TestResult {
  statistic: number;
  degreesOfFreedom: number[];
  /** Two-tailed, except in the analysis of variance. */
  p: number;
}

export interface Regression {
  slope: Estimate;
  intercept: Estimate;
  /** Pearson's. */
  r: number;
}

// d3 skips NaN, which would drop a failed estimate from its sample unseen.
const meanOf = (values: number[]): number => (values.every(Number.isFinite) ? mean(values) : undefined) ?? Number.NaN;
const varianceOf = (values: number[]): number =>
  (values.every(Number.isFinite) ? variance(values) : undefined) ?? Number.NaN;

function upperTailOfF(f: number, numeratorDegrees: number, denominatorDegrees: number): number {
  if (Number.isNaN(f)) return Number.NaN;
  // The lower tail of 1/F is the same, and keeps the digits of a small p.
  return f === 0 ? 1 : jStat.centralF.cdf(1 / f, denominatorDegrees, numeratorDegrees);
}

export function sampleMean(values: number[]): Estimate {
  return { value: meanOf(values), samplingError: Math.sqrt(varianceOf(values) / values.length) };
}

/** The standard error of a standard deviation that was measured on `count` values. */
export function deviationError(deviation: number, count: number): number {
  return deviation / Math.sqrt(2 * (count - 1));
}

/** The sample's standard deviation. */
export function sampleDeviation(values: number[]): Estimate {
  const value = Math.sqrt(varianceOf(values));
  return { value, samplingError: deviationError(value, values.length) };
}

/** Student's test that the mean of a − b is 0. */
export function pairedTTest(a: number[], b: number[]): TestResult {
  const { value, samplingError } = sampleMean(a.map((first, index) => first - b[index]));
  const statistic = value / samplingError;
  return { statistic, degreesOfFreedom: [a.length - 1], p: upperTailOfF(statistic ** 2, 1, a.length - 1) };
}

/** The F test that two samples have equal variances. The statistic is var a / var b. */
export function varianceFTest(a: number[], b: number[]): TestResult {
  const statistic = varianceOf(a) / varianceOf(b);
  const upper = upperTailOfF(statistic, a.length - 1, b.length - 1);
  return { statistic, degreesOfFreedom: [a.length - 1, b.length - 1], p: 2 * Math.min(upper, 1 - upper) };
}

/** The one-way analysis of variance: the test that all groups have one mean. */
export function oneWayAnova(groups: number[][]): TestResult {
  const [between, within] = [groups.length - 1, sum(groups, (group) => group.length) - groups.length];
  const statistic = jStat.anovafscore(groups);
  return { statistic, degreesOfFreedom: [between, within], p: upperTailOfF(statistic, between, within) };
}

/** Ordinary least squares for y = slope·x + intercept. */
export function linearRegression(x: number[], y: number[]): Regression {
  const count = x.length;
  const slope = jStat.covariance(x, y) / varianceOf(x);
  const residuals = y.map((value, index) => value - slope * x[index]);
  const residualVariance = (varianceOf(residuals) * (count - 1)) / (count - 2);
  const slopeError = Math.sqrt(residualVariance / ((count - 1) * varianceOf(x)));
  return {
    slope: { value: slope, samplingError: slopeError },
    intercept: { value: meanOf(residuals), samplingError: slopeError * Math.sqrt(meanOf(x.map((at) => at ** 2))) },
    r: slope * Math.sqrt(varianceOf(x) / varianceOf(y)),
  };
}
