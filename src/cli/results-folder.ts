// Every command names its files results.json, results.tsv and report.html, so a folder takes only one command's.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { isReportPage } from "../report/page.ts";
import type { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";

interface StoredResults extends Record<string, unknown> {
  provenance?: { settings?: Record<string, unknown> };
}

/** How each command's results.json is known. */
const MARKS = {
  "pet quantify": ({ carotids }) => carotids,
  "pet fit": ({ model }) => model,
  "spect quantify": ({ attenuationShiftMm }) => attenuationShiftMm,
  "spect time-course": ({ provenance }) => provenance?.settings?.physicalHalfLifeHours,
  bids: ({ studies, provenance }) => studies && provenance?.settings?.modality === "pet",
  "spect cohort": ({ studies }) => studies,
  "reproduce spect": ({ sections, title }) => sections && String(title).includes("SPECT"),
  "reproduce pet": ({ sections }) => sections,
} satisfies Record<string, (results: StoredResults) => unknown>;

export type ResultsCommand = keyof typeof MARKS;

const textOf = (path: string): Promise<string> => readFile(path, "utf8").catch(() => "");

/** Undefined where the files are not ours. Without results.json, only the report says that they are, but not whose. */
async function earlierCommand(folder: string, command: ResultsCommand): Promise<string | undefined> {
  const earlier: StoredResults | undefined = await textOf(join(folder, "results.json"))
    .then(JSON.parse)
    .catch(() => undefined);
  if (!earlier) return isReportPage(await textOf(join(folder, "report.html"))) ? command : undefined;
  return earlier.provenance && Object.entries(MARKS).find(([, hasMark]) => hasMark(earlier))?.[0];
}

/** Refuses a folder where one of `names` is taken, unless by an earlier run of `command`. Call it before long work too. */
export async function requireOwnFolder(
  folder: string,
  command: ResultsCommand,
  names: string[] = ["results.json", "results.tsv", "report.html"],
): Promise<void> {
  const taken = names.map((name) => join(folder, name)).find((path) => existsSync(path));
  const earlier = taken && (await earlierCommand(folder, command));
  if (!taken || earlier === command) return;
  throw new InputError(
    earlier
      ? `${folder} holds the results of unspill ${earlier}, which ${command} would replace. Choose another folder.`
      : `${taken} would be replaced, and nothing shows that it is from unspill ${command}. Choose another folder.`,
  );
}

export async function writeResults(
  folder: string,
  command: ResultsCommand,
  files: OutputFiles,
  inputs?: Inputs,
): Promise<void> {
  await requireOwnFolder(folder, command, Object.keys(files));
  await writeOutputs(folder, files, inputs);
}
