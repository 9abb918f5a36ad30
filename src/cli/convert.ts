import { lstat, readdir } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { InputError } from "../core/errors.ts";
import type { ReadAnyOptions } from "../formats/any-file.ts";
import { convertFile } from "../formats/convert.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { gzipInParallel } from "./parallel-gzip.ts";
import { writeSeriesFolder } from "./series-folder.ts";
import { printLine, printWarnings } from "./terminal.ts";

export async function runConvert(path: string, out: string, flags: ReadAnyOptions): Promise<void> {
  const inputs = new Inputs();
  const { files, warnings } = await convertFile(await inputs.open(path, "input"), basename(out), flags, gzipInParallel);
  const isFolder = !basename(out).includes(".");
  // Slices left from another series would be read with the new ones.
  if (isFolder && (await readdir(out).catch(() => [])).length > 0)
    throw new InputError(`The folder ${out} is not empty. Name a new one for the DICOM series.`);
  if (isFolder && !(await lstat(out).catch(() => undefined)))
    await writeSeriesFolder(dirname(out), basename(out), files);
  else await writeOutputs(dirname(out), files, inputs);
  printWarnings(warnings);
  const count = Object.keys(files).length;
  printLine(`Wrote ${out}${count > 1 ? ` (${count} files)` : ""}.`);
}
