import { InputError } from "../core/errors.ts";
import { dftHeader } from "./dft-table.ts";
import type { InputFile } from "./input-file.ts";
import { readSheets, type Sheet } from "./table-cells.ts";
import { type Column, isKnownUnit, parseHeading } from "./table-heading.ts";
import { type DecimalMark, findDecimalMark, isMissing, looksNumeric, parseDecimal } from "./table-numbers.ts";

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

const MOST_TITLE_ROWS = 200;

/** Moves a row such as "min, kBq/mL" from under the header into the columns. */
function takeUnitRow({ columns, rows }: Table): void {
  const units = rows[0]?.cells.map((cell) => cell.replace(/^[([]|[)\]]$/g, "")) ?? [];
  if (!units.some(isKnownUnit) || units.some(looksNumeric)) return;
  rows.shift();
  for (const column of columns) if (!isMissing(units[column.index] ?? "")) column.unit ??= units[column.index];
}

/** Empty rows and lone notes are passed over. A row of another width would put values under the wrong heading. */
function tableFrom(sheet: Sheet, columns: Column[], firstRow: number, fileName: string): Table {
  const rows = sheet.rows
    .map((cells, index) => ({ number: index + 1, cells }))
    .slice(firstRow)
    .filter(({ cells }) => {
      const filled = cells.filter((cell) => !isMissing(cell));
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

/** Whatever stands above the header is taken for a title. */
function findTable(sheet: Sheet, kind: TableKind, fileName: string): Table | undefined {
  const dft = dftHeader(sheet.rows, fileName);
  if (dft) return kind.isHeader(dft.columns) ? tableFrom(sheet, dft.columns, dft.firstRow, fileName) : undefined;
  const header = sheet.rows.slice(0, MOST_TITLE_ROWS).findIndex((cells) => kind.isHeader(cells.map(parseHeading)));
  return header < 0 ? undefined : tableFrom(sheet, sheet.rows[header].map(parseHeading), header + 1, fileName);
}

/** Reads TSV, CSV, space-separated text, DFT, or the one sheet of an xlsx workbook that has a table of this kind. */
export async function readTable(file: InputFile, kind: TableKind): Promise<Table> {
  const tables = (await readSheets(file)).flatMap((sheet) => findTable(sheet, kind, file.name) ?? []);
  if (tables.length === 0) throw new InputError(`${file.name} has no header with ${kind.expected}.`);
  if (tables.length > 1) {
    throw new InputError(`${tables.length} sheets of ${file.name} hold such a table. Save the one to use on its own.`);
  }
  return tables[0];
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
