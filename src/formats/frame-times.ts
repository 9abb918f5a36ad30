import type { FrameTimes } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";

/** Scanners round start times and durations separately, some to whole seconds. */
export const OVERLAP_TOLERANCE_SECONDS: number = 1;

/** For frames in time order. Gaps are allowed. */
export function checkFrames<Times extends FrameTimes>(name: string, times: Times): Times {
  const { frameStartSeconds: starts, frameDurationSeconds: durations } = times;
  for (const [frame, start] of starts.entries()) {
    if (!Number.isFinite(start + durations[frame]) || durations[frame] <= 0) {
      throw new InputError(`Frame ${frame + 1} in ${name} has no start time or no duration.`);
    }
    if (
      frame > 0 &&
      (start <= starts[frame - 1] || starts[frame - 1] + durations[frame - 1] > start + OVERLAP_TOLERANCE_SECONDS)
    ) {
      throw new InputError(
        `Frames ${frame} and ${frame + 1} in ${name} overlap in time, as gates or bed positions would.`,
      );
    }
  }
  return times;
}
