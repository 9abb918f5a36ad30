import { InputError } from "../core/errors.ts";
import type { RunOptions } from "../core/progress.ts";
import type { InputFile, OutputFiles } from "../formats/input-file.ts";
import { encodeLabels } from "../formats/labels.ts";
import { spectResultFiles } from "../report/spect-report.ts";
import { quantifySpectBeds } from "../spect/beds.ts";
import { labelOutlines, type Outlines, sphereOutlines } from "../spect/outlines.ts";
import type { SpectResults } from "../spect/results.ts";
import type { SpectStudy } from "../spect/study.ts";
import type { JobInputs } from "./inputs.ts";
import { fitChoices, outlineStudyPoints, type QuantifyArguments, readGivenLabels } from "./spect-outlines.ts";
import { readBeds, reconstructOptions } from "./spect-study.ts";

/** Not "labels", which would replace the user's own where the results go into the study's folder. */
export const POINT_LABELS: string = "point-labels";

async function readOutlines(
  projections: InputFile,
  study: SpectStudy,
  stated: QuantifyArguments,
  inputs: JobInputs,
  onProgress: RunOptions["onProgress"],
): Promise<{ outlines: Outlines; warnings: string[]; files?: OutputFiles }> {
  const { point, sphere, lesions } = stated;
  if (point) {
    const found = await outlineStudyPoints(study, point, reconstructOptions(stated, onProgress));
    const files = await encodeLabels(found.labelMap, POINT_LABELS);
    return { outlines: labelOutlines(found.labelMap, found.lesions), warnings: found.warnings, files };
  }
  if (sphere) {
    if (lesions) throw new InputError("--lesions picks labels from --labels, not from --sphere.");
    const spheres = sphere.map(([x, y, z, diameterMm]) => ({ centreMm: [x, y, z] as const, diameterMm }));
    return { outlines: sphereOutlines(spheres), warnings: [] };
  }
  const drawn = await readGivenLabels(projections, study, stated, inputs);
  return { outlines: labelOutlines(drawn, lesions), warnings: drawn.warnings };
}

/** The results of `spect quantify`, and everything that it writes. */
export async function quantifySpectFiles(
  path: string,
  stated: QuantifyArguments,
  inputs: JobInputs,
  onProgress: RunOptions["onProgress"],
): Promise<{ results: SpectResults; files: OutputFiles }> {
  const projections = await inputs.open(path, "projections");
  const beds = await readBeds(projections, stated, inputs);
  const { outlines, warnings, files } = await readOutlines(projections, beds[0], stated, inputs, onProgress);
  const quantification = await quantifySpectBeds(beds, outlines, {
    ...reconstructOptions(stated, onProgress),
    ...fitChoices(stated),
  });
  const { results } = quantification;
  results.warnings.push(...warnings);
  Object.assign(results.provenance.settings, { pointsMm: stated.point });
  results.provenance.inputs = await inputs.checksums();
  return { results, files: { ...(await spectResultFiles(quantification)), ...files } };
}
