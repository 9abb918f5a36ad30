import { randomUniform } from "d3-random";
import {
  centredGrid,
  emptyVolume,
  type Grid,
  transformPoint,
  type Vec3,
  type Volume,
  voxelCount,
  voxelSizeMm,
} from "../core/grid.ts";
import { seededRandom } from "../core/random.ts";
import { FWHM_PER_SIGMA } from "../core/units.ts";
import { forVoxelsNear, type Sphere, sphereFractions, sphereVoxels } from "./sphere.ts";

/** The SPECT paper's elliptical cylinder. It gives no length; this one leaves 40 mm beyond the outermost spheres. */
const TORSO = { halfWidthMm: 175, halfDepthMm: 135, lengthMm: 432 };
export const BODY_LABEL: number = 1;
export const FIRST_LESION_LABEL: number = 11;
const SPHERE_DIAMETER_MM = 16;
/** The paper gives only the lumps' width. This height and density vary the background by 18% (one SD). */
const LUMPS = { fwhmMm: 20, relativeHeight: 0.5, mlPerLump: 27 };

const across = (x: number, y: number, z: number): Vec3[] => [
  [x, y, z],
  [-x, -y, z],
];
/** Four spheres at each of the paper's five places, at least 80 mm apart. The first nine are its Monte Carlo set. */
const CENTRES_MM: Vec3[] = [
  [0, 0, -56],
  ...across(88, 0, -56),
  ...across(0, 88, -56),
  ...across(44, 48, 0),
  ...across(128, 0, 56),
  [0, 0, 56],
  [0, 0, 168],
  ...across(88, 0, 168),
  ...across(0, 88, 168),
  ...across(44, -48, -112),
  [0, 0, -168],
  ...across(128, 0, -168),
];

export interface TorsoOptions {
  /** Sphere to background. Default: 8. */
  contrast?: number;
  isLumpy?: boolean;
  /** Default: 1. */
  seed?: number;
  /** Default: all 20. */
  sphereCount?: number;
}

export function torsoSpheres(sphereCount: number = CENTRES_MM.length): Sphere[] {
  return CENTRES_MM.slice(0, sphereCount).map((centreMm) => ({ centreMm, diameterMm: SPHERE_DIAMETER_MM }));
}

/** The fraction of each voxel inside the cylinder. The grid must lie along the patient's axes. */
export function torsoBody(grid: Grid): Volume {
  const [[nx, ny, nz], [width, depth, height]] = [grid.shape, voxelSizeMm(grid)];
  const [firstX, firstY, firstZ] = transformPoint(grid.affine, [0, 0, 0]);
  const overlap = (centre: number, size: number, half: number): number =>
    Math.max(0, Math.min(centre + size / 2, half) - Math.max(centre - size / 2, -half)) / size;
  const section = new Float32Array(nx * ny);
  for (let j = 0; j < ny; j++) {
    for (let sample = 0.05; sample < 1; sample += 0.1) {
      const halfChord =
        TORSO.halfWidthMm *
        Math.sqrt(Math.max(0, 1 - ((firstY + (j + sample - 0.5) * depth) / TORSO.halfDepthMm) ** 2));
      for (let i = 0; i < nx; i++) section[j * nx + i] += overlap(firstX + i * width, width, halfChord) / 10;
    }
  }
  const body = emptyVolume(grid);
  for (let k = 0; k < nz; k++) {
    const fraction = overlap(firstZ + k * height, height, TORSO.lengthMm / 2);
    for (let position = 0; position < section.length; position++)
      body.data[k * section.length + position] = section[position] * fraction;
  }
  return body;
}

/** Gaussian lumps at random places (Rolland and Barrett 1992), on a floor that keeps the expected mean at 1. */
function lumpyBackground(grid: Grid, seed: number): Float32Array {
  const sigmaMm = LUMPS.fwhmMm / FWHM_PER_SIGMA;
  const reachMm = 4 * sigmaMm;
  const halfSizesMm = [TORSO.halfWidthMm, TORSO.halfDepthMm, TORSO.lengthMm / 2].map((half) => half + reachMm);
  const random = seededRandom(seed);
  const [x, y, z] = halfSizesMm.map((half) => randomUniform.source(random)(-half, half));
  const meanOfLumps = (LUMPS.relativeHeight * (2 * Math.PI * sigmaMm ** 2) ** 1.5) / (1000 * LUMPS.mlPerLump);
  const background = new Float32Array(voxelCount(grid)).fill(1 - meanOfLumps);
  const lumpCount = (8 * halfSizesMm[0] * halfSizesMm[1] * halfSizesMm[2]) / (1000 * LUMPS.mlPerLump);
  for (let lump = 0; lump < lumpCount; lump++) {
    forVoxelsNear(grid, { centreMm: [x(), y(), z()], diameterMm: 2 * reachMm }, (index, dx, dy, dz) => {
      background[index] += LUMPS.relativeHeight * Math.exp(-(dx * dx + dy * dy + dz * dz) / (2 * sigmaMm ** 2));
    });
  }
  return background;
}

/** Activity relative to the mean background. */
export function torsoActivity(
  grid: Grid,
  { contrast = 8, isLumpy = false, seed = 1, sphereCount }: TorsoOptions = {},
): Volume {
  const activity = torsoBody(grid);
  const background = isLumpy ? lumpyBackground(grid, seed) : undefined;
  const inSpheres = new Float32Array(activity.data.length);
  for (const sphere of torsoSpheres(sphereCount)) sphereFractions(grid, sphere, inSpheres);
  for (let index = 0; index < inSpheres.length; index++) {
    activity.data[index] =
      Math.max(0, activity.data[index] - inSpheres[index]) * (background ? background[index] : 1) +
      contrast * inSpheres[index];
  }
  return activity;
}

/** Labels at 1 mm, with or without the body's. */
export function torsoLabels(spheres: Sphere[], hasBody: boolean): Volume<Uint8Array> {
  const grid = centredGrid([2 * TORSO.halfWidthMm + 2, 2 * TORSO.halfDepthMm + 2, TORSO.lengthMm], [1, 1, 1]);
  const data = new Uint8Array(voxelCount(grid));
  if (hasBody) {
    const section = torsoBody(centredGrid([grid.shape[0], grid.shape[1], 1], [1, 1, 1])).data;
    const slice = Uint8Array.from(section, (fraction) => (fraction >= 0.5 ? BODY_LABEL : 0));
    for (let k = 0; k < grid.shape[2]; k++) data.set(slice, k * slice.length);
  }
  for (const [order, sphere] of spheres.entries()) {
    for (const index of sphereVoxels(grid, sphere)) data[index] = FIRST_LESION_LABEL + order;
  }
  return { ...grid, data };
}
