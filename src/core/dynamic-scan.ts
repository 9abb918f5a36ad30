import type { Grid } from "./grid.ts";

/** A dynamic PET scan, whatever file it came from. Times are seconds from the start of the injection. */
export interface DynamicScan extends Grid {
  /** In time order. Frames never overlap, but there may be gaps between them. */
  frameStartSeconds: number[];
  frameDurationSeconds: number[];
  /** As the file names it, such as "FDG". */
  tracer?: string;
  /** As the file names it, such as "F18". */
  radionuclide?: string;
  isDecayCorrected: boolean;
  /** The time that decay-corrected frames refer to: 0 is the injection. */
  decayReferenceSeconds: number;
  /** Where the study's clock starts, if not at the injection: BIDS counts blood times from its TimeZero. */
  timeZeroSeconds?: number;
  warnings: string[];
  /** Bq/mL, in time order. Each call reads from the start, and each array is the caller's to keep or change. */
  frames(hints?: FrameHints): AsyncGenerator<Float32Array>;
}

/** Ways to save work, which a reader is free to ignore. */
export interface FrameHints {
  /** Frames before this one may come empty. */
  firstNeeded?: number;
  /** An array of a frame's length that the reader may overwrite and yield. Fresh memory is slow to touch. */
  spare?(): Float32Array | undefined;
}

export type FrameTimes = Pick<DynamicScan, "frameStartSeconds" | "frameDurationSeconds">;

export interface DynamicScanOptions {
  /** Seconds from the injection to the start of the first frame. Default: what the file says. */
  scanStartSeconds?: number;
  /** Such as "kBq/mL", for NIfTI with a .sif file, Interfile and ECAT, which need not state one. */
  imageUnit?: string;
}

export function frameEndSeconds({ frameStartSeconds, frameDurationSeconds }: FrameTimes): number[] {
  return frameStartSeconds.map((start, frame) => start + frameDurationSeconds[frame]);
}

export function frameMiddleSeconds({ frameStartSeconds, frameDurationSeconds }: FrameTimes): number[] {
  return frameStartSeconds.map((start, frame) => start + frameDurationSeconds[frame] / 2);
}
