import { maxIndex, range } from "d3-array";
import { emptyVolume, invertAffine, transformPoint, type Vec3, type Volume, voxelSizeMm } from "../../core/grid.ts";
import { objectGrid } from "./projector.ts";
import type { PetScanner } from "./scanner.ts";

/** Voxels per bin: small enough that a point may lie anywhere. */
const FINENESS = 16;

/** One voxel that holds 1 value·mm³, as near to `positionMm` as the half planes allow. */
export function pointSource(scanner: PetScanner, positionMm: Vec3): Volume {
  const point = emptyVolume(objectGrid(scanner, scanner.binMm / FINENESS, { lowMm: positionMm, highMm: positionMm }));
  const [z, x, y] = transformPoint(invertAffine(point.affine), positionMm).map(Math.round);
  const [stepZMm, voxelMm] = voxelSizeMm(point);
  point.data[z + point.shape[0] * (x + point.shape[1] * y)] = 1 / (stepZMm * voxelMm ** 2);
  return point;
}

/** A peak's full width in samples at a fraction of its height, as NEMA NU 2 measures it: a parabola, then lines. */
export function peakWidth(profile: number[], fraction: number): number {
  const top = maxIndex(profile);
  const [before, middle, after] = profile.slice(top - 1, top + 2);
  const level = fraction * (middle + (after - before) ** 2 / (8 * (2 * middle - before - after)));
  const reach = (step: number): number => {
    let index = top;
    while (profile[index + step] > level) index += step;
    return Math.abs(index - top) + (profile[index] - level) / (profile[index] - profile[index + step]);
  };
  return reach(-1) + reach(1);
}

/** The FWHM along each axis, through the brightest voxel. */
export function pointFwhmMm(image: Volume): number[] {
  const { shape, data } = image;
  let top = 0;
  for (let index = 1; index < data.length; index++) if (data[index] > data[top]) top = index;
  return [1, shape[0], shape[0] * shape[1]].map((stride, axis) => {
    const first = top - (Math.floor(top / stride) % shape[axis]) * stride;
    const profile = range(shape[axis]).map((index) => data[first + index * stride]);
    return peakWidth(profile, 0.5) * voxelSizeMm(image)[axis];
  });
}
