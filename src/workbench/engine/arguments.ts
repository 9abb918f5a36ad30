// An analysis as the arguments of its command, so that the page and the command line run the same code.
import { InputError } from "../../core/errors.ts";
import { encodeBidsTable } from "../../formats/curve-table.ts";
import type { OutputFiles } from "../../formats/input-file.ts";
import { encodeJson } from "../../formats/results-files.ts";
import { requireBuiltIn } from "../../jobs/camera.ts";
import { type Analysis, itemUsedAs, SCAN_USE, USES, type Use } from "../analysis/analysis.ts";
import type { MadeOptions } from "../analysis/command.ts";
import { parseOptions } from "../analysis/fields.ts";
import type { DroppedFiles } from "./blob-files.ts";
import { DroppedInputs } from "./dropped.ts";

const CAMERA_FILE = "workbench-camera.json";
const BLOOD_STEM = "workbench-blood";

/** Files that the page made, and the options that name them. */
export interface Made {
  options: MadeOptions;
  files: OutputFiles;
}

export function typedFiles({ builtInCamera, pastedBlood }: Analysis): Made {
  if (pastedBlood) {
    const files = encodeBidsTable({ kind: "blood", blood: pastedBlood }, BLOOD_STEM);
    return { options: { blood: `${BLOOD_STEM}.tsv` }, files };
  }
  if (!builtInCamera) return { options: {}, files: {} };
  const { name, sensitivity } = builtInCamera;
  if (!sensitivity) return { options: { camera: name }, files: {} };
  // Reading the file checks the sensitivity, as it does any camera's.
  const camera = { ...requireBuiltIn(name), sensitivityCpsPerMBq: Number(sensitivity) || sensitivity };
  return { options: { camera: CAMERA_FILE }, files: { [CAMERA_FILE]: encodeJson(camera) } };
}

export function commandArguments<Flags>(
  files: DroppedFiles,
  analysis: Analysis,
  made: Made = typedFiles(analysis),
): { path: string; flags: Flags; inputs: DroppedInputs } {
  const pathOf = (use: Use): string | undefined => made.options[use] ?? itemUsedAs(analysis, use)?.paths[0];
  const path = pathOf(SCAN_USE[analysis.job]);
  if (!path) throw new InputError(`Choose the file to use as “${USES[SCAN_USE[analysis.job]].title}”.`);
  const tables = analysis.inputs.filter(({ use }) => use === "blood").map(({ item }) => item.paths[0]);
  const flags = {
    ...parseOptions(analysis.job, analysis.options),
    ...Object.fromEntries((["ct", "mu", "camera", "labels"] as const).map((use) => [use, pathOf(use)])),
    vesselMask: pathOf("vessel-mask"),
    blood: made.options.blood ? [made.options.blood] : tables,
  };
  // The command line refuses these together, and the library would ignore one of them.
  if (analysis.options["no-attenuation"] && (pathOf("ct") || pathOf("mu"))) {
    throw new InputError("--no-attenuation is ticked, but a CT or attenuation map is in use. Keep one of the two.");
  }
  return { path, flags: flags as Flags, inputs: new DroppedInputs(files, analysis.inputs, made.files) };
}
