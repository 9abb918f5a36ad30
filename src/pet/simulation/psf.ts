import { gaussianTaps } from "../../compute/smooth.ts";
import { FWHM_PER_SIGMA } from "../../core/units.ts";

/**
 * The ECAT HR+'s PSF as two Gaussians with fixed shares of the area. Their FWHMs solve for the sum's measured FWHM and
 * FWTM: 4.8 and 9.8 mm at 1 cm from the axis, and 6.4 and 12.0 mm at 10 cm.
 */
const GAUSSIANS = [
  { share: 0.6, nearFwhmMm: 4.2067, farFwhmMm: 5.8639 },
  { share: 0.4, nearFwhmMm: 7.4864, farFwhmMm: 7.7454 },
];
const NEAR_MM = 10;
const FAR_MM = 100;

export interface PsfSampling {
  /** The PSF's width as a multiple of the HR+'s. */
  scale: number;
  stepMm: number;
  /** Blur that the projector's own sampling adds, which the taps leave out. */
  spentVarianceMm2: number;
}

/** Taps from the centre outwards, for a line of response `radiusMm` from the axis. */
export function psfTaps(radiusMm: number, { scale, stepMm, spentVarianceMm2 }: PsfSampling): number[] {
  const outwards = Math.max(0, radiusMm - NEAR_MM) / (FAR_MM - NEAR_MM);
  const taps: number[] = [];
  for (const { share, nearFwhmMm, farFwhmMm } of GAUSSIANS) {
    const sigmaMm = (scale * (nearFwhmMm + outwards * (farFwhmMm - nearFwhmMm))) / FWHM_PER_SIGMA;
    const sigma = Math.sqrt(sigmaMm ** 2 - spentVarianceMm2) / stepMm;
    for (const [tap, weight] of gaussianTaps(sigma).entries()) taps[tap] = (taps[tap] ?? 0) + share * weight;
  }
  return taps;
}
