import type { Vec3 } from "./grid.ts";

/**
 * A parallel-hole SPECT acquisition in patient LPS. At angle θ the detector lies along (sin θ, cos θ, 0) from the
 * axis: 0° is posterior and 90° the patient's left. Bins advance along (−cos θ, sin θ, 0) and rows along −z.
 */
export interface ProjectionGeometry {
  bins: number;
  rows: number;
  binMm: number;
  rowMm: number;
  /** One per view, in any order. */
  anglesDeg: number[];
  /** From the axis to the collimator face, one per view. */
  radiiMm: number[];
  /** The point on the rotation axis that projects onto the middle of the detector. */
  centreMm: Vec3;
}

export interface EnergyWindow {
  /** Lower and upper limits. One window may sum several ranges; the list is empty where the file states none. */
  rangesKeV: [number, number][];
  /** Bin fastest, then row, then view. */
  counts: Float32Array;
}

/** Projections as a file holds them. Whatever the file does not state is absent. */
export interface ProjectionScan {
  geometry: Omit<ProjectionGeometry, "radiiMm"> & { radiiMm?: number[] };
  windows: EnergyWindow[];
  /**
   * Set for Interfile, where angle 0 depends on the dialect: the convention that the angles were read with.
   * A camera that names the other one turns them by 180°.
   */
  angleZero?: "posterior" | "anterior";
  /** False where neither the format nor the header's dialect settles `angleZero`. */
  isAngleZeroCertain?: boolean;
  /** True where this kind of file's position and angles were never checked on a real one: compare them with the CT. */
  isGeometryUnchecked?: boolean;
  secondsPerView?: number;
  /** When each view began, from the start of the scan. Heads acquire together, so this is not the view order. */
  viewStartSeconds?: number[];
  /** Which head took each view, counted from 0. */
  viewHeads?: number[];
  /** The start of the scan, in the scanner's local time, as YYYY-MM-DDThh:mm:ss. */
  startTime?: string;
  /** Such as "Lu-177". */
  radionuclide?: string;
  /** True where the scanner has already corrected the views for decay to the start of the scan. */
  isDecayCorrected?: boolean;
  /** True where the scanner has already made up for counts lost to dead time. */
  isDeadTimeCorrected?: boolean;
  /** True where the file says that it holds no scatter, as simulated ones may. */
  isScatterFree?: boolean;
  injectedMBq?: number;
  injectionTime?: string;
  weightKg?: number;
  frameOfReferenceUid?: string;
  warnings: string[];
}

export const UNPLACED_WARNING: string =
  "The projections state no position in the patient, so their middle is put at the origin. If it is not, give --centre.";

export function pixelsPerView({ bins, rows }: { bins: number; rows: number }): number {
  return bins * rows;
}
