// The SPECT paper's section 2.5 and Table 1: nine spheres with scatter, under each way of correcting for it.
import { deviation, mean, range } from "d3-array";
import { total } from "../core/arrays.ts";
import type { RunOptions } from "../core/progress.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { sphereOutlines } from "../spect/outlines.ts";
import { type QuantifyOptions, quantifySpect } from "../spect/quantify.ts";
import { type SimulatedSpect, type SimulateOptions, simulateSpect, withNoise } from "../spect/simulate.ts";

/**
 * "scaled-window" is the paper's own: its lower window, scaled to the true scatter, which no clinic knows.
 * "primary-only" fits the unscattered photons alone, with no correction.
 */
export type ScatterCorrection = "monte-carlo" | "scaled-window" | "tew" | "none" | "primary-only";

export interface NineSphereOptions extends RunOptions, Pick<SimulateOptions, "seed" | "histories" | "refinement"> {
  /** Poisson realisations, besides the noise-free fit. Default: 10, as in the paper. */
  realisations?: number;
  /** Default: all. */
  corrections?: ScatterCorrection[];
}

export interface NineSphereRow {
  correction: ScatterCorrection;
  /** Each sphere's error, in percent of the truth: without noise, and in each realisation. */
  noisefreePercent: number[];
  noisyPercent: number[][];
  /** Over all spheres. The last two need realisations. */
  noisefreeBiasPercent: number;
  biasPercent?: number;
  precisionPercent?: number;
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

/** The data come from a finer grid than the fit's (`refinement`, default 2) and from other random numbers. */
export async function nineSphereStudy(options: NineSphereOptions = {}): Promise<NineSphereStudy> {
  const {
    realisations = 10,
    corrections = CORRECTIONS,
    seed = 1,
    refinement = 2,
    histories,
    threads,
    onProgress,
  } = options;
  const simulation = (await simulateSpect({
    projector: "monte-carlo",
    sphereCount: 9,
    windowsKeV: WINDOWS_KEV,
    seed,
    refinement,
    histories,
    threads,
    onProgress,
  })) as Simulation;
  const { torso, camera, mu, noisefree, parts } = simulation;
  const outlines = sphereOutlines(torso.spheres);

  const rows: NineSphereRow[] = [];
  for (const correction of corrections) {
    const { scan, options: fitOptions } = setUp(correction, simulation);
    const errors: number[][] = [];
    for (const run of range(realisations + 1)) {
      onProgress?.(`Fitting: ${correction}`, run / (realisations + 1));
      const counted = run === 0 ? scan : await withNoise(scan, seed + run, threads);
      const { results } = await quantifySpect({ scan: counted, camera, attenuation: { mu } }, outlines, {
        background: "uniform",
        isPositionFixed: true,
        ...fitOptions,
        seed: seed + run,
        threads,
      });
      errors.push(results.lesions.map(({ concentration }) => 100 * (concentration / torso.concentration - 1)));
    }
    const [noisefreePercent, ...noisyPercent] = errors;
    rows.push({
      correction,
      noisefreePercent,
      noisyPercent,
      noisefreeBiasPercent: mean(noisefreePercent) as number,
      biasPercent: mean(noisyPercent.flat()),
      precisionPercent: deviation(noisyPercent.flat()),
    });
  }
  return {
    scatterFraction: total(parts.scatter.windows[PEAK].counts) / total(noisefree.windows[PEAK].counts),
    radiiMm: torso.spheres.map(({ centreMm: [x, y] }) => Math.hypot(x, y)),
    rows,
  };
}
