import { smoothVolume } from "../compute/smooth.ts";
import { type SharedFloats, type Workspace, withWorkspace } from "../compute/workspace.ts";
import type { Camera } from "../core/camera.ts";
import { requireInRange, requireIntegerInRange } from "../core/errors.ts";
import { type Volume, voxelVolumeMl } from "../core/grid.ts";
import { sampleNearest } from "../core/resample.ts";
import { factsOf, type ImageFacts } from "../formats/image-facts.ts";
import type { Acquisition } from "./acquisition.ts";
import { tubeVoltage } from "./attenuation.ts";
import type { SpectUnit } from "./calibration.ts";
import { createLayout, packProjections, unpackImage } from "./layout.ts";
import { type MonteCarloProjector, monteCarloProjector } from "./monte-carlo/projector.ts";
import type { MonteCarloSettings } from "./monte-carlo/settings.ts";
import type { Operator } from "./operator.ts";
import { orientedAcquisition } from "./orientation.ts";
import { type Osem, prepareOsem } from "./osem.ts";
import { analyticProjector } from "./projector.ts";
import { PERFECT_RESPONSE } from "./response.ts";
import { createScatterModel, type ScatterModel } from "./scatter.ts";
import { monteCarloScatter } from "./scatter-monte-carlo.ts";
import type { ReconstructOptions, ScatterMethod, SpectStudy } from "./study.ts";
import { findSupport } from "./support.ts";

export interface ReconstructSettings {
  camera: Camera;
  attenuation: "mu" | "ct" | "none";
  kVp?: number;
  windowKeV: [number, number][];
  photopeakKeV?: number;
  scatter: ScatterMethod;
  scatterFactor?: number;
  monteCarlo?: MonteCarloSettings;
  iterations: number;
  subsets: number;
  postFilterFwhmMm: number;
  rows: [number, number];
  radiusRangeMm?: [number, number];
  secondsPerView?: number;
  radionuclide?: string;
  decayTo: "scan" | "injection";
  hoursSinceInjection?: number;
  injectedMBq?: number;
  weightKg?: number;
}

export interface SpectImage {
  image: Volume & ImageFacts;
  unit: SpectUnit;
  /** The moment that activity refers to, where it is known. */
  referenceTime?: string;
  settings: ReconstructSettings;
  warnings: string[];
}

/** A finished OSEM with its model, as the estimators need it. Its arrays live as long as its workspace. */
export interface Reconstruction {
  acquisition: Acquisition;
  settings: ReconstructSettings;
  operator: Operator;
  osem: Osem;
  scatter: ScatterModel;
  counts: SharedFloats;
  image: SharedFloats;
}

const FEWEST_VIEWS_PER_SUBSET = 3;

export function reconstructSettings(
  { attenuation }: SpectStudy,
  acquisition: Acquisition,
  options: ReconstructOptions,
): ReconstructSettings {
  const { scan, geometry } = acquisition;
  const viewCount = geometry.anglesDeg.length;
  const { iterations = 10, subsets = Math.max(1, Math.min(10, Math.floor(viewCount / FEWEST_VIEWS_PER_SUBSET))) } =
    options;
  return {
    camera: acquisition.camera,
    attenuation: attenuation === "none" ? "none" : "mu" in attenuation ? "mu" : "ct",
    kVp: tubeVoltage(attenuation),
    windowKeV: acquisition.peak.rangesKeV,
    photopeakKeV: acquisition.photopeakKeV,
    scatter: acquisition.scatter,
    scatterFactor: options.scatterFactor,
    monteCarlo: acquisition.monteCarlo,
    iterations: requireIntegerInRange("--iterations", iterations, 1, 1000),
    subsets: requireIntegerInRange("--subsets", subsets, 1, viewCount),
    postFilterFwhmMm: requireInRange("--post-filter", options.postFilterFwhmMm ?? 0, 0, 100),
    rows: acquisition.rows,
    radiusRangeMm: scan.geometry.radiiMm && [Math.min(...geometry.radiiMm), Math.max(...geometry.radiiMm)],
    secondsPerView: scan.secondsPerView,
    radionuclide: scan.radionuclide,
    decayTo: options.decayTo ?? "scan",
    hoursSinceInjection: acquisition.calibration.hoursSinceInjection,
    injectedMBq: scan.injectedMBq,
    weightKg: scan.weightKg,
  };
}

/** With Monte Carlo, `operator` is its primary part: scatter enters OSEM as an added term. */
async function createOperator(
  workspace: Workspace,
  acquisition: Acquisition,
): Promise<{ operator: Operator; photons?: MonteCarloProjector }> {
  const { geometry, peak, windowScatter, mu, waterPerCm, calibration, response = PERFECT_RESPONSE } = acquisition;
  const layout = createLayout(
    geometry,
    findSupport(geometry, { counts: peak.counts, scatter: windowScatter, mu, waterPerCm }),
  );
  const gains = calibration.countsPerMl.map((perMl) => perMl * voxelVolumeMl(layout.grid));
  const { monteCarlo, camera } = acquisition;
  const photons =
    monteCarlo && (await monteCarloProjector(workspace, layout, { ...monteCarlo, camera, muPerCm: mu.data, gains }));
  return {
    photons,
    operator: photons?.primary ?? (await analyticProjector(workspace, layout, { response, muPerCm: mu.data, gains })),
  };
}

export async function runReconstruction(
  workspace: Workspace,
  acquisition: Acquisition,
  settings: ReconstructSettings,
  { onProgress }: ReconstructOptions,
): Promise<Reconstruction> {
  onProgress?.("Reconstructing", 0);
  const { operator, photons } = await createOperator(workspace, acquisition);
  const osem = await prepareOsem(workspace, operator, settings.subsets);
  const state = osem.start(workspace, packProjections(workspace, operator.layout, acquisition.peak.counts));
  const scatter = photons
    ? await monteCarloScatter(workspace, photons, { osem, counts: state.counts, onProgress })
    : await createScatterModel(workspace, acquisition, operator);
  for (let iteration = 1; iteration <= settings.iterations; iteration++) {
    await osem.iterate(state, scatter.projections);
    await scatter.update?.(state.image, iteration, settings.iterations);
    onProgress?.("Reconstructing", iteration / settings.iterations);
  }
  return { acquisition, settings, operator, osem, scatter, counts: state.counts, image: state.image };
}

/** The image as users get it: filtered if they asked, on the whole matrix's grid, and with the facts that a file keeps. */
export async function finishImage(
  { acquisition, settings, operator, image }: Reconstruction,
  threads?: number,
): Promise<Volume & ImageFacts> {
  const { postFilterFwhmMm: fwhmMm } = settings;
  const live = unpackImage(operator.layout, image);
  const filtered = fwhmMm > 0 ? await smoothVolume(live, [fwhmMm, fwhmMm, fwhmMm], threads) : live;
  const { outputGrid, scan, calibration } = acquisition;
  const whole = filtered.shape[2] === outputGrid.shape[2] ? filtered : sampleNearest(filtered, outputGrid);
  return { ...whole, ...factsOf({ ...scan, ...calibration, modality: "NM" }) };
}

/** OSEM with attenuation, scatter and the collimator's response in the model. */
export function reconstructSpect(study: SpectStudy, options: ReconstructOptions = {}): Promise<SpectImage> {
  return withWorkspace(options.threads, async (workspace) => {
    const acquisition = await orientedAcquisition(study, options);
    const { calibration, warnings } = acquisition;
    const settings = reconstructSettings(study, acquisition, options);
    const image = await finishImage(
      await runReconstruction(workspace, acquisition, settings, options),
      options.threads,
    );
    return { image, unit: calibration.unit, referenceTime: calibration.referenceTime, settings, warnings };
  });
}
