import { greatest, range } from "d3-array";
import { requireIntegerInRange } from "../../core/errors.ts";
import type { Volume } from "../../core/grid.ts";
import { type Random, seededRandom } from "../../core/random.ts";
import { type Foreground, labelMap } from "./foreground.ts";

export interface ClusterOptions {
  /** Default: 6. */
  classCount?: number;
  /** Random starts, of which the best fit is kept. Default: 10. */
  restarts?: number;
  /** Default: 1. */
  seed?: number;
}

/** Curves of equal length, one after another. */
export interface Points {
  values: Float32Array;
  dimension: number;
}

export interface ClusterFit<Model> {
  model: Model;
  classes: Int32Array;
  /** Higher is better. */
  score: number;
}

/** Starts are compared on this many curves. Only the best is then fitted to them all. */
const TRIAL_POINTS = 10_000;

function sample({ values, dimension }: Points, random: Random): Points {
  const count = values.length / dimension;
  if (count <= TRIAL_POINTS) return { values, dimension };
  const drawn = new Float32Array(TRIAL_POINTS * dimension);
  for (let point = 0; point < TRIAL_POINTS; point++) {
    const start = Math.floor(((point + random()) * count) / TRIAL_POINTS) * dimension;
    drawn.set(values.subarray(start, start + dimension), point * dimension);
  }
  return { values: drawn, dimension };
}

export function squaredDistance(
  { values, dimension }: Points,
  point: number,
  centres: Float64Array,
  centre: number,
): number {
  let total = 0;
  for (let axis = 0; axis < dimension; axis++) {
    const difference = values[point * dimension + axis] - centres[centre * dimension + axis];
    total += difference * difference;
  }
  return total;
}

/** k-means++: each centre is a point drawn in proportion to its squared distance from the centres so far. */
function drawCentres(points: Points, classCount: number, random: Random): Float64Array {
  const { values, dimension } = points;
  const centres = new Float64Array(classCount * dimension);
  let weights = new Float64Array(values.length / dimension).fill(1);
  for (let centre = 0; centre < classCount; centre++) {
    let remaining = random() * weights.reduce((total, weight) => total + weight);
    let chosen = 0;
    while (chosen < weights.length - 1 && remaining >= weights[chosen]) remaining -= weights[chosen++];
    centres.set(values.subarray(chosen * dimension, (chosen + 1) * dimension), centre * dimension);
    weights = weights.map((weight, point) => {
      const distance = squaredDistance(points, point, centres, centre);
      return centre === 0 ? distance : Math.min(weight, distance);
    });
  }
  return centres;
}

/** Runs `fit` from seeded random starts and labels the foreground with the best. `values` has one curve per voxel. */
export function bestOfRestarts<Model>(
  foreground: Foreground,
  values: Float32Array,
  method: {
    start(centres: Float64Array, dimension: number): Model;
    fit(points: Points, start: Model): ClusterFit<Model>;
  },
  { classCount = 6, restarts = 10, seed = 1 }: ClusterOptions,
): Volume<Int32Array> {
  requireIntegerInRange("The number of classes", classCount, 1, 256);
  requireIntegerInRange("The number of restarts", restarts, 1, 1000);
  const random = seededRandom(seed);
  const points = { values, dimension: foreground.frameDurationSeconds.length };
  const trial = sample(points, random);
  const fits = range(restarts).map(() =>
    method.fit(trial, method.start(drawCentres(trial, classCount, random), points.dimension)),
  );
  const { model } = greatest(fits, (fit) => fit.score) ?? fits[0];
  return labelMap(foreground, method.fit(points, model).classes);
}
