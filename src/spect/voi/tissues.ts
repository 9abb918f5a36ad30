import { voxelVolumeMl } from "../../core/grid.ts";
import { total } from "../osem.ts";
import type { Outlines } from "../outlines.ts";
import type { Voi } from "./placement.ts";

/** A part of a VOI with one concentration. Label 0 is the unlabelled part. */
export interface Tissue {
  label: number;
  name: string;
  /** Of each voxel of the VOI's box. */
  fractions: Float32Array;
  /** Inside the VOI. */
  volumeMl: number;
}

/** In system FWHMs cubed. A smaller piece at the VOI's edge would get a meaningless value. */
const SLIVER_BELOW = 0.5;
/** A smaller piece is left out even beside the lesion. */
const SPECK_BELOW = 0.01;

/** The VOI's lesions in order, then its other labels and its background. Slivers are left to the reconstruction. */
export function voiTissues(voi: Voi, outlines: Outlines): Tissue[] {
  const { grid, mask, distanceMm, lesions } = voi;
  const byLabel = outlines.fractions(grid);
  const background = mask.slice();
  for (const fractions of byLabel.values()) {
    for (let index = 0; index < mask.length; index++) {
      fractions[index] *= mask[index];
      background[index] = Math.max(0, background[index] - fractions[index]);
    }
  }
  byLabel.set(0, background);
  const tissueOf = (label: number): Tissue => {
    const fractions = byLabel.get(label) as Float32Array;
    return {
      label,
      name: label === 0 ? "background" : outlines.nameOf(label),
      fractions,
      volumeMl: total(fractions) * voxelVolumeMl(grid),
    };
  };
  const resolutionMl = voi.fwhmMm ** 3 / 1000;
  const isWorthFitting = ({ fractions, volumeMl }: Tissue): boolean =>
    volumeMl >= SLIVER_BELOW * resolutionMl ||
    (volumeMl >= SPECK_BELOW * resolutionMl &&
      fractions.some((fraction, index) => fraction > 0.01 && distanceMm[index] <= voi.marginMm / 2));
  const labels = lesions.map(({ label }) => label);
  const others = [...byLabel.keys()]
    .filter((label) => !labels.includes(label))
    .sort((a, b) => (a || Infinity) - (b || Infinity));
  return [...labels.map(tissueOf), ...others.map(tissueOf).filter(isWorthFitting)];
}
