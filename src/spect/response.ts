import { attenuationPerCm } from "../core/attenuation-coefficients.ts";
import type { Camera } from "../core/camera.ts";
import { InputError } from "../core/errors.ts";
import type { Vec3 } from "../core/grid.ts";
import type { ProjectionGeometry } from "../core/projections.ts";
import { FWHM_PER_SIGMA, RADIANS_PER_DEGREE } from "../core/units.ts";

/** A Gaussian response with σ² = (sigmaSlope · distance + sigmaAtFaceMm)² + intrinsicSigmaMm². */
export interface Response {
  sigmaSlope: number;
  sigmaAtFaceMm: number;
  intrinsicSigmaMm: number;
}

export const PERFECT_RESPONSE: Response = { sigmaSlope: 0, sigmaAtFaceMm: 0, intrinsicSigmaMm: 0 };

/**
 * From a collimator: R = d (L_eff + z) / L_eff at distance z from the face, with L_eff = L − 2/µ for penetration of
 * the septa's ends, in quadrature with the intrinsic resolution. Undefined where the camera describes no response.
 */
export function cameraResponse(
  { psf, collimator, intrinsicFwhmMm = 0 }: Camera,
  photopeakKeV?: number,
): Response | undefined {
  if (psf) return { ...psf, intrinsicSigmaMm: 0 };
  if (!collimator) return undefined;
  if (!photopeakKeV)
    throw new InputError(
      "The collimator's resolution depends on the energy: give the camera's photopeakKeV, or --window.",
    );
  const effectiveLengthMm = collimator.holeLengthMm - 20 / attenuationPerCm("lead", photopeakKeV);
  if (effectiveLengthMm < collimator.holeLengthMm / 2) {
    throw new InputError(
      `A collimator ${collimator.holeLengthMm} mm long is too thin for ${photopeakKeV} keV. Check the camera.`,
    );
  }
  const sigmaAtFaceMm = collimator.holeDiameterMm / FWHM_PER_SIGMA;
  return {
    sigmaSlope: sigmaAtFaceMm / effectiveLengthMm,
    sigmaAtFaceMm,
    intrinsicSigmaMm: intrinsicFwhmMm / FWHM_PER_SIGMA,
  };
}

export function responseSigmaMm(response: Response, distanceMm: number): number {
  return Math.hypot(response.sigmaSlope * Math.max(0, distanceMm) + response.sigmaAtFaceMm, response.intrinsicSigmaMm);
}

/** Where a point falls in one view: its bin, and its distance from the collimator's face. */
export function locateInView(
  geometry: ProjectionGeometry,
  view: number,
  pointMm: Vec3,
): { bin: number; distanceMm: number } {
  const angle = geometry.anglesDeg[view] * RADIANS_PER_DEGREE;
  const [x, y] = [pointMm[0] - geometry.centreMm[0], pointMm[1] - geometry.centreMm[1]];
  return {
    bin: (geometry.bins - 1) / 2 + (y * Math.sin(angle) - x * Math.cos(angle)) / geometry.binMm,
    distanceMm: geometry.radiiMm[view] - x * Math.sin(angle) - y * Math.cos(angle),
  };
}

/** The system resolution at a point, averaged over the views. */
export function systemFwhmMm(response: Response, geometry: ProjectionGeometry, pointMm: Vec3): number {
  const sigmas = geometry.anglesDeg.map((_, view) =>
    responseSigmaMm(response, locateInView(geometry, view, pointMm).distanceMm),
  );
  return (FWHM_PER_SIGMA * sigmas.reduce((sum, sigma) => sum + sigma)) / sigmas.length;
}
