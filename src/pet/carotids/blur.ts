import { type Grid, invertAffine, type Vec3, vec3, voxelCount, voxelSizeMm, voxelVolumeMl } from "../../core/grid.ts";
import type { VesselPoint } from "./tube.ts";

/** Some of a grid's voxels, numbered as the rows of a fit. */
export interface Rows extends Grid {
  voxels: Int32Array;
  /** For each voxel of the grid, its row or −1. */
  rowOf: Int32Array;
}

const REACH_SIGMAS = 3.5;
/** Lowering the curve by its value at the reach keeps the model continuous as a point moves. */
const VALUE_AT_REACH = Math.exp(-(REACH_SIGMAS ** 2) / 2);
const MM3_PER_ML = 1000;

export function rowsOf({ shape, affine }: Grid, voxels: Int32Array): Rows {
  const rowOf = new Int32Array(voxelCount({ shape })).fill(-1);
  for (let row = 0; row < voxels.length; row++) rowOf[voxels[row]] = row;
  return { shape, affine, voxels, rowOf };
}

/** For each axis: a point's taps, the index of the first, and the range of those inside the grid. */
interface Footprint extends Record<"first" | "low" | "high", Int32Array> {
  taps: Float64Array[];
}

function spread(
  values: Float64Array,
  rowOf: Int32Array,
  nx: number,
  ny: number,
  { taps, first, low, high }: Footprint,
  amount: number,
): void {
  const tapsX = taps[0];
  const start = low[0] - first[0];
  const end = high[0] - first[0];
  for (let k = low[2]; k <= high[2]; k++) {
    const inPlane = amount * taps[2][k - first[2]];
    for (let j = low[1]; j <= high[1]; j++) {
      const weight = inPlane * taps[1][j - first[1]];
      const line = first[0] + nx * (j + ny * k);
      for (let tap = start; tap <= end; tap++) {
        const row = rowOf[line + tap];
        if (row >= 0) values[row] += weight * tapsX[tap];
      }
    }
  }
}

/** Adds the points' image to `values`: the share of each row's voxel that they seem to fill. */
export type Blur = (points: VesselPoint[], values?: Float64Array) => Float64Array;

/** A Gaussian blur from points to rows. `sigmaMm` is along the grid's own axes. */
export function gaussianBlur(rows: Rows, sigmaMm: Vec3): Blur {
  const { shape, rowOf } = rows;
  const toVoxels = invertAffine(rows.affine);
  const sigmas = vec3((axis) => sigmaMm[axis] / voxelSizeMm(rows)[axis]);
  const perMm3 = 1 / (MM3_PER_ML * voxelVolumeMl(rows));
  const taps = sigmas.map((sigma) => new Float64Array(Math.ceil(2 * REACH_SIGMAS * sigma) + 2));
  const [first, low, high] = [new Int32Array(3), new Int32Array(3), new Int32Array(3)];

  /** Fills one axis's taps, and returns their sum. */
  const placeTaps = (axis: number, atMm: Vec3): number => {
    const row = toVoxels[axis];
    const centre = row[0] * atMm[0] + row[1] * atMm[1] + row[2] * atMm[2] + row[3];
    const reach = Math.max(REACH_SIGMAS * sigmas[axis], 0.5);
    const last = Math.floor(centre + reach);
    first[axis] = Math.ceil(centre - reach);
    low[axis] = Math.max(first[axis], 0);
    high[axis] = Math.min(last, shape[axis] - 1);
    let total = 0;
    for (let index = first[axis]; index <= last; index++) {
      const distance = (REACH_SIGMAS * (index - centre)) / reach;
      const tap = Math.exp(-0.5 * distance * distance) - VALUE_AT_REACH + Number.EPSILON;
      taps[axis][index - first[axis]] = tap;
      total += tap;
    }
    return total;
  };

  const footprint = { taps, first, low, high };
  return (points, values = new Float64Array(rows.voxels.length)) => {
    for (const { atMm, volumeMm3 } of points) {
      const amount = (volumeMm3 * perMm3) / (placeTaps(0, atMm) * placeTaps(1, atMm) * placeTaps(2, atMm));
      spread(values, rowOf, shape[0] | 0, shape[1] | 0, footprint, amount);
    }
    return values;
  };
}
