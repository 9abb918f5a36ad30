import type { Command } from "commander";
import { parseWholeNumber } from "./arguments.ts";

export function addWorkbenchCommand(program: Command): void {
  program
    .command("workbench")
    .description("serve a page for both jobs to this machine's browser; no data leaves the page")
    .option("--port <n>", "0 takes any free port", parseWholeNumber, 8350)
    .action(async ({ port }) => (await import("./workbench.ts")).runWorkbench(port));
}
