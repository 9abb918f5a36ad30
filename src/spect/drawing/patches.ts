// Pieces of one label map. They share a lattice, so they join without resampling.
import { max, min, range } from "d3-array";
import {
  type Affine,
  type Box,
  boundsMm,
  centredGrid,
  composeAffines,
  distanceMm,
  type Grid,
  invertAffine,
  subGrid,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelCount,
  voxelSizeMm,
} from "../../core/grid.ts";
import { forVoxelsNear, type Sphere, sphereVoxels } from "../../phantoms/sphere.ts";

export interface Patch<Data extends VoxelArray = VoxelArray> extends Box {
  data: Data;
}

/** Keeps rounding from adding a layer of voxels to a grid that lies on the lattice. */
const SLACK_VOXELS = 1e-3;

export function gridOf(lattice: Affine, box: Box): Grid {
  return subGrid({ affine: lattice, shape: box.shape }, box);
}

/** The lattice's voxels that `grid` reaches. */
export function boxOver(lattice: Affine, grid: Grid): Box {
  const { lowMm: low, highMm: high } = boundsMm({
    ...grid,
    affine: composeAffines(invertAffine(lattice), grid.affine),
  });
  const start = vec3((axis) => Math.floor(low[axis] + 0.5 + SLACK_VOXELS));
  return { start, shape: vec3((axis) => Math.ceil(high[axis] + 0.5 - SLACK_VOXELS) - start[axis]) };
}

export function boxOverAll(boxes: Box[]): Box {
  const start = vec3((axis) => min(boxes, (box) => box.start[axis]) as number);
  return {
    start,
    shape: vec3((axis) => (max(boxes, (box) => box.start[axis] + box.shape[axis]) as number) - start[axis]),
  };
}

/** Visits each row of `part` with the index of its first voxel there and in `whole`, which must hold it. */
export function forRows(part: Box, whole: Box, visit: (inPart: number, inWhole: number, length: number) => void): void {
  const [i, j, k] = vec3((axis) => part.start[axis] - whole.start[axis]);
  const [width, depth, height] = part.shape;
  for (let slice = 0; slice < height; slice++) {
    for (let row = 0; row < depth; row++) {
      visit(width * (row + depth * slice), i + whole.shape[0] * (j + row + whole.shape[1] * (k + slice)), width);
    }
  }
}

function emptyAround(lattice: Affine, centresMm: Vec3[], diameterMm: number): Patch<Uint8Array> {
  const sizeMm = vec3(() => diameterMm + Math.max(...voxelSizeMm({ affine: lattice, shape: [1, 1, 1] })));
  const box = boxOverAll(centresMm.map((centreMm) => boxOver(lattice, centredGrid([1, 1, 1], sizeMm, centreMm))));
  return { ...box, data: new Uint8Array(voxelCount(box)) };
}

export function spherePatch(lattice: Affine, sphere: Sphere): Patch {
  const patch = emptyAround(lattice, [sphere.centreMm], sphere.diameterMm);
  for (const index of sphereVoxels(gridOf(lattice, patch), sphere)) patch.data[index] = 1;
  return patch;
}

/** Balls a quarter of their width apart leave no waist between them. */
export function strokePatch(lattice: Affine, pathMm: Vec3[], diameterMm: number): Patch {
  const patch = emptyAround(lattice, pathMm, diameterMm);
  const grid = gridOf(lattice, patch);
  for (const [order, to] of pathMm.entries()) {
    const from = pathMm[order - 1] ?? to;
    const steps = Math.ceil((4 * distanceMm(from, to)) / diameterMm) || 1;
    for (const step of range(1, steps + 1)) {
      const centreMm = vec3((axis) => from[axis] + ((to[axis] - from[axis]) * step) / steps);
      forVoxelsNear(grid, { centreMm, diameterMm }, (index, x, y, z) => {
        if (4 * (x * x + y * y + z * z) <= diameterMm ** 2) patch.data[index] = 1;
      });
    }
  }
  return patch;
}

/** The voxels of a label map inside `box`, each cut into `factors` parts, which changes no label's shape. */
export function refinedPatch<Data extends VoxelArray>(
  { data, shape }: Volume<VoxelArray>,
  box: Box,
  factors: Vec3,
  makeData: (length: number) => Data,
): Patch<Data> {
  const [start, fine] = [box.start, box.shape].map((values) => vec3((axis) => values[axis] * factors[axis]));
  const refined = makeData(voxelCount({ shape: fine }));
  const [xs, ys, zs] = range(3).map((axis) =>
    Int32Array.from({ length: fine[axis] }, (_, index) => box.start[axis] + Math.floor(index / factors[axis])),
  );
  let index = 0;
  for (const z of zs) {
    for (const y of ys) {
      const row = shape[0] * (y + shape[1] * z);
      for (let i = 0; i < xs.length; i++) refined[index++] = data[row + xs[i]];
    }
  }
  return { start, shape: fine, data: refined };
}
