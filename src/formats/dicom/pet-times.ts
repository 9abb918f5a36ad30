// All times here are seconds on the scanner's clock.
import { max, min, sort } from "d3-array";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { meanDecayFactor } from "../../core/radionuclides.ts";
import { SECONDS_PER_DAY, SECONDS_PER_HOUR } from "../../core/units.ts";
import { checkFrames } from "../frame-times.ts";
import { parseLocalTime } from "../local-time.ts";
import type { Attributes } from "./attributes.ts";
import { type Slice, slicesByPlace } from "./slices.ts";
import { datedInjectionSeconds, undatedInjectionSeconds } from "./tracer.ts";
import { vendorOf } from "./vendor.ts";

/** Nothing is imaged after this many half-lives, so an injection dated earlier has a false date. */
const MOST_HALF_LIVES = 12;
/** A decay reference further than this from the scan is a date that an anonymiser moved or missed. */
const FURTHEST_REFERENCE_SECONDS = 12 * SECONDS_PER_HOUR;

/** A scan across midnight may keep the first day's date throughout. */
function unwrapMidnight(slices: Slice[]): Slice[] {
  const latest = max(slices, ({ startSeconds }) => startSeconds) ?? 0;
  return slices.map((slice) =>
    slice.startSeconds !== undefined &&
    latest - slice.startSeconds > 0.75 * SECONDS_PER_DAY &&
    latest - slice.startSeconds < SECONDS_PER_DAY
      ? { ...slice, startSeconds: slice.startSeconds + SECONDS_PER_DAY }
      : slice,
  );
}

/** Older GE scanners give every bed of a static scan the series' time, and the bed's own start in FrameReferenceTime. */
export function withBedStarts(header: Attributes, slices: Slice[]): Slice[] {
  const series = parseLocalTime(header.text("SeriesDate"), header.text("SeriesTime"));
  const isStatic = slicesByPlace(slices).length === slices.length;
  if (vendorOf(header) !== "ge" || !series || !isStatic || slices.some(({ startSeconds }) => startSeconds !== series))
    return slices;
  return slices.map((slice) => {
    const { frameReferenceSeconds = 0, durationSeconds = 0 } = slice;
    return frameReferenceSeconds < durationSeconds ? slice : { ...slice, startSeconds: series + frameReferenceSeconds };
  });
}

/** A frame is one repeat of the slice positions, whatever the order of the files. */
export function slicesByFrame(name: string, slices: Slice[]): Slice[][] {
  const places = slicesByPlace(unwrapMidnight(slices)).map((repeats) =>
    sort(
      repeats,
      ({ startSeconds }) => startSeconds,
      ({ frameReferenceSeconds }) => frameReferenceSeconds,
    ),
  );
  const [fewest, most] = [min(places, ({ length }) => length), max(places, ({ length }) => length)];
  if (fewest !== most)
    throw new InputError(`Slices are missing from ${name}: some places have ${most} frames and others ${fewest}.`);
  return places[0].map((_, frame) => places.map((repeats) => repeats[frame]));
}

function earliest(frame: Slice[]): Slice {
  return sort(frame, ({ startSeconds }) => startSeconds)[0];
}

/** For scanners that give every frame the scan's start. FrameReferenceTime is a start in some and a middle in others. */
function startsFromReferenceTimes(name: string, firsts: Slice[]): number[] {
  const [{ startSeconds = 0, frameReferenceSeconds: first = Number.NaN, durationSeconds = 0 }] = firsts;
  const fraction = [0, 0.5].find((candidate) => Math.abs(first / durationSeconds - candidate) < 0.05);
  if (fraction === undefined) throw new InputError(`The frames in ${name} have no acquisition times of their own.`);
  const offsets = firsts.map(
    (slice) => (slice.frameReferenceSeconds ?? Number.NaN) - fraction * (slice.durationSeconds ?? 0),
  );
  return offsets.map((offset) => startSeconds + offset - offsets[0]);
}

/** The beds of a static scan count as one frame, with the times of the first. */
export function frameClockTimes(name: string, frames: Slice[][]): FrameTimes {
  const firsts = frames.map(earliest);
  const starts = firsts.map(({ startSeconds }) => startSeconds ?? 0);
  return checkFrames(name, {
    frameStartSeconds:
      starts.length > 1 && new Set(starts).size === 1 ? startsFromReferenceTimes(name, firsts) : starts,
    frameDurationSeconds: firsts.map(({ durationSeconds }) => durationSeconds ?? 0),
  });
}

export function injectionSeconds(
  header: Attributes,
  scanSeconds: number,
  halfLife: number = SECONDS_PER_DAY,
): number | undefined {
  const dated = datedInjectionSeconds(header);
  const isCredible = (injection: number | undefined): boolean =>
    injection !== undefined &&
    injection <= scanSeconds + SECONDS_PER_HOUR &&
    scanSeconds - injection < MOST_HALF_LIVES * halfLife;
  return [dated, undatedInjectionSeconds(header, scanSeconds)].find(isCredible);
}

/** How long after a frame's start the activity equals its mean over the frame. */
function meanActivitySeconds(durationSeconds: number, halfLife: number | undefined): number {
  return halfLife ? -halfLife * Math.log2(meanDecayFactor(halfLife, 0, durationSeconds)) : durationSeconds / 2;
}

/**
 * The moment that DecayCorrection START means. That is the series time, unless a later reconstruction has overwritten
 * it; then it is worked back from FrameReferenceTime, which GE counts to a frame's start and others to its mean activity.
 */
export function scanReferenceSeconds(header: Attributes, firstFrame: Slice[], halfLife: number | undefined): number {
  const { startSeconds = 0, durationSeconds = 0, frameReferenceSeconds } = earliest(firstFrame);
  const vendor = vendorOf(header);
  const isNear = (time: number | undefined): time is number =>
    time !== undefined && Math.abs(time - startSeconds) < FURTHEST_REFERENCE_SECONDS;
  const stated = [
    vendor === "ge" ? header.dateTime("GeScanDateTime") : undefined,
    vendor === "siemens" ? header.dateTime("SiemensDecayDateTime") : undefined,
  ].find(isNear);
  if (stated !== undefined) return stated;
  const series = parseLocalTime(header.text("SeriesDate") ?? header.text("AcquisitionDate"), header.text("SeriesTime"));
  if (isNear(series) && series <= startSeconds + 1) return series;
  if (!frameReferenceSeconds) return startSeconds;
  return startSeconds - frameReferenceSeconds + (vendor === "ge" ? 0 : meanActivitySeconds(durationSeconds, halfLife));
}
