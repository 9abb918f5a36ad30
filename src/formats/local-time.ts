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
