// Whether a label map would fit the head much better after a shift. The labels model an image as one level in each
// region. That is tried on the uptake and on its edges: either alone can be drawn to a wrong place, by a bright
// neighbour or by the next fold of cortex, but seldom both to the same.
import { greatest, median, range, sum } from "d3-array";
import {
  type Affine,
  composeAffines,
  distanceMm,
  type Grid,
  invertAffine,
  transformPoint,
  type Vec3,
  type Volume,
  vec3,
  voxelCentreMm,
  voxelCount,
} from "../core/grid.ts";
import { linearAt } from "../core/resample.ts";
import { edgesOf } from "./motion/coarse.ts";
import type { Region } from "./regions.ts";

/** The regions' squared means, and the image's mean square within them, each weighted by volume. */
interface Energy {
  explained: number;
  all: number;
}

/** Some of a region's voxels, at their places in the image's indices. */
interface Sample {
  volumeMl: number;
  /** Three for each voxel. */
  places: Float64Array;
  /** They add up to 1. */
  weights: Float64Array;
}

const NO_SHIFT: Vec3 = [0, 0, 0];
const SAMPLE_COUNT = { all: 3000, leastPerRegion: 12 };
/** A lattice finer than the cortex finds the right ridge, and smaller steps climb it. */
const SEARCH = { latticeMm: 6, reachMm: 22, stepsMm: [3, 1.5] };
/** A few small regions always find a better place by chance. */
const LEAST_LABELLED_ML = 100;
/** The search is good to about 2 mm. */
const SHIFT_MM = { least: 7, agreement: 5 };
/** Shifted, the labels must explain this share of the edges; as given, at most this share of that. */
const EXPLAINED = { leastShifted: 0.3, mostAsGiven: 0.75 };
/** Of the median under the labels. Anything brighter, such as a tumour, would draw both searches to itself. */
const BRIGHTEST = 1.5;
const GOLDEN_FRACTION = (Math.sqrt(5) - 1) / 2;

/** Places spread evenly below `length`, by a step that never falls in with an image's rows. */
export const spread = (length: number, count: number): number[] =>
  length <= count ? range(length) : range(count).map((index) => Math.floor(((index * GOLDEN_FRACTION) % 1) * length));

function sampleOf({ voxels, weights, volumeMl }: Region, count: number, grid: Grid): Sample {
  const members = spread(voxels.length, count);
  const places = new Float64Array(3 * members.length);
  for (let index = 0; index < members.length; index++)
    places.set(voxelCentreMm(grid, voxels[members[index]]), 3 * index);
  const total = sum(members, (member) => weights[member]);
  return { volumeMl, places, weights: new Float64Array(members.map((member) => weights[member] / total)) };
}

/** Beyond the image its last values go on. */
function valueNear({ shape, data }: Volume, places: Float64Array, index: number, offset: Vec3): number {
  const x = Math.min(Math.max(places[3 * index] + offset[0], 0), shape[0] - 1);
  const y = Math.min(Math.max(places[3 * index + 1] + offset[1], 0), shape[1] - 1);
  const z = Math.min(Math.max(places[3 * index + 2] + offset[2], 0), shape[2] - 1);
  return linearAt(data, shape, x, y, z);
}

/** The region's mean and mean square. */
function momentsAt(image: Volume, { places, weights }: Sample, offset: Vec3): [number, number] {
  let total = 0;
  let squares = 0;
  for (let index = 0; index < weights.length; index++) {
    const value = valueNear(image, places, index, offset);
    total += weights[index] * value;
    squares += weights[index] * value * value;
  }
  return [total, squares];
}

/** The points of a cubic lattice within `reachMm` of `centreMm`. */
function lattice(centreMm: Vec3, stepMm: number, reachMm: number): Vec3[] {
  const most = Math.floor(reachMm / stepMm);
  const line = range(-most, most + 1).map((step) => step * stepMm);
  return line
    .flatMap((x) => line.flatMap((y) => line.map((z) => [x, y, z])))
    .filter((offsetMm) => Math.hypot(...offsetMm) <= reachMm)
    .map((offsetMm) => vec3((axis) => centreMm[axis] + offsetMm[axis]));
}

function energyAt(image: Volume, samples: Sample[], toImage: Affine, shiftMm: Vec3): Energy {
  const moved = transformPoint(toImage, shiftMm);
  const offset = vec3((axis) => moved[axis] - toImage[axis][3]);
  const energy = { explained: 0, all: 0 };
  for (const sample of samples) {
    const moments = momentsAt(image, sample, offset);
    energy.explained += sample.volumeMl * moments[0] ** 2;
    energy.all += sample.volumeMl * moments[1];
  }
  return energy;
}

function withoutHotSpots(image: Volume, samples: Sample[]): Volume {
  const values = samples.flatMap(({ places, weights }) =>
    Array.from(weights, (_, index) => valueNear(image, places, index, NO_SHIFT)),
  );
  const highest = BRIGHTEST * (median(values) ?? 0);
  return { ...image, data: image.data.map((value) => Math.min(value, highest)) };
}

/** The shift in patient coordinates that the regions on `grid` plainly need, if any. `uptake` is a coarse copy. */
export async function neededLabelShift(regions: Region[], grid: Grid, uptake: Volume): Promise<Vec3 | undefined> {
  const labelledMl = sum(regions, ({ volumeMl }) => volumeMl);
  if (labelledMl < LEAST_LABELLED_ML || voxelCount(uptake) === 0) return undefined;
  const toImage = invertAffine(uptake.affine);
  const inImage = { shape: grid.shape, affine: composeAffines(toImage, grid.affine) };
  const samples = regions.map((region) => {
    const count = Math.ceil((SAMPLE_COUNT.all * region.volumeMl) / labelledMl);
    return sampleOf(region, Math.max(count, SAMPLE_COUNT.leastPerRegion), inImage);
  });
  const bestShift = (image: Volume): Vec3 => {
    const bestOf = (shiftsMm: Vec3[]): Vec3 =>
      greatest(shiftsMm, (shiftMm) => energyAt(image, samples, toImage, shiftMm).explained) ?? NO_SHIFT;
    return SEARCH.stepsMm.reduce(
      (shiftMm, stepMm) => bestOf(lattice(shiftMm, stepMm, 1.5 * stepMm)),
      bestOf(lattice(NO_SHIFT, SEARCH.latticeMm, SEARCH.reachMm)),
    );
  };
  const levelled = withoutHotSpots(uptake, samples);
  const edges = await edgesOf(levelled);
  const shiftMm = bestShift(edges);
  const [given, shifted] = [NO_SHIFT, shiftMm].map((each) => energyAt(edges, samples, toImage, each));
  const isNeeded =
    Math.hypot(...shiftMm) >= SHIFT_MM.least &&
    shifted.explained >= EXPLAINED.leastShifted * shifted.all &&
    given.explained <= EXPLAINED.mostAsGiven * shifted.explained &&
    distanceMm(shiftMm, bestShift(levelled)) <= SHIFT_MM.agreement;
  return isNeeded ? shiftMm : undefined;
}
