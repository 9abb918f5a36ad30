import { Workspace } from "../compute/workspace.ts";
import { InputError } from "../core/errors.ts";
import type { Vec3, Volume } from "../core/grid.ts";
import { resultsHeader } from "../core/results.ts";
import { type Acquisition, withAnatomyMoved } from "./acquisition.ts";
import { fitByGtm } from "./gtm/estimate.ts";
import { orientedAcquisition } from "./orientation.ts";
import type { Outlines } from "./outlines.ts";
import {
  finishImage,
  type Reconstruction,
  reconstructSettings,
  runReconstruction,
  type SpectImage,
} from "./reconstruct.ts";
import { commonShift, isAnatomyShifted } from "./registration.ts";
import type { Response } from "./response.ts";
import { type LesionFit, lesionResults, type QuantifySettings, type SpectResults } from "./results.ts";
import type { FitChoices, ReconstructOptions, SpectStudy } from "./study.ts";
import type { FitOptions, VoiFit } from "./voi/align.ts";
import { fitOrRecall } from "./voi/fit-memory.ts";
import { fitWarnings } from "./voi/goodness.ts";
import { type FitData, prepareFitData } from "./voi/patch-fit.ts";
import { checkLesions, groupLesions } from "./voi/placement.ts";

export type QuantifyOptions = ReconstructOptions & FitChoices;

export interface SpectQuantification {
  results: SpectResults;
  image: Volume;
  /** In 1/cm. */
  mu: Volume;
  fits: LesionFit[];
}

/** A study that is reconstructed once and then fitted to any outlines, as an editor needs. */
export interface SpectAnalysis extends SpectImage {
  /** In 1/cm. */
  mu: Volume;
  /** Await each call before the next. */
  quantify(outlines: Outlines, choices?: FitChoices): Promise<SpectQuantification>;
  /** Frees the working memory. */
  close(): void;
}

interface Reconstructed {
  workspace: Workspace;
  reconstruction: Reconstruction;
  data: FitData;
  image: Volume;
}

async function reconstructForFits(
  study: SpectStudy,
  acquisition: Acquisition,
  options: ReconstructOptions,
): Promise<Reconstructed> {
  const workspace = new Workspace(options.threads);
  try {
    const settings = reconstructSettings(study, acquisition, options);
    const reconstruction = await runReconstruction(workspace, acquisition, settings, options);
    const data = await prepareFitData(workspace, reconstruction);
    return { workspace, reconstruction, data, image: await finishImage(reconstruction, options.threads) };
  } catch (error) {
    workspace.dispose();
    throw error;
  }
}

async function fitAll(
  data: FitData,
  outlines: Outlines,
  options: FitOptions,
  { onProgress }: ReconstructOptions,
): Promise<VoiFit[]> {
  const groups = groupLesions(outlines.lesions, data.acquisition.geometry, data.acquisition.response as Response);
  const fits: VoiFit[] = [];
  for (const lesions of groups) {
    onProgress?.("Fitting", fits.length / groups.length);
    fits.push(await fitOrRecall(data, lesions, outlines, options));
  }
  return fits;
}

async function acquisitionForFits(study: SpectStudy, options: ReconstructOptions): Promise<Acquisition> {
  const acquisition = await orientedAcquisition(study, options);
  if (!acquisition.response) {
    throw new InputError("Undoing the blur needs the camera's resolution: give --camera, with a collimator or a psf.");
  }
  return acquisition;
}

async function analyse(
  study: SpectStudy,
  acquisition: Acquisition,
  options: ReconstructOptions,
): Promise<SpectAnalysis> {
  const asGiven = await reconstructForFits(study, acquisition, options);
  const { settings } = asGiven.reconstruction;
  const { unit, referenceTime } = acquisition.calibration;
  let last: { key: string; moved?: Reconstructed } | undefined;

  /** The reconstruction with the attenuation map moved, if the projections say that it should be. */
  async function withMovedMap(shiftMm: Vec3): Promise<Reconstructed | undefined> {
    if (last?.key === String(shiftMm)) return last.moved;
    last?.moved?.workspace.dispose();
    last = undefined;
    const moved = (await isAnatomyShifted(acquisition, shiftMm, options.threads))
      ? await reconstructForFits(study, withAnatomyMoved(acquisition, shiftMm), options)
      : undefined;
    last = { key: String(shiftMm), moved };
    return moved;
  }

  async function quantify(outlines: Outlines, choices: FitChoices = {}): Promise<SpectQuantification> {
    const { method = "voiest", background = "adaptive", isPositionFixed = false } = choices;
    const outlineWarnings = checkLesions(outlines.lesions, acquisition);
    const fitOptions = { isAdaptive: background === "adaptive", isFixed: isPositionFixed };
    let fits = await fitAll(asGiven.data, outlines, fitOptions, options);
    const expectedShiftMm = commonShift(fits);
    const moved = expectedShiftMm && (await withMovedMap(expectedShiftMm));
    const { reconstruction, data, image } = moved ?? asGiven;
    // One lesion's shift says nothing new about itself, unless the map has moved.
    if (moved || (expectedShiftMm && fits.filter(({ isLost }) => !isLost).length > 1))
      fits = await fitAll(data, outlines, { ...fitOptions, expectedShiftMm }, options);
    const solved =
      method === "voiest"
        ? fits
        : await fitByGtm(reconstruction, data, outlines, fits, { ...options, ...fitOptions, method });

    const used: QuantifySettings = {
      ...settings,
      method,
      background,
      isPositionFixed,
      lesions: outlines.lesions.map(({ label }) => label),
    };
    const results: SpectResults = {
      ...resultsHeader(used, [...acquisition.warnings, ...outlineWarnings, ...fits.flatMap(fitWarnings)]),
      unit,
      referenceTime,
      attenuationShiftMm: moved ? expectedShiftMm : [0, 0, 0],
      lesions: lesionResults(outlines, solved, image, acquisition),
    };
    return { results, image, mu: data.acquisition.mu, fits: solved };
  }

  return {
    image: asGiven.image,
    mu: acquisition.mu,
    unit,
    referenceTime,
    settings,
    warnings: acquisition.warnings,
    quantify,
    close(): void {
      asGiven.workspace.dispose();
      last?.moved?.workspace.dispose();
    },
  };
}

/** Reconstructs a study, and keeps what a fit needs until the analysis is closed. */
export async function openSpectAnalysis(study: SpectStudy, options: ReconstructOptions = {}): Promise<SpectAnalysis> {
  return analyse(study, await acquisitionForFits(study, options), options);
}

/** Each lesion's activity concentration, fitted to the projections. */
export async function quantifySpect(
  study: SpectStudy,
  outlines: Outlines,
  options: QuantifyOptions = {},
): Promise<SpectQuantification> {
  const acquisition = await acquisitionForFits(study, options);
  // A lesion in the wrong place is refused before the reconstruction, not after it.
  checkLesions(outlines.lesions, acquisition);
  const analysis = await analyse(study, acquisition, options);
  try {
    return await analysis.quantify(outlines, options);
  } finally {
    analysis.close();
  }
}
