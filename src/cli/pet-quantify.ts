import { type PetFlags, quantifyPetFiles } from "../jobs/pet-quantify.ts";
import { petFiles } from "../report/pet-files.ts";
import { petRegionTable, petSummary } from "../report/pet-summary.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { printLine, printTable, printWarnings, showProgress } from "./terminal.ts";
import { gzipImage } from "./zlib.ts";

export async function petQuantify(path: string, flags: PetFlags & { out: string }): Promise<void> {
  const inputs = new Inputs();
  const quantification = await quantifyPetFiles(path, flags, inputs, showProgress);
  const { results } = quantification;
  await writeOutputs(flags.out, await petFiles(quantification, gzipImage), inputs);

  for (const line of petSummary(results)) printLine(line);
  const { columns, rows } = petRegionTable(results);
  if (rows.length > 0) printTable(columns, rows);
  printWarnings(results.warnings);
}
