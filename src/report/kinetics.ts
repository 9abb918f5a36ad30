import { max } from "d3-array";
import { frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { formatNumber } from "../core/format-number.ts";
import { isGraphical, type KineticModel } from "../core/kinetic-models.ts";
import { SECONDS_PER_MINUTE } from "../core/units.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { type Cell, encodeJson, encodeTsv } from "../formats/results-files.ts";
import { type CurveFit, ESTIMATE_LABELS, type EstimateName } from "../pet/kinetics/estimates.ts";
import { type KineticResults, outcomeOf, type RegionFit, type RegionFits } from "../pet/kinetics/fit-regions.ts";
import { chart, PALETTE, type Series } from "./chart.ts";
import { html, type Markup } from "./html.ts";
import { figure, figures, reportPage, table } from "./page.ts";

const MODEL_TITLES: Record<KineticModel, string> = {
  patlak: "Patlak plot",
  logan: "Logan plot",
  "1tcm": "One-tissue model",
  "2tcm": "Two-tissue model",
  "2tcm-irreversible": "Irreversible two-tissue model",
};
const PLOT_AXES = {
  patlak: { xLabel: "∫plasma / plasma (min)", yLabel: "Tissue / plasma" },
  logan: { xLabel: "∫plasma / tissue (min)", yLabel: "∫tissue / tissue (min)" },
};
const TIME_LABEL = "Time (min)";
const EARLY_MINUTES = 5;
const UNUSED_COLOUR = "#a9b2be";
const [POINT_COLOUR, FIT_COLOUR] = PALETTE;

const toMinutes = (seconds: number[]): number[] => seconds.map((time) => time / SECONDS_PER_MINUTE);
const activityLabel = ({ unit }: RegionFits): string => `Activity (${unit ?? "as in the tables"})`;

/** What the tables need, which the regions of `pet quantify` have too. */
interface Estimated {
  model: KineticModel;
  regions: (Partial<CurveFit> & { name?: string })[];
}

/** The model's outcome first. */
function estimateNames({ regions, model }: Estimated): EstimateName[] {
  const names = Object.keys(ESTIMATE_LABELS) as EstimateName[];
  return [...new Set([outcomeOf(model), ...names.filter((name) => regions.some((fit) => fit[name] !== undefined))])];
}

function estimateText(fit: Partial<CurveFit>, name: EstimateName): string {
  const error = fit.standardErrors?.[name];
  const value = name === "delaySeconds" ? (fit[name] as number).toFixed(1) : formatNumber(fit[name]);
  if (fit.atBound?.includes(name)) return `${value} (bound)`;
  return error === undefined ? value : `${value} ±${formatNumber(error, 2)}`;
}

/** Estimates with their standard errors, for the page and the terminal. */
export function kineticsTable(results: Estimated): { columns: string[]; rows: string[][] } {
  const names = estimateNames(results);
  const hasLine = isGraphical(results.model);
  return {
    columns: ["Region", ...names.map((name) => ESTIMATE_LABELS[name].symbol), hasLine ? "t*" : "AIC"],
    rows: results.regions.map((fit) => [
      fit.name ?? "",
      ...names.map((name) => estimateText(fit, name)),
      (hasLine ? fit.tStarMinutes : fit.aic)?.toFixed(1) ?? "",
    ]),
  };
}

export function kineticsUnits(results: Estimated): string {
  const units = estimateNames(results).flatMap((name) => {
    const { symbol, unit } = ESTIMATE_LABELS[name];
    return unit ? `${symbol} in ${unit}` : [];
  });
  if (isGraphical(results.model)) units.push("t* in min");
  return `${MODEL_TITLES[results.model]}, ± one standard error. ${units.join(", ")}.`;
}

/** Frames without a say in the fit are grey. */
function pointSeries(x: number[], y: number[], isUsed: (frame: number) => boolean): Series[] {
  const only = (wanted: boolean): number[] => y.map((value, frame) => (isUsed(frame) === wanted ? value : Number.NaN));
  return [
    { x, y: only(false), mark: "points", colour: UNUSED_COLOUR },
    { x, y: only(true), mark: "points", colour: POINT_COLOUR },
  ];
}

function residualChart(x: number[], residuals: number[], isUsed: (frame: number) => boolean, yLabel: string): Markup {
  const zero: Series = { x: [0, x[x.length - 1]], y: [0, 0], colour: FIT_COLOUR };
  return chart([zero, ...pointSeries(x, residuals, isUsed)], { xLabel: TIME_LABEL, yLabel });
}

function compartmentFigures(results: RegionFits, { measured, fitted = [] }: RegionFit): Markup[] {
  const minutes = toMinutes(frameMiddleSeconds(results));
  const isUsed = (frame: number): boolean => results.weights[frame] > 0;
  const series = [{ x: minutes, y: fitted, colour: FIT_COLOUR }, ...pointSeries(minutes, measured, isUsed)];
  const axes = { xLabel: TIME_LABEL, yLabel: activityLabel(results) };
  const residuals = measured.map((value, frame) => value - fitted[frame]);
  return [
    figure(chart(series, axes), "Frames and the fit"),
    figure(chart(series, { ...axes, xRange: [0, EARLY_MINUTES] }), "The first minutes"),
    figure(residualChart(minutes, residuals, isUsed, "Measured − fitted"), "Residuals"),
  ];
}

function graphicalFigures(results: RegionFits, fit: RegionFit, model: keyof typeof PLOT_AXES): Markup[] {
  const minutes = toMinutes(frameMiddleSeconds(results));
  const { x, y, firstFrame } = fit.plot as NonNullable<RegionFit["plot"]>;
  const isUsed = (frame: number): boolean => frame >= firstFrame;
  const line = x.map((value) => (fit.intercept ?? Number.NaN) + (fit[outcomeOf(model)] ?? Number.NaN) * value);
  // Before the bolus both axes divide by almost nothing, and such points would set the scale.
  const highestY = 1.5 * Math.max(...y.slice(firstFrame).filter(Number.isFinite));
  const lastX = Math.max(...x.slice(firstFrame).filter(Number.isFinite));
  const shown = y.map((value, i) =>
    isUsed(i) || (x[i] >= 0 && x[i] <= lastX && value >= 0 && value <= highestY) ? value : Number.NaN,
  );
  const shownX = x.map((value, frame) => (Number.isNaN(shown[frame]) ? Number.NaN : value));
  const lineSeries = { x: x.slice(firstFrame), y: line.slice(firstFrame), colour: FIT_COLOUR };
  const residuals = y.map((value, frame) => (isUsed(frame) ? value - line[frame] : Number.NaN));
  const curveAxes = { xLabel: TIME_LABEL, yLabel: activityLabel(results) };
  return [
    figure(chart(pointSeries(minutes, fit.measured, isUsed), curveAxes), "Frames"),
    figure(chart([lineSeries, ...pointSeries(shownX, shown, isUsed)], PLOT_AXES[model]), MODEL_TITLES[model]),
    figure(residualChart(minutes, residuals, isUsed, "Plot − line"), "Residuals"),
  ];
}

function inputFigures(results: RegionFits): Markup[] {
  const { plasma, wholeBlood } = results.input;
  const series: Series[] = [
    { name: "Parent in plasma", x: toMinutes(plasma.timesSeconds), y: plasma.values },
    { name: "Whole blood", x: toMinutes(wholeBlood.timesSeconds), y: wholeBlood.values, mark: "dashed" },
  ];
  const yRange: [number, number] = [0, 1.05 * (max([...plasma.values, ...wholeBlood.values]) as number)];
  const axes = { xLabel: TIME_LABEL, yLabel: activityLabel(results), yRange };
  const end = toMinutes(frameEndSeconds(results)).at(-1) as number;
  return [
    figure(chart(series, { ...axes, xRange: [0, end] }), "After all corrections"),
    figure(chart(series, { ...axes, xRange: [0, EARLY_MINUTES] }), "The first minutes"),
  ];
}

/** Each region's fit and residuals. */
export function fitFigures(results: RegionFits): Markup {
  const { model, regions } = results;
  const sections = regions.map((fit) => {
    const charts = isGraphical(model) ? graphicalFigures(results, fit, model) : compartmentFigures(results, fit);
    return html`<h3>${fit.name}</h3>${figures(charts)}`;
  });
  return html`<p class="note">Grey frames have no say in the fit.</p>${sections}`;
}

export function kineticsReport(results: KineticResults): string {
  const { columns, rows } = kineticsTable(results);
  const body = html`${table(columns, rows)}<p class="note">${kineticsUnits(results)}</p>
<h2>Input function</h2>${figures(inputFigures(results))}
<h2>Regions</h2>${fitFigures(results)}`;
  return reportPage(MODEL_TITLES[results.model], results, body);
}

/** Each estimate with its standard error, and then the fit's quality. */
export function estimateColumns(model: KineticModel, fits: Partial<CurveFit>[]): [name: string, cells: Cell[]][] {
  const quality = isGraphical(model) ? "tStarMinutes" : "aic";
  return [
    ...estimateNames({ model, regions: fits }).flatMap((name): [string, Cell[]][] => [
      [name, fits.map((fit) => fit[name])],
      [`${name}StandardError`, fits.map((fit) => fit.standardErrors?.[name])],
    ]),
    [quality, fits.map((fit) => fit[quality])],
    ["atBound", fits.map((fit) => fit.atBound?.join(",") || undefined)],
  ];
}

function resultsTsv({ model, regions }: RegionFits): string {
  const columns = estimateColumns(model, regions);
  return encodeTsv(
    ["name", ...columns.map(([name]) => name)],
    regions.map(({ name }, row) => [name, ...columns.map(([, cells]) => cells[row])]),
  );
}

/** Everything that `pet fit` writes, by file name. */
export function kineticsFiles(results: KineticResults): OutputFiles {
  return {
    "results.json": encodeJson(results),
    "results.tsv": resultsTsv(results),
    "report.html": kineticsReport(results),
  };
}
