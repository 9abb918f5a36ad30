import { basename, dirname } from "node:path";
import { InputError } from "../core/errors.ts";
import { encodeImage, imageFormatOf } from "../formats/write-image.ts";
import { readBeds, reconstructOptions, type StudyArguments } from "../jobs/spect-study.ts";
import { reconstructSpectBeds } from "../spect/beds.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { printLine, printWarnings, showProgress } from "./terminal.ts";

export async function runReconstruct(path: string, stated: StudyArguments & { out: string }): Promise<void> {
  const { out } = stated;
  if (!/\.(nii(\.gz)?|hv|h33|dcm)$/i.test(out))
    throw new InputError("--out must end in .nii.gz or .nii, in .hv or .h33 for Interfile, or in .dcm.");
  const inputs = new Inputs();
  const beds = await readBeds(await inputs.open(path, "projections"), stated, inputs);
  const { image, unit, referenceTime, settings, warnings } = await reconstructSpectBeds(
    beds,
    reconstructOptions(stated, showProgress),
  );
  await writeOutputs(dirname(out), await encodeImage(image, basename(out)), inputs);
  printWarnings(warnings);
  const written = imageFormatOf(out) === "dicom" && unit === "kBq/mL" ? "Bq/mL" : unit;
  const notes = [`scatter: ${settings.scatter}`, ...(beds.length > 1 ? [`${beds.length} beds`] : [])];
  printLine(`Wrote ${out} in ${written}${referenceTime ? ` at ${referenceTime}` : ""} (${notes.join("; ")}).`);
}
