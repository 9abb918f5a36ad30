// Figures 4 and 5, the stopping rule, and the run on a finer grid.
import { range } from "d3-array";
import { sampleMean } from "../../core/statistics.ts";
import type { Experiment, StudyChart } from "../study.ts";
import { designOf } from "./design.ts";
import { WHY } from "./explanations.ts";
import { accuracyFindings, bias, metricSeries, noisefreeFinding, precision } from "./findings.ts";
import { type Measurements, measurePhantom, pooled } from "./measurements.ts";

const ESTIMATORS = { voiest: "VOIest", suvPeak: "SUVpeak", suvAvg: "SUVavg" } as const;
const STOPPING_CHANGE = 0.0005;

function convergenceCharts(contrast: number, noisy: Measurements[], stops: number[]): StudyChart[] {
  return Object.entries({ bias, precision }).map(([name, metric]) => ({
    id: `spect-figure-4-${name}-${contrast}-to-1`,
    caption: `The ${name} at ${contrast}:1`,
    series: Object.entries(ESTIMATORS).map(([key, label]) =>
      metricSeries(
        label,
        metric,
        stops,
        stops.map((stop) => pooled(noisy, stop, key as keyof typeof ESTIMATORS)),
      ),
    ),
    axes: { xLabel: "OSEM iteration", yLabel: `${name === "bias" ? "Bias" : "Precision"} at ${contrast}:1 (%)` },
  }));
}

export const figure4: Experiment = async (context) => {
  const { stops, usual, settled } = designOf(context.isQuick);
  const [high, low] = [await measurePhantom(context, "8:1"), await measurePhantom(context, "4:1")];
  const at = (contrast: string, iteration: number): string => `${contrast}, ${iteration} iterations`;
  const late = at("8:1", settled);
  return {
    title: "Figure 4: VOIest and the SUV measures against iteration",
    method: [
      "SUVavg is the image's mean over the tumour, with each voxel weighted by its share of it. SUVpeak is the mean of the eight central voxels.",
    ],
    findings: [
      ...accuracyFindings(`VOIest, ${late}`, pooled(high.noisy, settled, "voiest"), { bias: 0.4, precision: 6.1 }),
      ...accuracyFindings(`VOIest, ${at("4:1", settled)}`, pooled(low.noisy, settled, "voiest"), { precision: 11.7 }),
      ...Object.entries({ "8:1": high, "4:1": low }).flatMap(([contrast, { noisefree }]) =>
        [usual, settled].map((stop) =>
          noisefreeFinding(`VOIest, ${at(contrast, stop)}`, noisefree.byIteration[stop].voiest),
        ),
      ),
      ...accuracyFindings(`SUVpeak, ${late}`, pooled(high.noisy, settled, "suvPeak"), {
        bias: 11,
        precision: 21.3,
      }),
      ...accuracyFindings(`SUVavg, ${late}`, pooled(high.noisy, settled, "suvAvg"), {
        bias: -48.8,
        precision: 9.7,
        whyBias: WHY.suvAvg,
        whyPrecision: WHY.suvAvg,
      }),
      ...accuracyFindings(`SUVavg over every voxel touched, ${late}`, pooled(high.noisy, settled, "suvTouched"), {
        bias: -48.8,
        precision: 9.7,
      }),
    ],
    charts: [...convergenceCharts(8, high.noisy, stops), ...convergenceCharts(4, low.noisy, stops)],
  };
};

export const stoppingRule: Experiment = async (context) => {
  const { everyUpTo } = designOf(context.isQuick);
  const findings = [];
  const series = [];
  for (const contrast of ["8:1", "4:1"] as const) {
    const { byIteration } = (await measurePhantom(context, contrast)).noisefree;
    const meanAt = (iteration: number): number => sampleMean(byIteration[iteration].voiest).value;
    const iterations = range(2, everyUpTo + 1);
    const changes = iterations.map((iteration) => Math.abs(meanAt(iteration) / meanAt(iteration - 1) - 1));
    // The estimate can pause as it turns, so the change must stay small from then on.
    const stop = Math.min(everyUpTo, 3 + changes.findLastIndex((change) => change >= STOPPING_CHANGE));
    findings.push(
      {
        quantity: `${contrast}: iterations until the change stays below 0.05%`,
        value: stop,
        published: "10 were used",
      },
      noisefreeFinding(`${contrast}, stopped there`, byIteration[stop].voiest),
    );
    series.push({ name: contrast, x: iterations, y: changes.map((change) => 100 * change) });
  }
  series.push({
    name: "The rule",
    x: [0, everyUpTo],
    y: [100 * STOPPING_CHANGE, 100 * STOPPING_CHANGE],
    mark: "dashed" as const,
  });
  return {
    title: "The stopping rule",
    method: [
      `The change in VOIest's mean over the tumours from one OSEM iteration to the next, without noise, for up to ${everyUpTo} iterations.`,
    ],
    findings,
    charts: [
      {
        id: "spect-stopping-rule",
        caption: "Change per iteration",
        series,
        axes: { xLabel: "OSEM iteration", yLabel: "Change (%)" },
      },
    ],
  };
};

export const figure5: Experiment = async (context) => {
  const { usual } = designOf(context.isQuick);
  const [even, lumpy] = [(await measurePhantom(context, "8:1")).noisy, (await measurePhantom(context, "lumpy")).noisy];
  return {
    title: "Figure 5: lumpy backgrounds",
    method: [
      `8:1 at ${usual} iterations. The paper gives only the lumps' width, 20 mm FWHM. Ours vary the background by 18% (one SD) about an unchanged mean, and are drawn anew for each realisation.`,
    ],
    findings: [
      ...accuracyFindings("VOIest, uniform", pooled(even, usual, "voiest"), { precision: 5.7 }),
      ...accuracyFindings("VOIest, lumpy", pooled(lumpy, usual, "voiest"), {
        precision: 8.5,
        whyPrecision: WHY.lumpyPrecision,
      }),
      ...accuracyFindings("Local background, uniform", pooled(even, usual, "background")),
      ...accuracyFindings("Local background, lumpy", pooled(lumpy, usual, "background"), {
        bias: -3,
        whyBias: WHY.lumpyBackground,
      }),
      ...accuracyFindings("SUVpeak, lumpy", pooled(lumpy, usual, "suvPeak")),
      ...accuracyFindings("SUVavg, lumpy", pooled(lumpy, usual, "suvAvg")),
    ],
  };
};

export const finerGrid: Experiment = async (context) => {
  const { usual, acquisition } = designOf(context.isQuick);
  const { noisefree, noisy } = await measurePhantom(context, "finer grid");
  return {
    title: "Not in the paper: data from a finer grid",
    method: [
      `The paper simulates and fits on one grid, so its fit meets its own model. Here the 8:1 phantom is projected with ${acquisition.pixelMm / 2} mm voxels and pixels, and fitted with ${acquisition.pixelMm} mm at ${usual} iterations.`,
    ],
    findings: [
      ...accuracyFindings("VOIest", pooled(noisy, usual, "voiest")),
      noisefreeFinding("VOIest", noisefree.byIteration[usual].voiest),
    ],
  };
};
