import { mean, median, range } from "d3-array";
import { total } from "../core/arrays.ts";
import type { Volume } from "../core/grid.ts";
import type { ProjectionGeometry } from "../core/projections.ts";
import { GUARD_SLICES } from "./layout.ts";

/** No crystal is shorter than this, so an edge nearer the middle belongs to the object. */
const SHORTEST_DETECTOR_MM = 200;
/** The crystal's edge fades over at most this distance. */
const EDGE_WIDTH_MM = 20;
const PLATEAU_MM = 40;
/** Fractions of the counts per row inside the edge. */
const DEAD_BELOW = 0.01;
const LIVE_FROM = 0.85;

/** The counts in each row, over all views. */
export function rowTotals({ bins, rows }: ProjectionGeometry, counts: Float32Array): number[] {
  const totals = new Array<number>(rows).fill(0);
  for (let line = 0; line < counts.length / bins; line++)
    totals[line % rows] += total(counts.subarray(line * bins, (line + 1) * bins));
  return totals;
}

/** How many rows at the start of `totals` are dead: empty, then rising at once to a plateau, with tissue across the rise. */
function deadRowsAtStart(totals: number[], tissue: number[], rowMm: number): number {
  const [edgeRows, plateauRows] = [Math.ceil(EDGE_WIDTH_MM / rowMm), Math.ceil(PLATEAU_MM / rowMm)];
  for (
    let row = 1;
    row + plateauRows < totals.length && (totals.length - 2 * row) * rowMm >= SHORTEST_DETECTOR_MM;
    row++
  ) {
    const inside = totals.slice(row, row + plateauRows);
    const level = median(inside.slice(0, edgeRows)) as number;
    const outside = Math.max(1, row - edgeRows + 1);
    // The crystal is centred on the matrix, so the same rows are empty at the far end.
    const isEmptyOutside = [totals.slice(0, outside), totals.slice(-outside)].every(
      (rows) => (mean(rows) as number) < DEAD_BELOW * level,
    );
    const isPlateau = totals[row] >= LIVE_FROM * level && Math.min(...inside) > level / 2;
    if (
      isEmptyOutside &&
      isPlateau &&
      totals[outside - 1] < 3 * DEAD_BELOW * level &&
      tissue[outside - 1] >= tissue[row] / 2
    )
      return row + 1;
  }
  return 0;
}

/**
 * The first and last rows that lie on the crystal. The matrix is often longer than it, and the rows past its edge
 * hold only stray counts, which a fit would take for an absence of activity. `mu` lies on the guarded grid.
 */
export function findLiveRows(geometry: ProjectionGeometry, counts: Float32Array, mu: Volume): [number, number] {
  const { bins, rows, rowMm } = geometry;
  const totals = rowTotals(geometry, counts);
  const tissue = range(rows).map((row) => {
    const slice = GUARD_SLICES + rows - 1 - row;
    return total(mu.data.subarray(slice * bins * bins, (slice + 1) * bins * bins));
  });
  const dead = Math.max(
    deadRowsAtStart(totals, tissue, rowMm),
    deadRowsAtStart(totals.toReversed(), tissue.toReversed(), rowMm),
  );
  return [dead, rows - 1 - dead];
}

export function cropGeometry(geometry: ProjectionGeometry, [first, last]: [number, number]): ProjectionGeometry {
  const [x, y, z] = geometry.centreMm;
  return {
    ...geometry,
    rows: last - first + 1,
    centreMm: [x, y, z + ((geometry.rows - 1 - first - last) / 2) * geometry.rowMm],
  };
}

export function cropCounts(
  { bins, rows, anglesDeg }: ProjectionGeometry,
  counts: Float32Array,
  [first, last]: [number, number],
): Float32Array {
  const keptLength = (last - first + 1) * bins;
  if (keptLength === rows * bins) return counts;
  const cropped = new Float32Array(anglesDeg.length * keptLength);
  for (let view = 0; view < anglesDeg.length; view++) {
    const start = (view * rows + first) * bins;
    cropped.set(counts.subarray(start, start + keptLength), view * keptLength);
  }
  return cropped;
}
