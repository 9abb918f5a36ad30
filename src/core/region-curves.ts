import type { FrameTimes } from "./dynamic-scan.ts";

/** Time-activity curves, corrected for decay. */
export interface RegionCurves extends FrameTimes {
  /** Values are converted where the file or the caller states their unit. Otherwise they are as in the file. */
  unit?: "Bq/mL";
  /** One for each frame. */
  weights?: number[];
  /** A value for each frame, or NaN where there is none. */
  regions: { name: string; values: number[] }[];
}
