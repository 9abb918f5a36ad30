import { dirname, resolve } from "node:path";
import { Command, type Option } from "commander";
import { type BidsSelection, bidsCohort } from "../cohort/bids.ts";
import type { Cohort } from "../cohort/cohort.ts";
import { tableCohort } from "../cohort/spect-table.ts";
import type { TableOption } from "../formats/study-table.ts";
import { parseNumber, parseWholeNumber } from "./arguments.ts";
import { quantifyOptions } from "./cohort-commands.ts";
import { absolutePath, diskTree } from "./disk-tree.ts";
import { Inputs } from "./inputs.ts";
import { addSpectCommands } from "./spect-commands.ts";

function kindOf(option: Option): TableOption["kind"] {
  const { parseArg, description, argChoices, flags, required } = option;
  if (!required) return "tick";
  if (flags.endsWith("<time>")) return "time";
  if (!parseArg || argChoices) return "text";
  if ([parseNumber, parseWholeNumber].includes(parseArg as typeof parseNumber)) return "number";
  return description.includes("repeat for more") ? "lists" : "list";
}

/** Every option of spect quantify may be a column, and is checked as on the command line. */
function tableOptions(): TableOption[] {
  const spect = new Command();
  addSpectCommands(spect);
  return quantifyOptions(spect)
    .filter((option) => option.name() !== "threads")
    .map((option) => ({
      name: option.name(),
      attribute: option.attributeName(),
      kind: kindOf(option),
      help: `${option.flags}, ${option.description}`,
      conflicts: (option as Option & { conflictsWith: string[] }).conflictsWith,
      parse: (text, earlier) => option.parseArg?.(option.argChoices ? text.toLowerCase() : text, earlier) ?? text,
    }));
}

/** The PET scans of a BIDS dataset. */
export function openBidsCohort(folder: string, selection: BidsSelection = {}): Promise<Cohort> {
  return bidsCohort(diskTree(), absolutePath(folder), selection);
}

/** The SPECT studies of a table, whose paths count from its own folder and may have been typed on Windows. */
export async function openSpectCohort(
  table: string,
  { participantLabels }: Pick<BidsSelection, "participantLabels"> = {},
): Promise<Cohort> {
  const locate = (path: string): string => absolutePath(resolve(dirname(table), path.replaceAll("\\", "/")));
  const file = await new Inputs().open(table, "table of studies");
  return tableCohort(file, { options: tableOptions(), locate, participantLabels });
}
