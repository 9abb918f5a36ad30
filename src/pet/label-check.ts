// Whether a label map lies on the head. A region that rightly lies outside the brain is dim throughout, while a
// misplaced one is bright in one part and dark in another.
import { sum } from "d3-array";
import { addScaled } from "../core/arrays.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { emptyVolume, type Grid, type Volume, voxelCount } from "../core/grid.ts";
import { percent } from "./correction-checks.ts";
import { neededLabelShift, spread } from "./label-shift.ts";
import { coarseCopy } from "./motion/coarse.ts";
import type { Region } from "./regions.ts";

export interface LabelCheck {
  addFrame(values: Float32Array, frame: number): void;
  /** Refuses labels that miss the head, or only warns if they are assumed to be aligned. */
  warnings(assumeAligned?: boolean): Promise<string[]>;
}

const SAMPLE_COUNT = { image: 20000, region: 400 };
/** Shares of the head's typical uptake. White matter lies between the two. */
const LEVEL = { bright: 0.6, dark: 0.2 };
/** A region with this share of bright voxels belongs to the brain. */
const LEAST_BRIGHT_SHARE = 0.1;
/** Leaves room for ventricles and sulci inside a coarse region. */
const MOST_DARK_SHARE = 0.06;
/** Ventricles, skull, scalp and air cavities account for this many dark regions, or this share of a fine map's. */
const MOST_DARK_REGIONS = { count: 8, share: 0.2 };
/** The blood has cleared, and the uptake still follows the flow, so every tracer shows the same grey matter. */
const FLOW_SECONDS = { from: 120, to: 600 };

/** Half of the activity lies in voxels brighter than this, so air does not count. */
function typicalUptake(totals: Float64Array): number {
  const ascending = totals.filter((total) => total > 0).sort();
  let left = sum(ascending) / 2;
  for (const total of ascending) {
    left -= total;
    if (left <= 0) return total;
  }
  return 0;
}

/** Sums a sample of the image's and the regions' voxels over the scan. */
export function prepareLabelCheck(regions: Region[], scan: Grid & FrameTimes): LabelCheck {
  const members = regions.map(({ voxels }) => spread(voxels.length, SAMPLE_COUNT.region));
  const samples = [
    Int32Array.from(spread(voxelCount(scan), regions.length > 0 ? SAMPLE_COUNT.image : 0)).sort(),
    ...regions.map(({ voxels }, index) => Int32Array.from(members[index], (member) => voxels[member])),
  ];
  const totals = samples.map(({ length }) => new Float64Array(length));
  let flowImage: Volume | undefined;

  const darkFinding = (): string | undefined => {
    const level = typicalUptake(totals[0]);
    const shares = regions.map(({ weights, volumeMl }, index) => {
      const weightOf = (isCounted: (total: number) => boolean): number =>
        sum(members[index], (member, place) => (isCounted(totals[index + 1][place]) ? weights[member] : 0));
      // Voxels that are not numbers lie outside the field of view.
      const seen = weightOf(Number.isFinite);
      const bright = weightOf((total) => total > LEVEL.bright * level) / seen;
      return { volumeMl, bright, dark: weightOf((total) => total < LEVEL.dark * level) / seen };
    });
    const brain = shares.filter(({ bright }) => bright >= LEAST_BRIGHT_SHARE);
    const darkShare = sum(brain, ({ volumeMl, dark }) => volumeMl * dark) / sum(brain, ({ volumeMl }) => volumeMl);
    const darkCount = shares.filter(({ dark }) => dark > 0.5).length;
    const { count, share } = MOST_DARK_REGIONS;
    const allowedCount = Math.min(Math.max(count, share * regions.length), Math.max(regions.length - 1, 0));
    if (!(darkShare > MOST_DARK_SHARE || darkCount > allowedCount)) return undefined;
    const part =
      darkShare > MOST_DARK_SHARE
        ? `${percent(darkShare)} of the labelled brain lies`
        : `${darkCount} of the ${regions.length} regions lie`;
    return `${part} where there is hardly any uptake`;
  };
  const shiftFinding = async (): Promise<string | undefined> => {
    const shiftMm = flowImage && (await neededLabelShift(regions, scan, flowImage));
    return (
      shiftMm &&
      `they match the early uptake far better ${Math.round(Math.hypot(...shiftMm))} mm away, moved by ${shiftMm.map(Math.round).join(", ")} mm in LPS`
    );
  };

  return {
    addFrame(values, frame) {
      const [start, seconds] = [scan.frameStartSeconds[frame], scan.frameDurationSeconds[frame]];
      for (const [index, voxels] of samples.entries()) {
        const total = totals[index];
        for (let place = 0; place < voxels.length; place++) total[place] += seconds * values[voxels[place]];
      }
      const flowSeconds = Math.min(start + seconds, FLOW_SECONDS.to) - Math.max(start, FLOW_SECONDS.from);
      if (regions.length === 0 || flowSeconds <= 0) return;
      const coarse = coarseCopy(scan, values);
      flowImage ??= emptyVolume(coarse);
      addScaled(flowImage.data, coarse.data, flowSeconds);
    },
    async warnings(assumeAligned) {
      const found = darkFinding() ?? (await shiftFinding());
      if (!found) return [];
      const finding = `The labels do not fit the head: ${found}.`;
      if (assumeAligned) return [finding];
      throw new InputError(
        `${finding} Register the label map to the PET. If they are right as they lie, give --assume-aligned.`,
      );
    },
  };
}
