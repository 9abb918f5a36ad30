// Figures 6 and 7: VOIest against pGTM, and against the tumour's depth.
import { pairedTTest, varianceFTest } from "../../core/statistics.ts";
import type { Experiment, Finding } from "../study.ts";
import { designOf } from "./design.ts";
import {
  accuracyFindings,
  atRadius,
  bias,
  DISTINCT_RADII_MM,
  metricSeries,
  noisefreeFinding,
  precision,
} from "./findings.ts";
import { measurePhantom, pooled } from "./measurements.ts";

const METRICS = Object.entries({ Bias: bias, Precision: precision });

export const figure6: Experiment = async (context) => {
  const { stops: allStops, usual, settled } = designOf(context.isQuick);
  const stops = allStops.filter((stop) => stop <= settled);
  const { noisefree, noisy } = await measurePhantom(context, "8:1");
  const voiest = (stop: number): number[] => atRadius(pooled(noisy, stop, "voiest"), 0);
  const pgtm = (stop: number): number[] => pooled(noisy, stop, "pgtm");
  const compared = (stop: number, publishedF: string): Finding[] => [
    ...accuracyFindings(`VOIest, ${stop} iterations`, voiest(stop)),
    ...accuracyFindings(`pGTM, ${stop} iterations`, pgtm(stop)),
    {
      quantity: `Paired t test of the estimates, ${stop} iterations: p`,
      value: pairedTTest(voiest(stop), pgtm(stop)).p,
      published: "> 0.33",
    },
    {
      quantity: `F test of the variances, ${stop} iterations: p`,
      value: varianceFTest(voiest(stop), pgtm(stop)).p,
      published: publishedF,
    },
  ];
  const exact = noisefree.byIteration[usual];
  return {
    title: "Figure 6: VOIest and pGTM",
    method: [
      "The four tumours on the axis of the 8:1 phantom. pGTM has five regions: these, and all the rest. In each realisation the tumours are raised together by 10% of their mean in the image, and then the background. Both tests are two-tailed.",
      "A 10% perturbation is not small enough for OSEM to respond linearly, and makes pGTM read low, as the last rows show. The paired test detects that offset wherever noise does not hide it; the paper found none. unspill's own pGTM perturbs by 1%.",
    ],
    findings: [
      ...compared(usual, "0.7"),
      ...compared(settled, "< 0.09"),
      noisefreeFinding(`VOIest, ${usual} iterations`, atRadius(exact.voiest, 0)),
      noisefreeFinding(`pGTM, ${usual} iterations`, exact.pgtm as number[]),
      noisefreeFinding(`pGTM with a 1% perturbation, ${usual} iterations`, exact.gentlePgtm as number[]),
    ],
    charts: METRICS.map(([name, metric]) => ({
      id: `spect-figure-6-${name.toLowerCase()}`,
      caption: `${name} of the central tumours`,
      series: [
        metricSeries("VOIest", metric, stops, stops.map(voiest)),
        metricSeries("pGTM", metric, stops, stops.map(pgtm)),
      ],
      axes: { xLabel: "OSEM iteration", yLabel: `${name} (%)` },
    })),
  };
};

export const figure7: Experiment = async (context) => {
  const { usual } = designOf(context.isQuick);
  const { noisefree, noisy } = await measurePhantom(context, "8:1");
  const byRadius = (estimator: "voiest" | "suvPeak"): number[][] =>
    DISTINCT_RADII_MM.map((radiusMm) => atRadius(pooled(noisy, usual, estimator), radiusMm));
  return {
    title: "Figure 7: the tumour's position",
    method: [
      `8:1 at ${usual} iterations. The tumours at 88 mm lie on both axes of the ellipse. The paper gives these results only as a chart.`,
    ],
    findings: DISTINCT_RADII_MM.flatMap((radiusMm, order) => [
      ...accuracyFindings(`VOIest, ${radiusMm} mm from the axis`, byRadius("voiest")[order]),
      noisefreeFinding(`VOIest, ${radiusMm} mm from the axis`, atRadius(noisefree.byIteration[usual].voiest, radiusMm)),
    ]),
    charts: METRICS.map(([name, metric]) => ({
      id: `spect-figure-7-${name.toLowerCase()}`,
      caption: `${name} against position`,
      series: [
        metricSeries("VOIest", metric, DISTINCT_RADII_MM, byRadius("voiest")),
        metricSeries("SUVpeak", metric, DISTINCT_RADII_MM, byRadius("suvPeak")),
        metricSeries("pGTM", metric, [0], [pooled(noisy, usual, "pgtm")], "points"),
      ],
      axes: { xLabel: "Distance from the axis (mm)", yLabel: `${name} (%)` },
    })),
  };
};
