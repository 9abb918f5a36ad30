import { max } from "d3-array";
import type { DynamicScan, FrameHints } from "../../core/dynamic-scan.ts";
import type { Vec3 } from "../../core/grid.ts";
import { type RigidMove, rigidMoveAbout } from "../../core/rigid.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { blankUnseen, realign } from "./realign.ts";
import { displacementMm } from "./register.ts";
import { type HeadPosition, HeadTracker } from "./tracker.ts";

export interface MotionOptions {
  /** False measures the motion but leaves every frame as it is. Default: true. */
  isMotionCorrected?: boolean;
  threads?: number;
}

/** Where the head is in one frame, from where it lay during the bolus. It turns about `HeadMotion.centreMm`. */
export interface FrameMotion extends RigidMove {
  /** How far that takes the head's voxels, as a root mean square. */
  displacementMm: number;
  isRealigned: boolean;
}

export interface HeadMotion {
  /** Whether any frame is far enough from the first position to be realigned. */
  hasMoved: boolean;
  largestMm: number;
  centreMm: Vec3;
  frames: FrameMotion[];
}

export interface SteadiedScan {
  /** With the head where it lay during the bolus. What a movement took out of the field of view is NaN. */
  scan: DynamicScan;
  /** For the frames that have been read so far. */
  findings(): { motion: HeadMotion; warnings: string[] };
}

/** Changing contrast alone can pass for a few tenths of a millimetre, so smaller moves are left. */
export const LEAST_MOVE_MM: number = 1;
const LEAST_ERRORS = 3;

function motionWarnings(
  { frameStartSeconds }: DynamicScan,
  motion: HeadMotion,
  isMoved: boolean[],
  isLost: boolean[],
): string[] {
  const startOf = (flags: boolean[]): string =>
    `${(frameStartSeconds[flags.indexOf(true)] / SECONDS_PER_MINUTE).toFixed(1)} min`;
  const count = (flags: boolean[]): string => `${flags.filter(Boolean).length} of ${flags.length} frames`;
  const warnings = [];
  if (motion.hasMoved) {
    const moved = `The head moved by up to ${motion.largestMm.toFixed(1)} mm, first in the frame from ${startOf(isMoved)}.`;
    warnings.push(
      motion.frames.some((frame) => frame.isRealigned)
        ? `${moved} ${count(isMoved)} were realigned to where it lay during the bolus, so labels and masks must fit that position, as the maps do. Blur within a frame and a mismatched attenuation map remain.`
        : `${moved} Motion correction is off, so the results may be far off.`,
    );
  }
  if (isLost.includes(true)) {
    warnings.push(
      `The head could not be registered in ${count(isLost)}, first at ${startOf(isLost)}, so motion there is neither measured nor corrected.`,
    );
  }
  return warnings;
}

/** Registers each frame as it is first read, and realigns those in which the head has moved. The others stay untouched. */
export function correctMotion(
  scan: DynamicScan,
  { isMotionCorrected = true, threads }: MotionOptions = {},
): SteadiedScan {
  const tracker = new HeadTracker(scan);
  const pending: Promise<HeadPosition>[] = [];
  const positions: HeadPosition[] = [];
  const hasMoved = ({ move, errorMm }: HeadPosition): boolean =>
    displacementMm(rigidMoveAbout(move, tracker.centreMm)) >= Math.max(LEAST_MOVE_MM, LEAST_ERRORS * errorMm);

  async function* frames({ firstNeeded = 0, spare }: FrameHints = {}): AsyncGenerator<Float32Array> {
    let frame = 0;
    // The tracker has to see each frame once.
    for await (const data of scan.frames({ firstNeeded: Math.min(firstNeeded, pending.length), spare })) {
      pending[frame] ??= tracker.follow(data, scan.frameStartSeconds[frame], scan.frameDurationSeconds[frame]);
      const position = await pending[frame];
      positions[frame] = position;
      if (frame++ >= firstNeeded && isMotionCorrected && hasMoved(position)) {
        blankUnseen(await realign({ ...scan, data }, position.move, threads, data), position.move, 0.5);
      }
      yield data;
    }
  }

  function findings(): ReturnType<SteadiedScan["findings"]> {
    const isMoved = positions.map(hasMoved);
    const moves = positions.map(({ move }, frame): FrameMotion => {
      const rigid = rigidMoveAbout(move, tracker.centreMm);
      return { ...rigid, displacementMm: displacementMm(rigid), isRealigned: isMotionCorrected && isMoved[frame] };
    });
    const largestMm = max(moves, (move) => move.displacementMm) ?? 0;
    const motion = { hasMoved: isMoved.includes(true), largestMm, centreMm: tracker.centreMm, frames: moves };
    return {
      motion,
      warnings: motionWarnings(
        scan,
        motion,
        isMoved,
        positions.map(({ isLost }) => isLost),
      ),
    };
  }
  return { scan: { ...scan, frames }, findings };
}
