// Finds, among a segmentation's regions, the curves of arterial blood, venous blood and tissue. Veins are brighter than
// carotids and touch them in the image, so they are told apart by time alone: blood takes seconds to cross the brain.
import { sum } from "d3-array";
import { quantileInPlace } from "../../core/arrays.ts";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import type { Vec3, Volume } from "../../core/grid.ts";
import { connectedPieces, type Foreground, indicesWhere } from "../segmentation/foreground.ts";
import { carotidZone } from "./head.ts";

export interface VesselCurves {
  tissue: number[];
  /** Absent where no vessel in the carotids' zone fills before the veins. */
  artery?: number[];
  /** Absent where the scan shows no vein. */
  vein?: number[];
}

interface VesselRegion {
  curve: number[];
  fillSeconds: number;
  /** The sum of its voxels' squared excess over tissue. */
  strength: number;
  isInZone: boolean;
}

/** Veins fill 4 to 8 s after the carotids. Long frames and a short window make the lead look smaller. */
export const LEAST_LEAD_SECONDS: number = 1.5;
/** A vessel has filled when this share of its area over the bolus frames has passed. */
const FILLED_SHARE = 0.3;
/** Vessels stand out from the head's median by this many of its standard deviations. */
const BRIGHT_DEVIATIONS = 3;
/** Regions with less than this share of all vessels' strength are too faint to set the timing. */
const LEAST_STRENGTH_SHARE = 0.05;
const SAMPLE_COUNT = 20_000;
const DEVIATIONS_PER_MAD = 1.4826;

const medianOf = (values: Float64Array): number => quantileInPlace(values, 0.5) || 0;

/** The median and a standard deviation that ignores the few values that stand out. */
export function robustSpread(values: Float32Array): { centre: number; deviation: number } {
  const stride = Math.ceil(values.length / SAMPLE_COUNT);
  const numbers = new Float64Array(SAMPLE_COUNT);
  let count = 0;
  for (let index = 0; stride > 0 && index + stride <= values.length; index += stride)
    if (!Number.isNaN(values[index])) numbers[count++] = values[index];
  const sample = numbers.subarray(0, count);
  const centre = medianOf(sample);
  for (let index = 0; index < count; index++) sample[index] = Math.abs(sample[index] - centre);
  return { centre, deviation: DEVIATIONS_PER_MAD * medianOf(sample) };
}

export function fillSeconds(curve: number[], { frameStartSeconds, frameDurationSeconds }: FrameTimes): number {
  const areas = curve.map((value, frame) => value * frameDurationSeconds[frame]);
  let remaining = FILLED_SHARE * sum(areas);
  let frame = 0;
  while (frame < areas.length - 1 && remaining > areas[frame]) remaining -= areas[frame++];
  return frameStartSeconds[frame] + (frameDurationSeconds[frame] * remaining) / areas[frame];
}

/** Σ weight·value − offset over each foreground voxel's curve. */
export function projectCurves({ curves }: Foreground, weights: number[], offset: number = 0): Float32Array {
  const projections = new Float32Array(curves.length / weights.length);
  for (let place = 0, index = 0; place < projections.length; place++) {
    let total = 0;
    for (let frame = 0; frame < weights.length; frame++) total += weights[frame] * curves[index++];
    projections[place] = total - offset;
  }
  return projections;
}

export function meanCurve(
  foreground: Foreground,
  places: Int32Array,
  weightOf: (place: number) => number = () => 1,
): number[] {
  const frameCount = foreground.frameDurationSeconds.length;
  const totals = new Float64Array(frameCount);
  let totalWeight = 0;
  for (let member = 0; member < places.length; member++) {
    const weight = weightOf(places[member]);
    totalWeight += weight;
    for (let frame = 0; frame < frameCount; frame++)
      totals[frame] += weight * foreground.curves[places[member] * frameCount + frame];
  }
  return Array.from(totals, (total) => total / totalWeight);
}

function pooledCurve(regions: VesselRegion[], weightOf: (region: VesselRegion) => number): number[] | undefined {
  const total = sum(regions, weightOf);
  return regions[0]?.curve.map((_, frame) => sum(regions, (region) => weightOf(region) * region.curve[frame]) / total);
}

/** The sinuses, which lie outside the carotids' zone; without them, whatever fills well after the first vessels. */
function venousRegions(regions: VesselRegion[]): VesselRegion[] {
  const strengthOf = (chosen: VesselRegion[]): number => sum(chosen, (region) => region.strength);
  const least = LEAST_STRENGTH_SHARE * strengthOf(regions);
  const sinuses = regions.filter((region) => !region.isInZone);
  if (strengthOf(sinuses) > least) return sinuses;
  const inOrder = regions.toSorted((a, b) => a.fillSeconds - b.fillSeconds);
  const first = inOrder.find((_, index) => strengthOf(inOrder.slice(0, index + 1)) > least);
  const late = regions.filter((region) => first && region.fillSeconds > first.fillSeconds + 2 * LEAST_LEAD_SECONDS);
  return strengthOf(late) > least ? late : [];
}

export function findVesselCurves(
  foreground: Foreground,
  labels: Volume<Int32Array>,
  times: FrameTimes,
  headCentreMm: Vec3,
): VesselCurves {
  const { voxels } = foreground;
  const areas = projectCurves(foreground, times.frameDurationSeconds);
  const { centre, deviation } = robustSpread(areas);
  const isBright = (place: number): boolean => areas[place] > centre + BRIGHT_DEVIATIONS * deviation;
  const tissue = meanCurve(
    foreground,
    indicesWhere(voxels.length, (place) => !isBright(place)),
  );
  const strengthOf = (place: number): number => (areas[place] - centre) ** 2;
  // One region may run from a sinus down to a jugular vein, so each is cut at the zone's edge.
  const isInZone = carotidZone(foreground, headCentreMm);
  const classes = voxels.map((voxel, place) =>
    isBright(place) ? 2 * labels.data[voxel] + Number(isInZone(voxel)) : -1,
  );
  const regions = connectedPieces(foreground, classes).map((places): VesselRegion => {
    const curve = meanCurve(foreground, places, strengthOf);
    return {
      curve,
      fillSeconds: fillSeconds(curve, times),
      strength: sum(places, strengthOf),
      isInZone: isInZone(voxels[places[0]]),
    };
  });

  const vein = pooledCurve(venousRegions(regions), (region) => region.strength);
  const veinSeconds = fillSeconds(vein ?? tissue, times);
  const leadOf = (region: VesselRegion): number => veinSeconds - region.fillSeconds;
  const early = regions.filter((region) => region.isInZone && leadOf(region) > LEAST_LEAD_SECONDS);
  return { tissue, vein, artery: pooledCurve(early, (region) => region.strength * leadOf(region) ** 2) };
}
