// Takes the patch apart into arterial blood, veins, cortex and noise, by their different courses in time.
import { sum } from "d3-array";
import { smoothVolume } from "../../compute/smooth.ts";
import { type FrameTimes, frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { emptyVolume, type Grid, type Vec3, vec3, voxelCentreMm, voxelCount, voxelSizeMm } from "../../core/grid.ts";
import { choleskySolver, dot, type Solver } from "../../core/small-matrix.ts";
import { FWHM_PER_SIGMA } from "../../core/units.ts";
import { addBlockMeans } from "../block-means.ts";
import { workingGrid } from "../bolus.ts";
import { combineFrames, indicesWhere } from "../segmentation/foreground.ts";
import { fwhmAlongGrid } from "../settings.ts";
import type { CarotidCurves } from "./checks.ts";
import { imageNoise } from "./noise.ts";
import type { Patch } from "./patch.ts";
import { stamp } from "./surroundings.ts";
import { robustSpread } from "./vessel-curves.ts";

/** The patch on voxels of about 2 mm. */
export interface Scene extends Grid, FrameTimes {
  frames: Float32Array[];
  /** In proportion to each frame's noise. */
  frameNoise: number[];
  /** Each voxel's noise over the typical voxel's. Infinite where it must not be used. */
  voxelNoise: Float32Array;
  curves: { soft: number[]; cortex: number[]; artery: number[]; vein?: number[] };
  /** Each voxel's share of the artery's curve; the same with the veins taken out by time; and the veins' share. */
  shares: { alone: Float32Array; arterial: Float32Array; venous: Float32Array };
  /** 0 in soft tissue and 1 in the brightest cortex, at the end of the scan. */
  lateImage: Float32Array;
  masks: { veins: Uint8Array; cortex: Uint8Array };
  /** From the scan's FWHM along the patient's axes to the blur here, along the grid's. */
  sigmaMm(fwhmMm: Vec3): Vec3;
}

/** Blurred images of the compartments beside the carotids, in the units of `shares.venous` and `lateImage`. */
export interface Neighbours {
  veins: Float32Array;
  cortex: Float32Array;
}

const CORTEX_QUANTILE = 0.97;
const SOFT_QUANTILE = 0.3;
/** Cortex is what exceeds this share of the brightest, where that is at least `contrast` times soft tissue. */
const CORTEX_MASK = { share: 0.35, contrast: 1.5 };
/** One curve fits all cortex only to within this share. */
const CORTEX_MISFIT = 0.04;
const VESSEL_CLEARANCE_MM: Vec3 = [3, 3, 3];
const LATE_SHARE = 0.3;
const DEBLURRING_STEPS = 3;
const RIDGE = 1e-6;

/** Solves normal equations, with a ridge that lets a column be empty or nearly another. */
export function ridgeSolver(normal: number[][]): Solver {
  const solve = choleskySolver(normal.map((row, i) => row.with(i, (row[i] || 1) * (1 + RIDGE))));
  if (!solve) throw new InputError("Some frames hold no numbers in or around the carotids.");
  return solve;
}

/** Weighted least squares as filters: the coefficient of `basis[k]` in any curve is `filters[k]`·curve. */
export function regressionFilters(basis: number[][], weights: number[]): number[][] {
  const weighted = basis.map((column) => column.map((value, row) => value * weights[row]));
  const solve = ridgeSolver(weighted.map((a) => basis.map((b) => dot(a, b) || 0)));
  return basis.map((_, k) => {
    const mix = solve(basis.map((_, j) => Number(j === k)));
    const filter = weights.map(() => 0);
    for (const [j, column] of weighted.entries())
      for (let row = 0; row < filter.length; row++) filter[row] += mix[j] * column[row];
    return filter;
  });
}

export async function describeScene(
  patch: Patch,
  masks: { carotids: Float32Array; veins: Float32Array },
  raw: CarotidCurves,
  lowerBoundMm?: number,
): Promise<Scene> {
  const { frameStartSeconds, frameDurationSeconds } = patch;
  const { grid, factors } = workingGrid(patch);
  const binned = (values: Float32Array): Float32Array => {
    const means = emptyVolume(grid);
    addBlockMeans(means, values, patch, { counts: factors }, 1);
    return means.data;
  };
  const image = { ...grid, frameDurationSeconds, frames: patch.frames.map(binned) };
  const { frames } = image;
  const voxelsIn = (mask: Float32Array): Int32Array => indicesWhere(mask.length, (voxel) => mask[voxel] >= 0.5);
  const [carotids, veins] = [voxelsIn(binned(masks.carotids)), voxelsIn(binned(masks.veins))];
  const nearVessel = new Uint8Array(voxelCount(grid));
  stamp(nearVessel, grid, [...carotids, ...veins], VESSEL_CLEARANCE_MM, 1);

  const middles = frameMiddleSeconds(patch);
  const lateSeconds = frameDurationSeconds.map(
    (seconds, frame) => seconds * Number(middles[frame] >= LATE_SHARE * middles[middles.length - 1]),
  );
  const lateWeights = lateSeconds.map((seconds) => seconds / sum(lateSeconds));
  const late = combineFrames(image, lateWeights).data;
  // Reslicing leaves zeros or NaN, which binning has made zero, where a frame has no data.
  const isSeen = (voxel: number): boolean => frames[frames.length - 1][voxel] !== 0;
  const tissue = indicesWhere(late.length, (voxel) => !nearVessel[voxel] && isSeen(voxel));
  const levels = new Float32Array(tissue.length).map((_, member) => late[tissue[member]]).sort();
  const [softLevel, cortexLevel] = [SOFT_QUANTILE, CORTEX_QUANTILE].map(
    (share) => levels[Math.floor(share * levels.length)],
  );
  const curveOf = (voxels: Int32Array): number[] =>
    frames.map((frame) => voxels.reduce((total, voxel) => total + frame[voxel], 0) / (voxels.length || 1));
  const soft = curveOf(tissue.filter((voxel) => late[voxel] <= softLevel));
  const overSoft = (curve: number[]): number[] => curve.map((value, frame) => value - soft[frame]);
  const cortex = overSoft(curveOf(tissue.filter((voxel) => late[voxel] >= cortexLevel)));
  const [softMean, cortexMean] = [dot(soft, lateWeights), dot(cortex, lateWeights) || 1];
  const lateImage = late.map((value) => (value - softMean) / cortexMean);
  const hasCortex = cortexLevel > CORTEX_MASK.contrast * softLevel;

  const { byFrame: frameNoise, bySlice, sliceOf } = imageNoise(image);
  const isAbove = (voxel: number): boolean =>
    lowerBoundMm === undefined || voxelCentreMm(grid, voxel)[2] >= lowerBoundMm;
  const voxelNoise = late.map((_, voxel) =>
    isSeen(voxel) && isAbove(voxel) ? bySlice[sliceOf(voxel)] : Number.POSITIVE_INFINITY,
  );
  const weights = frameNoise.map((noise, frame) => 1 / (noise ** 2 + (CORTEX_MISFIT * cortex[frame]) ** 2));
  const artery = raw.carotid.map((value, frame) => value - raw.tissue[frame]);
  const vein = raw.vein && overSoft(raw.vein);
  const sharesOf = (filter: number[]): Float32Array => {
    const offset = dot(filter, soft);
    return combineFrames(image, filter).data.map((share) => share - offset);
  };
  const alone = sharesOf(regressionFilters([artery, cortex], weights)[0]);
  const [arterial, venous] = vein
    ? regressionFilters([artery, vein, cortex], weights).slice(0, 2).map(sharesOf)
    : [alone, new Float32Array(alone.length)];

  const veinMask = new Uint8Array(late.length);
  for (const voxel of veins) veinMask[voxel] = 1;
  const binningMm = vec3((axis) => voxelSizeMm(patch)[axis] * Math.sqrt((factors[axis] ** 2 - 1) / 12));
  return {
    ...image,
    frameStartSeconds,
    frameNoise,
    voxelNoise,
    curves: { soft, cortex, artery, vein },
    shares: { alone, arterial, venous },
    lateImage,
    masks: {
      veins: veinMask,
      cortex: veinMask.map((_, voxel) =>
        Number(hasCortex && !nearVessel[voxel] && lateImage[voxel] > CORTEX_MASK.share),
      ),
    },
    sigmaMm: (fwhmMm) =>
      vec3((axis) => Math.hypot(fwhmAlongGrid(grid, fwhmMm)[axis] / FWHM_PER_SIGMA, binningMm[axis])),
  };
}

/** The blur of a source inside `mask` that matches `image` there, found by Van Cittert's iteration. */
async function blurredSource(grid: Grid, image: Float32Array, mask: Uint8Array, fwhmMm: Vec3): Promise<Float32Array> {
  const source = emptyVolume(grid);
  let blurred: Float32Array = new Float32Array(mask.length);
  for (let step = 0; step < DEBLURRING_STEPS; step++) {
    for (let voxel = 0; voxel < mask.length; voxel++) {
      if (mask[voxel]) source.data[voxel] += image[voxel] - blurred[voxel];
    }
    blurred = (await smoothVolume(source, fwhmMm, 1)).data;
  }
  return blurred;
}

const fwhmOf = (sigmaMm: Vec3): Vec3 => vec3((axis) => FWHM_PER_SIGMA * sigmaMm[axis]);

export async function blurNeighbours(scene: Scene, fwhmMm: Vec3): Promise<Neighbours> {
  const blurMm = fwhmOf(scene.sigmaMm(fwhmMm));
  return {
    veins: await blurredSource(scene, scene.shares.venous, scene.masks.veins, blurMm),
    cortex: await blurredSource(scene, scene.lateImage, scene.masks.cortex, blurMm),
  };
}

/** A map of arterial blood, and each voxel's weight in a fit to it: one over its noise. */
export interface ArterialMap {
  values: Float32Array;
  weights: Float32Array;
}

/** The blurred veins are trusted to this share. */
const VEIN_MISFIT = 0.25;

/**
 * Telling an artery from a vein by time alone doubles the noise, so that is done only in and near the veins. Further
 * out, their blurred image is subtracted.
 */
export async function arterialMap(scene: Scene, { veins }: Neighbours, fwhmMm: Vec3): Promise<ArterialMap> {
  const { alone, arterial, venous } = scene.shares;
  const sigmaMm = scene.sigmaMm(fwhmMm);
  // The white noise that would disturb something as wide as the blur as much as the real, correlated noise does.
  const whitening = Math.sqrt(
    sigmaMm.reduce(
      (all, sigma, axis) => all * Math.max(1, (2 * Math.sqrt(Math.PI) * sigma) / voxelSizeMm(scene)[axis]),
      1,
    ),
  );
  const noiseIn = async (data: Float32Array): Promise<number> =>
    whitening * robustSpread((await smoothVolume({ ...scene, data }, fwhmOf(sigmaMm), 1)).data).deviation;
  // Exactly, alone − arterial = κ·venous.
  const leak = alone.map((share, voxel) => share - arterial[voxel]);
  const kappa =
    leak.reduce((total, value, voxel) => total + value * venous[voxel], 0) /
    (venous.reduce((total, value) => total + value * value, 0) || 1);
  const [aloneNoise, leakNoise] = [Math.max(await noiseIn(alone), LEAST_MAP_NOISE), await noiseIn(leak)];
  const weights = new Float32Array(alone.length);
  const values = alone.map((share, voxel) => {
    const expected = kappa * veins[voxel];
    const doubt = (VEIN_MISFIT * whitening * expected) ** 2;
    const trust = doubt > 0 ? doubt / (doubt + leakNoise ** 2) : 0;
    weights[voxel] = 1 / (scene.voxelNoise[voxel] * Math.sqrt(aloneNoise ** 2 + trust * leakNoise ** 2));
    return share - expected - trust * (leak[voxel] - expected);
  });
  return { values, weights };
}

/** No vessel is a perfect tube, however quiet the image. The map is about 1 in the carotids. */
const LEAST_MAP_NOISE = 0.1;
