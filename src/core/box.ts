import { type Box, type Grid, type Vec3, vec3 } from "./grid.ts";

/** The voxels from `low` to `high`, which are indices rounded outwards, as far as the grid has them. */
export function boxBetween({ shape }: Grid, low: Vec3, high: Vec3): Box {
  const start = vec3((axis) => Math.max(0, Math.floor(low[axis])));
  return { start, shape: vec3((axis) => Math.min(shape[axis], Math.ceil(high[axis]) + 1) - start[axis]) };
}

/** `voxels` index the grid's data, and `margins` are in voxels. */
export function boxAroundVoxels(grid: Grid, voxels: Int32Array, margins: Vec3): Box {
  const { shape } = grid;
  const [low, high] = [[...shape], [0, 0, 0]];
  for (let member = 0; member < voxels.length; member++) {
    for (let axis = 0, rest = voxels[member]; axis < 3; rest = (rest / shape[axis++]) | 0) {
      const index = rest % shape[axis];
      if (index < low[axis]) low[axis] = index;
      if (index > high[axis]) high[axis] = index;
    }
  }
  return boxBetween(
    grid,
    vec3((axis) => Math.min(low[axis], high[axis]) - margins[axis]),
    vec3((axis) => high[axis] + margins[axis]),
  );
}
