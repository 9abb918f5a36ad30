// A table with a row for each study, and a column for each option that differs between them.
import { InputError } from "../core/errors.ts";
import type { InputFile } from "./input-file.ts";
import { findColumn, readTable, type Table, type TableKind } from "./table.ts";
import { type Column, keyOf } from "./table-heading.ts";
import { type DecimalMark, findDecimalMark, isMissing, parseDecimal } from "./table-numbers.ts";
import { commaList, isoTime, parseTick } from "./typed-cells.ts";

/** An option that a column may set. */
export interface TableOption {
  /** As on the command line, without the dashes. */
  name: string;
  /** Its name among a row's options. */
  attribute: string;
  /** "lists" are parted by semicolons. A "tick" of "no-x" sets `x` to false. */
  kind: "text" | "number" | "list" | "lists" | "time" | "tick";
  /** What its help says. A unit in the column's heading must be among these words. */
  help: string;
  /** The attributes that cannot stand beside it. */
  conflicts: string[];
  parse(text: string, earlier: unknown): unknown;
}

export interface StudyRow {
  number: number;
  subject: string;
  session?: string;
  projections?: string;
  /** Refuses this row's bad cells, which do not touch the other rows. */
  options(): Record<string, unknown>;
}

const isSubject = ({ key }: Column): boolean => /^(sub|subject|participant|patient)(id)?$/.test(key);
const isSession = ({ key }: Column): boolean => /^(ses|session|timepoint|visit)(id)?$/.test(key);
const isProjections = ({ key }: Column): boolean => /^(projections?|spect)(file|folder|path)?$/.test(key);

const STUDY_TABLE: TableKind = {
  isHeader: (columns) => columns.some(isSubject) && columns.some(isProjections),
  expected: 'the columns "subject" and "projections"',
};

/** "Weight (kg)" is --weight-kg, and "Lesion" is --lesions. */
function setsOption({ key, unit }: Column, { name }: TableOption): boolean {
  const stem = key.replace(/(file|folder|path|map)$/, "");
  if (unit && key === name.replace(/-(kg|mbq)$/, "")) return true;
  return [key, stem, `${stem}s`, stem.replace(/s$/, "")].includes(keyOf(name));
}

function requireUnit({ heading, unit }: Column, { name, kind, help }: TableOption, fileName: string): void {
  if (!unit || kind === "text" || kind === "time" || kind === "tick") return;
  const words = (text: string): string[] => text.toLowerCase().split(/[^\p{L}%]+/u);
  if (words(unit).every((word) => words(`${name} ${help}`).includes(word))) return;
  throw new InputError(`"${heading}" in ${fileName} is not in the unit that --${name} takes: ${help}.`);
}

function parseCell(cell: string, option: TableOption, mark: DecimalMark, { delimiter }: Table): unknown {
  const { kind, name, parse } = option;
  if (kind === "tick") return parseTick(cell) !== name.startsWith("no-");
  if (kind === "lists") {
    const lists = cell.split(/[;\n]/).filter((list) => list.trim() !== "");
    return lists.reduce((earlier: unknown, list) => parse(commaList(list), earlier), undefined);
  }
  if (kind === "number") return parse(String(parseDecimal(cell, mark)), undefined);
  return parse(kind === "list" ? commaList(cell) : kind === "time" ? isoTime(cell, delimiter === "") : cell, undefined);
}

/** Columns that set no option are left out, and listed in `unusedHeadings`. */
export async function readStudyTable(
  file: InputFile,
  options: TableOption[],
): Promise<{ rows: StudyRow[]; unusedHeadings: string[] }> {
  const table = await readTable(file, STUDY_TABLE);
  const [subject, session, projections] = [isSubject, isSession, isProjections].map((is) => findColumn(table, is));
  const given = options.flatMap((option) => {
    const column = findColumn(table, (candidate) => setsOption(candidate, option));
    if (column) requireUnit(column, option, file.name);
    return column ? [{ option, column }] : [];
  });
  const numbers = given.filter(({ option }) => option.kind === "number");
  const mark = findDecimalMark(
    numbers.flatMap(({ column }) => table.rows.map(({ cells }) => cells[column.index] ?? "")),
    table.delimiter,
    file.name,
  );

  const rows = table.rows.map(({ number, cells }): StudyRow => {
    const cellOf = (column?: Column): string | undefined =>
      column && !isMissing(cells[column.index] ?? "") ? cells[column.index] : undefined;
    const entries = (): [string, unknown][] =>
      given.flatMap(({ option, column }) => {
        const cell = cellOf(column);
        try {
          return cell === undefined ? [] : [[option.attribute, parseCell(cell, option, mark, table)]];
        } catch (cause) {
          const where = `Row ${number} of ${file.name} has "${cell?.slice(0, 60)}" under "${column.heading}".`;
          throw new InputError(`${where} ${(cause as Error).message}`, { cause });
        }
      });
    const name = cellOf(subject);
    if (!name) throw new InputError(`Row ${number} of ${file.name} has no value under "${subject?.heading}".`);
    return {
      number,
      subject: name,
      session: cellOf(session),
      projections: cellOf(projections),
      options: () => Object.fromEntries(entries()),
    };
  });
  const used = [subject, session, projections, ...given.map(({ column }) => column)];
  const unused = table.columns.filter((column) => column.heading !== "" && !used.includes(column));
  return { rows, unusedHeadings: unused.map(({ heading }) => heading) };
}
