import { mean } from "d3-array";
import { InputError } from "../core/errors.ts";
import type { Vec3 } from "../core/grid.ts";
import { requireSameFrame } from "../formats/frame-of-reference.ts";
import type { InputFile } from "../formats/input-file.ts";
import { type Labels, readLabels } from "../formats/labels.ts";
import { readStudyLabels } from "../formats/study-folder.ts";
import { attenuationSource } from "../spect/attenuation.ts";
import { chooseWindows } from "../spect/energy-windows.ts";
import type { PointOutlines } from "../spect/point/outline-points.ts";
import type { FitChoices, ReconstructOptions, SpectStudy } from "../spect/study.ts";
import type { JobInputs } from "./inputs.ts";
import type { StudyArguments } from "./spect-study.ts";

/** The options of `spect quantify`, as commander names them. */
export interface QuantifyArguments extends StudyArguments, Pick<FitChoices, "method" | "background"> {
  labels?: string;
  lesions?: number[];
  sphere?: number[][];
  point?: Vec3[];
  assumeAligned?: boolean;
  fixedPosition?: boolean;
}

export function fitChoices({ method, background, fixedPosition }: QuantifyArguments): FitChoices {
  return { method, background, isPositionFixed: fixedPosition };
}

/** Those of `--labels`, or else the study folder's own. */
export async function readGivenLabels(
  projections: InputFile,
  { scan, attenuation }: SpectStudy,
  { labels, assumeAligned }: QuantifyArguments,
  inputs: JobInputs,
): Promise<Labels> {
  const drawn = labels
    ? await readLabels(await inputs.open(labels, "labels"), scan.frameOfReferenceUid)
    : await readStudyLabels(projections);
  if (!drawn) throw new InputError("Say where the lesions are, with --labels, --sphere or --point.");
  if (!assumeAligned) requireSameFrame(drawn, [scan, attenuationSource(attenuation)]);
  return drawn;
}

export async function outlineStudyPoints(
  { scan, camera, attenuation }: SpectStudy,
  pointsMm: Vec3[],
  options: ReconstructOptions,
): Promise<PointOutlines> {
  const { outlinePoints } = await import("../spect/point/outline-points.ts");
  const photopeakKeV =
    options.windowKeV ?? camera?.photopeakKeV ?? mean(chooseWindows(scan.windows).peak.rangesKeV.flat());
  return outlinePoints(attenuation, pointsMm, { ...options, photopeakKeV });
}
