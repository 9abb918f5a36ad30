// The part of the map of arterial blood that a vessel's image is fitted to.
import { type Grid, type Vec3, vec3 } from "../../core/grid.ts";
import { type Rows, rowsOf } from "./blur.ts";
import { type ArterialMap, ridgeSolver } from "./scene.ts";
import { voxelsAround } from "./surroundings.ts";

export interface FitRows extends Rows {
  values: Float64Array;
  weights: Float64Array;
}

/** The map is amplitude·image + level. */
export interface Scale {
  amplitude: number;
  level: number;
}

const REACH_SIGMAS = 2.6;

export function rowsAround(grid: Grid, map: ArterialMap, centresMm: Vec3[], radiusMm: number, sigmaMm: Vec3): FitRows {
  const voxels = voxelsAround(
    grid,
    centresMm,
    vec3((axis) => radiusMm + REACH_SIGMAS * sigmaMm[axis]),
  ).filter((voxel) => map.weights[voxel] > 0);
  const pick = (all: Float32Array): Float64Array => new Float64Array(voxels.length).map((_, row) => all[voxels[row]]);
  return { ...rowsOf(grid, voxels), values: pick(map.values), weights: pick(map.weights) };
}

/** Σ weight²·a·b. */
function weightedDot(weights: Float64Array, a: Float64Array, b: Float64Array): number {
  let total = 0;
  for (let row = 0; row < weights.length; row++) total += weights[row] * weights[row] * a[row] * b[row];
  return total;
}

export function scaleTo({ values, weights }: FitRows, image: Float64Array): Scale {
  const basis = [image, new Float64Array(image.length).fill(1)];
  const productsWith = (other: Float64Array): number[] => basis.map((column) => weightedDot(weights, column, other));
  const [amplitude, level] = ridgeSolver(basis.map(productsWith))(productsWith(values));
  return { amplitude, level };
}

export function residualsOf({ values, weights }: FitRows, image: Float64Array, { amplitude, level }: Scale): number[] {
  const residuals = [];
  for (let row = 0; row < image.length; row++)
    residuals.push(weights[row] * (amplitude * image[row] + level - values[row]));
  return residuals;
}
