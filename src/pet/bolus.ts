import { maxIndex, sum } from "d3-array";
import { emptySums, total } from "../core/arrays.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { type Grid, refineGrid, type Vec3, vec3, voxelCount, voxelSizeMm, voxelVolumeMl } from "../core/grid.ts";
import { addBlockMeans } from "./block-means.ts";
import type { FrameSource } from "./frame-source.ts";
import type { DynamicImage } from "./segmentation/foreground.ts";

/** The frames of the first pass through the head, on voxels of about 2 mm. */
export interface BolusImage extends DynamicImage, FrameTimes {}

interface Totals extends FrameTimes {
  /** Activity in the whole image. */
  totalsBq: number[];
}

const WORKING_VOXEL_MM = 2;
/** Shorter frames are summed: they add noise, and no detail that tells arteries from veins. */
const SHORTEST_FRAME_SECONDS = 5;
/** Long enough after the steepest rise for the veins to fill and the arteries to empty. */
const SECONDS_AFTER_RISE = 45;
const FEWEST_FRAMES = 3;
/** A slow injection keeps the window open while activity rises at this share of its steepest rate, up to a limit. */
const STILL_RISING = { share: 0.3, mostSeconds: 150 };
/** Frames with less than this share of the activity after the first pass come before the bolus. */
const ARRIVAL_SHARE = 0.03;
/** The most that the first frame may hold of that activity. It grows with the frame's length. */
const FIRST_FRAME_SHARE = { least: 0.3, perSecond: 0.01, most: 0.72 };
/** A rise to less than this may be stray counts from the syringe, so the search goes on. */
const CERTAIN_BOLUS_BQ = 2e5;
const LAST_SEARCHED_SECONDS = 600;

/** Steepest rise first: the head's activity climbs fastest as the arterial curve peaks. */
export function bolusWindow(times: Totals): { first: number; last: number; isComplete: boolean } {
  const { totalsBq: totals, frameStartSeconds: starts } = times;
  const [middles, ends] = [frameMiddleSeconds(times), frameEndSeconds(times)];
  const rates = totals.map((total, frame) =>
    frame === 0 ? total / (ends[0] - starts[0]) : (total - totals[frame - 1]) / (middles[frame] - middles[frame - 1]),
  );
  const steepest = maxIndex(rates);
  const isOver = (frame: number): boolean => {
    const elapsed = ends[frame] - middles[steepest];
    const hasSlowed = rates[frame] < STILL_RISING.share * rates[steepest] || elapsed > STILL_RISING.mostSeconds;
    return frame >= steepest + FEWEST_FRAMES - 1 && elapsed >= SECONDS_AFTER_RISE && hasSlowed;
  };
  const over = totals.findIndex((_, frame) => isOver(frame));
  const last = over < 0 ? totals.length - 1 : over;
  let first = steepest;
  while (first > 0 && totals[first - 1] > ARRIVAL_SHARE * totals[last]) first--;
  return { first, last, isComplete: over >= 0 };
}

/** Refuses a scan whose first frame already holds too much of the first pass. */
function requireArrival({ totalsBq, frameStartSeconds, frameDurationSeconds }: Totals, last: number): void {
  if (!(totalsBq[last] > 0))
    throw new InputError("The scan's early frames hold no activity, so there is no bolus to find.");
  // A scan that starts with the injection misses nothing, unless its first frame is too full for its length.
  const { least, perSecond, most } = FIRST_FRAME_SHARE;
  const allowed = frameStartSeconds[0] > 0 ? least : Math.min(least + perSecond * frameDurationSeconds[0], most);
  const share = totalsBq[0] / totalsBq[last];
  if (share <= allowed) return;
  throw new InputError(
    `The scan misses the bolus: its first frame, which starts ${formatNumber(frameStartSeconds[0])} s after the injection, ` +
      `already holds ${Math.round(100 * share)}% of the activity that the head has by ${formatNumber(frameStartSeconds[last])} s. ` +
      "An image-derived input needs frames of about 10 s from before the tracer arrives. " +
      "With an arterial curve, use pet fit on region curves.",
  );
}

/** A grid whose voxels are blocks of `factors` of the scan's, and about 2 mm wide. */
export function workingGrid(scan: Grid): { grid: Grid; factors: Vec3 } {
  const factors = vec3((axis) =>
    Math.min(scan.shape[axis], Math.max(1, Math.round(WORKING_VOXEL_MM / voxelSizeMm(scan)[axis]))),
  );
  const grid: Grid = {
    shape: vec3((axis) => Math.floor(scan.shape[axis] / factors[axis])),
    affine: refineGrid(
      scan,
      vec3((axis) => 1 / factors[axis]),
    ).affine,
  };
  return { grid, factors };
}

/** Reads only as far as the end of the first pass, which it finds from the activity and not by counting frames. */
export async function readBolus(source: FrameSource): Promise<BolusImage> {
  const { scan } = source;
  const { grid, factors } = workingGrid(scan);
  const frames: Float32Array[] = [];
  const times: Totals = { frameStartSeconds: [], frameDurationSeconds: [], totalsBq: [] };
  let group: number[] = [];
  for await (const [frame, values] of source.sweep(0, () => true)) {
    if (group.length === 0) {
      group = frameGroup(scan, frame);
      frames.push(emptySums(voxelCount(grid)));
      times.frameStartSeconds.push(scan.frameStartSeconds[frame]);
      times.frameDurationSeconds.push(sum(group, (member) => scan.frameDurationSeconds[member]));
    }
    const latest = frames.length - 1;
    const share = scan.frameDurationSeconds[frame] / times.frameDurationSeconds[latest];
    addBlockMeans({ ...grid, data: frames[latest] }, values, scan, { counts: factors }, share);
    group.shift();
    if (group.length > 0) continue;
    times.totalsBq.push(total(frames[latest]) * voxelVolumeMl(grid));
    const { last, isComplete } = bolusWindow(times);
    const isLate = scan.frameStartSeconds[frame] > LAST_SEARCHED_SECONDS;
    if (isComplete && (times.totalsBq[last] > CERTAIN_BOLUS_BQ || isLate)) break;
  }
  const { first, last } = bolusWindow(times);
  requireArrival(times, last);
  return {
    ...grid,
    frames: frames.slice(first, last + 1),
    frameStartSeconds: times.frameStartSeconds.slice(first, last + 1),
    frameDurationSeconds: times.frameDurationSeconds.slice(first, last + 1),
  };
}

/** The frames from `first` on that together last long enough. */
function frameGroup({ frameDurationSeconds: durations }: FrameTimes, first: number): number[] {
  const group = [];
  for (let frame = first, seconds = 0; frame < durations.length && seconds < SHORTEST_FRAME_SECONDS; frame++) {
    group.push(frame);
    seconds += durations[frame];
  }
  return group;
}
