export interface Collimator {
  holeLengthMm: number;
  /** Across the flats of a hexagonal hole. */
  holeDiameterMm: number;
  septalThicknessMm: number;
}

/** A camera file's contents. The response comes from `psf`, or else from `collimator` with `intrinsicFwhmMm`. */
export interface Camera {
  name?: string;
  /** Where the figures come from. */
  source?: string;
  collimator?: Collimator;
  intrinsicFwhmMm?: number;
  /** σ = sigmaSlope · distance from the face + sigmaAtFaceMm. */
  psf?: { sigmaSlope: number; sigmaAtFaceMm: number };
  photopeakKeV?: number;
  /** Of one head, in air, in the photopeak window. */
  sensitivityCpsPerMBq?: number;
  /** What the sensitivity was measured with, so that a scan which differs is noticed. */
  calibratedWith?: { radionuclide: string; windowKeV: [number, number][]; scatter: string };
  /** Overrides an Interfile dialect's convention. */
  angleZero?: "posterior" | "anterior";
  /** Of the NaI crystal. */
  crystalThicknessMm?: number;
  /** FWHM at 140.5 keV. */
  energyResolutionPercent?: number;
  /** Paralysable, and measured against one head's count rate in the photopeak window. */
  deadTimeMicroseconds?: number;
}
