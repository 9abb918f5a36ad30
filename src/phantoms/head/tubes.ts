import { pairs, range } from "d3-array";
import { type Grid, invertAffine, transformPoint, type Vec3, vec3, voxelSizeMm } from "../../core/grid.ts";
import type { Vessel } from "./vessels.ts";

/** A voxel is sampled on a lattice with one point per bit, each at its own depth along every axis. */
const SAMPLES = 31;
const LATTICE = [1, 3, 9];
const ALL_SAMPLES = 2 ** SAMPLES - 1;

/** For each voxel that a tube reaches, the samples inside it as bits. */
type Coverage = Map<number, number>;

function countBits(bits: number): number {
  let count = 0;
  for (let rest = bits; rest !== 0; rest &= rest - 1) count++;
  return count;
}

/** Marks what lies within `radiusMm` of a straight piece. The ends are in voxels, on a grid with square corners. */
function coverPiece(coverage: Coverage, grid: Grid, offsetsMm: Vec3[], [from, to]: Vec3[], radiusMm: number): void {
  const size = voxelSizeMm(grid);
  const [dx, dy, dz] = vec3((axis) => (to[axis] - from[axis]) * size[axis]);
  const inverseSquare = 1 / (dx * dx + dy * dy + dz * dz);
  const squareDistance = (x: number, y: number, z: number): number => {
    const along = Math.min(1, Math.max(0, (x * dx + y * dy + z * dz) * inverseSquare));
    return (x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2;
  };
  const cornerMm = Math.hypot(...size) / 2;
  const reach = vec3((axis) => radiusMm / size[axis] + 0.5);
  const low = vec3((axis) => Math.max(0, Math.ceil(Math.min(from[axis], to[axis]) - reach[axis])));
  const high = vec3((axis) => Math.min(grid.shape[axis] - 1, Math.max(from[axis], to[axis]) + reach[axis]));
  for (let k = low[2]; k <= high[2]; k++) {
    for (let j = low[1]; j <= high[1]; j++) {
      for (let i = low[0]; i <= high[0]; i++) {
        const x = (i - from[0]) * size[0];
        const y = (j - from[1]) * size[1];
        const z = (k - from[2]) * size[2];
        const insideMm = radiusMm - Math.sqrt(squareDistance(x, y, z));
        if (insideMm < -cornerMm) continue;
        const voxel = i + grid.shape[0] * (j + grid.shape[1] * k);
        let bits = insideMm > cornerMm ? ALL_SAMPLES : (coverage.get(voxel) ?? 0);
        for (let sample = 0; sample < SAMPLES && bits !== ALL_SAMPLES; sample++) {
          const offset = offsetsMm[sample];
          if (squareDistance(x + offset[0], y + offset[1], z + offset[2]) < radiusMm ** 2) bits |= 1 << sample;
        }
        if (bits !== 0) coverage.set(voxel, bits);
      }
    }
  }
}

/** For each group of vessels, the fraction of each voxel that it fills and no earlier group does. */
export function vesselFractions(groups: Omit<Vessel, "kind">[][], grid: Grid): Map<number, number>[] {
  const toVoxels = invertAffine(grid.affine);
  const size = voxelSizeMm(grid);
  const offsetsMm = range(SAMPLES).map((sample) =>
    vec3((axis) => ((((sample * LATTICE[axis] + 15) % SAMPLES) + 0.5) / SAMPLES - 0.5) * size[axis]),
  );
  const taken: Coverage = new Map();
  return groups.map((vessels) => {
    const coverage: Coverage = new Map();
    for (const { centrelineMm, diameterMm } of vessels) {
      const points = centrelineMm.map((point) => transformPoint(toVoxels, point));
      for (const piece of pairs(points)) coverPiece(coverage, grid, offsetsMm, piece, diameterMm / 2);
    }
    const fractions = new Map<number, number>();
    for (const [voxel, bits] of coverage) {
      const before = taken.get(voxel) ?? 0;
      fractions.set(voxel, countBits(bits & ~before) / SAMPLES);
      taken.set(voxel, before | bits);
    }
    return fractions;
  });
}
