// Table 1: nine tumours, simulated photon by photon (section 2.5).
import { range } from "d3-array";
import { total } from "../../core/arrays.ts";
import type { RunOptions } from "../../core/progress.ts";
import type { ProjectionScan } from "../../core/projections.ts";
import { sphereOutlines } from "../../spect/outlines.ts";
import { type QuantifyOptions, quantifySpect } from "../../spect/quantify.ts";
import { type SimulatedSpect, simulateSpect, withNoise } from "../../spect/simulate.ts";
import type { Experiment, Finding } from "../study.ts";
import { designOf } from "./design.ts";
import { WHY } from "./explanations.ts";
import { accuracyFindings, DISTINCT_RADII_MM, noisefreeFinding, type Published, RADII_MM } from "./findings.ts";

const SPHERE_COUNT = 9;
/** The photopeak, the paper's one scatter window, and a clinical pair for TEW. */
const WINDOWS_KEV: [number, number][] = [
  [126, 154],
  [92, 126],
  [119, 126],
  [154, 161],
];
const QUICK_HISTORIES = { simulation: 300_000, fit: 50_000 };

const CONDITIONS = [
  "primary only",
  "scatter simulated",
  "window modelled",
  "window subtracted",
  "clinical TEW",
  "scatter ignored",
] as const;
type Condition = (typeof CONDITIONS)[number];
type Estimator = "VOIest" | "SUVavg";
interface Realisation {
  scatterFraction: number;
  /** Ratios to the truth. */
  estimates: Record<Condition, Record<Estimator, number[]>>;
}

/** [bias, precision] at each distance from the axis, and then over all tumours. */
const TABLE_1: { estimator: Estimator; condition: Condition; columns: number[][] }[] = [
  {
    estimator: "VOIest",
    condition: "primary only",
    columns: [
      [0.1, 13.2],
      [-1.9, 4.9],
      [-1.2, 5.9],
      [-1.4, 2.5],
      [-1.3, 6.3],
    ],
  },
  {
    estimator: "VOIest",
    condition: "scatter simulated",
    columns: [
      [-9.3, 9.2],
      [3.2, 5.2],
      [3.2, 5.1],
      [0.1, 2.5],
      [1.3, 6.5],
    ],
  },
  {
    estimator: "SUVavg",
    condition: "primary only",
    columns: [
      [-58.5, 14.4],
      [-36.1, 9.1],
      [-38, 10.1],
      [-45.6, 7.8],
      [-41.5, 15.3],
    ],
  },
  {
    estimator: "SUVavg",
    condition: "window modelled",
    columns: [
      [-65.3, 18.3],
      [-30.7, 10.1],
      [-36.6, 13.3],
      [-44.8, 10.5],
      [-40.3, 20.8],
    ],
  },
];

/** Realisation 0 has no counting noise. */
async function measure(
  simulation: Required<SimulatedSpect>,
  realisation: number,
  isQuick: boolean,
  run: RunOptions,
): Promise<Realisation> {
  const { noisefree, parts, camera, mu, torso } = simulation;
  const { usual: iterations, subsets } = designOf(isQuick);
  const counted = async (scan: ProjectionScan): Promise<ProjectionScan> =>
    realisation > 0 ? withNoise(scan, realisation, run.threads) : scan;
  const [all, primary] = [await counted(noisefree), await counted(parts.primary)];
  const [peak, lower, ...narrow] = all.windows;
  const papers = { ...all, windows: [peak, lower] };
  const scattered = total(parts.scatter.windows[0].counts);
  const scatterFactor = scattered / total(noisefree.windows[1].counts);
  const subtracted = peak.counts.map((count, pixel) => Math.max(0, count - scatterFactor * lower.counts[pixel]));
  const fits: Record<Condition, [ProjectionScan, QuantifyOptions]> = {
    "primary only": [{ ...primary, windows: primary.windows.slice(0, 1) }, { scatter: "none" }],
    "scatter simulated": [
      papers,
      { scatter: "monte-carlo", seed: realisation + 1, histories: isQuick ? QUICK_HISTORIES.fit : undefined },
    ],
    "window modelled": [papers, { scatter: "dew", scatterFactor }],
    "window subtracted": [{ ...all, windows: [{ ...peak, counts: subtracted }] }, { scatter: "none" }],
    "clinical TEW": [{ ...all, windows: [peak, ...narrow] }, { scatter: "tew" }],
    "scatter ignored": [papers, { scatter: "none" }],
  };
  const estimates: Partial<Realisation["estimates"]> = {};
  for (const condition of CONDITIONS) {
    const [scan, options] = fits[condition];
    const paperMethod = { background: "uniform", isPositionFixed: true, iterations, subsets } as const;
    const { results } = await quantifySpect({ scan, camera, attenuation: { mu } }, sphereOutlines(torso.spheres), {
      ...paperMethod,
      ...options,
      ...run,
    });
    estimates[condition] = {
      VOIest: results.lesions.map(({ concentration }) => concentration / torso.concentration),
      SUVavg: results.lesions.map(({ imageMean }) => imageMean / torso.concentration),
    };
  }
  return {
    scatterFraction: scattered / total(noisefree.windows[0].counts),
    estimates: estimates as Realisation["estimates"],
  };
}

function explanations(estimator: Estimator, condition: Condition, isOnePlace: boolean): Published {
  if (estimator === "VOIest") return { whyBias: condition === "primary only" ? WHY.primaryOnly : WHY.scatterSimulated };
  const isWindowNoise = isOnePlace && condition === "window modelled";
  return { whyBias: WHY.tableSuvAvg, whyPrecision: isWindowNoise ? WHY.windowSuvAvg : WHY.tableSuvAvg };
}

function tableFindings(noisy: Realisation[]): Finding[] {
  return TABLE_1.flatMap(({ estimator, condition, columns }) =>
    [...DISTINCT_RADII_MM, undefined].flatMap((radiusMm, column) => {
      const ratios = noisy.flatMap(({ estimates }) =>
        estimates[condition][estimator].filter((_, tumour) => radiusMm === undefined || RADII_MM[tumour] === radiusMm),
      );
      const [bias, precision] = columns[column];
      const why = explanations(estimator, condition, radiusMm !== undefined);
      const place = radiusMm === undefined ? "all" : `${radiusMm} mm`;
      return accuracyFindings(`${estimator}, ${condition}, ${place}`, ratios, { bias, precision, ...why });
    }),
  );
}

export const table1: Experiment = async ({ isQuick, step }) => {
  const { acquisition, realisations, usual } = designOf(isQuick);
  const settings = {
    projector: "monte-carlo",
    sphereCount: SPHERE_COUNT,
    windowsKeV: WINDOWS_KEV,
    refinement: isQuick ? 1 : 2,
    histories: isQuick ? QUICK_HISTORIES.simulation : undefined,
  } as const;
  let simulation: SimulatedSpect | undefined;
  const all: Realisation[] = [];
  for (const realisation of range(realisations + 1)) {
    all.push(
      await step(
        `scatter, ${realisation > 0 ? `realisation ${realisation}` : "without noise"}`,
        settings,
        async (run) => {
          simulation ??= await simulateSpect({ ...acquisition, ...settings, ...run });
          return measure(simulation as Required<SimulatedSpect>, realisation, isQuick, run);
        },
      ),
    );
  }
  const [noisefree, ...noisy] = all;
  const voiest = (condition: Condition): number[] => noisy.flatMap(({ estimates }) => estimates[condition].VOIest);
  return {
    title: "Table 1: photon scatter",
    method: [
      `Nine tumours at 8:1, simulated by Monte Carlo and fitted at ${usual} iterations. The paper's "TEW" is its window from 92 to 126 keV, scaled to the true number of scattered counts. It adds that to OSEM's model, which gives its SUVavg ("window modelled"), and simulates VOIest's scatter ("scatter simulated"; our OSEM then uses the simulation too). It only discusses subtracting the window before the fit, and ignoring scatter. "Clinical TEW" is our addition, with a 7 keV window on either side.`,
      "The window holds photons that were scattered further than those in the photopeak. Scaled by one factor, it cannot follow the scatter close to a tumour, which is the likely reason that the tumours read high with it. The paper does not say whether its 20% of scatter was simulated or set.",
    ],
    findings: [
      { quantity: "Scatter in the photopeak (%)", value: 100 * noisefree.scatterFraction, published: "20" },
      ...tableFindings(noisy),
      ...accuracyFindings("VOIest, window modelled, all", voiest("window modelled")),
      ...accuracyFindings("VOIest, window subtracted, all", voiest("window subtracted")),
      ...accuracyFindings("VOIest, clinical TEW, all", voiest("clinical TEW")),
      ...accuracyFindings("VOIest, scatter ignored, all", voiest("scatter ignored"), {
        bias: 20,
      }),
      ...CONDITIONS.map((condition) => noisefreeFinding(`VOIest, ${condition}`, noisefree.estimates[condition].VOIest)),
    ],
  };
};
