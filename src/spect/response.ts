import type { Vec3 } from "../core/grid.ts";
import type { ProjectionGeometry } from "../core/projections.ts";
import { FWHM_PER_SIGMA, RADIANS_PER_DEGREE } from "../core/units.ts";

/** A Gaussian response with σ² = (sigmaSlope · distance + sigmaAtFaceMm)² + intrinsicSigmaMm². */
export interface Response {
  sigmaSlope: number;
  sigmaAtFaceMm: number;
  intrinsicSigmaMm: number;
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
