import { basename, dirname } from "node:path";
import type { ReadAnyOptions } from "../formats/any-file.ts";
import { convertFile } from "../formats/convert.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { printLine, printWarnings } from "./terminal.ts";

export async function runConvert(path: string, out: string, flags: ReadAnyOptions): Promise<void> {
  const inputs = new Inputs();
  const { files, warnings } = await convertFile(await inputs.open(path, "input"), basename(out), flags);
  await writeOutputs(dirname(out), files, inputs);
  printWarnings(warnings);
  const count = Object.keys(files).length;
  printLine(`Wrote ${out}${count > 1 ? ` (${count} files)` : ""}.`);
}
