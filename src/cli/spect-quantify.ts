import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import { readLabelNames } from "../formats/label-names.ts";
import { readVolume } from "../formats/volume.ts";
import { lesionTable, spectResultFiles } from "../report/spect-report.ts";
import { labelOutlines, type Outlines, sphereOutlines } from "../spect/outlines.ts";
import { quantifySpect } from "../spect/quantify.ts";
import type { FitChoices } from "../spect/study.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { readStudy, reconstructOptions, type StudyArguments } from "./spect-study.ts";
import { printLine, printTable, printWarnings } from "./terminal.ts";

interface QuantifyArguments extends StudyArguments {
  labels?: string;
  lesions?: number[];
  sphere?: number[][];
  point?: number[][];
  fixedPosition?: boolean;
  method?: FitChoices["method"];
  background?: FitChoices["background"];
}

async function readOutlines({ labels, lesions, sphere }: QuantifyArguments, inputs: Inputs): Promise<Outlines> {
  if (labels) {
    const file = await inputs.open(labels, "labels");
    return labelOutlines({ volume: await readVolume(file), names: await readLabelNames(file) }, lesions);
  }
  if (lesions) throw new InputError("--lesions picks labels from --labels, which is missing.");
  if (!sphere) throw new InputError("Say where the lesions are, with --labels, --sphere or --point.");
  return sphereOutlines(sphere.map(([x, y, z, diameterMm]) => ({ centreMm: [x, y, z], diameterMm })));
}

export async function runQuantify(path: string, stated: QuantifyArguments): Promise<void> {
  const inputs = new Inputs();
  const study = await readStudy(path, stated, inputs);
  const clicked =
    stated.point && (await (await import("./spect-points.ts")).outlineClicks(study, stated.point, stated));
  const outlines = clicked?.outlines ?? (await readOutlines(stated, inputs));
  const quantification = await quantifySpect(study, outlines, {
    ...reconstructOptions(stated),
    method: stated.method,
    background: stated.background,
    isPositionFixed: stated.fixedPosition,
  });
  const { results } = quantification;
  results.warnings.push(...(clicked?.warnings ?? []));
  Object.assign(results.provenance.settings, { pointsMm: stated.point });
  results.provenance.inputs = await inputs.checksums();
  await writeOutputs(stated.out, { ...(await spectResultFiles(quantification)), ...clicked?.files }, inputs);
  const { columns, rows } = lesionTable(results);
  printTable(columns, rows);
  printWarnings(results.warnings);
  if (clicked) printLine(clicked.note);
  printLine(`Report: ${join(stated.out, "report.html")}`);
}
