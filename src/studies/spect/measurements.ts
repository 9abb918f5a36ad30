// The costly part of the analytic experiments: every estimate from one realisation of one phantom.
import { range } from "d3-array";
import { withWorkspace } from "../../compute/workspace.ts";
import { weightedMean } from "../../core/arrays.ts";
import { vec3 } from "../../core/grid.ts";
import type { TransferMatrix } from "../../core/gtm.ts";
import type { RunOptions } from "../../core/progress.ts";
import type { Sphere } from "../../phantoms/sphere.ts";
import { PERTURBATION } from "../../spect/gtm/estimate.ts";
import type { Region } from "../../spect/gtm/regions.ts";
import { imageMeasures } from "../../spect/image-measures.ts";
import { unpackImage } from "../../spect/layout.ts";
import { sphereOutlines } from "../../spect/outlines.ts";
import type { Response } from "../../spect/response.ts";
import { type SimulatedSpect, simulateSpect, withNoise } from "../../spect/simulate.ts";
import type { FitData } from "../../spect/voi/patch-fit.ts";
import { placeVoi } from "../../spect/voi/placement.ts";
import { voiTissues } from "../../spect/voi/tissues.ts";
import { fitTissues, tissueModel } from "../../spect/voi/voiest.ts";
import type { StudyContext } from "../study.ts";
import { type Design, designOf, PHANTOMS, type Phantom, SHIFTS_MM, VOLUME_ERRORS_PERCENT } from "./design.ts";
import { correctTumours, paperMatrices, paperRegions } from "./paper-pgtm.ts";
import { type StoppedOsem, stoppedOsem } from "./stopped-osem.ts";

/** For each tumour, as a ratio to the truth. */
export interface Estimates {
  voiest: number[];
  /** VOIest's local background. */
  background: number[];
  suvAvg: number[];
  /** The plain mean of every voxel that the tumour touches. */
  suvTouched: number[];
  suvPeak: number[];
  /** Of the 8:1 phantom's central tumours only, and only up to the settled iteration. */
  pgtm?: number[];
  /** The same with the product's smaller perturbation, for noise-free data at the usual iteration. */
  gentlePgtm?: number[];
}

export interface Measurements {
  byIteration: Record<number, Estimates>;
  /** For the 8:1 phantom at the usual iteration, by the volume's error in percent or the shift's name. */
  byOutlineError: Record<string, Estimates & { matrix: TransferMatrix }>;
}

const isCentral = ({ centreMm: [x, y] }: Sphere): boolean => x === 0 && y === 0;

/** In standard errors. */
const WEIGHTS_SETTLED_BELOW = 0.01;

type Truth = NonNullable<SimulatedSpect["torso"]>;

async function estimate(data: FitData, spheres: Sphere[], truth: Truth): Promise<Estimates> {
  const outlines = sphereOutlines(spheres);
  const estimates: Estimates = { voiest: [], background: [], suvAvg: [], suvTouched: [], suvPeak: [] };
  for (const lesion of outlines.lesions) {
    const voi = placeVoi([lesion], outlines, data.operator.layout, data.acquisition.response as Response);
    const tissues = voiTissues(voi, outlines);
    const { coefficients } = await withWorkspace(data.threads, async (workspace) =>
      fitTissues(data, await tissueModel(workspace, data, voi, tissues), WEIGHTS_SETTLED_BELOW),
    );
    const image = unpackImage(data.operator.layout, data.image, voi.box);
    const { imageMean, imagePeak } = imageMeasures(image, image, lesion, outlines);
    estimates.voiest.push(coefficients[0] / truth.concentration);
    estimates.background.push(coefficients[tissues.findIndex(({ label }) => label === 0)] / truth.background);
    estimates.suvAvg.push(imageMean / truth.concentration);
    estimates.suvTouched.push(weightedMean(image.data, tissues[0].fractions.map(Math.sign)) / truth.concentration);
    estimates.suvPeak.push(imagePeak / truth.concentration);
  }
  return estimates;
}

function wrongOutlines(spheres: Sphere[]): [string, Sphere[]][] {
  const changed = (change: (sphere: Sphere) => Partial<Sphere>): Sphere[] =>
    spheres.map((sphere) => ({ ...sphere, ...change(sphere) }));
  return [
    ...VOLUME_ERRORS_PERCENT.map((percent): [string, Sphere[]] => [
      `${percent}`,
      changed(({ diameterMm }) => ({ diameterMm: diameterMm * Math.cbrt(1 + percent / 100) })),
    ]),
    ...Object.entries(SHIFTS_MM).map(([name, shiftMm]): [string, Sphere[]] => [
      name,
      changed(({ centreMm }) => ({ centreMm: vec3((axis) => centreMm[axis] + shiftMm[axis]) })),
    ]),
  ];
}

function stopsFor({ stops, usual, everyUpTo }: Design, phantom: Phantom, isNoisy: boolean): number[] {
  if (phantom !== "8:1" && phantom !== "4:1") return [usual];
  return isNoisy ? stops : [...range(1, everyUpTo + 1), ...stops.filter((stop) => stop > everyUpTo)];
}

/** Adds pGTM, and both methods with wrong outlines. Those take the noise-free matrices, where they are known by now. */
async function compareMethods(
  design: Design,
  osem: StoppedOsem,
  data: FitData,
  truth: Truth,
  measured: Measurements,
  noisefree?: Measurements,
): Promise<void> {
  const { usual, settled } = design;
  const centralRegions = (spheres: Sphere[]): Region[] =>
    paperRegions(data, sphereOutlines(spheres.filter((_, order) => isCentral(truth.spheres[order]))));
  const ratios = (matrix: TransferMatrix, regions: Region[], stop: number): number[] =>
    correctTumours(matrix, regions, osem.images.get(stop) as Float32Array).map((value) => value / truth.concentration);

  const exact = centralRegions(truth.spheres);
  const stops = design.stops.filter((stop) => stop <= settled);
  for (const [order, matrix] of (await paperMatrices(osem, data, exact, stops)).entries()) {
    measured.byIteration[stops[order]].pgtm = ratios(matrix, exact, stops[order]);
  }
  if (!noisefree) {
    const [matrix] = await paperMatrices(osem, data, exact, [usual], PERTURBATION);
    measured.byIteration[usual].gentlePgtm = ratios(matrix, exact, usual);
  }
  for (const [name, spheres] of wrongOutlines(truth.spheres)) {
    const regions = centralRegions(spheres);
    const matrix = noisefree?.byOutlineError[name].matrix ?? (await paperMatrices(osem, data, regions, [usual]))[0];
    measured.byOutlineError[name] = {
      ...(await estimate(data, spheres, truth)),
      pgtm: ratios(matrix, regions, usual),
      matrix,
    };
  }
}

/** Realisation 0 has no noise, and the others are given its results. */
async function measure(
  design: Design,
  phantom: Phantom,
  realisation: number,
  simulated: SimulatedSpect,
  run: RunOptions,
  noisefree?: Measurements,
): Promise<Measurements> {
  const { camera, mu } = simulated;
  const truth = simulated.torso as Truth;
  const seed = 1000 * Object.keys(PHANTOMS).indexOf(phantom) + realisation;
  const scan = realisation > 0 ? await withNoise(simulated.noisefree, seed, run.threads) : simulated.noisefree;
  const stops = stopsFor(design, phantom, realisation > 0);
  return withWorkspace(run.threads, async (workspace) => {
    const osem = await stoppedOsem(workspace, { scan, camera, attenuation: { mu } }, { ...run, ...design, stops });
    const measured: Measurements = { byIteration: {}, byOutlineError: {} };
    for (const stop of stops) {
      measured.byIteration[stop] = await withWorkspace(run.threads, async (owner) =>
        estimate(await osem.dataAt(owner, stop), truth.spheres, truth),
      );
    }
    if (phantom === "8:1")
      await compareMethods(design, osem, await osem.dataAt(workspace, design.usual), truth, measured, noisefree);
    return measured;
  });
}

/** A phantom without noise, and its noisy realisations. A lumpy one has new lumps in each. */
export async function measurePhantom(
  { isQuick, step }: StudyContext,
  phantom: Phantom,
): Promise<{ noisefree: Measurements; noisy: Measurements[] }> {
  const design = designOf(isQuick);
  const all: Measurements[] = [];
  let simulated: SimulatedSpect | undefined;
  for (const realisation of range(design.realisations + 1)) {
    const name = `${phantom}, ${realisation > 0 ? `realisation ${realisation}` : "without noise"}`;
    all.push(
      await step(name, PHANTOMS[phantom], async (run) => {
        if (!simulated || phantom === "lumpy") {
          simulated = await simulateSpect({
            ...design.acquisition,
            ...PHANTOMS[phantom],
            seed: realisation + 1,
            ...run,
          });
        }
        return measure(design, phantom, realisation, simulated, run, all[0]);
      }),
    );
  }
  return { noisefree: all[0], noisy: all.slice(1) };
}

/** One estimator's values at one iteration, over all realisations. */
export function pooled(realisations: Measurements[], iteration: number, estimator: keyof Estimates): number[] {
  return realisations.flatMap(({ byIteration }) => byIteration[iteration][estimator] as number[]);
}
