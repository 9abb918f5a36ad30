import { withWorkspace } from "../compute/workspace.ts";
import { InputError } from "../core/errors.ts";
import type { Volume } from "../core/grid.ts";
import { resultsHeader } from "../core/results.ts";
import { prepareAcquisition } from "./acquisition.ts";
import { imageMeasures } from "./image-measures.ts";
import { imageGrid } from "./layout.ts";
import type { Outlines } from "./outlines.ts";
import { finishImage, reconstructSettings, runReconstruction } from "./reconstruct.ts";
import { type LesionResult, lesionResult, type QuantifySettings, type SpectResults } from "./results.ts";
import type { ReconstructOptions, SpectStudy } from "./study.ts";
import { prepareFitData } from "./voi/patch-fit.ts";
import { checkLesions, placeVois } from "./voi/placement.ts";
import { fitVoi, type VoiFit } from "./voi/voiest.ts";

export type QuantifyOptions = ReconstructOptions;

export interface SpectQuantification {
  results: SpectResults;
  image: Volume;
  /** In 1/cm. */
  mu: Volume;
  fits: VoiFit[];
}

/** Each lesion's activity concentration, fitted to the projections. */
export function quantifySpect(
  study: SpectStudy,
  outlines: Outlines,
  options: QuantifyOptions = {},
): Promise<SpectQuantification> {
  const { threads, onProgress } = options;
  return withWorkspace(threads, async (workspace) => {
    const acquisition = await prepareAcquisition(study, options);
    const { response, calibration, geometry, mu, warnings } = acquisition;
    if (!response)
      throw new InputError(
        "Undoing the blur needs the camera's resolution: give --camera, with a collimator or a psf.",
      );
    checkLesions(outlines.lesions, acquisition);
    const settings: QuantifySettings = {
      ...reconstructSettings(study, acquisition, options),
      method: "voiest",
      lesions: outlines.lesions.map(({ label }) => label),
    };

    const reconstruction = await runReconstruction(workspace, acquisition, settings, options);
    const data = await prepareFitData(workspace, reconstruction);
    const vois = placeVois(outlines, reconstruction.operator.layout, response);
    const fits: VoiFit[] = [];
    for (const voi of vois) {
      onProgress?.("Fitting", fits.length / vois.length);
      fits.push(await fitVoi(data, voi, outlines, threads));
    }

    const image = await finishImage(reconstruction, threads);
    const lesions = outlines.lesions.map((lesion): LesionResult => {
      const fit = fits.find(({ voi }) => voi.lesions.includes(lesion)) as VoiFit;
      return lesionResult(
        fit,
        fit.voi.lesions.indexOf(lesion),
        imageMeasures(image, imageGrid(geometry), lesion, outlines),
        calibration,
      );
    });
    const results = {
      ...resultsHeader(settings, warnings),
      unit: calibration.unit,
      referenceTime: calibration.referenceTime,
      lesions,
    };
    return { results, image, mu, fits };
  });
}
