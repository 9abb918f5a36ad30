import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";

/** The step between values, where they are whole counts that were all divided by one number. */
function fractionalStep(counts: Float32Array): number | undefined {
  let step = 1;
  for (let index = 0; index < counts.length; index++)
    if (counts[index] > 0 && counts[index] < step) step = counts[index];
  if (step > 0.9 || step < 1e-4) return undefined;
  return counts.every((count) => Math.abs(count / step - Math.round(count / step)) < 0.01) ? step : undefined;
}

/** Projections that were stored as rates would read low by the time per view, and nothing else would show it. */
export function checkCountScale(counts: Float32Array, secondsPerView: number | undefined, warnings: string[]): void {
  const step = fractionalStep(counts);
  if (!step) return;
  const finding = `The projections are whole counts divided by ${formatNumber(1 / step)}`;
  if (secondsPerView && Math.abs(step * secondsPerView - 1) < 0.01) {
    throw new InputError(
      `${finding}, the time per view, so they are rates. Export counts, or give --seconds-per-view 1.`,
    );
  }
  warnings.push(`${finding}. The sensitivity must be on the same scale, and the standard errors are too large.`);
}
