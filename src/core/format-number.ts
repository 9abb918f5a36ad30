/** Rounds to significant digits, but never inside the whole part. A missing value gives a dash. */
export function formatNumber(value: number | undefined, digits: number = 3): string {
  if (value === undefined || !Number.isFinite(value)) return "–";
  if (value === 0) return "0";
  return Math.abs(value) >= 10 ** (digits - 1) ? value.toFixed(0) : value.toPrecision(digits);
}
