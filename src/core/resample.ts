// Values at points. average.ts has the means over voxels.
import {
  type Affine,
  composeAffines,
  emptyVolume,
  type Grid,
  invertAffine,
  transformPoint,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
} from "./grid.ts";

export function targetToSource(source: Grid, target: Grid): Affine {
  return composeAffines(invertAffine(source.affine), target.affine);
}

/** Fills a row of the target, whose first voxel lies at `start` in the source's indices, and each next one `step` on. */
type RowSampler = (source: Volume<VoxelArray>, row: Float32Array, start: Vec3, step: Vec3, outside: number) => void;

/** By rows, because the engine makes a small function fast much sooner than a long loop. */
function sampleRows(source: Volume<VoxelArray>, target: Grid, sampleRow: RowSampler, outside: number): Volume {
  const toSource = targetToSource(source, target);
  const step = vec3((axis) => toSource[axis][0]);
  const { shape, affine, data } = source;
  const result = emptyVolume(target);
  const [width, height, depth] = target.shape;
  for (let line = 0; line < height * depth; line++) {
    const start = transformPoint(toSource, [0, line % height, Math.floor(line / height)]);
    sampleRow({ shape, affine, data }, result.data.subarray(line * width, (line + 1) * width), start, step, outside);
  }
  return result;
}

const nearestRow: RowSampler = ({ shape, data }, row, start, step, outside) => {
  const nx = shape[0] | 0;
  const ny = shape[1] | 0;
  const nz = shape[2] | 0;
  for (let i = 0; i < row.length; i++) {
    const x = start[0] + step[0] * i + 0.5;
    const y = start[1] + step[1] * i + 0.5;
    const z = start[2] + step[2] * i + 0.5;
    const isInside = x >= 0 && y >= 0 && z >= 0 && x < nx && y < ny && z < nz;
    row[i] = isInside ? data[(x | 0) + nx * ((y | 0) + ny * (z | 0))] : outside;
  }
};

/** The value of the source voxel that holds each target voxel's centre. */
export function sampleNearest(source: Volume<VoxelArray>, target: Grid, outside: number = 0): Volume {
  return sampleRows(source, target, nearestRow, outside);
}

function along(data: VoxelArray, start: number, step: number, share: number): number {
  return data[start] + share * (data[start + step] - data[start]);
}

/** Trilinear interpolation at a place in a volume's indices, which must lie within its outer faces. */
export function linearAt(data: VoxelArray, shape: Vec3, x: number, y: number, z: number): number {
  const nx = shape[0] | 0;
  const ny = shape[1] | 0;
  const at = (x | 0) + nx * ((y | 0) + ny * (z | 0));
  const dx = x > 0 && x < nx - 1 ? 1 : 0;
  const dy = y > 0 && y < ny - 1 ? nx : 0;
  const dz = z > 0 && z < shape[2] - 1 ? nx * ny : 0;
  const fx = x - (x | 0);
  const fy = y - (y | 0);
  const fz = z - (z | 0);
  const near = (1 - fy) * along(data, at, dx, fx) + fy * along(data, at + dy, dx, fx);
  const far = (1 - fy) * along(data, at + dz, dx, fx) + fy * along(data, at + dz + dy, dx, fx);
  return (1 - fz) * near + fz * far;
}

const linearRow: RowSampler = ({ shape, data }, row, start, step) => {
  for (let i = 0; i < row.length; i++) {
    const x = start[0] + step[0] * i;
    const y = start[1] + step[1] * i;
    const z = start[2] + step[2] * i;
    if (x < -0.5 || y < -0.5 || z < -0.5 || x > shape[0] - 0.5 || y > shape[1] - 0.5 || z > shape[2] - 0.5) continue;
    row[i] = linearAt(data, shape, x, y, z);
  }
};

/** Trilinear interpolation at each target voxel's centre. Edge voxels extend to their outer faces; beyond is zero. */
export function sampleLinear(source: Volume<VoxelArray>, target: Grid): Volume {
  return sampleRows(source, target, linearRow, 0);
}
