import { group, sort } from "d3-array";
import { type ResultsHeader, resultsHeader } from "../core/results.ts";
import { type Cell, decodeTsv } from "../formats/results-files.ts";
import type { Cohort, CohortStudy } from "./cohort.ts";
import { groupDoubts, type StudySummary } from "./doubts.ts";
import { type Checks, summarise } from "./summaries.ts";

/** In the order of the group table. Only the last two have values. */
export const STATUSES = ["failed", "outdated", "missing", "doubtful", "ok"] as const;

/** A study without a current result, and why. */
export interface Absence {
  status: "failed" | "outdated" | "missing";
  reason: string;
}

/** The texts of a study's results.json and results.tsv. */
export interface CurrentResult {
  json: string;
  tsv: string;
}

export interface GroupEntry extends Pick<CohortStudy, "name" | "keys"> {
  status: (typeof STATUSES)[number];
  /** Its own warnings and then the group's doubts about it, or why it has no result. */
  notes: string[];
  /** Relative to the output folder. */
  report?: string;
  checks: Checks;
  /** Those of its own results.tsv: one for each region or lesion. */
  rows: Record<string, Cell>[];
}

/** The contents of the group's results.json. */
export interface GroupResults extends ResultsHeader<{ modality: Cohort["modality"] }> {
  /** What needs attention comes first. */
  studies: GroupEntry[];
}

export interface Group {
  results: GroupResults;
  /** For the studies that have a result. */
  summaries: Map<GroupEntry, StudySummary>;
}

function groupWarnings(entries: GroupEntry[]): string[] {
  const absent = entries.filter(({ report }) => !report).length;
  const measured = entries.filter(({ checks }) => checks.glucoseMmolPerL !== undefined);
  const isGlucoseShared =
    new Set(measured.map(({ checks }) => checks.glucoseMmolPerL)).size === 1 &&
    new Set(measured.map(({ keys }) => keys.participant_id)).size > 1;
  return [
    absent > 0 && `${absent} of ${entries.length} studies have no current result, and so no values here.`,
    isGlucoseShared && "Every scan has the same glucose. CMRglc is in proportion to it, and needs each scan's own.",
  ].filter((warning) => warning !== false);
}

/** Lays a cohort's results side by side. They are read one at a time, and only their tables are kept. */
export async function gatherGroup(
  cohort: Cohort,
  read: (study: CohortStudy) => Promise<CurrentResult | Absence>,
): Promise<Group> {
  const entries: GroupEntry[] = [];
  const summaries = new Map<GroupEntry, StudySummary>();
  for (const study of cohort.studies) {
    const { name, subject, keys, folder } = study;
    const found = await read(study);
    if ("status" in found) {
      entries.push({ name, keys, status: found.status, notes: [found.reason], checks: {}, rows: [] });
      continue;
    }
    const results = JSON.parse(found.json);
    const report = `${folder}/${study.outputName("report.html")}`;
    const { checks, ...summary } = summarise(results);
    const entry: GroupEntry = {
      name,
      keys,
      status: "ok",
      notes: results.warnings,
      report,
      checks,
      rows: decodeTsv(found.tsv, ["name"]),
    };
    entries.push(entry);
    summaries.set(entry, { name, subject, inputs: results.provenance.inputs, ...summary });
  }

  const ownCounts = new Map(entries.map((entry) => [entry, entry.notes.length]));
  const doubts = group(groupDoubts([...summaries.values()]), ([study]) => study);
  for (const [entry, summary] of summaries) {
    entry.notes.push(...(doubts.get(summary) ?? []).map(([, doubt]) => doubt));
    if (entry.notes.length > 0) entry.status = "doubtful";
  }
  const studies = sort(
    entries,
    ({ status }) => STATUSES.indexOf(status),
    ({ notes }) => -notes.length,
    (entry) => -Number(ownCounts.get(entry)),
  );
  const warnings = [...groupWarnings(entries), ...cohort.warnings];
  return { results: { ...resultsHeader({ modality: cohort.modality }, warnings), studies }, summaries };
}
