import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import type { InputFile, OutputFiles } from "../formats/input-file.ts";
import { encodeLabels } from "../formats/labels.ts";
import { fitChoices, outlineStudyPoints, type QuantifyArguments, readGivenLabels } from "../jobs/spect-outlines.ts";
import { readBeds, reconstructOptions } from "../jobs/spect-study.ts";
import { lesionTable, spectResultFiles } from "../report/spect-report.ts";
import { quantifySpectBeds } from "../spect/beds.ts";
import { labelOutlines, type Outlines, sphereOutlines } from "../spect/outlines.ts";
import type { SpectStudy } from "../spect/study.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { printLine, printTable, printWarnings, showProgress } from "./terminal.ts";

/** Not "labels", which would replace the user's own where the results go into the study's folder. */
const POINT_LABELS = "point-labels";

async function readOutlines(
  projections: InputFile,
  study: SpectStudy,
  stated: QuantifyArguments,
  inputs: Inputs,
): Promise<{ outlines: Outlines; warnings: string[]; files?: OutputFiles }> {
  const { point, sphere, lesions } = stated;
  if (point) {
    const found = await outlineStudyPoints(study, point, reconstructOptions(stated, showProgress));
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

export async function runQuantify(path: string, stated: QuantifyArguments & { out: string }): Promise<void> {
  const inputs = new Inputs();
  const projections = await inputs.open(path, "projections");
  const beds = await readBeds(projections, stated, inputs);
  const { outlines, warnings, files } = await readOutlines(projections, beds[0], stated, inputs);
  const quantification = await quantifySpectBeds(beds, outlines, {
    ...reconstructOptions(stated, showProgress),
    ...fitChoices(stated),
  });
  const { results } = quantification;
  results.warnings.push(...warnings);
  Object.assign(results.provenance.settings, { pointsMm: stated.point });
  results.provenance.inputs = await inputs.checksums();
  await writeOutputs(stated.out, { ...(await spectResultFiles(quantification)), ...files }, inputs);
  const { columns, rows } = lesionTable(results);
  printTable(columns, rows);
  printWarnings(results.warnings);
  if (stated.point) {
    const again = `--labels ${join(stated.out, `${POINT_LABELS}.nii.gz`)} --lesions ${results.provenance.settings.lesions.join(",")}`;
    printLine(`Review the outlines. To use them again: ${again}`);
  }
  printLine(`Report: ${join(stated.out, "report.html")}`);
}
