import { InputError } from "../core/errors.ts";
import { becquerelsPerMlPer, secondsPer } from "../core/units.ts";
import type { InputFile } from "./input-file.ts";
import { readSheets, type Sheet } from "./table-cells.ts";
import { type DecimalMark, findDecimalMark, isMissing, looksNumeric, parseDecimal } from "./table-numbers.ts";

export interface Column {
  index: number;
  /** The header's cell as it stands. */
  heading: string;
  /** The heading without its unit. */
  name: string;
  /** The name's letters and digits in lower case: "Whole blood (kBq/mL)" gives "wholeblood". */
  key: string;
  /** What the heading has in brackets or ends with, or what the row below it has. */
  unit?: string;
}

export interface Table {
  fileName: string;
  columns: Column[];
  /** `number` counts from 1, as an editor does. */
  rows: { number: number; cells: string[] }[];
  delimiter: string;
}

export interface TableKind {
  isHeader(columns: Column[]): boolean;
  /** Completes "FILE has no header with …". */
  expected: string;
}

const LONGEST_HEADING = 200;

export function isKnownUnit(text: string): boolean {
  return text === "%" || (secondsPer(text) ?? becquerelsPerMlPer(text)) !== undefined;
}

function splitUnit(heading: string): { name: string; unit?: string } {
  const bracketed = /^(.*?)[\s_]*[([]([^()[\]]*)[)\]]$/.exec(heading);
  if (bracketed) return { name: bracketed[1], unit: bracketed[2].trim() };
  for (const { 0: separator, index } of heading.matchAll(/[\s_,/]+(in\s+)?/g)) {
    const unit = heading.slice(index + separator.length);
    if (isKnownUnit(unit)) return { name: heading.slice(0, index), unit };
  }
  return { name: heading };
}

export function parseHeading(heading: string, index: number): Column {
  const { name, unit } = splitUnit(heading.slice(0, LONGEST_HEADING));
  return { index, heading, name, key: name.toLowerCase().replace(/[^\p{L}\d]/gu, ""), unit };
}

/** Moves a row such as "min, kBq/mL" from under the header into the columns. */
function takeUnitRow({ columns, rows }: Table): void {
  const units = rows[0]?.cells.map((cell) => cell.replace(/^[([]|[)\]]$/g, "")) ?? [];
  if (!units.some(isKnownUnit) || units.some(looksNumeric)) return;
  rows.shift();
  for (const column of columns) if (!isMissing(units[column.index] ?? "")) column.unit ??= units[column.index];
}

/** Empty rows and lone notes are passed over. A row of another width would put values under the wrong heading. */
export function tableFrom(sheet: Sheet, columns: Column[], firstRow: number, fileName: string): Table {
  const rows = sheet.rows
    .map((cells, index) => ({ number: index + 1, cells }))
    .slice(firstRow)
    .filter(({ cells }) => {
      const filled = cells.filter((cell) => cell !== "");
      return filled.length > 1 || (filled.length === 1 && (/^[+-]?[.,]?\d/.test(filled[0]) || isKnownUnit(filled[0])));
    });
  const table = { fileName, columns, rows, delimiter: sheet.delimiter };
  takeUnitRow(table);
  const width = columns.findLastIndex(({ heading }) => heading !== "") + 1;
  for (const { number, cells } of rows) {
    const isLong = sheet.delimiter !== "" && cells.slice(columns.length).some((cell) => cell !== "");
    if (isLong || (sheet.delimiter === " " && cells.length < width)) {
      const hint = sheet.delimiter === "," ? " Decimal commas need semicolons or tabs between the columns." : "";
      throw new InputError(`Row ${number} of ${fileName} has ${cells.length} cells under ${width} headings.${hint}`);
    }
  }
  if (rows.length === 0) throw new InputError(`${fileName} has no rows below its header.`);
  return table;
}

/** The tables of one kind, at most one from each sheet. Whatever stands above a header is taken for a title. */
export function findTables(sheets: Sheet[], kind: TableKind, fileName: string): Table[] {
  return sheets.flatMap((sheet) => {
    const header = sheet.rows.findIndex(
      (cells) => cells.some((cell) => /^\W*\p{L}/u.test(cell)) && kind.isHeader(cells.map(parseHeading)),
    );
    return header < 0 ? [] : [tableFrom(sheet, sheet.rows[header].map(parseHeading), header + 1, fileName)];
  });
}

export function onlyTable(tables: Table[], kind: TableKind, fileName: string): Table {
  if (tables.length === 0) throw new InputError(`${fileName} has no header with ${kind.expected}.`);
  if (tables.length > 1) {
    throw new InputError(`${tables.length} sheets of ${fileName} hold such a table. Save the one to use on its own.`);
  }
  return tables[0];
}

/** Reads TSV, CSV, space-separated text or xlsx. */
export async function readTable(file: InputFile, kind: TableKind): Promise<Table> {
  return onlyTable(findTables(await readSheets(file), kind, file.name), kind, file.name);
}

/** The column whose key matches. Two of them are refused, since either choice could be the wrong one. */
export function findColumn({ columns, fileName }: Table, matches: (column: Column) => boolean): Column | undefined {
  const [column, twin] = columns.filter(matches);
  if (twin) {
    throw new InputError(`${fileName} has both "${column.heading}" and "${twin.heading}". Keep only the one to use.`);
  }
  return column;
}

/** The numbers of each column by row, with NaN where a cell is empty or says "n/a". */
export function readNumbers({ rows, delimiter, fileName }: Table, columns: Column[]): number[][] {
  const cellsOf = ({ index }: Column): string[] => rows.map(({ cells }) => cells[index] ?? "");
  const mark: DecimalMark = findDecimalMark(columns.flatMap(cellsOf), delimiter, fileName);
  return columns.map((column) =>
    cellsOf(column).map((cell, row) => {
      const value = isMissing(cell) ? Number.NaN : parseDecimal(cell, mark);
      if (value !== undefined) return value;
      const hint = /\d:\d\d/.test(cell) ? " Give times as seconds or minutes since the injection." : "";
      throw new InputError(
        `Row ${rows[row].number} of ${fileName} has "${cell.slice(0, 40)}" under "${column.heading}", ` +
          `which is not a number.${hint}`,
      );
    }),
  );
}

/** Refuses a column with gaps. */
export function requireFilled({ rows, fileName }: Table, column: Column, values: number[]): void {
  const gap = values.findIndex(Number.isNaN);
  if (gap >= 0) throw new InputError(`Row ${rows[gap].number} of ${fileName} has no value under "${column.heading}".`);
}
