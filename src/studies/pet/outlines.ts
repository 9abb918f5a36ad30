// The paper's ways to outline the carotids. As in the paper, each keeps whichever of its results best matches the truth.
import { greatest, max, quantile, range, sort, sum } from "d3-array";
import { smoothVolume } from "../../compute/smooth.ts";
import { composeAffines, scalingAffine, type Volume, type VoxelArray, vec3, voxelSizeMm } from "../../core/grid.ts";
import { sampleNearest } from "../../core/resample.ts";
import { maskVoxels } from "../../pet/region-curves.ts";
import {
  type DynamicImage,
  extractForeground,
  type Foreground,
  indicesWhere,
  meanImage,
} from "../../pet/segmentation/foreground.ts";
import { segmentKmeans } from "../../pet/segmentation/kmeans.ts";
import { segmentLma } from "../../pet/segmentation/lma.ts";
import { segmentSca } from "../../pet/segmentation/sca.ts";
import type { PetTruth } from "../../pet/simulation/simulate.ts";
import { FWHM_MM, LMA_REGION_COUNTS, MOST_CLASSES, THRESHOLDS } from "./design.ts";

export type ClusterScores = Record<"sca" | "kmeans", { q: number; volumeRatio: number; seconds: number }>;

interface Match {
  size: number;
  q: number;
  chosen: number[];
}

const CLUSTERED_MM = 2;
const MS_PER_SECOND = 1000;
/** An observer looks where the true carotids, blurred by the resolution, exceed this: up to about 5 mm from the wall. */
const SEARCH_LEVEL = 0.02;
/** The peak is this quantile there, so that no single noisy voxel sets it. */
const PEAK_QUANTILE = 0.99;

/** The paper's Q: intersection over union. */
export function overlapScore(voxels: Int32Array, truth: Volume<VoxelArray>, trueCount: number): number {
  const both = voxels.filter((voxel) => truth.data[voxel] > 0).length;
  return both / (voxels.length + trueCount - both);
}

/** The label, or the union of up to `mostLabels`, with the highest Q. */
function bestMatch(
  labels: Volume<Int32Array>,
  foreground: Foreground,
  trueVoxels: Int32Array,
  mostLabels: number,
): Match {
  const inside = new Map<number, number>();
  for (const voxel of trueVoxels) inside.set(labels.data[voxel], (inside.get(labels.data[voxel]) ?? 0) + 1);
  inside.delete(0);
  const sizes = new Int32Array(foreground.voxels.length + 1);
  for (let place = 0; place < foreground.voxels.length; place++) sizes[labels.data[foreground.voxels[place]]]++;
  const sizeOf = (chosen: number[]): number => sum(chosen, (label) => sizes[label]);
  const score = (chosen: number[]): number => {
    const both = sum(chosen, (label) => inside.get(label));
    return both / (sizeOf(chosen) + trueVoxels.length - both);
  };
  // With no limit, the best union takes the labels in order of their share inside.
  const ranked = sort(inside, ([label, count]) =>
    Number.isFinite(mostLabels) ? -score([label]) : -count / sizes[label],
  ).map(([label]) => label);
  const chosen =
    greatest(
      range(1, Math.min(mostLabels, ranked.length) + 1).map((count) => ranked.slice(0, count)),
      score,
    ) ?? [];
  return { q: score(chosen), size: sizeOf(chosen), chosen };
}

function timed<Result>(work: () => Result): [Result, seconds: number] {
  const start = performance.now();
  return [work(), (performance.now() - start) / MS_PER_SECOND];
}

/**
 * The outline is the best union of LMA's regions before any merging. `pairQ` is that of the best two regions, one for
 * each carotid, at the best stage of merging.
 */
export function lmaOutline(
  foreground: Foreground,
  trueVoxels: Int32Array,
): { voxels: Int32Array; pairQ: number; seconds: number } {
  const [segmentation, seconds] = timed(() => segmentLma(foreground));
  const pairQ =
    max(LMA_REGION_COUNTS, (count) => bestMatch(segmentation.labels(count), foreground, trueVoxels, 2).q) ?? 0;
  const labels = segmentation.labels(segmentation.coreCount);
  const chosen = new Set(bestMatch(labels, foreground, trueVoxels, Number.POSITIVE_INFINITY).chosen);
  return { voxels: foreground.voxels.filter((voxel) => chosen.has(labels.data[voxel])), pairQ, seconds };
}

/**
 * The best class of `runs` random starts with each number of classes, and the time of one start with the most. The
 * starts use pixels about 2 mm apart, which still sample the image finely. The timed one uses all, as LMA does.
 */
export async function clusterScores(
  early: DynamicImage,
  carotids: Volume<VoxelArray>,
  runs: number,
  threads?: number,
): Promise<ClusterScores> {
  const steps = vec3((axis) => Math.max(1, Math.round(CLUSTERED_MM / voxelSizeMm(early)[axis])));
  const grid = {
    shape: vec3((axis) => Math.floor(early.shape[axis] / steps[axis])),
    affine: composeAffines(early.affine, scalingAffine(steps, [0, 0, 0])),
  };
  const frames = early.frames.map((data) => sampleNearest({ ...early, data }, grid).data);
  const options = { fwhmMm: FWHM_MM, isSmoothed: false, threads };
  const [all, thinned] = [
    await extractForeground(early, options),
    await extractForeground({ ...early, ...grid, frames }, options),
  ];
  const trueVoxels = maskVoxels(sampleNearest(carotids, grid)).voxels;
  const score = (segment: typeof segmentSca): ClusterScores["sca"] => {
    let best = { q: 0, volumeRatio: 0 };
    for (const classCount of range(1, MOST_CLASSES + 1)) {
      // Every start of one class ends alike.
      for (const seed of range(classCount === 1 ? 1 : runs)) {
        const { q, size } = bestMatch(segment(thinned, { classCount, restarts: 1, seed }), thinned, trueVoxels, 1);
        if (q > best.q) best = { q, volumeRatio: size / trueVoxels.length };
      }
    }
    return { ...best, seconds: timed(() => segment(all, { classCount: MOST_CLASSES, restarts: 1 }))[1] };
  };
  return { sca: score(segmentSca), kmeans: score(segmentKmeans) };
}

/** Stand-ins for manual outlines: the bright voxels of the summed frames, near a carotid and not nearer a vein. */
export async function thresholdOutlines(early: DynamicImage, truth: PetTruth, threads?: number): Promise<Int32Array[]> {
  const { data } = meanImage(early);
  const { data: carotids } = await smoothVolume(truth.carotids, FWHM_MM, threads);
  const { data: veins } = await smoothVolume(truth.veins, FWHM_MM, threads);
  const near = indicesWhere(data.length, (voxel) => carotids[voxel] > Math.max(SEARCH_LEVEL, veins[voxel]));
  const peak = quantile(near, PEAK_QUANTILE, (voxel) => data[voxel]) ?? 0;
  return THRESHOLDS.map((share) => near.filter((voxel) => data[voxel] >= share * peak));
}
