import { range } from "d3-array";
import { type Vec3, vec3 } from "../../core/grid.ts";
import type { Density } from "./density.ts";
import type { Spoke } from "./ellipsoid.ts";

/** A cut is this many cells from its middle to its side, and the outline's widest radius is `WAIST_CELLS`. */
const HALF_WIDTH = 20;
const WAIST_CELLS = 6;
const WIDTH = 2 * HALF_WIDTH + 1;
const PAST_TIP_MM = 1;
/** Of the outline's own cross-section. A vessel that feeds a lesion is thinner. */
const LEAST_SECTION = 0.4;
/** A piece of a tube is longer than it is wide. */
const LEAST_ELONGATION = 1.2;

/** The cells that are joined to the middle of a cut. None where they run on to its side, as a wall does. */
function closedArea(cut: boolean[]): number {
  const offset = (cell: number): [number, number] => [
    (cell % WIDTH) - HALF_WIDTH,
    Math.floor(cell / WIDTH) - HALF_WIDTH,
  ];
  const body = new Set(
    range(cut.length).filter((cell) => cut[cell] && Math.hypot(...offset(cell)) < WAIST_CELLS / 1.5),
  );
  for (const cell of body) {
    if (offset(cell).some((cells) => Math.abs(cells) === HALF_WIDTH)) return 0;
    for (const next of [cell - 1, cell + 1, cell - WIDTH, cell + WIDTH]) if (cut[next]) body.add(next);
  }
  return body.size;
}

/**
 * Straight rays leave a bent tube, such as a rib, and so find a false end to it. A cut just past that end still shows
 * the tube's cross-section. `axes` run from the shortest to the longest.
 */
export function goesOnAsTube(
  density: Density,
  centreMm: Vec3,
  [thin, wide, long]: Spoke[],
  isInside: (hounsfield: number) => boolean,
): boolean {
  if (long.radiusMm < LEAST_ELONGATION * wide.radiusMm) return false;
  const cellMm = wide.radiusMm / WAIST_CELLS;
  return [-1, 1].some((end) => {
    const alongMm = end * (long.radiusMm + PAST_TIP_MM);
    const cut = range(-HALF_WIDTH, HALF_WIDTH + 1).flatMap((row) => {
      const fromMm = vec3(
        (axis) =>
          centreMm[axis] +
          alongMm * long.direction[axis] +
          cellMm * (row * thin.direction[axis] - HALF_WIDTH * wide.direction[axis]),
      );
      const line = density.along(fromMm, wide.direction, cellMm, WIDTH);
      return range(WIDTH).map((cell) => cell < line.length && isInside(line[cell]));
    });
    return closedArea(cut) * cellMm ** 2 > LEAST_SECTION * Math.PI * thin.radiusMm * wide.radiusMm;
  });
}
