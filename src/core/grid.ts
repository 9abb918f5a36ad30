import { inverse } from "ml-matrix";

export type Vec3 = readonly [number, number, number];
type AffineRow = readonly [number, number, number, number];
/** The top three rows of a 4×4 matrix. */
export type Affine = readonly [AffineRow, AffineRow, AffineRow];

export interface Grid {
  shape: Vec3;
  /** From a voxel's index to its centre in patient LPS, mm. */
  affine: Affine;
}

export type VoxelArray =
  Uint8Array | Int8Array | Uint16Array | Int16Array | Uint32Array | Int32Array | Float32Array | Float64Array;

/** Values on a grid, first index fastest. */
export interface Volume<Data extends VoxelArray = Float32Array> extends Grid {
  data: Data;
}

/** A block of a grid's voxels. */
export interface Box {
  start: Vec3;
  shape: Vec3;
}

export function vec3(component: (axis: number) => number): Vec3 {
  return [component(0), component(1), component(2)];
}

function affineOf(element: (row: number, column: number) => number): Affine {
  const row = (index: number): AffineRow => [
    element(index, 0),
    element(index, 1),
    element(index, 2),
    element(index, 3),
  ];
  return [row(0), row(1), row(2)];
}

export function transformPoint(affine: Affine, [x, y, z]: Vec3): Vec3 {
  return vec3((row) => affine[row][0] * x + affine[row][1] * y + affine[row][2] * z + affine[row][3]);
}

/** The affine whose voxel steps are `stepsMm` and whose first voxel is centred on `originMm`. */
export function affineFromAxes(stepsMm: readonly Vec3[], originMm: Vec3): Affine {
  return affineOf((row, column) => (column < 3 ? stepsMm[column][row] : originMm[row]));
}

export function scalingAffine(scale: Vec3, offset: Vec3): Affine {
  return affineOf((row, column) => (column === 3 ? offset[row] : column === row ? scale[row] : 0));
}

export const IDENTITY: Affine = scalingAffine([1, 1, 1], [0, 0, 0]);

/** Applies `inner` first. */
export function composeAffines(outer: Affine, inner: Affine): Affine {
  return affineOf(
    (row, column) =>
      outer[row][0] * inner[0][column] +
      outer[row][1] * inner[1][column] +
      outer[row][2] * inner[2][column] +
      (column === 3 ? outer[row][3] : 0),
  );
}

export function invertAffine(affine: Affine): Affine {
  const inverted = inverse([...affine.map((row) => [...row]), [0, 0, 0, 1]]);
  return affineOf((row, column) => inverted.get(row, column));
}

/** Converts between RAS and LPS, in either direction. */
export function swapRasAndLps(affine: Affine): Affine {
  return composeAffines(scalingAffine([-1, -1, 1], [0, 0, 0]), affine);
}

/** A grid along the patient's axes, with its middle at `centreMm`. */
export function centredGrid(shape: Vec3, voxelMm: Vec3, centreMm: Vec3 = [0, 0, 0]): Grid {
  const originMm = vec3((axis) => centreMm[axis] - ((shape[axis] - 1) / 2) * voxelMm[axis]);
  return { shape, affine: scalingAffine(voxelMm, originMm) };
}

export function subGrid(grid: Grid, box: Box): Grid {
  return { shape: box.shape, affine: composeAffines(grid.affine, scalingAffine([1, 1, 1], box.start)) };
}

/** The same space with each voxel cut into `factors` parts along each axis. */
export function refineGrid(grid: Grid, factors: Vec3): Grid {
  const toCoarse = scalingAffine(
    vec3((axis) => 1 / factors[axis]),
    vec3((axis) => 0.5 / factors[axis] - 0.5),
  );
  return { shape: vec3((axis) => grid.shape[axis] * factors[axis]), affine: composeAffines(grid.affine, toCoarse) };
}

export function translateGrid<Kind extends Grid>(grid: Kind, shiftMm: Vec3): Kind {
  return { ...grid, affine: composeAffines(scalingAffine([1, 1, 1], shiftMm), grid.affine) };
}

export function voxelCount({ shape }: { shape: Vec3 }): number {
  return shape[0] * shape[1] * shape[2];
}

export function voxelSizeMm({ affine }: Grid): Vec3 {
  return vec3((axis) => Math.hypot(affine[0][axis], affine[1][axis], affine[2][axis]));
}

/** Negative for a left-handed grid. */
export function affineDeterminant([a, b, c]: Affine): number {
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) + a[2] * (b[0] * c[1] - b[1] * c[0]);
}

export function voxelVolumeMl({ affine }: Grid): number {
  return Math.abs(affineDeterminant(affine)) / 1000;
}

export function emptyVolume({ shape, affine }: Grid): Volume {
  return { shape, affine, data: new Float32Array(voxelCount({ shape })) };
}

/** The lowest and highest patient coordinates that the grid's voxels reach, faces included. */
export function boundsMm({ shape, affine }: Grid): { lowMm: Vec3; highMm: Vec3 } {
  const middle = transformPoint(
    affine,
    vec3((axis) => (shape[axis] - 1) / 2),
  );
  const reach = vec3((row) => shape.reduce((sum, size, axis) => sum + Math.abs(affine[row][axis]) * size, 0) / 2);
  return { lowMm: vec3((axis) => middle[axis] - reach[axis]), highMm: vec3((axis) => middle[axis] + reach[axis]) };
}

export function distanceMm(from: Vec3, to: Vec3): number {
  return Math.hypot(to[0] - from[0], to[1] - from[1], to[2] - from[2]);
}

/** The centre of the voxel at `index` in a volume's data. */
export function voxelCentreMm({ shape: [nx, ny], affine }: Grid, index: number): Vec3 {
  return transformPoint(affine, [index % nx, Math.floor(index / nx) % ny, Math.floor(index / (nx * ny))]);
}
