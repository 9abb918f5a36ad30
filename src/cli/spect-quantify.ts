import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import { requireSameFrame } from "../formats/frame-of-reference.ts";
import type { InputFile } from "../formats/input-file.ts";
import { readLabels } from "../formats/labels.ts";
import { readStudyLabels } from "../formats/study-folder.ts";
import { lesionTable, spectResultFiles } from "../report/spect-report.ts";
import { attenuationSource } from "../spect/attenuation.ts";
import { quantifySpectBeds } from "../spect/beds.ts";
import { labelOutlines, type Outlines, sphereOutlines } from "../spect/outlines.ts";
import type { FitChoices, SpectStudy } from "../spect/study.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { readBeds, reconstructOptions, type StudyArguments } from "./spect-study.ts";
import { printLine, printTable, printWarnings } from "./terminal.ts";

interface QuantifyArguments extends StudyArguments {
  labels?: string;
  lesions?: number[];
  sphere?: number[][];
  point?: number[][];
  assumeAligned?: boolean;
  fixedPosition?: boolean;
  method?: FitChoices["method"];
  background?: FitChoices["background"];
}

async function readOutlines(
  projections: InputFile,
  { scan, attenuation }: SpectStudy,
  { labels, lesions, sphere, assumeAligned }: QuantifyArguments,
  inputs: Inputs,
): Promise<{ outlines: Outlines; warnings: string[] }> {
  if (sphere) {
    if (lesions) throw new InputError("--lesions picks labels from --labels, not from --sphere.");
    const spheres = sphere.map(([x, y, z, diameterMm]) => ({ centreMm: [x, y, z] as const, diameterMm }));
    return { outlines: sphereOutlines(spheres), warnings: [] };
  }
  const drawn = labels
    ? await readLabels(await inputs.open(labels, "labels"), scan.frameOfReferenceUid)
    : await readStudyLabels(projections);
  if (!drawn) throw new InputError("Say where the lesions are, with --labels, --sphere or --point.");
  if (!assumeAligned) requireSameFrame(drawn, [scan, attenuationSource(attenuation)]);
  return { outlines: labelOutlines(drawn, lesions), warnings: drawn.warnings };
}

export async function runQuantify(path: string, stated: QuantifyArguments): Promise<void> {
  const inputs = new Inputs();
  const projections = await inputs.open(path, "projections");
  const beds = await readBeds(projections, stated, inputs);
  const clicked =
    stated.point && (await (await import("./spect-points.ts")).outlineClicks(beds[0], stated.point, stated));
  const { outlines, warnings } = clicked ?? (await readOutlines(projections, beds[0], stated, inputs));
  const quantification = await quantifySpectBeds(beds, outlines, {
    ...reconstructOptions(stated),
    method: stated.method,
    background: stated.background,
    isPositionFixed: stated.fixedPosition,
  });
  const { results } = quantification;
  results.warnings.push(...warnings);
  Object.assign(results.provenance.settings, { pointsMm: stated.point });
  results.provenance.inputs = await inputs.checksums();
  await writeOutputs(stated.out, { ...(await spectResultFiles(quantification)), ...clicked?.files }, inputs);
  const { columns, rows } = lesionTable(results);
  printTable(columns, rows);
  printWarnings(results.warnings);
  if (clicked) printLine(clicked.note);
  printLine(`Report: ${join(stated.out, "report.html")}`);
}
