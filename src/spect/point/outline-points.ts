import { max, min, range } from "d3-array";
import { attenuationPerCm } from "../../core/attenuation-coefficients.ts";
import { InputError, requireInRange } from "../../core/errors.ts";
import { formatNumber } from "../../core/format-number.ts";
import {
  type Box,
  boundsMm,
  centredGrid,
  distanceMm,
  invertAffine,
  scalingAffine,
  subGrid,
  transformPoint,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelCentreMm,
  voxelCount,
  voxelSizeMm,
  voxelVolumeMl,
} from "../../core/grid.ts";
import type { RunOptions } from "../../core/progress.ts";
import { sampleLinear, sampleNearest } from "../../core/resample.ts";
import { attenuationConverter, attenuationSource, USUAL_PHOTOPEAK_KEV } from "../attenuation.ts";
import type { LabelMap } from "../outlines.ts";
import type { Attenuation } from "../study.ts";
import { boxAround, sampleHounsfield, smoothedDensity } from "./density.ts";
import { exteriorMask } from "./exterior.ts";
import { labelNeighbours, NEIGHBOURS } from "./neighbours.ts";
import { LARGEST_RADIUS_MM } from "./rays.ts";
import { findSurfaces, relativeRadius, type Surface } from "./surface.ts";

export interface PointOptions extends RunOptions {
  /** The energy of an attenuation map. Default: 140.5. A CT needs none. */
  photopeakKeV?: number;
}

export interface PointOutlines {
  labelMap: Required<LabelMap>;
  /** 1, 2, … in the order of the points. The other labels are their neighbours. */
  lesions: number[];
  warnings: string[];
}

const MOST_POINTS = 100;
const LABEL_VOXEL_MM = 1;
const EXTERIOR_VOXEL_MM = 3;
const MOST_LABEL_VOXELS = 2 ** 28;
/** How far past a lesion its neighbours are labelled. */
const NEIGHBOURHOOD_MM = 45;
const SEEN_SHARE_TO_WARN = 0.85;
const RADIUS_IN_SIGMAS_TO_WARN = 3;
const RIVAL_VOLUME_RATIO = 1.3;

/** Reads the CT, or the attenuation map on the Hounsfield scale. */
interface Anatomy {
  /** A cube of its own voxels. */
  around(centreMm: Vec3, reachMm: number): Volume;
  /** What is outside the patient, in the slices of that cube. */
  exterior(centreMm: Vec3, reachMm: number): Volume<Uint8Array>;
}

function anatomyOf(attenuation: Attenuation, source: Volume<VoxelArray>, photopeakKeV: number): Anatomy {
  const toMu = attenuationConverter(attenuation, photopeakKeV, []);
  const water = attenuationPerCm("water", photopeakKeV);
  const isCt = attenuation !== "none" && "ct" in attenuation;
  const toHounsfield = isCt
    ? (value: number): number => value || 0
    : (mu: number): number => 1000 * (toMu(mu) / water - 1);
  const { lowMm, highMm } = boundsMm(source);
  return {
    around: (centreMm, reachMm) =>
      sampleHounsfield(source, subGrid(source, boxAround(source, centreMm, reachMm)), toHounsfield),
    exterior(centreMm, reachMm) {
      const slab = centredGrid(
        vec3((axis) => Math.ceil((axis < 2 ? highMm[axis] - lowMm[axis] : 2 * reachMm) / EXTERIOR_VOXEL_MM)),
        vec3(() => EXTERIOR_VOXEL_MM),
        vec3((axis) => (axis < 2 ? (lowMm[axis] + highMm[axis]) / 2 : centreMm[axis])),
      );
      return exteriorMask(sampleHounsfield(source, slab, toHounsfield), EXTERIOR_VOXEL_MM);
    },
  };
}

function requireInside(source: Volume<VoxelArray>, pointMm: Vec3, title: string): void {
  const index = transformPoint(invertAffine(source.affine), pointMm);
  if (index.every((value, axis) => value >= 0 && value <= source.shape[axis] - 1)) return;
  const { lowMm, highMm } = boundsMm(source);
  const spans = range(3).map((axis) => `${Math.round(lowMm[axis])} to ${Math.round(highMm[axis])}`);
  throw new InputError(`${title} is outside the CT, which spans ${spans.join(", ")} mm in LPS.`);
}

function doubts([surface, ...others]: Surface[], coarsestMm: number): string[] {
  const { seenShare, volumeMl, radiusInSigmas, reachMm } = surface;
  const rival = others.find((other) => Math.abs(Math.log(other.volumeMl / volumeMl)) > Math.log(RIVAL_VOLUME_RATIO));
  return [
    seenShare < SEEN_SHARE_TO_WARN &&
      `the CT shows only ${Math.round(100 * seenShare)}% of its edge, and the rest is a smooth continuation.`,
    (radiusInSigmas < RADIUS_IN_SIGMAS_TO_WARN || reachMm[1] < 1.5 * coarsestMm) &&
      "it is small for the CT's resolution, so its volume is uncertain.",
    rival && `the CT also has an edge that encloses ${formatNumber(rival.volumeMl)} mL, not ${formatNumber(volumeMl)}.`,
  ].filter((text) => typeof text === "string");
}

/** Holds every lesion's neighbourhood, as far as the CT goes. */
function emptyLabels(surfaces: Surface[], source: Volume<VoxelArray>): Volume<Uint8Array> {
  const { lowMm, highMm } = boundsMm(source);
  const ends = (axis: number, side: number): number[] =>
    surfaces.map(({ centreMm, reachMm }) => centreMm[axis] + side * (reachMm[1] + NEIGHBOURHOOD_MM));
  // Whole millimetres survive the single precision of a NIfTI header, so saved labels give the very same results.
  const originMm = vec3((axis) => Math.ceil(Math.max(lowMm[axis], min(ends(axis, -1)) as number) + LABEL_VOXEL_MM / 2));
  const shape = vec3((axis) =>
    Math.round((Math.min(highMm[axis], max(ends(axis, 1)) as number) - originMm[axis]) / LABEL_VOXEL_MM),
  );
  if (voxelCount({ shape }) > MOST_LABEL_VOXELS)
    throw new InputError("The points are too far apart to lie in one scan.");
  const affine = scalingAffine([LABEL_VOXEL_MM, LABEL_VOXEL_MM, LABEL_VOXEL_MM], originMm);
  return { shape, affine, data: new Uint8Array(voxelCount({ shape })) };
}

/** From a voxel's index in a box to its index in the whole. */
function indexInWhole([nx, ny]: Vec3, { start, shape: [width, depth] }: Box, index: number): number {
  const [i, j, k] = [index % width, Math.floor(index / width) % depth, Math.floor(index / (width * depth))];
  return start[0] + i + nx * (start[1] + j + ny * (start[2] + k));
}

async function paintNeighbours(
  labels: Volume<Uint8Array>,
  surface: Surface,
  anatomy: Anatomy,
  threads?: number,
): Promise<void> {
  const reachMm = surface.reachMm[1] + NEIGHBOURHOOD_MM;
  const box = boxAround(labels, surface.centreMm, reachMm);
  const { volume } = await smoothedDensity(anatomy.around(surface.centreMm, reachMm + 2), 1.2, threads);
  const grid = subGrid(labels, box);
  const found = labelNeighbours(
    sampleLinear(volume, grid),
    sampleNearest(anatomy.exterior(surface.centreMm, reachMm + 2), grid),
  );
  for (let row = 0; row < found.length; row += box.shape[0]) {
    const first = indexInWhole(labels.shape, box, row);
    for (let i = 0; i < box.shape[0]; i++) labels.data[first + i] ||= found[row + i];
  }
}

/** Takes the innermost voxels until they hold the surface's volume, so that the grid costs no accuracy. */
function paintLesion(labels: Volume<Uint8Array>, surface: Surface, label: number): void {
  const [nearestMm, furthestMm] = [0.9 * surface.reachMm[0], 1.1 * surface.reachMm[1] + LABEL_VOXEL_MM];
  const box = boxAround(labels, surface.centreMm, furthestMm);
  const grid = subGrid(labels, box);
  const depths = new Float32Array(voxelCount(grid)).map((_, index) => {
    const pointMm = voxelCentreMm(grid, index);
    const apartMm = distanceMm(surface.centreMm, pointMm);
    return apartMm < nearestMm ? 0 : apartMm > furthestMm ? Infinity : relativeRadius(surface, pointMm);
  });
  const outermost = depths.toSorted()[Math.round(surface.volumeMl / voxelVolumeMl(labels)) - 1];
  for (const [index, depth] of depths.entries()) {
    const whole = indexInWhole(labels.shape, box, index);
    const isTaken = labels.data[whole] > 0 && labels.data[whole] < label;
    if (depth <= outermost && !isTaken) labels.data[whole] = label;
  }
}

/**
 * Outlines a lesion around each point (LPS, mm) from the edges in the CT or attenuation map, with the tissues near it.
 * Throws where the CT shows too little edge.
 */
export async function outlinePoints(
  attenuation: Attenuation,
  pointsMm: Vec3[],
  options: PointOptions = {},
): Promise<PointOutlines> {
  const { photopeakKeV = USUAL_PHOTOPEAK_KEV, threads, onProgress } = options;
  const source = attenuationSource(attenuation);
  if (!source) throw new InputError("--point outlines lesions from the CT: give --ct or --mu, or use --sphere.");
  requireInRange("The number of points", pointsMm.length, 1, MOST_POINTS);
  const anatomy = anatomyOf(attenuation, source, photopeakKeV);
  const surfaces: Surface[] = [];
  const warnings: string[] = [];
  for (const [index, pointMm] of pointsMm.entries()) {
    onProgress?.("Outlining", index / pointsMm.length);
    const title = `Point ${index + 1} (${pointMm.join(", ")})`;
    requireInside(source, pointMm, title);
    const found = await findSurfaces(anatomy.around(pointMm, LARGEST_RADIUS_MM + 20), pointMm, threads);
    if (found.length === 0) {
      throw new InputError(
        `${title}: the CT shows no edge that closes around a lesion there. Check the point, which is in LPS, or give the lesion with --sphere or --labels.`,
      );
    }
    const twin = surfaces.findIndex(
      (other) => Math.min(relativeRadius(other, found[0].centreMm), relativeRadius(found[0], other.centreMm)) < 1,
    );
    if (twin >= 0) throw new InputError(`Points ${twin + 1} and ${index + 1} are in the same lesion.`);
    surfaces.push(found[0]);
    for (const doubt of doubts(found, Math.max(...voxelSizeMm(source))))
      warnings.push(`Check the outline of point ${index + 1}: ${doubt}`);
  }

  const volume = emptyLabels(surfaces, source);
  for (const surface of surfaces) await paintNeighbours(volume, surface, anatomy, threads);
  for (const [index, surface] of surfaces.entries()) paintLesion(volume, surface, index + 1);
  const lesions = range(1, surfaces.length + 1);
  const names = new Map([
    ...lesions.map((label) => [label, `point ${label}`] as const),
    ...NEIGHBOURS.filter(({ label }) => volume.data.includes(label)).map(({ label, name }) => [label, name] as const),
  ]);
  return { labelMap: { volume, names }, lesions, warnings };
}
