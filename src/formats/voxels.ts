import { InputError } from "../core/errors.ts";
import { affineDeterminant, type Grid, type VoxelArray, voxelCount, voxelSizeMm } from "../core/grid.ts";

/** A whole-body CT at 1024 × 1024 × 1000 fits. */
export const MOST_VOXELS: number = 2 ** 30;
export const MOST_FRAMES: number = 10_000;

export interface VoxelType {
  new (buffer: ArrayBuffer, byteOffset: number, length: number): VoxelArray | BigInt64Array | BigUint64Array;
  BYTES_PER_ELEMENT: number;
}

/** Takes over `bytes`, which it may reorder. 64-bit integers, which NumPy writes labels as, come back as floats. */
export function decodeVoxels(bytes: Uint8Array<ArrayBuffer>, Type: VoxelType, isLittleEndian: boolean): VoxelArray {
  const width = Type.BYTES_PER_ELEMENT;
  const aligned = bytes.byteOffset % width === 0 ? bytes : new Uint8Array(bytes);
  const values = new Type(aligned.buffer, aligned.byteOffset, aligned.length / width);
  if (!isLittleEndian) {
    // Reversing the bytes swaps each value and their order; reversing the values restores the order.
    aligned.reverse();
    values.reverse();
  }
  const isWide = values instanceof BigInt64Array || values instanceof BigUint64Array;
  return isWide ? Float64Array.from({ length: values.length }, (_, index) => Number(values[index])) : values;
}

/** Whether `rescaleVoxels` makes a new array. */
export const isRescaled = (slope: number, intercept: number): boolean => slope !== 1 || intercept !== 0;

export function rescaleVoxels(values: VoxelArray, slope: number, intercept: number, into?: Float32Array): VoxelArray {
  if (!isRescaled(slope, intercept)) return values;
  const scaled = into ?? new Float32Array(values.length);
  const { length } = values;
  let at = 0;
  // Four at a time takes half as long.
  for (; at + 4 <= length; at += 4) {
    scaled[at] = values[at] * slope + intercept;
    scaled[at + 1] = values[at + 1] * slope + intercept;
    scaled[at + 2] = values[at + 2] * slope + intercept;
    scaled[at + 3] = values[at + 3] * slope + intercept;
  }
  for (; at < length; at++) scaled[at] = values[at] * slope + intercept;
  return scaled;
}

/** Refuses a header's grid before anything is allocated for it. */
export function checkGrid(name: string, grid: Grid): Grid {
  if (!grid.shape.every((size) => Number.isInteger(size) && size > 0) || voxelCount(grid) > MOST_VOXELS) {
    throw new InputError(`${name} claims ${grid.shape.join(" × ")} voxels; a volume holds 1 to ${MOST_VOXELS}.`);
  }
  const sizes = voxelSizeMm(grid);
  const squareness = Math.abs(affineDeterminant(grid.affine)) / (sizes[0] * sizes[1] * sizes[2]);
  if (!grid.affine.flat().every(Number.isFinite) || !(squareness > 0.1)) {
    throw new InputError(`${name} has no usable voxel size or orientation in its header.`);
  }
  return grid;
}

/** Of the values that are numbers. */
export function summariseVoxels(values: VoxelArray): Record<"lowest" | "highest" | "total" | "count", number> {
  const { length } = values;
  let lowest = Number.POSITIVE_INFINITY;
  let highest = Number.NEGATIVE_INFINITY;
  let total = 0;
  let count = length;
  for (let voxel = 0; voxel < length; ) {
    // Four at a time while they set no record, which spares most of the engine's checks on the array.
    for (; voxel + 4 < length; voxel += 4) {
      const a = values[voxel];
      const b = values[voxel + 1];
      const c = values[voxel + 2];
      const d = values[voxel + 3];
      if (!(a >= lowest && b >= lowest && c >= lowest && d >= lowest)) break;
      if (a > highest || b > highest || c > highest || d > highest) break;
      total += a + b + (c + d);
    }
    const value = values[voxel++];
    if (Number.isNaN(value)) count--;
    else total += value;
    if (value < lowest) lowest = value;
    if (value > highest) highest = value;
  }
  return { lowest, highest, total, count };
}

export function fitsUint16(values: VoxelArray): boolean {
  for (let index = 0; index < values.length; index++) if (values[index] !== (values[index] & 0xffff)) return false;
  return true;
}

export function bytesOf(values: VoxelArray): Uint8Array<ArrayBuffer> {
  return new Uint8Array(values.buffer as ArrayBuffer, values.byteOffset, values.byteLength);
}
