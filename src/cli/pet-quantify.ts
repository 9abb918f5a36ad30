import { readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type PetFlags, quantifyPetFiles } from "../jobs/pet-quantify.ts";
import { ESTIMATE_LABELS } from "../pet/kinetics/estimates.ts";
import { petFiles } from "../report/pet-files.ts";
import { petRegionTable, petSummary } from "../report/pet-summary.ts";
import { Inputs } from "./inputs.ts";
import { requireOwnFolder, writeResults } from "./results-folder.ts";
import { printLine, printTable, printWarnings, showProgress } from "./terminal.ts";
import { gzipImage } from "./zlib.ts";

/** The files that only some runs write, if the folder holds an earlier run's results. */
async function earlierOptionalFiles(folder: string): Promise<string[]> {
  const earlier = await readFile(join(folder, "results.json"), "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  if (!earlier?.carotids) return [];
  const { glucoseMmolPerL, fit } = earlier.provenance?.settings ?? {};
  const maps = [...(glucoseMmolPerL ? ["cmrglc"] : []), ...(fit ? Object.keys(ESTIMATE_LABELS) : ["ki"])];
  return [...maps.map((name) => `${name}.nii.gz`), ...(earlier.regions?.length ? ["tacs.tsv", "tacs.json"] : [])];
}

export async function petQuantify(path: string, flags: PetFlags & { out: string }): Promise<void> {
  await requireOwnFolder(flags.out, "pet quantify");
  const inputs = new Inputs();
  const quantification = await quantifyPetFiles(path, flags, inputs, showProgress);
  const { results } = quantification;
  const files = await petFiles(quantification, gzipImage);
  const outdated = (await earlierOptionalFiles(flags.out)).filter((name) => !(name in files));
  await writeResults(flags.out, "pet quantify", files, inputs);
  // A map left from other blood or another scan would pass for this run's.
  for (const path of outdated.map((name) => resolve(flags.out, name))) {
    if (!inputs.paths().includes(path)) await rm(path, { force: true });
  }

  for (const line of petSummary(results)) printLine(line);
  const { columns, rows } = petRegionTable(results);
  if (rows.length > 0) printTable(columns, rows);
  printWarnings(results.warnings);
}
