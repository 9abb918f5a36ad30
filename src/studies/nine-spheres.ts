// The SPECT paper's section 2.5 and Table 1: nine spheres with scatter, under each way of correcting for it.
import { deviation, mean, range } from "d3-array";
import { total } from "../core/arrays.ts";
import type { RunOptions } from "../core/progress.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { sphereOutlines } from "../spect/outlines.ts";
import { openSpectAnalysis, type QuantifyOptions } from "../spect/quantify.ts";
import { type SimulatedSpect, type SimulateOptions, simulateSpect, withNoise } from "../spect/simulate.ts";

/**
 * "scaled-window" is the paper's own: its lower window, scaled to the true scatter, which no clinic knows.
 * "primary-only" fits the unscattered photons alone, with no correction.
 */
export type ScatterCorrection = "monte-carlo" | "scaled-window" | "tew" | "none" | "primary-only";

export interface NineSphereOptions extends RunOptions, Pick<SimulateOptions, "seed" | "histories" | "refinement"> {
  /** A third of the views and of the length, on the fit's own grid, in a few seconds. Default: false. */
  isQuick?: boolean;
  /** Poisson realisations, besides the noise-free fit. Default: 10, as in the paper, or 1 if quick. */
  realisations?: number;
  /** Default: all. */
  corrections?: ScatterCorrection[];
}

export interface NineSphereErrors {
  /** Each sphere's error, in percent of the truth: without noise, and in each realisation. */
  noisefreePercent: number[];
  noisyPercent: number[][];
  /** Over all spheres. The last two need realisations. */
  noisefreeBiasPercent: number;
  biasPercent?: number;
  precisionPercent?: number;
}

/** The errors of the paper's exact method, with those of two other estimates beside them. */
export interface NineSphereRow extends NineSphereErrors {
  correction: ScatterCorrection;
  /** The paper's SUVavg. */
  imageMean: NineSphereErrors;
  /** Self-aligning, with an adaptive background. */
  defaultFit: NineSphereErrors;
}

export interface NineSphereStudy {
  /** Of the photopeak's counts. */
  scatterFraction: number;
  /** Each sphere's distance from the axis. */
  radiiMm: number[];
  rows: NineSphereRow[];
}

/** The paper's two windows, then a clinical pair for TEW. */
const WINDOWS_KEV: [number, number][] = [
  [126, 154],
  [92, 126],
  [119, 126],
  [154, 161],
];
const [PEAK, WIDE_LOWER, LOWER, UPPER] = range(4);
const CORRECTIONS: ScatterCorrection[] = ["monte-carlo", "scaled-window", "tew", "none", "primary-only"];

const SIZES = {
  full: { realisations: 10, refinement: 2, histories: 12e6, bins: 96, rows: 112 },
  quick: { realisations: 1, refinement: 1, histories: 4e6, views: 40, bins: 96, rows: 48, totalCounts: 13e6 },
};

type Simulation = Required<SimulatedSpect>;

/** The noise-free scan that a correction sees, and how it is fitted. */
function setUp(
  correction: ScatterCorrection,
  { noisefree, parts }: Simulation,
): { scan: ProjectionScan; options: QuantifyOptions } {
  const keeping = (scan: ProjectionScan, ...windows: number[]): ProjectionScan => ({
    ...scan,
    windows: windows.map((window) => scan.windows[window]),
  });
  if (correction === "primary-only") return { scan: keeping(parts.primary, PEAK), options: { scatter: "none" } };
  if (correction === "tew") return { scan: keeping(noisefree, PEAK, LOWER, UPPER), options: { scatter: "tew" } };
  if (correction !== "scaled-window") return { scan: keeping(noisefree, PEAK), options: { scatter: correction } };
  const scatterFactor = total(parts.scatter.windows[PEAK].counts) / total(noisefree.windows[WIDE_LOWER].counts);
  return { scan: keeping(noisefree, PEAK, WIDE_LOWER), options: { scatter: "dew", scatterFactor } };
}

function summarise([noisefreePercent, ...noisyPercent]: number[][]): NineSphereErrors {
  return {
    noisefreePercent,
    noisyPercent,
    noisefreeBiasPercent: mean(noisefreePercent) as number,
    biasPercent: mean(noisyPercent.flat()),
    precisionPercent: deviation(noisyPercent.flat()),
  };
}

/** Each sphere's error in percent, by each estimate. */
async function fitSpheres(
  { torso, camera, mu }: Simulation,
  scan: ProjectionScan,
  options: QuantifyOptions,
): Promise<Record<"paper" | "imageMean" | "defaultFit", number[]>> {
  const outlines = sphereOutlines(torso.spheres);
  const percent = (estimate: number): number => 100 * (estimate / torso.concentration - 1);
  const analysis = await openSpectAnalysis({ scan, camera, attenuation: { mu } }, options);
  try {
    const paper = (await analysis.quantify(outlines, { background: "uniform", isPositionFixed: true })).results.lesions;
    const byDefault = (await analysis.quantify(outlines)).results.lesions;
    return {
      paper: paper.map(({ concentration }) => percent(concentration)),
      imageMean: paper.map(({ imageMean }) => percent(imageMean)),
      defaultFit: byDefault.map(({ concentration }) => percent(concentration)),
    };
  } finally {
    analysis.close();
  }
}

/** The data come from other random numbers than the fit's and, unless the run is quick, from a grid twice as fine. */
export async function nineSphereStudy(options: NineSphereOptions = {}): Promise<NineSphereStudy> {
  const size = SIZES[options.isQuick ? "quick" : "full"];
  const {
    realisations = size.realisations,
    refinement = size.refinement,
    histories = size.histories,
    corrections = CORRECTIONS,
    seed = 1,
    threads,
    onProgress,
  } = options;
  const simulation = (await simulateSpect({
    ...size,
    projector: "monte-carlo",
    sphereCount: 9,
    windowsKeV: WINDOWS_KEV,
    seed,
    refinement,
    histories,
    threads,
    onProgress,
  })) as Simulation;
  const { torso, noisefree, parts } = simulation;

  const rows: NineSphereRow[] = [];
  for (const correction of corrections) {
    const { scan, options: fitOptions } = setUp(correction, simulation);
    const runs = [];
    for (const run of range(realisations + 1)) {
      onProgress?.(`Fitting: ${correction}`, run / (realisations + 1));
      const counted = run === 0 ? scan : await withNoise(scan, seed + run, threads);
      runs.push(await fitSpheres(simulation, counted, { ...fitOptions, seed: seed + run, threads }));
    }
    rows.push({
      correction,
      ...summarise(runs.map(({ paper }) => paper)),
      imageMean: summarise(runs.map(({ imageMean }) => imageMean)),
      defaultFit: summarise(runs.map(({ defaultFit }) => defaultFit)),
    });
  }
  return {
    scatterFraction: total(parts.scatter.windows[PEAK].counts) / total(noisefree.windows[PEAK].counts),
    radiiMm: torso.spheres.map(({ centreMm: [x, y] }) => Math.hypot(x, y)),
    rows,
  };
}
