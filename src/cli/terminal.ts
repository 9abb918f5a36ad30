import type { RunOptions } from "../core/progress.ts";

const CLEAR_LINE = "\r\u001b[K";

export const showProgress: NonNullable<RunOptions["onProgress"]> = (step, fraction) => {
  if (process.stderr.isTTY) process.stderr.write(`${CLEAR_LINE}${step} ${Math.round(100 * fraction)}%`);
};

export function clearProgress(): void {
  if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
}

/** Names from files may hold control characters, which a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, " ");
}

export function printLine(text: string): void {
  clearProgress();
  console.log(printable(text));
}

export function printWarnings(warnings: string[]): void {
  clearProgress();
  for (const warning of warnings) console.error(`Warning: ${printable(warning)}`);
}

/** The first column is aligned left and the rest right. */
export function printTable(columns: string[], rows: string[][]): void {
  const lines = [columns, ...rows];
  const widths = columns.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  for (const line of lines) {
    printLine(
      line.map((cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]))).join("  "),
    );
  }
}
