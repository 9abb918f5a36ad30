import { Argument, type Command } from "commander";
import { threadsOption } from "./arguments.ts";

export function addReproduceCommand(program: Command): void {
  program
    .command("reproduce")
    .description("rerun a paper's experiments and compare with its results; an interrupted run resumes")
    .addArgument(new Argument("<paper>", "which paper").choices(["spect", "pet"]))
    .requiredOption("--out <dir>", "folder for the report")
    .option("--quick", "every experiment on a small case, in under a minute")
    .addOption(threadsOption())
    .action(async (paper, options) => (await import("./reproduce.ts")).runReproduce(paper, options));
}
