// Which positions in a slice may hold activity. Leaving out the air around the patient makes projection three times
// as fast. Neither source is enough alone: a CT often cuts off the arms, and a cold part of the body gives no counts.

import { total } from "../core/arrays.ts";
import type { Volume } from "../core/grid.ts";
import type { ProjectionGeometry } from "../core/projections.ts";
import { RADIANS_PER_DEGREE } from "../core/units.ts";

/** Projections are judged in this many slabs along the axis, one bit each, so a short source is not diluted. */
const SLAB_COUNT = 16;
/** A ray is empty where its counts are surely below this fraction of the mean over its slab. */
const EMPTY_BELOW = 0.05;
/** Relative to water. A couch's shell is thinner than a voxel and stays below it. */
const BODY_ABOVE = 0.5;

/** For each view and bin, a bit for each slab in which it or a neighbour may see activity. */
function occupiedSlabs(
  { bins, rows, anglesDeg }: ProjectionGeometry,
  counts: Float32Array,
  scatter?: Float32Array,
): Int32Array {
  const lineCount = anglesDeg.length * bins;
  const sumSlab = (values: Float32Array | undefined, firstRow: number, endRow: number): Float32Array => {
    const sums = new Float32Array(lineCount);
    for (let view = 0; values && view < anglesDeg.length; view++) {
      for (let row = firstRow; row < endRow; row++) {
        for (let bin = 0, from = (view * rows + row) * bins; bin < bins; bin++)
          sums[view * bins + bin] += values[from + bin];
      }
    }
    return sums;
  };
  const slabRows = Math.ceil(rows / SLAB_COUNT);
  const meanPerSlab = (total(counts) * slabRows) / counts.length;
  const occupied = new Int32Array(lineCount);
  for (let slab = 0; slab * slabRows < rows; slab++) {
    const endRow = Math.min(rows, (slab + 1) * slabRows);
    const [measured, scattered] = [counts, scatter].map((values) =>
      sumSlab(values, Math.max(0, endRow - slabRows), endRow),
    );
    // A slab far colder than the rest of the scan is not searched any more finely than the rest.
    const threshold = EMPTY_BELOW * Math.max(total(measured) / lineCount, meanPerSlab);
    for (let line = 0; line < lineCount; line++) {
      const [before, after] = [line % bins > 0 ? line - 1 : line, (line + 1) % bins > 0 ? line + 1 : line];
      const sum = measured[before] + measured[line] + measured[after];
      const mostPrimary = sum + 2 * Math.sqrt(sum) + 4 - (scattered[before] + scattered[line] + scattered[after]);
      if (mostPrimary > 3 * threshold) occupied[line] |= 1 << slab;
    }
  }
  return occupied;
}

/** Marks each position for which some slab has counts behind it in every view. */
function markHull(support: Uint8Array, geometry: ProjectionGeometry, occupied: Int32Array): void {
  const { bins, anglesDeg } = geometry;
  const middle = (bins - 1) / 2;
  const [sines, cosines] = [Math.sin, Math.cos].map((trig) =>
    Float64Array.from(anglesDeg, (angle) => trig(angle * RADIANS_PER_DEGREE)),
  );
  for (let position = 0; position < support.length; position++) {
    const [x, y] = [(position % bins) - middle, Math.floor(position / bins) - middle];
    let slabs = support[position] || Math.hypot(x, y) > bins / 2 ? 0 : -1;
    for (let view = 0; slabs !== 0 && view < anglesDeg.length; view++) {
      slabs &= occupied[view * bins + Math.min(bins - 1, Math.round(middle - x * cosines[view] + y * sines[view]))];
    }
    if (slabs !== 0) support[position] = 1;
  }
}

/** Marks what lies between tissue along both axes, which takes in the lungs, and one voxel more. */
function markBody(support: Uint8Array, mu: Volume, waterPerCm: number): void {
  const [size] = mu.shape;
  const [lowX, highX, lowY, highY] = [size, -2, size, -2].map((none) => new Int32Array(size).fill(none * 2));
  const isTissue = new Uint8Array(support.length);
  for (let start = 0; start < mu.data.length; start += support.length) {
    for (let position = 0; position < support.length; position++)
      if (mu.data[start + position] > BODY_ABOVE * waterPerCm) isTissue[position] = 1;
  }
  for (let position = 0; position < support.length; position++) {
    const [x, y] = [position % size, Math.floor(position / size)];
    for (let step = -1; isTissue[position] && step <= 1; step++) {
      const [line, column] = [y + step, x + step].map((index) => Math.min(size - 1, Math.max(0, index)));
      [lowX[line], highX[line]] = [Math.min(lowX[line], x - 1), Math.max(highX[line], x + 1)];
      [lowY[column], highY[column]] = [Math.min(lowY[column], y - 1), Math.max(highY[column], y + 1)];
    }
  }
  for (let position = 0; position < support.length; position++) {
    const [x, y] = [position % size, Math.floor(position / size)];
    if (x >= lowX[y] && x <= highX[y] && y >= lowY[x] && y <= highY[x]) support[position] = 1;
  }
}

/** `counts` and `scatter` are in a file's order, and `mu` lies on the guarded grid. */
export function findSupport(
  geometry: ProjectionGeometry,
  { counts, scatter, mu, waterPerCm }: { counts: Float32Array; scatter?: Float32Array; mu: Volume; waterPerCm: number },
): Uint8Array {
  const support = new Uint8Array(geometry.bins ** 2);
  markBody(support, mu, waterPerCm);
  markHull(support, geometry, occupiedSlabs(geometry, counts, scatter));
  return support;
}
