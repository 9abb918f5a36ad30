import { withWorkspace } from "../../compute/workspace.ts";
import { type Affine, composeAffines, IDENTITY, invertAffine, type Volume } from "../../core/grid.ts";

/** From a voxel's index to the index that it is read from. */
function indexMove({ affine }: Pick<Volume, "affine">, move: Affine): Affine {
  return composeAffines(invertAffine(affine), composeAffines(move, affine));
}

/** Three affines that each change one coordinate, and whose product from first to last is `toSource`. */
function shearsOf(toSource: Affine): Affine[] {
  const shears: Affine[] = [];
  let rest = toSource;
  for (const axis of [2, 1, 0]) {
    shears[axis] = IDENTITY.with(axis, rest[axis]) as unknown as Affine;
    rest = composeAffines(rest, invertAffine(shears[axis]));
  }
  return shears;
}

/**
 * The image read at `move` of each voxel's place, which undoes that move. It takes three cubic passes, one along each
 * axis. Beyond the field of view the edge values go on.
 */
export function realign(
  volume: Volume,
  move: Affine,
  threads?: number,
  into: Float32Array = new Float32Array(volume.data.length),
): Promise<Volume> {
  const [nx, ny, nz] = volume.shape;
  return withWorkspace(threads, async (workspace) => {
    let [source, target] = [workspace.floats(volume.data), workspace.floats(volume.data.length)];
    for (const [axis, shear] of shearsOf(indexMove(volume, move)).entries()) {
      const [perX, perY, perZ, offset] = shear[axis].map((value, column) => value - Number(column === axis));
      const pass = { source, target, nx, ny, nz, axis, offset, perX, perY, perZ };
      await workspace.run("shearPlane", nz, workspace.records("Shear", pass));
      [source, target] = [target, source];
    }
    into.set(source);
    return { shape: volume.shape, affine: volume.affine, data: into };
  });
}

/** Sets to NaN the voxels that `move` takes more than `marginVoxels` beyond the outermost voxel centres. */
export function blankUnseen(volume: Volume, move: Affine, marginVoxels: number): void {
  const { shape, data } = volume;
  const toSource = indexMove(volume, move);
  for (let k = 0, row = 0; k < shape[2]; k++) {
    for (let j = 0; j < shape[1]; j++, row += shape[0]) {
      let [first, end] = [0, shape[0]];
      for (let axis = 0; axis < 3; axis++) {
        const start = toSource[axis][1] * j + toSource[axis][2] * k + toSource[axis][3];
        const slope = toSource[axis][0] || Number.EPSILON;
        const low = (-marginVoxels - start) / slope;
        const high = (shape[axis] - 1 + marginVoxels - start) / slope;
        first = Math.min(shape[0], Math.max(first, Math.ceil(Math.min(low, high))));
        end = Math.max(0, Math.min(end, Math.floor(Math.max(low, high)) + 1));
      }
      data.fill(Number.NaN, row, row + first).fill(Number.NaN, row + end, row + shape[0]);
    }
  }
}
