import { max, quantile } from "d3-array";
import { emptyVolume, type Grid, type Vec3, type Volume, vec3, voxelSizeMm, voxelVolumeMl } from "../../core/grid.ts";
import type { BolusImage } from "../bolus.ts";
import type { Segmentation } from "../methods.ts";
import { extractForeground, type Foreground, labelMap, smoothImage, withFrames } from "../segmentation/foreground.ts";
import { segmentKmeans } from "../segmentation/kmeans.ts";
import { segmentLma } from "../segmentation/lma.ts";
import { segmentSca } from "../segmentation/sca.ts";
import { carotidZone, cropToHead, headCentreMm } from "./head.ts";
import { calmEndSlices } from "./noise.ts";
import { findPieces, outlinePieces, type Piece, wallLevel } from "./outline.ts";
import { traceCarotids } from "./trace.ts";
import { type Tube, tubeMask } from "./tube.ts";
import { unmixBlood } from "./unmix.ts";
import { findVesselCurves } from "./vessel-curves.ts";

export type Mask = Volume<Uint8Array>;

/** Enough regions to keep each stretch of vessel apart from its neighbours. */
const LMA_REGION_COUNT = 400;

/** Small enough that most blocks hold an artery or a vein, and not both. */
const BLOCK_MM = 8;

/** The tracer needs regions only for the curves of arterial and venous blood, and plain blocks give those. */
function cutIntoBlocks(foreground: Foreground): Volume<Int32Array> {
  const [nx, ny] = foreground.shape;
  const [bx, by, bz] = voxelSizeMm(foreground).map((sizeMm) => Math.ceil(BLOCK_MM / sizeMm));
  const blockOf = (voxel: number): number =>
    Math.floor((voxel % nx) / bx) +
    nx * (Math.floor((Math.floor(voxel / nx) % ny) / by) + ny * Math.floor(voxel / (nx * ny * bz)));
  return labelMap(foreground, foreground.voxels.map(blockOf));
}

const SEGMENTATIONS: Record<Segmentation, (foreground: Foreground) => Volume<Int32Array>> = {
  vessel: cutIntoBlocks,
  lma: (foreground) => segmentLma(foreground).labels(LMA_REGION_COUNT),
  sca: segmentSca,
  kmeans: segmentKmeans,
};

export interface FindVesselsOptions {
  segmentation: Segmentation;
  /** The resolution along the image's own axes. */
  fwhmMm: Vec3;
  /** Carotids are taken only from above this patient z. */
  lowerBoundMm?: number;
  threads?: number;
}

export interface Vessels {
  /** Either mask is empty where no such vessel shows. */
  carotids: Mask;
  veins: Mask;
  /** A first tube for each carotid, where they were traced. */
  tubes?: Tube[];
  headCentreMm: Vec3;
}

/** Outlines are drawn on frames smoothed by this share of the resolution: a wider filter would widen them. */
const OUTLINE_SMOOTHING = 0.6;
/** A piece reaches down to this share of the brightest vessel of its kind, but not into the noise. */
const PIECE_LEVEL = { share: 0.3, deviations: 2.5 };
/** A piece's axis stands this many standard deviations above the noise. */
const LEAST_RIDGE_DEVIATIONS = 3.5;
/** Pieces with less than this share of the fullest piece's blood are noise or small vessels. */
const LEAST_PIECE_SHARE = { artery: 0.15, vein: 0.02 };
/** A third piece is part of a carotid only if it is about as bright. The basilar artery is thinner. */
const LEAST_FRAGMENT_RIDGE = 0.8;
/** The brightest vessel's level is that of its brightest part of this size. */
const BRIGHTEST_ML = 0.3;
const FIRST_RADIUS_MM = 2.6;
const FIRST_RADIUS_VOXELS = 1.15;

function significantPieces(
  foreground: Foreground,
  shares: Float32Array,
  noise: number,
  leastShare: number,
  isAllowed: (place: number) => boolean,
): Piece[] {
  const bright = shares.filter((share, place) => share > PIECE_LEVEL.deviations * noise && isAllowed(place));
  const brightest = quantile(bright, Math.max(0, 1 - BRIGHTEST_ML / voxelVolumeMl(foreground) / bright.length)) ?? 0;
  const level = Math.max(PIECE_LEVEL.share * brightest, PIECE_LEVEL.deviations * noise);
  const pieces = findPieces(foreground, shares, level, isAllowed).filter(
    ({ ridge }) => ridge > LEAST_RIDGE_DEVIATIONS * noise,
  );
  return pieces.filter(({ total }) => total >= leastShare * pieces[0].total);
}

/**
 * Segments the bolus frames, takes the arterial and venous curves from the regions, and outlines the vessels that hold
 * each. The masks lie on `grid`.
 */
export async function findVessels(bolus: BolusImage, grid: Grid, options: FindVesselsOptions): Promise<Vessels> {
  const { fwhmMm, lowerBoundMm, threads } = options;
  const head = cropToHead(bolus);
  calmEndSlices(head);
  const smooth = await extractForeground(head, { fwhmMm, threads });
  const centreMm = headCentreMm(smooth);
  const curves = findVesselCurves(smooth, SEGMENTATIONS[options.segmentation](smooth), head, centreMm);

  const sharp = withFrames(
    smooth,
    await smoothImage(
      head,
      vec3((axis) => OUTLINE_SMOOTHING * fwhmMm[axis]),
      threads,
    ),
  );
  const { arterial, venous } = unmixBlood(sharp, curves);
  const [arteryPeak, veinPeak] = [curves.artery, curves.vein].map(
    (curve = []) => max(curve, (value, frame) => value - curves.tissue[frame]) ?? 0,
  );
  // Noise inside a bright vein can pass for a faint artery, but not on the smoother frames.
  const broad = unmixBlood(smooth, curves);
  const isInZone = carotidZone(sharp, centreMm, lowerBoundMm);
  const isCarotidPlace = (place: number): boolean => {
    if (broad.venous.shares[place] * veinPeak > broad.arterial.shares[place] * arteryPeak) return false;
    return isInZone(sharp.voxels[place]);
  };
  const veins = significantPieces(sharp, venous.shares, venous.noise, LEAST_PIECE_SHARE.vein, () => true);
  const rest = { veins: outlinePieces(sharp, venous.shares, veins, wallLevel(), grid), headCentreMm: centreMm };
  if (options.segmentation === "vessel") {
    const map = emptyVolume(smooth);
    const { shares } = broad.arterial;
    for (let place = 0; place < shares.length; place++) {
      const share = shares[place];
      if (share > 0 && isCarotidPlace(place)) map.data[smooth.voxels[place]] = share;
    }
    const tubes = traceCarotids(map, broad.arterial.noise).map((centreLineMm) => ({
      centreLineMm,
      radiusMm: FIRST_RADIUS_MM,
    }));
    // Until its width is known, a tube is drawn wide enough to fill the voxels that it crosses.
    const radiusMm = Math.max(FIRST_RADIUS_MM, FIRST_RADIUS_VOXELS * Math.max(...voxelSizeMm(grid)));
    return {
      ...rest,
      tubes,
      carotids: tubeMask(
        tubes.map((tube) => ({ ...tube, radiusMm })),
        grid,
      ),
    };
  }
  const arteries = significantPieces(sharp, arterial.shares, arterial.noise, LEAST_PIECE_SHARE.artery, isCarotidPlace);
  const carotids = arteries.filter(
    ({ ridge }, rank) => rank < 2 || ridge > LEAST_FRAGMENT_RIDGE * Math.min(arteries[0].ridge, arteries[1].ridge),
  );
  const brightness = (carotids[0]?.ridge * arteryPeak) / (veins[0]?.ridge * veinPeak);
  return {
    carotids: outlinePieces(sharp, arterial.shares, carotids, wallLevel(brightness || undefined), grid),
    ...rest,
  };
}
