import { join } from "node:path";
import type { QuantifyArguments } from "../jobs/spect-outlines.ts";
import { POINT_LABELS, quantifySpectFiles } from "../jobs/spect-quantify.ts";
import { lesionTable } from "../report/spect-report.ts";
import { Inputs } from "./inputs.ts";
import { requireOwnFolder, writeResults } from "./results-folder.ts";
import { printLine, printTable, printWarnings, showProgress } from "./terminal.ts";

export async function runQuantify(path: string, stated: QuantifyArguments & { out: string }): Promise<void> {
  await requireOwnFolder(stated.out, "spect quantify");
  const inputs = new Inputs();
  const { results, files } = await quantifySpectFiles(path, stated, inputs, showProgress);
  await writeResults(stated.out, "spect quantify", files, inputs);
  const { columns, rows } = lesionTable(results);
  printTable(columns, rows);
  printWarnings(results.warnings);
  if (stated.point) {
    const again = `--labels ${join(stated.out, `${POINT_LABELS}.nii.gz`)} --lesions ${results.provenance.settings.lesions.join(",")}`;
    printLine(`Review the outlines. To use them again: ${again}`);
  }
  printLine(`Report: ${join(stated.out, "report.html")}`);
}
