import { formatNumber } from "../core/format-number.ts";
import type { ReadAnyOptions } from "../formats/any-file.ts";
import { describeFile } from "../formats/info.ts";
import { Inputs } from "./inputs.ts";
import { printLine, printTable, printWarnings } from "./terminal.ts";

const LONGEST_LIST = 6;
const UNIT_NAMES: Record<string, string> = {
  Mm: "mm",
  Ml: "mL",
  Deg: "°",
  Seconds: "s",
  KeV: "keV",
  MBq: "MBq",
  Kg: "kg",
};

/** "frameStartSeconds" gives "frame start (s)". */
function heading(field: string): string {
  const [, words, unit] = new RegExp(`^(.*?)(${Object.keys(UNIT_NAMES).join("|")})?$`).exec(field) as string[];
  const spaced =
    field === "kVp" ? field : words.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`).replace(/^is /, "");
  return spaced.replace(/\b(uid|suv)\b/, (short) => short.toUpperCase()) + (unit ? ` (${UNIT_NAMES[unit]})` : "");
}

function show(value: unknown): string {
  if (typeof value === "number") return `${Number(formatNumber(value, 5))}`;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object" || value === null) return `${value ?? "–"}`;
  if (!Array.isArray(value))
    return Object.entries(value)
      .map(([field, part]) => `${heading(field)} ${show(part)}`)
      .join(", ");
  const items = value.map(show);
  if (items.length > LONGEST_LIST)
    return new Set(items).size === 1 ? `all ${items[0]}` : `${items.slice(0, 3).join(", ")} … ${items.at(-1)}`;
  return items.join(value.some(Array.isArray) ? "; " : ", ") || "–";
}

function isTable(value: unknown): value is Record<string, unknown>[] {
  return Array.isArray(value) && typeof value[0] === "object" && !Array.isArray(value[0]);
}

export async function runInfo(path: string, flags: ReadAnyOptions & { json?: boolean }): Promise<void> {
  const info = await describeFile(await new Inputs().open(path, "file"), flags);
  if (flags.json) return printLine(JSON.stringify(info, null, 2));
  const { warnings = [], ...described } = info;
  const fields = Object.entries(described).filter(([, value]) => value !== undefined);
  const lines = fields.filter(([, value]) => !isTable(value)).map(([field, value]) => [heading(field), show(value)]);
  const width = Math.max(...lines.map(([name]) => name.length));
  for (const [name, text] of lines) printLine(`${name.padEnd(width)}  ${text}`);
  for (const [field, rows] of fields) {
    if (!isTable(rows)) continue;
    const columns = Object.keys(rows[0]);
    printLine(`\n${heading(field)}`);
    printTable(
      columns.map(heading),
      rows.map((row) => columns.map((column) => show(row[column]))),
    );
  }
  printWarnings(warnings);
}
