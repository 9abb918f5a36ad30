import { basename, dirname } from "node:path";
import { InputError } from "../core/errors.ts";
import { encodeNifti, encodeNiftiGz } from "../formats/nifti.ts";
import { reconstructSpect } from "../spect/reconstruct.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { readStudy, reconstructOptions, type StudyArguments } from "./spect-study.ts";
import { printLine, printWarnings } from "./terminal.ts";

export async function runReconstruct(path: string, stated: StudyArguments): Promise<void> {
  const { out } = stated;
  if (!/\.nii(\.gz)?$/i.test(out)) throw new InputError("--out must end in .nii.gz or .nii.");
  const inputs = new Inputs();
  const { image, unit, referenceTime, settings, warnings } = await reconstructSpect(
    await readStudy(path, stated, inputs),
    reconstructOptions(stated),
  );
  await writeOutputs(
    dirname(out),
    { [basename(out)]: await (/\.gz$/i.test(out) ? encodeNiftiGz : encodeNifti)(image, unit) },
    inputs,
  );
  printWarnings(warnings);
  printLine(`Wrote ${out} in ${unit}${referenceTime ? ` at ${referenceTime}` : ""} (scatter: ${settings.scatter}).`);
}
