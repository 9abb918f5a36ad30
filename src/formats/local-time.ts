import { InputError } from "../core/errors.ts";
import { SECONDS_PER_HOUR } from "../core/units.ts";

// Scanners state local time without a zone. It is held as seconds on a clock that has no zone either.

/** From digits in the order year to second, whatever separates them: "20240131", "2024:01:31", "235959.5". */
export function parseLocalTime(date: string | undefined, time: string | undefined): number | undefined {
  const day = date?.match(/^(\d{4})\D?(\d\d)\D?(\d\d)$/);
  const clock = time?.match(/^(\d\d):?(\d\d)?:?(\d\d(?:\.\d*)?)?/);
  if (!day || !clock) return undefined;
  const midnight = Date.parse(`${day[1]}-${day[2]}-${day[3]}T00:00:00Z`) / 1000;
  const seconds = midnight + 3600 * Number(clock[1]) + 60 * Number(clock[2] ?? 0) + Number(clock[3] ?? 0);
  return Number.isFinite(seconds) ? seconds : undefined;
}

export function parseIsoTime(text: string | undefined): number | undefined {
  return parseLocalTime(text?.slice(0, 10), text?.slice(11));
}

/** YYYY-MM-DDThh:mm:ss. */
export function formatIsoTime(seconds: number | undefined): string | undefined {
  return seconds === undefined ? undefined : new Date(1000 * seconds).toISOString().slice(0, 19);
}

/** A moment that a user typed. Other orders of day and month are refused, and so are zones: scanners state none. */
export function requireIsoTime(what: string, text: string): string {
  const isPlain = /^\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?$/.test(text);
  const time = isPlain ? formatIsoTime(parseIsoTime(text)) : undefined;
  if (time?.startsWith(text.slice(0, 10))) return time;
  throw new InputError(`${what} is "${text}", but must be a local date and time such as 2025-01-31T14:05.`);
}

export function hoursBetween(from: string | undefined, to: string | undefined): number | undefined {
  const [start, end] = [from, to].map(parseIsoTime);
  return start === undefined || end === undefined ? undefined : (end - start) / SECONDS_PER_HOUR;
}
