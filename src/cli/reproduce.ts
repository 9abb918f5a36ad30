import { join } from "node:path";
import { findingsTable, reproductionFiles } from "../studies/report.ts";
import { type Paper, reproducePaper } from "../studies/reproduce.ts";
import { checkpointFolder } from "./checkpoint-folder.ts";
import { requireOwnFolder, writeResults } from "./results-folder.ts";
import { printLine, printTable, printWarnings, showProgress } from "./terminal.ts";

interface ReproduceArguments {
  out: string;
  quick?: boolean;
  threads?: number;
}

export async function runReproduce(paper: Paper, { out, quick, threads }: ReproduceArguments): Promise<void> {
  await requireOwnFolder(out, `reproduce ${paper}`);
  const checkpoints = await checkpointFolder(join(out, `.unspill-checkpoints-${paper}${quick ? "-quick" : ""}`));
  const results = await reproducePaper(paper, { isQuick: quick, threads, checkpoints, onProgress: showProgress });
  await writeResults(out, `reproduce ${paper}`, reproductionFiles(results));
  await checkpoints.clear();
  for (const { title, findings } of results.sections) {
    const { columns, rows } = findingsTable(findings);
    printLine(`\n${title}`);
    printTable(columns, rows);
  }
  printWarnings(results.warnings);
  printLine(`\nWrote ${join(out, "report.html")}.`);
}
