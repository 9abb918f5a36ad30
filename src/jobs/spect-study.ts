import { InputError } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";
import type { InputFile } from "../formats/input-file.ts";
import { readProjectionBeds, readProjections } from "../formats/projections.ts";
import { readStudyCt } from "../formats/study-folder.ts";
import { readVolume } from "../formats/volume.ts";
import { type StatedFacts, withStatedFacts } from "../spect/stated-facts.ts";
import type { Attenuation, ReconstructOptions, SpectStudy } from "../spect/study.ts";
import { openCamera } from "./camera.ts";
import type { JobInputs } from "./inputs.ts";

/** The options that every SPECT command shares, as commander names them. */
export interface StudyArguments
  extends StatedFacts,
    Pick<
      ReconstructOptions,
      | "scatter"
      | "scatterFactor"
      | "histories"
      | "seed"
      | "iterations"
      | "subsets"
      | "rows"
      | "decayTo"
      | "hoursSinceInjection"
      | "threads"
    > {
  mu?: string;
  ct?: string;
  attenuation: boolean;
  camera?: string;
  window?: number;
  postFilter?: number;
  angleZero?: ProjectionScan["angleZero"];
  kvp?: number;
}

async function readAttenuation(
  projections: InputFile,
  { frameOfReferenceUid }: ProjectionScan,
  { mu, ct, kvp, attenuation }: StudyArguments,
  inputs: JobInputs,
): Promise<Attenuation> {
  if (mu) return { mu: await readVolume(await inputs.open(mu, "attenuation map"), frameOfReferenceUid) };
  if (!attenuation) return "none";
  const image = ct
    ? await readVolume(await inputs.open(ct, "CT"), frameOfReferenceUid)
    : await readStudyCt(projections);
  if (image) return { ct: image, kVp: kvp };
  throw new InputError(
    "Give --ct or --mu. Without attenuation correction results read about 70% low in a thorax; --no-attenuation accepts that.",
  );
}

async function studiesOf(
  projections: InputFile,
  scans: ProjectionScan[],
  stated: StudyArguments,
  inputs: JobInputs,
): Promise<SpectStudy[]> {
  const { angleZero } = stated;
  const beds = withStatedFacts(scans, stated);
  const named = stated.camera === undefined ? undefined : await openCamera(stated.camera, inputs);
  const camera = angleZero ? { ...named, angleZero } : named;
  const attenuation = await readAttenuation(projections, beds[0], stated, inputs);
  return beds.map((scan) => ({ scan, camera, attenuation }));
}

/** One study for each bed position. A folder's own CT is used unless another is given. */
export async function readBeds(
  projections: InputFile,
  stated: StudyArguments,
  inputs: JobInputs,
): Promise<SpectStudy[]> {
  return studiesOf(projections, await readProjectionBeds(projections), stated, inputs);
}

/** For work that takes a single bed position. */
export async function readStudy(path: string, stated: StudyArguments, inputs: JobInputs): Promise<SpectStudy> {
  const projections = await inputs.open(path, "projections");
  return (await studiesOf(projections, [await readProjections(projections)], stated, inputs))[0];
}

export function reconstructOptions(
  stated: StudyArguments,
  onProgress: ReconstructOptions["onProgress"],
): ReconstructOptions {
  return { ...stated, windowKeV: stated.window, postFilterFwhmMm: stated.postFilter, onProgress };
}
