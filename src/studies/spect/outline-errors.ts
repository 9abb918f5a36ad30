// Figures 8 and 9: outlines of the wrong size, and in the wrong place.
import type { Experiment } from "../study.ts";
import { designOf, type SHIFTS_MM, VOLUME_ERRORS_PERCENT } from "./design.ts";
import { WHY } from "./explanations.ts";
import {
  accuracyFindings,
  atRadius,
  bias,
  biasFinding,
  DISTINCT_RADII_MM,
  metricSeries,
  noisefreeFinding,
} from "./findings.ts";
import { type Measurements, measurePhantom } from "./measurements.ts";

const PUBLISHED_SHIFT_BIAS: Record<keyof typeof SHIFTS_MM, { voiest: number; pgtm: number }> = {
  lateral: { voiest: -3.3, pgtm: -4.9 },
  axial: { voiest: -7.9, pgtm: -8.9 },
  diagonal: { voiest: -11.4, pgtm: -14.8 },
};

function withError(realisations: Measurements[], error: string | number, estimator: "voiest" | "pgtm"): number[] {
  return realisations.flatMap(({ byOutlineError }) => byOutlineError[error][estimator] as number[]);
}

export const figure8: Experiment = async (context) => {
  const { noisy } = await measurePhantom(context, "8:1");
  const samples = (estimator: "voiest" | "pgtm"): number[][] =>
    VOLUME_ERRORS_PERCENT.map((percent) => withError(noisy, percent, estimator));
  return {
    title: "Figure 8: errors in the tumour's volume",
    method: [
      `8:1 at ${designOf(context.isQuick).usual} iterations, with outlines that are concentric spheres. VOIest covers all tumours, and pGTM the central four. Here and in Figure 9, pGTM's matrix is measured once, without noise. The paper's text says −11 to +20% and its figure ±20%.`,
    ],
    findings: VOLUME_ERRORS_PERCENT.flatMap((percent) => {
      const volume = `volume ${percent > 0 ? "+" : "−"}${Math.abs(percent)}%`;
      return [
        ...accuracyFindings(
          `VOIest, ${volume}`,
          withError(noisy, percent, "voiest"),
          percent === -20 ? { bias: 20.6 } : {},
        ),
        ...accuracyFindings(`pGTM, ${volume}`, withError(noisy, percent, "pgtm")),
      ];
    }),
    charts: [
      {
        id: "spect-figure-8",
        caption: "Bias against the outline's volume",
        series: [
          ...DISTINCT_RADII_MM.map((radiusMm) =>
            metricSeries(
              `VOIest, ${radiusMm} mm`,
              bias,
              VOLUME_ERRORS_PERCENT,
              samples("voiest").map((ratios) => atRadius(ratios, radiusMm)),
            ),
          ),
          metricSeries("pGTM, 0 mm", bias, VOLUME_ERRORS_PERCENT, samples("pgtm"), "dashed"),
        ],
        axes: { xLabel: "Error in volume (%)", yLabel: "Bias (%)" },
      },
    ],
  };
};

export const figure9: Experiment = async (context) => {
  const { noisefree, noisy } = await measurePhantom(context, "8:1");
  const shifts = Object.entries(PUBLISHED_SHIFT_BIAS);
  return {
    title: "Figure 9: errors in the tumour's position",
    method: [
      `8:1 at ${designOf(context.isQuick).usual} iterations, with the outlines 4 mm off to the side, along the axis, or both. The attenuation map stays in place. The table is for the four central tumours, as the paper's numbers are.`,
    ],
    findings: shifts.flatMap(([shift, paper]) => [
      biasFinding(`VOIest, ${shift}`, atRadius(withError(noisy, shift, "voiest"), 0), { bias: paper.voiest }),
      noisefreeFinding(`VOIest, ${shift}`, atRadius(withError([noisefree], shift, "voiest"), 0)),
      biasFinding(`pGTM, ${shift}`, withError(noisy, shift, "pgtm"), { bias: paper.pgtm, whyBias: WHY.pgtmShift }),
    ]),
    charts: [
      {
        id: "spect-figure-9",
        caption: "VOIest's bias with shifted outlines",
        series: shifts.map(([shift]) =>
          metricSeries(
            shift,
            bias,
            DISTINCT_RADII_MM,
            DISTINCT_RADII_MM.map((radiusMm) => atRadius(withError(noisy, shift, "voiest"), radiusMm)),
          ),
        ),
        axes: { xLabel: "Distance from the axis (mm)", yLabel: "Bias (%)" },
      },
    ],
  };
};
