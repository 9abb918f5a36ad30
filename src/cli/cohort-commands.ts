import { fileURLToPath } from "node:url";
import { Argument, type Command, Option } from "commander";

/** Those of the `quantify` below `parent`, apart from its --out. */
export function quantifyOptions(parent: Command): Option[] {
  const { options } = parent.commands.find((command) => command.name() === "quantify") as Command;
  return options.filter((option) => option.name() !== "out");
}

function addLevels(command: Command, modality: Command): Command {
  command
    .argument("<out-dir>", "folder for the results")
    .addArgument(
      new Argument("<level>", "analyse what is missing or changed, or gather the results").choices([
        "participant",
        "group",
      ]),
    )
    .optionsGroup("Cohort:")
    .option("--participant-label <labels...>", "only these subjects, with or without sub- (default: all)")
    // The BIDS App convention's first spelling.
    .addOption(new Option("--participant_label <labels...>").hideHelp())
    .option("--dry-run", "list each study and whether it is due, and write nothing")
    .optionsGroup("For every study:");
  for (const option of quantifyOptions(modality)) command.addOption(option);
  return command.action(async (source, out, level) =>
    (await import("./cohort.ts")).runCohort(modality.name(), source, out, level, command),
  );
}

/** After both `quantify` commands, whose options these take. */
export function addCohortCommands(program: Command, pet: Command, spect: Command): void {
  const bids = program
    .command("bids")
    .description("pet quantify on every scan of a BIDS dataset")
    .argument("<bids-dir>", "the dataset")
    .optionsGroup("Cohort:")
    .option("--only <entities...>", "only scans with these entities, such as trc-FDG ses-baseline")
    .addHelpText(
      "after",
      "\nBlood comes from the dataset, and glucose from a column of scans.tsv, sessions.tsv or participants.tsv." +
        "\n--labels may be a folder of derivatives. A path may hold * and {sub}, {ses}, {trc}, {rec}, {run} or {scan}.",
    );
  addLevels(bids, pet);

  const cohort = spect
    .command("cohort")
    .description("spect quantify on every row of a table of studies")
    .argument("<table>", 'CSV, TSV or xlsx with the columns "subject" and "projections"')
    .addHelpText("after", '\nA column "session" parts a subject\'s studies. Any option above may be a column too.');
  addLevels(cohort, spect);

  program
    .command("workflow")
    .description("print the path of the Snakemake workflow for cohorts")
    .action(() => console.log(fileURLToPath(new URL("../../workflow/Snakefile", import.meta.url))));
}
