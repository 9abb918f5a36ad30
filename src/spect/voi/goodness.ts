import type { Vec3 } from "../../core/grid.ts";
import { LONGEST_SHIFT_MM, type VoiFit } from "./align.ts";

/** A response 12% off moves a small lesion's estimate by about 8%. */
const WIDENING_TO_WARN = { fraction: 0.12, significance: 3.5 };
/** Of χ² over what Poisson noise would make it. A VOI has some 10⁵ bins, so chance alone stays far below this. */
const DISPERSION_TO_WARN = 1.25;
const SHIFT_TO_WARN_MM = 8;

const point = (pointMm: Vec3): string => `(${pointMm.map((value) => Math.round(value) + 0).join(", ")}) mm LPS`;

/** What the goodness-of-fit tests found in one VOI. */
export function fitWarnings({ voi, estimates, shiftMm, isLost, dispersion, hotNeighbourMm }: VoiFit): string[] {
  const names = voi.lesions.map(({ name }) => name).join(" and ");
  const warnings: string[] = [];
  if (hotNeighbourMm) {
    warnings.push(
      `A hot spot without an outline lies beside ${names}, near ${point(hotNeighbourMm)}. Outline it too: its counts bias the fit.`,
    );
  }
  if (isLost) {
    warnings.push(
      `The projections show nothing like ${names} within ${LONGEST_SHIFT_MM} mm of its outline, so its position was held. Check the outline on the image.`,
    );
  } else if (Math.hypot(...shiftMm) > SHIFT_TO_WARN_MM) {
    warnings.push(
      `The outline of ${names} had to move ${Math.round(Math.hypot(...shiftMm))} mm. Check that it found the right uptake.`,
    );
  }
  for (const [order, { widening }] of estimates.entries()) {
    const isOff = Math.abs(widening.fraction) > WIDENING_TO_WARN.fraction;
    if (hotNeighbourMm || !isOff || widening.significance < WIDENING_TO_WARN.significance) continue;
    const [looks, outline] = widening.fraction > 0 ? ["more", "small"] : ["less", "large"];
    warnings.push(
      `${voi.lesions[order].name} looks ${Math.round(100 * Math.abs(widening.fraction))}% ${looks} blurred than the model. ` +
        `The camera or the orbit's radius may be wrong, or the outline too ${outline}.`,
    );
  }
  if (dispersion > DISPERSION_TO_WARN) {
    warnings.push(
      `The counts around ${names} stray from the fit with ${dispersion.toFixed(1)} times the Poisson variance, and its interval ` +
        "is widened to match. The patient may have moved, or the counts may have been rescaled.",
    );
  }
  return warnings;
}
