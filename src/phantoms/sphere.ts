import {
  type Grid,
  invertAffine,
  transformPoint,
  type Vec3,
  vec3,
  voxelCount,
  voxelSizeMm,
  voxelVolumeMl,
} from "../core/grid.ts";

export interface Sphere {
  centreMm: Vec3;
  diameterMm: number;
}

/** Voxels on the surface are sampled this many times along each axis. */
const SAMPLES = 10;

export const sphereVolumeMl = ({ diameterMm }: Sphere): number => (Math.PI * diameterMm ** 3) / 6000;

/** Visits the voxels around a sphere with their offsets from its centre in mm. The grid's axes must be perpendicular. */
export function forVoxelsNear(
  grid: Grid,
  { centreMm, diameterMm }: Sphere,
  visit: (index: number, x: number, y: number, z: number) => void,
): void {
  const centre = transformPoint(invertAffine(grid.affine), centreMm);
  const voxelMm = voxelSizeMm(grid);
  const low = vec3((axis) => Math.max(0, Math.floor(centre[axis] - diameterMm / 2 / voxelMm[axis])));
  const high = vec3((axis) => Math.min(grid.shape[axis] - 1, Math.ceil(centre[axis] + diameterMm / 2 / voxelMm[axis])));
  for (let k = low[2]; k <= high[2]; k++) {
    for (let j = low[1]; j <= high[1]; j++) {
      for (let i = low[0]; i <= high[0]; i++) {
        visit(
          i + grid.shape[0] * (j + grid.shape[1] * k),
          (i - centre[0]) * voxelMm[0],
          (j - centre[1]) * voxelMm[1],
          (k - centre[2]) * voxelMm[2],
        );
      }
    }
  }
}

/**
 * The voxels nearest a sphere's centre that make up its true volume. Those whose centres lie inside it would make a
 * 16 mm sphere 1.5% too large at 1 mm.
 */
export function sphereVoxels(grid: Grid, sphere: Sphere): number[] {
  const voxels: { index: number; distance: number }[] = [];
  // The small term breaks ties between opposite voxels together, which keeps the centre in place.
  forVoxelsNear(grid, sphere, (index, x, y, z) =>
    voxels.push({ index, distance: x * x + y * y + z * z + 1e-4 * (x + 0.31 * y + 0.17 * z) ** 2 }),
  );
  return voxels
    .sort((a, b) => a.distance - b.distance)
    .slice(0, Math.round(sphereVolumeMl(sphere) / voxelVolumeMl(grid)))
    .map(({ index }) => index);
}

/** Adds the fraction of each voxel that the sphere fills to `fractions`. */
export function sphereFractions(
  grid: Grid,
  sphere: Sphere,
  fractions: Float32Array = new Float32Array(voxelCount(grid)),
): Float32Array {
  const radius = sphere.diameterMm / 2;
  const [width, depth, height] = voxelSizeMm(grid);
  const halfDiagonal = Math.hypot(width, depth, height) / 2;
  forVoxelsNear(grid, sphere, (index, x, y, z) => {
    const distance = Math.hypot(x, y, z);
    if (distance < radius - halfDiagonal) fractions[index] += 1;
    if (Math.abs(distance - radius) > halfDiagonal) return;
    // Each of the samples across the voxel is a chord along z, whose length inside is exact.
    let inside = 0;
    for (let a = 0.5; a < SAMPLES; a++) {
      for (let b = 0.5; b < SAMPLES; b++) {
        const halfChord = Math.sqrt(
          Math.max(0, radius ** 2 - (x + (a / SAMPLES - 0.5) * width) ** 2 - (y + (b / SAMPLES - 0.5) * depth) ** 2),
        );
        inside += Math.max(0, Math.min(halfChord, z + height / 2) - Math.max(-halfChord, z - height / 2));
      }
    }
    fractions[index] += inside / (SAMPLES * SAMPLES * height);
  });
  return fractions;
}
