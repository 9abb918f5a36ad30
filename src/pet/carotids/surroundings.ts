import { type Grid, invertAffine, transformPoint, type Vec3, voxelCount, voxelSizeMm } from "../../core/grid.ts";
import type { WeightedVoxels } from "../../core/label-fractions.ts";
import { maskVoxels } from "../region-curves.ts";

/** In units of the resolution: tissue is sampled between two distances from the carotids, and clear of the veins. */
const SHELL = { inner: 0.75, outer: 1.75, veinClearance: 1 };

/** Sets every voxel within an ellipsoid of `radiiMm` around any of `voxels`. */
export function stamp(
  target: Uint8Array | Float32Array,
  grid: Grid,
  voxels: Iterable<number>,
  radiiMm: readonly number[],
  value: number,
): void {
  const [nx, ny, nz] = grid.shape;
  const [rx, ry, rz] = voxelSizeMm(grid).map((sizeMm, axis) => radiiMm[axis] / sizeMm);
  const rows: { dy: number; dz: number; reach: number }[] = [];
  for (let dz = -Math.floor(rz); dz <= rz; dz++) {
    for (let dy = -Math.floor(ry); dy <= ry; dy++) {
      const left = 1 - (dy / ry) ** 2 - (dz / rz) ** 2;
      if (left >= 0) rows.push({ dy, dz, reach: Math.floor(rx * Math.sqrt(left)) });
    }
  }
  for (const voxel of voxels) {
    const [x, y, z] = [voxel % nx, Math.floor(voxel / nx) % ny, Math.floor(voxel / (nx * ny))];
    for (const { dy, dz, reach } of rows) {
      if (y + dy < 0 || y + dy >= ny || z + dz < 0 || z + dz >= nz) continue;
      const row = nx * (y + dy + ny * (z + dz));
      for (let i = Math.max(0, x - reach), end = Math.min(nx - 1, x + reach); i <= end; i++) target[row + i] = value;
    }
  }
}

/** The voxels within an ellipsoid of `radiiMm` around any of the points that lie in the grid. */
export function voxelsAround(grid: Grid, pointsMm: Vec3[], radiiMm: Vec3): Int32Array {
  const { shape } = grid;
  const toVoxels = invertAffine(grid.affine);
  const centres = new Set<number>();
  for (const point of pointsMm) {
    const index = transformPoint(toVoxels, point).map(Math.round);
    if (index.every((value, axis) => value >= 0 && value < shape[axis]))
      centres.add(index[0] + shape[0] * (index[1] + shape[1] * index[2]));
  }
  const data = new Uint8Array(voxelCount(grid));
  stamp(data, grid, centres, radiiMm, 1);
  return maskVoxels({ ...grid, data }).voxels;
}

/** The tissue whose activity spills into the carotids: a sleeve around them. */
export function surroundingTissue(grid: Grid, carotids: Int32Array, veins: Int32Array, fwhmMm: Vec3): WeightedVoxels {
  const data = new Uint8Array(voxelCount(grid));
  const radii = (share: number): number[] => fwhmMm.map((width) => share * width);
  // The sleeve is at least one voxel thick, however sharp the image.
  const outerMm = radii(SHELL.outer).map((radius, axis) =>
    Math.max(radius, radii(SHELL.inner)[axis] + voxelSizeMm(grid)[axis]),
  );
  stamp(data, grid, carotids, outerMm, 1);
  stamp(data, grid, carotids, radii(SHELL.inner), 0);
  stamp(data, grid, veins, radii(SHELL.veinClearance), 0);
  return maskVoxels({ ...grid, data });
}
