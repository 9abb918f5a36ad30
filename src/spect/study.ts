import type { Camera } from "../core/camera.ts";
import type { RunOptions } from "../core/progress.ts";
import type { ProjectionScan } from "../core/projections.ts";
import type { PatientImage } from "../formats/image-facts.ts";

export type Attenuation =
  /** In 1/cm at the photopeak. */
  | { mu: PatientImage }
  /** In Hounsfield units. `kVp` defaults to the CT's own, or 120. */
  | { ct: PatientImage; kVp?: number }
  /** Must be said outright: results read about 70% low in a thorax. */
  | "none";

/** What was measured. To supply a fact that a file lacks, set it on `scan` or use `withStatedFacts`. */
export interface SpectStudy {
  scan: ProjectionScan;
  /** Without one, images are in counts and the collimator's blur is not modelled. */
  camera?: Camera;
  attenuation: Attenuation;
}

export type ScatterMethod = "none" | "tew" | "dew" | "monte-carlo";

export interface ReconstructOptions extends RunOptions {
  /** An energy inside the photopeak window. Default: the camera's photopeak. */
  windowKeV?: number;
  /** Default: "tew" or "dew" where the scan has the windows, and "none" where it says that it holds no scatter. */
  scatter?: ScatterMethod;
  /** The lower window's multiplier for "dew". Default: half the ratio of the windows' widths. */
  scatterFactor?: number;
  /** Photons that "monte-carlo" follows. Default: in proportion to the counts. */
  histories?: number;
  /** For "monte-carlo". Default: 1. */
  seed?: number;
  /** Default: 10. */
  iterations?: number;
  /** Default: 10, or fewer where that would leave a subset under three views. */
  subsets?: number;
  /** A Gaussian applied to the image that is returned. Default: none. */
  postFilterFwhmMm?: number;
  /** The first and last detector rows to use, from 0 at the head. Default: all but the dead ones. */
  rows?: [number, number];
  /** The moment that activity refers to. Default: "scan", its start. */
  decayTo?: "scan" | "injection";
  /** From injection to the start of the scan. Default: from the scan's own times. */
  hoursSinceInjection?: number;
}

/** The SPECT paper's own method is `{ background: "uniform", isPositionFixed: true }`. */
export interface FitChoices {
  /** "voiest", the default, fits the projections. "pgtm" and "gtm" correct an image's regional means. */
  method?: "voiest" | "pgtm" | "gtm";
  /**
   * "adaptive", the default, splits what is unlabelled by the CT and lets uptake vary smoothly where the counts show
   * that it does. "uniform" gives each label, and the unlabelled rest, one concentration.
   */
  background?: "adaptive" | "uniform";
  /** Leaves the outlines and the attenuation map where they are. Default: they are aligned to the projections. */
  isPositionFixed?: boolean;
}
