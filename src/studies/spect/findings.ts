// Bias and precision as the SPECT paper defines them (section 2.6), from estimates given as ratios to the truth.
import { deviationError, type Estimate, sampleDeviation, sampleMean } from "../../core/statistics.ts";
import { torsoSpheres } from "../../phantoms/torso.ts";
import type { Series } from "../../report/chart.ts";
import type { Finding } from "../study.ts";

export type Metric = (ratios: number[]) => Estimate;

export const bias: Metric = (ratios) => sampleMean(ratios.map((ratio) => 100 * (ratio - 1)));

/** The standard deviation, in percent of the estimates' own mean. */
export const precision: Metric = (ratios) => {
  const { value: mean } = sampleMean(ratios);
  return sampleDeviation(ratios.map((ratio) => (100 * ratio) / mean));
};

export interface Published {
  bias?: number;
  precision?: number;
  /** Why ours would differ. */
  whyBias?: string;
  whyPrecision?: string;
}

/** The paper's samples are as large as ours. Where it gives no spread, ours stands in for its error. */
export function biasFinding(name: string, ratios: number[], paper: Published = {}): Finding {
  const ours = bias(ratios);
  const spread = paper.precision && paper.precision * (1 + (paper.bias ?? 0) / 100);
  const error = spread ? spread / Math.sqrt(ratios.length) : ours.samplingError;
  return {
    quantity: `${name}: bias (%)`,
    ...ours,
    published: paper.bias,
    publishedError: paper.bias === undefined ? undefined : error,
    explanation: paper.whyBias,
  };
}

export function precisionFinding(name: string, ratios: number[], paper: Published = {}): Finding {
  return {
    quantity: `${name}: precision (%)`,
    ...precision(ratios),
    published: paper.precision,
    publishedError: paper.precision && deviationError(paper.precision, ratios.length),
    explanation: paper.whyPrecision,
  };
}

export function accuracyFindings(name: string, ratios: number[], paper?: Published): Finding[] {
  return [biasFinding(name, ratios, paper), precisionFinding(name, ratios, paper)];
}

export function noisefreeFinding(name: string, ratios: number[]): Finding {
  return { quantity: `${name}: bias without noise (%)`, value: bias(ratios).value };
}

/** One sample at each `x`, with bars of one standard error. */
export function metricSeries(
  name: string,
  metric: Metric,
  x: number[],
  samples: number[][],
  mark?: Series["mark"],
): Series {
  const estimates = samples.map(metric);
  return {
    name,
    x,
    y: estimates.map(({ value }) => value),
    yError: estimates.map(({ samplingError }) => samplingError),
    mark,
  };
}

/** Each tumour's distance from the axis. */
export const RADII_MM: number[] = torsoSpheres().map(({ centreMm: [x, y] }) => Math.round(Math.hypot(x, y)));
export const DISTINCT_RADII_MM: number[] = [...new Set(RADII_MM)].sort((a, b) => a - b);

/** From a list of all 20 tumours, or several such lists in a row. */
export const atRadius = (values: number[], radiusMm: number): number[] =>
  values.filter((_, tumour) => RADII_MM[tumour % RADII_MM.length] === radiusMm);
