import Papa from "papaparse";

export type Cell = string | number | undefined;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. Missing values are "n/a", as in BIDS. */
export function encodeTsv(columns: string[], rows: Cell[][]): string {
  const data = rows.map((row) => row.map((cell) => cell ?? "n/a"));
  return `${Papa.unparse({ fields: columns, data }, { delimiter: "\t", newline: "\n", escapeFormulae: true })}\n`;
}

/** The rows that `encodeTsv` wrote. Cells are numbers where they can be, except in `textColumns`. */
export function decodeTsv(text: string, textColumns: string[]): Record<string, Cell>[] {
  const transform = (cell: string, column: string | number): Cell => {
    if (textColumns.includes(`${column}`) || Number.isNaN(Number(cell))) {
      return cell === "n/a" ? undefined : cell.replace(/^'(?=[-=+@\t\r])/, "");
    }
    return Number(cell);
  };
  return Papa.parse<Record<string, Cell>>(text, { delimiter: "\t", header: true, skipEmptyLines: true, transform })
    .data;
}

export function encodeJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
