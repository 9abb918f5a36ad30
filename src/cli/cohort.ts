import { join } from "node:path";
import type { Command } from "commander";
import type { Cohort, CohortOptions } from "../cohort/cohort.ts";
import { isPattern } from "../cohort/file-tree.ts";
import { statusCounts } from "../cohort/group-report.ts";
import { InputError } from "../core/errors.ts";
import { encodeTsv } from "../formats/results-files.ts";
import { analyseCohort, type StudyOutcome, summariseCohort } from "./cohort-runner.ts";
import { openBidsCohort, openSpectCohort } from "./open-cohort.ts";
import { printable, printLine, printWarnings, showProgress } from "./terminal.ts";

function printOutcome({ name, status, notes }: StudyOutcome): void {
  printLine(`${name}: ${status}`);
  if (status === "failed") console.error(printable(`error: ${name}: ${notes[0]}`));
  else printWarnings(notes.map((note) => `${name}: ${note}`));
}

/** Options that describe one patient. */
function sharedFacts({ studies }: Cohort, { glucose, blood, weightKg, injectedMbq }: CohortOptions): string[] {
  if (studies.every(({ subject }) => subject === studies[0].subject)) return [];
  const facts = {
    glucose,
    blood: blood?.find((path) => !isPattern(path)),
    "weight-kg": weightKg,
    "injected-mbq": injectedMbq,
  };
  return Object.entries(facts).flatMap(([name, value]) =>
    value === undefined ? [] : `Every subject gets the same --${name}.`,
  );
}

async function runParticipants(cohort: Cohort, out: string, options: CohortOptions): Promise<void> {
  printWarnings([...cohort.warnings, ...sharedFacts(cohort, options)]);
  const outcomes = await analyseCohort(cohort, out, options, { onProgress: showProgress, onStudy: printOutcome });
  const count = (wanted: StudyOutcome["status"]): number => outcomes.filter(({ status }) => status === wanted).length;
  printLine(`${count("done")} analysed, ${count("current")} already current, ${count("failed")} failed.`);
  if (count("failed") > 0) process.exitCode = 1;
}

async function printDue(cohort: Cohort, out: string, options: CohortOptions): Promise<void> {
  const outcomes = await analyseCohort(cohort, out, options, { isDryRun: true });
  const rows = outcomes.map(({ subject, name, status, notes }) => [`sub-${subject}`, name, status, notes[0]]);
  const printed = rows.map((row) => row.map((cell) => cell && printable(cell).replaceAll("\n", " ")));
  process.stdout.write(encodeTsv(["participant_id", "study", "status", "reason"], printed));
}

async function runGroup(cohort: Cohort, out: string, options: CohortOptions): Promise<void> {
  const results = await summariseCohort(cohort, out, options);
  const { studies, warnings } = results;
  if (!studies.some(({ report }) => report)) {
    const [{ name, notes }] = studies;
    throw new InputError(
      `No study has a current result in ${out}. Run the participant level first. ${name}: ${notes[0]}`,
    );
  }
  for (const { name, status, notes } of studies)
    if (status !== "ok") printLine(`${name}: ${status}. ${notes.join(" ")}`);
  printWarnings(warnings);
  printLine(`${statusCounts(results)}. Report: ${join(out, "report.html")}`);
}

export async function runCohort(
  modality: string,
  source: string,
  out: string,
  level: string,
  command: Command,
): Promise<void> {
  // Defaults are left out, so that at the group level they do not overrule what the participant level was given.
  const typed = Object.entries(command.opts()).filter(([name]) => command.getOptionValueSource(name) !== "default");
  const { participantLabel, participant_label, only, dryRun, ...options } = Object.fromEntries(typed);
  const selection = { participantLabels: participantLabel ?? participant_label, entities: only };
  const cohort = await (modality === "pet" ? openBidsCohort : openSpectCohort)(source, selection);
  if (dryRun && level === "group") throw new InputError("--dry-run is for the participant level.");
  return (level === "group" ? runGroup : dryRun ? printDue : runParticipants)(cohort, out, options);
}
