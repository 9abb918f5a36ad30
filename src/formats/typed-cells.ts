// Lists, dates and ticks as people type them in a spreadsheet, brought to the command line's spelling.
import { InputError } from "../core/errors.ts";
import { formatIsoTime } from "./local-time.ts";

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DATE_AND_TIME = /^(\w+)([-./ ])(\w+),?[-./ ](\d+),?[T ]\s*(\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m)?$/i;

export function parseTick(cell: string): boolean {
  if (/^(y|yes|true|x|1)$/i.test(cell)) return true;
  if (/^(n|no|false|0)$/i.test(cell)) return false;
  throw new InputError('It must be "yes" or "no".');
}

/** "1,2", "(1, 2)", "1; 2" and "1 2" give "1,2". A comma is a decimal mark only where something else parts the numbers. */
export function commaList(cell: string): string {
  const parts = cell
    .replace(/^\s*[([]|[)\]]\s*$/g, "")
    .replaceAll("−", "-")
    .trim()
    .split(/\s*;\s*|,?\s+/);
  return parts.length === 1 ? parts[0] : parts.map((part) => part.replace(",", ".")).join();
}

/** Only dots say that the day comes first. */
function monthAndDay(first: string, separator: string, second: string): number[] {
  const named = [first, second].map((part) => MONTHS.indexOf(part.slice(0, 3).toLowerCase()) + 1);
  const [one, other] = [Number(first), Number(second)];
  if (named[0] > 0) return [named[0], other];
  if (named[1] > 0) return [named[1], one];
  if (separator === "." || one > 12 || one === other) return [other, one];
  if (other > 12) return [one, other];
  throw new InputError("It does not tell the day from the month. Write it as 2025-01-31 14:05.");
}

/** As YYYY-MM-DDThh:mm:ss. What is no date and time at all is left for the option's own check. */
export function isoTime(cell: string, isFromWorkbook: boolean): string {
  // A workbook holds a fraction of a day, without a zone, which can fall just short of the second.
  if (isFromWorkbook && /^\d{4}-.*Z$/.test(cell)) {
    if (cell.endsWith("T00:00:00.000Z")) throw new InputError("It needs a time of day.");
    return formatIsoTime(Math.round(Date.parse(cell) / 1000) || 0) as string;
  }
  const [, first, separator, second, third, hour, minute, seconds = "00", half] = DATE_AND_TIME.exec(cell) ?? [];
  const isYearFirst = /^\d{4}$/.test(first);
  if (!isYearFirst && third?.length !== 4) return cell;
  const [month, day] = isYearFirst ? [second, third] : monthAndDay(first, separator, second);
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour;
  const [mm, dd, hh] = [month, day, hours].map((part) => String(part).padStart(2, "0"));
  return `${isYearFirst ? first : third}-${mm}-${dd}T${hh}:${minute}:${seconds}`;
}
