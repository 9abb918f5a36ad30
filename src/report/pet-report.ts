import { frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { formatNumber } from "../core/format-number.ts";
import type { Volume } from "../core/grid.ts";
import { SECONDS_PER_MINUTE } from "../core/units.ts";
import type { PatlakWeights } from "../pet/kinetics/patlak.ts";
import type { PetQuantification, PetResults, RegionResult } from "../pet/results.ts";
import { chart, PALETTE, type Series } from "./chart.ts";
import { html, type Markup } from "./html.ts";
import { fitFigures } from "./kinetics.ts";
import { figure, figures, reportPage, table } from "./page.ts";
import { motionSection } from "./pet-motion.ts";
import { mapPictures, vesselPictures } from "./pet-pictures.ts";
import { partialVolumeNote, petRegionTable, petSummary } from "./pet-summary.ts";

const [BLUE, ORANGE, GREEN, PINK, , , BLACK] = PALETTE;
const SECONDS_AFTER_BOLUS = 90;
/** A fine atlas would bury the report in plots. tacs.tsv has every curve. */
const MOST_REGION_PLOTS = 24;
const BQ_PER_KBQ = 1000;
const CHART_SIZE = { width: 540, height: 270 };

export function inputCharts(results: PetResults, size: typeof CHART_SIZE = CHART_SIZE): Markup {
  const { input, carotids, veins, arterial, bolus } = results;
  const middles = frameMiddleSeconds(results);
  const samples = input.samples ?? { timesSeconds: [], values: [] };
  const curves: (Omit<Series, "y"> & { y?: number[] })[] = [
    { name: "Carotids, raw", x: middles, y: carotids.frameMeans, colour: ORANGE, mark: "dashed" },
    { name: "Veins, raw", x: middles, y: veins.frameMeans, colour: PINK, mark: "dashed" },
    { name: "Surroundings", x: middles, y: carotids.tissueFrameMeans, colour: GREEN, mark: "dashed" },
    { name: "Corrected whole blood", x: input.curve.timesSeconds, y: input.curve.wholeBlood, colour: BLUE },
    { name: "Read in each frame", x: middles, y: input.wholeBloodReadings, colour: BLUE, mark: "points" },
    { name: "Whole-blood samples", x: samples.timesSeconds, y: input.samples?.values, colour: BLACK, mark: "points" },
  ];
  const inputs: typeof curves = [
    {
      name: input.standardErrors ? "Image-derived, ± one standard error" : "Image-derived",
      x: middles,
      y: input.frameMeans,
      yError: input.standardErrors,
      colour: BLUE,
    },
    { name: "Arterial, averaged over each frame", x: middles, y: arterial?.frameMeans, colour: BLACK, mark: "dashed" },
  ];
  const part = (all: typeof curves, from: number, to: number, secondsPerUnit: number): Series[] =>
    all.flatMap(({ x, y, yError, ...style }) => {
      const shown = Array.from(x, (_, index) => index).filter((index) => x[index] >= from && x[index] <= to);
      if (!y || shown.length === 0) return [];
      return {
        ...style,
        x: shown.map((index) => x[index] / secondsPerUnit),
        y: shown.map((index) => y[index] / BQ_PER_KBQ),
        yError: yError && shown.map((index) => yError[index] / BQ_PER_KBQ),
      };
    });
  const splitSeconds = bolus.endSeconds + SECONDS_AFTER_BOLUS;
  const pair = (all: typeof curves, what: string): Markup =>
    figures([
      figure(
        chart(part(all, Number.NEGATIVE_INFINITY, splitSeconds, 1), {
          ...size,
          xLabel: "Time (s)",
          yLabel: "kBq/mL",
        }),
        `${what}: the first pass`,
      ),
      figure(
        chart(part(all, splitSeconds, Number.POSITIVE_INFINITY, SECONDS_PER_MINUTE), {
          ...size,
          xLabel: "Time (min)",
          yLabel: "kBq/mL",
        }),
        `${what}: the rest of the scan`,
      ),
    ]);
  return html`${pair(curves, "Blood curves")}${(arterial || input.standardErrors) && pair(inputs, "Plasma input")}`;
}

function patlakPlot(
  { name, ki = Number.NaN, intercept = Number.NaN, frameMeans }: RegionResult,
  patlak: PatlakWeights,
  results: PetResults,
): Markup {
  const { plasma, normalisedMinutes: x, firstFrame } = patlak;
  const y = frameMeans.map((value, frame) => value / plasma[frame]);
  // Before the bolus the plot divides noise by noise.
  const first = Math.min(
    firstFrame,
    results.frameStartSeconds.findLastIndex((start) => start < results.bolus.endSeconds),
  );
  const ends = [0, Math.max(...x.slice(firstFrame))];
  const series: Series[] = [
    { x: ends, y: ends.map((minutes) => intercept + ki * minutes), colour: ORANGE },
    { x: x.slice(first, firstFrame), y: y.slice(first, firstFrame), mark: "points", colour: "#aab2bd" },
    { x: x.slice(firstFrame), y: y.slice(firstFrame), mark: "points", colour: BLUE },
  ];
  return figure(
    chart(series, { width: 268, height: 190, xLabel: "∫plasma / plasma (min)", yLabel: "tissue / plasma" }),
    `${name}: Ki ${formatNumber(ki)}`,
  );
}

/** Each region's Patlak plot, or the fit of another model. */
export function regionPlots({ results, patlak, fits }: PetQuantification): Markup {
  const shown = results.regions.slice(0, MOST_REGION_PLOTS);
  const lines =
    patlak &&
    html`<h2>Patlak plots</h2>${figures(shown.map((region) => patlakPlot(region, patlak, results)))}
<p class="note">The line is fitted to the blue points, from t* on.</p>`;
  return html`${lines}${fits && html`<h2>Fits</h2>${fitFigures({ ...fits, regions: fits.regions.slice(0, shown.length) })}`}
${shown.length < results.regions.length && html`<p class="note">The first ${shown.length} regions are shown.</p>`}`;
}

function regionSection(quantification: PetQuantification): Markup {
  const { columns, rows } = petRegionTable(quantification.results);
  return html`<h2>Regions</h2>${table(columns, rows)}
<p class="note">Ki is in mL/cm³/min and CMRglc in µmol/100 cm³/min. ${partialVolumeNote(quantification.results)}</p>
${regionPlots(quantification)}`;
}

/** The map to show first. */
export function mainMap({ cmrglc, ki, otherMaps }: PetQuantification): { name: string; unit: string; volume: Volume } {
  if (cmrglc) return { name: "CMRglc", unit: "µmol/100 cm³/min", volume: cmrglc };
  if (otherMaps?.vt) return { name: "VT", unit: "mL/cm³", volume: otherMaps.vt };
  return { name: "Ki", unit: "mL/cm³/min", volume: ki as Volume };
}

export async function petReport(quantification: PetQuantification): Promise<string> {
  const { results, headCentreMm } = quantification;
  const { startSeconds, endSeconds } = results.bolus;
  const { name: mapName, unit, volume } = mainMap(quantification);
  return reportPage(
    `PET: input function and ${mapName}`,
    results,
    html`<ul>${petSummary(results).map((line) => html`<li>${line}</li>`)}</ul>
<h2>Vessels</h2>${await vesselPictures(quantification)}
<p class="note">The mean image from ${startSeconds.toFixed(0)} to ${endSeconds.toFixed(0)} s. The carotids are outlined in cyan
and the veins in violet. Check that the cyan outlines follow both carotids and nothing else.</p>
<h2>Input function</h2>${inputCharts(results)}
${motionSection(results)}
<h2>${mapName} map</h2>${mapPictures(volume, unit, headCentreMm)}
${results.regions.length > 0 && regionSection(quantification)}`,
  );
}
