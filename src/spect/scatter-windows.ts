import { smoothInPlace } from "../compute/smooth.ts";
import { withWorkspace } from "../compute/workspace.ts";
import { addScaled, total } from "../core/arrays.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import type { EnergyWindow, ProjectionGeometry } from "../core/projections.ts";
import { FWHM_PER_SIGMA } from "../core/units.ts";
import { type ChosenWindows, describeWindow, windowWidthKeV } from "./energy-windows.ts";
import type { ReconstructOptions, ScatterMethod } from "./study.ts";

/** Scatter has little detail finer than this, and narrow windows are noisy. */
const SMOOTHING_FWHM_MM = 16;
const MOST_SCATTER_FRACTION = 0.95;

export function chooseScatterMethod(
  { peak, lower, upper }: ChosenWindows,
  isScatterFree: boolean,
  { scatter, scatterFactor, histories }: ReconstructOptions,
): ScatterMethod {
  const method = scatter ?? (isScatterFree ? "none" : lower && (upper && scatterFactor === undefined ? "tew" : "dew"));
  if (!method) {
    throw new InputError(
      "The scan has no scatter window below its photopeak. Choose --scatter monte-carlo, or --scatter none for data that hold no scatter.",
    );
  }
  if ((method === "dew" || method === "tew") && !lower) {
    throw new InputError(
      `--scatter ${method} needs a window just below the photopeak's (${describeWindow(peak)}), and the scan has none.`,
    );
  }
  if (method === "tew" && !upper) {
    throw new InputError(
      `--scatter tew needs a window just above the photopeak's (${describeWindow(peak)}). Use --scatter dew.`,
    );
  }
  if (scatterFactor !== undefined && method !== "dew")
    throw new InputError("--scatter-factor goes with --scatter dew only.");
  if (histories !== undefined && method !== "monte-carlo")
    throw new InputError("--histories goes with --scatter monte-carlo only.");
  return method;
}

/**
 * The scatter in the photopeak window, in a file's order: (C_low/W_low + C_high/W_high) · W_peak/2 (Ogawa et al. 1991),
 * with nothing above the peak for DEW. It is smoothed and goes into the model, since subtracting it would spoil the
 * Poisson statistics. Undefined for methods that use no windows.
 */
export async function windowScatter(
  geometry: ProjectionGeometry,
  { peak, lower, upper }: ChosenWindows,
  method: ScatterMethod,
  { scatterFactor, threads }: ReconstructOptions,
): Promise<Float32Array | undefined> {
  if (method !== "tew" && method !== "dew") return undefined;
  if (scatterFactor !== undefined) requireInRange("--scatter-factor", scatterFactor, 0, 20);
  const scatter = await withWorkspace(threads, async (workspace) => {
    const estimate = workspace.floats(peak.counts.length);
    for (const window of (method === "tew" ? [lower, upper] : [lower]) as EnergyWindow[]) {
      const factor = scatterFactor ?? windowWidthKeV(peak) / (2 * windowWidthKeV(window));
      addScaled(estimate, window.counts, factor);
    }
    const { bins, rows, binMm, rowMm, anglesDeg } = geometry;
    const sigmaMm = SMOOTHING_FWHM_MM / FWHM_PER_SIGMA;
    await smoothInPlace(estimate, [bins, rows, anglesDeg.length], [sigmaMm / binMm, sigmaMm / rowMm, 0], threads);
    return estimate.slice();
  });
  if (total(scatter) > MOST_SCATTER_FRACTION * total(peak.counts)) {
    throw new InputError(
      `The windows beside ${describeWindow(peak)} say that it holds nothing but scatter. Is it the photopeak? Check --window.`,
    );
  }
  return scatter;
}
