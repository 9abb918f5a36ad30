import { InputError } from "../core/errors.ts";
import type { InputFile } from "../formats/input-file.ts";
import { readStudyTable, type StudyRow, type TableOption } from "../formats/study-table.ts";
import {
  type Cohort,
  type CohortOptions,
  type CohortStudy,
  chooseSubjects,
  labelOf,
  mapPaths,
  pathOptions,
  type StudyJob,
} from "./cohort.ts";

export interface TableSetting {
  /** What the columns may set. */
  options: TableOption[];
  /** From a cell's path, which counts from the table's folder, to the file's. */
  locate(path: string): string;
  participantLabels?: string[];
}

const LONGEST_LABEL = 100;

/** A cell replaces the shared option, and those that cannot stand beside it. */
function planRow(row: StudyRow, shared: CohortOptions, { options: known, locate }: TableSetting): StudyJob {
  if (!row.projections) throw new InputError(`Row ${row.number} of the table names no projections.`);
  const cells = row.options();
  // A "no" under a switch leaves room for the options that the switch excludes.
  const isSet = ({ attribute, name }: TableOption): boolean =>
    attribute in cells && cells[attribute] !== name.startsWith("no-");
  const options: Record<string, unknown> = { ...shared };
  for (const option of known.filter(isSet)) {
    const { attribute, conflicts } = option;
    for (const other of known.filter((one) => conflicts.includes(one.attribute) || one.conflicts.includes(attribute))) {
      if (isSet(other)) {
        throw new InputError(`Row ${row.number} of the table has both "${option.name}" and "${other.name}". Keep one.`);
      }
      delete options[other.attribute];
    }
  }
  Object.assign(options, mapPaths(cells, locate));
  const files = [
    { path: locate(row.projections), alias: "[projections]" },
    ...pathOptions(options).map(([name, [path]]) => ({ path, alias: `[${name}]` })),
  ];
  return { modality: "spect", files, options, warnings: [] };
}

function requireLabel(text: string, entity: "sub" | "ses", { number }: StudyRow): string {
  const label = text.length <= LONGEST_LABEL && labelOf(text, entity);
  if (label) return label;
  throw new InputError(
    `Row ${number} of the table has the name "${text.slice(0, 40)}". It needs 1 to ${LONGEST_LABEL} letters or digits.`,
  );
}

function studyOf(row: StudyRow, setting: TableSetting): CohortStudy {
  const subject = requireLabel(row.subject, "sub", row);
  const keys = {
    participant_id: `sub-${subject}`,
    ...(row.session && { session_id: `ses-${requireLabel(row.session, "ses", row)}` }),
  };
  return {
    name: Object.values(keys).join("_"),
    subject,
    keys,
    folder: Object.values(keys).join("/"),
    outputName: (name) => name,
    plan: async (shared) => planRow(row, shared, setting),
  };
}

/** Letter case does not tell folders apart on every system. */
function requireDistinct(studies: CohortStudy[], rows: StudyRow[], fileName: string): void {
  const rowOf = new Map<string, number>();
  for (const [index, { folder, name }] of studies.entries()) {
    const earlier = rowOf.get(folder.toLowerCase());
    if (earlier !== undefined) {
      throw new InputError(
        `Rows ${earlier} and ${rows[index].number} of ${fileName} are both ${name}. Give a study one row, with all its ` +
          'lesions, and tell a subject\'s studies apart in a "session" column.',
      );
    }
    rowOf.set(folder.toLowerCase(), rows[index].number);
  }
}

/** The SPECT studies that a table lists. */
export async function tableCohort(table: InputFile, setting: TableSetting): Promise<Cohort> {
  const { rows, unusedHeadings } = await readStudyTable(table, setting.options);
  const all = rows.map((row) => studyOf(row, setting));
  requireDistinct(all, rows, table.name);
  const subjects = all.map(({ subject }) => subject);
  const chosen = new Set(chooseSubjects(subjects, setting.participantLabels, table.name));
  const unused = unusedHeadings.map((heading) => `"${heading}"`).join(", ");
  return {
    modality: "spect",
    source: table.path,
    studies: all.filter(({ subject }) => chosen.has(subject)),
    warnings: unused ? [`These columns name no option of spect quantify, and are not used: ${unused}.`] : [],
  };
}
