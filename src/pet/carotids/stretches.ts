// Reads the blood in short stretches of vessel. In each, every frame is fitted by the blurred vessel, the blurred veins
// and cortex, and a sloping background, so that the vessel's coefficient is its excess over the tissue it displaces.
import { mean, minIndex, range, sum } from "d3-array";
import { InputError } from "../../core/errors.ts";
import { distanceMm, type Vec3, vec3, voxelCentreMm, voxelSizeMm } from "../../core/grid.ts";
import { dot } from "../../core/small-matrix.ts";
import { indicesWhere } from "../segmentation/foreground.ts";
import { gaussianBlur, rowsOf } from "./blur.ts";
import type { VesselShape } from "./fit-shape.ts";
import { blurNeighbours, regressionFilters, type Scene } from "./scene.ts";
import { voxelsAround } from "./surroundings.ts";

export interface Stretch {
  kind: "carotid" | "vein";
  /** Blood less the common background in each frame, times a gain that is 1 where the vessel's model is right. */
  excess: number[];
  /** The standard error of `excess`. */
  noise: number[];
  /** Curves of which `excess` may hold a part, each scaled to one standard deviation of that part. */
  spills: number[][];
}

export interface VesselReadings {
  stretches: Stretch[];
  /** The tissue that the carotids displace, and their mean excess over it. */
  background: number[];
  excess: number[];
}

/** With `excess` over its own background. */
type LocalStretch = Stretch & { background: number[] };

const SPACING_MM = { carotid: 14, vein: 18 };
const REACH_SIGMAS = 3.2;
/** A blurred neighbour is trusted to this share. */
const MISFIT = { cortex: 0.15, veins: 0.15 };
/** Cortex further away still spills this share of its activity, by scatter and the blur's tails. */
const LEAST_CORTEX_SPILL = 0.002;
/** The image is not what the blur predicts this close to the scan's edge. */
const EDGE_SIGMAS = 1;
const FEWEST_VOXELS = 40;
/** A voxel with this share of a neighbour counts half. */
const HALF_WEIGHT_SHARE = 0.15;
const NEGLIGIBLE_SHARE = 0.02;

/** Points at least `spacingMm` apart that leave none further than that. */
function spreadOut(pointsMm: Vec3[], spacingMm: number): Vec3[] {
  const centres: Vec3[] = [];
  for (const point of pointsMm)
    if (centres.every((centre) => distanceMm(centre, point) > spacingMm)) centres.push(point);
  return centres;
}

function splitAmong(scene: Scene, voxels: Int32Array, centresMm: Vec3[]): number[][] {
  const cells = centresMm.map((): number[] => []);
  for (const voxel of voxels) {
    const point = voxelCentreMm(scene, voxel);
    cells[minIndex(centresMm, (centre) => distanceMm(centre, point))].push(voxel);
  }
  return cells;
}

interface Compartment {
  image: Float32Array;
  curve: number[];
  misfit: number;
  leastSpill: number;
}

function readStretch(
  scene: Scene,
  voxels: number[],
  vessel: Float32Array,
  neighbours: Compartment[],
): Omit<LocalStretch, "kind"> {
  const pick = (image: Float32Array): number[] => voxels.map((voxel) => image[voxel]);
  const [own, noise, others] = [pick(vessel), pick(scene.voxelNoise), neighbours.map(({ image }) => pick(image))];
  // Voxels count for less the more of a neighbour they hold.
  const weights = noise.map(
    (value, row) => 1 / (value ** 2 * (1 + sum(others, (other) => (other[row] / HALF_WEIGHT_SHARE) ** 2))),
  );
  const pointsMm = voxels.map((voxel) => voxelCentreMm(scene, voxel));
  const focus = own.map((value, row) => weights[row] * value * value);
  const slopes = range(3).map((axis) => {
    const along = pointsMm.map((point) => point[axis]);
    const centre = dot(along, focus) / sum(focus);
    return along.map((value) => value - centre);
  });
  const present = others.filter((other) => Math.max(...other) > NEGLIGIBLE_SHARE);
  const [filter, level] = regressionFilters([own, own.map(() => 1), ...slopes, ...present], weights);
  const frames = scene.frames.map(pick);
  const spread = Math.sqrt(sum(filter, (weight, row) => (weight * noise[row]) ** 2));
  return {
    excess: frames.map((frame) => dot(filter, frame)),
    background: frames.map((frame) => dot(level, frame)),
    noise: scene.frameNoise.map((value) => spread * value),
    spills: neighbours.map(({ curve, misfit, leastSpill }, index) => {
      const share =
        misfit * sum(filter, (weight, row) => Math.abs(weight * others[index][row])) +
        leastSpill * sum(filter, Math.abs);
      return curve.map((value) => share * value);
    }),
  };
}

/** Scales the noise, which so far is known up to a factor, to the stretches' scatter about the scene's curves. */
function calibrateNoise(scene: Scene, stretches: LocalStretch[]): LocalStretch[] {
  const basis = Object.values(scene.curves).filter((curve) => curve !== undefined);
  const filters = regressionFilters(
    basis,
    scene.frameNoise.map((noise) => noise ** -2),
  );
  const variance = mean(stretches, ({ excess, noise }) => {
    const shares = filters.map((filter) => dot(filter, excess));
    const squares = sum(
      excess,
      (value, frame) => ((value - sum(basis, (curve, k) => shares[k] * curve[frame])) / noise[frame]) ** 2,
    );
    return squares / Math.max(excess.length - basis.length - 1, 1);
  });
  return stretches.map((stretch) => ({
    ...stretch,
    noise: stretch.noise.map((value) => value * Math.sqrt(variance ?? 1)),
  }));
}

/**
 * Refers all stretches to one smooth background. Each one's own shares its noise with the excess, and a fit would
 * raise the gain to cancel that noise.
 */
function shareBackground({ curves, frameNoise }: Scene, stretches: LocalStretch[]): VesselReadings {
  const carotids = stretches.filter(({ kind }) => kind === "carotid");
  const pooled = (curveOf: (stretch: LocalStretch) => number[]): number[] =>
    frameNoise.map((_, frame) => {
      const weights = carotids.map(
        ({ noise, spills }) => 1 / (Math.hypot(noise[frame], ...spills.map((spill) => spill[frame])) ** 2 || 1),
      );
      return (
        dot(
          weights,
          carotids.map((stretch) => curveOf(stretch)[frame]),
        ) / sum(weights)
      );
    });
  const weights = frameNoise.map((noise) => noise ** -2);
  const [noisy, excess] = [pooled((stretch) => stretch.background), pooled((stretch) => stretch.excess)];
  const [soft, cortex] = regressionFilters([curves.soft, curves.cortex], weights).map((filter) => dot(filter, noisy));
  const background = curves.soft.map((value, frame) => soft * value + cortex * curves.cortex[frame]);
  const [gainFilter] = regressionFilters([excess, curves.cortex], weights);
  const referred = ({ background: own, ...stretch }: LocalStretch): Stretch => {
    const gain = stretch.kind === "carotid" ? 1 : dot(gainFilter, stretch.excess);
    return {
      ...stretch,
      excess: stretch.excess.map((value, frame) => value + gain * (own[frame] - background[frame])),
    };
  };
  return {
    stretches: stretches.map(referred),
    background,
    excess: excess.map((value, frame) => value + noisy[frame] - background[frame]),
  };
}

export async function readStretches(scene: Scene, { points, fwhmMm }: VesselShape): Promise<VesselReadings> {
  const { shape, curves, masks, voxelNoise } = scene;
  const sigmaMm = scene.sigmaMm(fwhmMm);
  const edges = vec3((axis) => Math.round((EDGE_SIGMAS * sigmaMm[axis]) / voxelSizeMm(scene)[axis]));
  const strides = [1, shape[0], shape[0] * shape[1]];
  const isUsable = (voxel: number): boolean =>
    Number.isFinite(voxelNoise[voxel]) &&
    strides.every((stride, axis) => {
      const index = Math.floor(voxel / stride) % shape[axis];
      return index >= edges[axis] && index < shape[axis] - edges[axis];
    });
  const around = (pointsMm: Vec3[]): Int32Array =>
    voxelsAround(
      scene,
      pointsMm,
      vec3((axis) => REACH_SIGMAS * sigmaMm[axis]),
    ).filter(isUsable);
  const carotidsMm = points.map(({ atMm }) => atMm);
  const veinsMm = Array.from(
    indicesWhere(masks.veins.length, (voxel) => masks.veins[voxel] > 0),
    (voxel) => voxelCentreMm(scene, voxel),
  );
  const everywhere = rowsOf(
    scene,
    indicesWhere(voxelNoise.length, () => true),
  );
  const carotids = Float32Array.from(gaussianBlur(everywhere, sigmaMm)(points));
  const blurred = await blurNeighbours(scene, fwhmMm);
  const cortex = { image: blurred.cortex, curve: curves.cortex, misfit: MISFIT.cortex, leastSpill: LEAST_CORTEX_SPILL };
  const veins = curves.vein ? [{ image: blurred.veins, curve: curves.vein, misfit: MISFIT.veins, leastSpill: 0 }] : [];
  const cellsOf = (pointsMm: Vec3[], spacingMm: number, isKept: (voxel: number) => boolean): number[][] =>
    splitAmong(scene, around(pointsMm).filter(isKept), spreadOut(pointsMm, spacingMm)).filter(
      (cell) => cell.length >= FEWEST_VOXELS,
    );
  const ofCarotids = cellsOf(carotidsMm, SPACING_MM.carotid, () => true).map(
    (cell): LocalStretch => ({ kind: "carotid", ...readStretch(scene, cell, carotids, [cortex, ...veins]) }),
  );
  if (ofCarotids.length === 0)
    throw new InputError("Too little of the carotids lies in the scan to read the blood in them.");
  const ofVeins = cellsOf(veinsMm, SPACING_MM.vein, (voxel) => carotids[voxel] < NEGLIGIBLE_SHARE).map(
    (cell): LocalStretch => ({ kind: "vein", ...readStretch(scene, cell, blurred.veins, [cortex]) }),
  );
  return shareBackground(
    scene,
    [ofCarotids, ofVeins].flatMap((some) => calibrateNoise(scene, some)),
  );
}
