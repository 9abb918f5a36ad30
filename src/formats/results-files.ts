import Papa from "papaparse";

export type Cell = string | number | undefined;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. Missing values are "n/a", as in BIDS. */
export function encodeTsv(columns: string[], rows: Cell[][]): string {
  const data = rows.map((row) => row.map((cell) => cell ?? "n/a"));
  return `${Papa.unparse({ fields: columns, data }, { delimiter: "\t", newline: "\n", escapeFormulae: true })}\n`;
}

export function encodeJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
