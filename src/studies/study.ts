// What a paper's experiments are given, and what they return.
import type { RunOptions } from "../core/progress.ts";
import type { ChartOptions, Series } from "../report/chart.ts";

/** One number of ours, beside the paper's where it gives one. */
export interface Finding {
  /** With its unit, as in "VOIest bias (%)". */
  quantity: string;
  value: number;
  /** One standard error. Leave it out where nothing was sampled. */
  samplingError?: number;
  /** A number, or the paper's own words, such as "p > 0.33", which are shown and not compared. */
  published?: number | string;
  /** The standard error of the published number, from the paper's spread and sample size. */
  publishedError?: number;
  /** Why ours differs. It is shown only if it does, and a difference without one is a warning. */
  explanation?: string;
}

export interface StudyChart {
  /** The name of its file in figures/. */
  id: string;
  caption: string;
  /** Of plain arrays, since results.json holds them. */
  series: Series[];
  axes: ChartOptions;
}

/** A figure or table of the paper. */
export interface Section<Row extends Finding = Finding> {
  title: string;
  /** What was run, in paragraphs. */
  method: string[];
  findings: Row[];
  charts?: StudyChart[];
}

export interface StudyContext {
  /** Run the same steps on a small case. */
  isQuick: boolean;
  /**
   * Runs `work`, or returns what it gave before, in this run or in an interrupted one. The name is shown as progress.
   * With `settings`, it must determine the result, which must be plain objects, arrays, numbers and text.
   */
  step<Result>(name: string, settings: unknown, work: (run: RunOptions) => Promise<Result>): Promise<Result>;
}

/** Does its costly work in steps, which experiments may share, and summarises them. */
export type Experiment = (context: StudyContext) => Promise<Section>;

export interface Study {
  title: string;
  /** Paragraphs at the head of the report. */
  introduction: string[];
  /** For the provenance. */
  settings: object;
  experiments: Experiment[];
}
