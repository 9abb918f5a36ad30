import type { Volume } from "../../core/grid.ts";
import type { Foreground } from "./foreground.ts";
import { bestOfRestarts, type ClusterFit, type ClusterOptions, type Points, squaredDistance } from "./restarts.ts";

const MOST_ITERATIONS = 300;
/** Converged once an iteration lowers the total variance by less than this share. */
const TOLERANCE = 1e-4;

/** Lloyd's iteration. A class that loses all its points keeps its centre. */
function fitCentres(points: Points, start: Float64Array): ClusterFit<Float64Array> {
  const { values, dimension } = points;
  const classCount = start.length / dimension;
  const classes = new Int32Array(values.length / dimension);
  let [centres, variance] = [start, Number.POSITIVE_INFINITY];
  for (let iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
    const sums = new Float64Array(start.length);
    const sizes = new Int32Array(classCount);
    const previous = variance;
    variance = 0;
    for (let point = 0; point < classes.length; point++) {
      let least = Number.POSITIVE_INFINITY;
      for (let centre = 0; centre < classCount; centre++) {
        const distance = squaredDistance(points, point, centres, centre);
        if (distance >= least) continue;
        least = distance;
        classes[point] = centre;
      }
      variance += least;
      sizes[classes[point]]++;
      for (let axis = 0; axis < dimension; axis++)
        sums[classes[point] * dimension + axis] += values[point * dimension + axis];
    }
    centres = centres.map((old, index) => {
      const size = sizes[Math.floor(index / dimension)];
      return size > 0 ? sums[index] / size : old;
    });
    if (previous - variance <= TOLERANCE * variance) break;
  }
  return { model: centres, classes, score: -variance };
}

/** Classes that minimise the Euclidean distance from each curve to its class's mean. They need not be connected. */
export function segmentKmeans(foreground: Foreground, options: ClusterOptions = {}): Volume<Int32Array> {
  return bestOfRestarts(foreground, foreground.curves, { start: (centres) => centres, fit: fitCentres }, options);
}
