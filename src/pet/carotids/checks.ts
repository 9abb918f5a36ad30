// What stands between a failed segmentation and a plausible wrong number.
import { extent, groups, max, maxIndex, mean, pairs, sort } from "d3-array";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { formatNumber } from "../../core/format-number.ts";
import { type Grid, type Vec3, voxelCentreMm, voxelVolumeMl } from "../../core/grid.ts";
import { fillSeconds, LEAST_LEAD_SECONDS } from "./vessel-curves.ts";

/** Means in each frame, Bq/mL. */
export interface CarotidCurves {
  carotid: number[];
  /** Around the carotids. */
  tissue: number[];
  vein?: number[];
}

const ADVICE =
  "The internal carotids must be in view, above any --lower-bound, and the bolus recorded in frames of about 10 s. " +
  "If they are, outline them and give --vessel-mask.";
const VOLUME_ML = { least: 0.8, most: 60 };
/** Less than this is a tip of the siphon or of another artery. */
const LEAST_HEIGHT_MM = 15;
/** From the skull base to the siphon is about 60 mm. Much more takes in the neck, where other arteries join. */
const USUAL_HEIGHT_MM = 110;
/** Two carotids show as a gap from left to right, in at least this share of the axial slabs that they cross. */
const PAIR = { gapMm: 6, slabMm: 5, share: 0.25 };
/** A lone artery this close to the midline may be the basilar. */
const MIDLINE_MM = 12;
/** At its peak, a carotid is at least this many times as bright as its surroundings. */
const LEAST_CONTRAST = 1.5;
const LONGEST_PEAK_FRAME_SECONDS = 30;
/** A given mask may touch the veins by this share of its voxels. */
const MOST_VENOUS_SHARE = 0.2;

function hasBothSides(pointsMm: Vec3[]): boolean {
  const slabs = groups(pointsMm, ([, , z]) => Math.floor(z / PAIR.slabMm));
  const split = slabs.filter(([, points]) => pairs(sort(points.map(([x]) => x))).some(([a, b]) => b - a > PAIR.gapMm));
  return split.length >= PAIR.share * slabs.length;
}

/** Refuses found vessels that are not shaped like carotids, and returns warnings about those that nearly are. */
export function checkAnatomy(grid: Grid, voxels: Int32Array, headCentreMm: Vec3): string[] {
  if (voxels.length === 0) {
    throw new InputError(`No carotids were found: no vessel at the skull base fills before the veins. ${ADVICE}`);
  }
  const volumeMl = voxels.length * voxelVolumeMl(grid);
  const pointsMm = Array.from(voxels, (voxel) => voxelCentreMm(grid, voxel));
  const [lowestMm = 0, highestMm = 0] = extent(pointsMm, ([, , z]) => z);
  const heightMm = highestMm - lowestMm;
  const isPair = hasBothSides(pointsMm);
  const isCentral = Math.abs((mean(pointsMm, ([x]) => x) ?? 0) - headCentreMm[0]) < MIDLINE_MM;
  if (volumeMl < VOLUME_ML.least || volumeMl > VOLUME_ML.most || heightMm < LEAST_HEIGHT_MM || (!isPair && isCentral)) {
    throw new InputError(
      `No carotids were found: the earliest vessel, ${formatNumber(volumeMl, 2)} mL over a height of ` +
        `${heightMm.toFixed(0)} mm, does not have their size or place. ${ADVICE}`,
    );
  }
  const warnings = [];
  if (!isPair) warnings.push("Only one carotid was found. Check the report's pictures.");
  if (heightMm > USUAL_HEIGHT_MM) {
    warnings.push(
      `The carotid mask runs from z = ${lowestMm.toFixed(0)} to ${highestMm.toFixed(0)} mm, so it may include other ` +
        "arteries of the neck. --lower-bound cuts them off.",
    );
  }
  return warnings;
}

export function checkGivenMask(voxels: Int32Array, veins: Uint8Array): string[] {
  if (voxels.length === 0) {
    throw new InputError(
      "The vessel mask fills no PET voxel by half. Check that it is not empty, and that it lies in the PET's " +
        "patient coordinates and above any --lower-bound.",
    );
  }
  const share = mean(voxels, (voxel) => veins[voxel]) ?? 0;
  if (share <= MOST_VENOUS_SHARE) return [];
  return [
    `${Math.round(100 * share)}% of the vessel mask lies in veins, whose curve is later and wider than the input.`,
  ];
}

/** Refuses a mask that shows no bolus, or a found one that does not fill before the veins. */
export function checkTiming(
  curves: CarotidCurves,
  times: FrameTimes,
  bolusFrames: number[],
  isMaskGiven: boolean,
): { leadSeconds?: number; warnings: string[] } {
  const inBolus = (values: number[]): number[] => bolusFrames.map((frame) => values[frame]);
  const [carotid, tissue] = [inBolus(curves.carotid), inBolus(curves.tissue)];
  const isComplete = [...curves.carotid, ...curves.tissue].every(Number.isFinite);
  if (!isComplete) throw new InputError("Some frames hold no numbers in or around the carotids.");
  const hasBolus = (max(carotid) ?? 0) > LEAST_CONTRAST * (max(tissue) ?? 0);
  if (!hasBolus) {
    throw new InputError(
      isMaskGiven
        ? "The vessel mask shows no bolus: it is no brighter than its surroundings. Check that it is aligned with the PET."
        : `No carotids were found: the earliest region shows no bolus. ${ADVICE}`,
    );
  }
  const warnings = [];
  const peakFrameSeconds = inBolus(times.frameDurationSeconds)[maxIndex(carotid)];
  if (peakFrameSeconds > LONGEST_PEAK_FRAME_SECONDS) {
    warnings.push(
      `The bolus peaks in a frame of ${peakFrameSeconds.toFixed(0)} s, which blunts it. Ki depends on its area and ` +
        "suffers little, but the input is not fit for compartment models.",
    );
  }
  if (!curves.vein) {
    return {
      warnings: [...warnings, "No veins were found, so the carotids' timing could not be checked against them."],
    };
  }
  const bolusTimes = {
    frameStartSeconds: inBolus(times.frameStartSeconds),
    frameDurationSeconds: inBolus(times.frameDurationSeconds),
  };
  const leadSeconds = fillSeconds(inBolus(curves.vein), bolusTimes) - fillSeconds(carotid, bolusTimes);
  if (!(leadSeconds >= LEAST_LEAD_SECONDS)) {
    if (!isMaskGiven) {
      throw new InputError(`The carotids cannot be told from the veins: they fill at the same time. ${ADVICE}`);
    }
    warnings.push("The vessel mask fills no earlier than the veins. Check that it lies on the carotids.");
  }
  return { leadSeconds, warnings };
}
