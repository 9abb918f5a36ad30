// Moves a tube's centre line until its blurred image matches the map of arterial blood.
import { range } from "d3-array";
import { distanceMm, type Vec3 } from "../../core/grid.ts";
import { fitLeastSquares } from "../../core/least-squares.ts";
import { gaussianBlur, zeros } from "./blur.ts";
import type { FitRows } from "./fit-shape.ts";
import { directionOf, moved, normalsOf, resampleLine, type Tube, tubePoints, tubeSampling } from "./tube.ts";

const NODE_SPACING_MM = 3;
/** The expected curvature per mm: the neck's, plus a share of what the line has so far, which frees the siphon. */
const CURVATURE = { least: 0.06, share: 0.7 };
/** How far a node is expected to move in one fit. */
const MOVE_MM = 3;
const STEP_MM = 1e-3;

const tangentAt = (line: Vec3[], node: number): Vec3 =>
  directionOf(line[node - 1] ?? line[node], line[node + 1] ?? line[node]);

/** The change of direction at each inner node, along its two normals, over the expected change. */
function bendingOf(start: Vec3[]): (line: Vec3[]) => number[] {
  const inner = range(1, start.length - 1);
  const turns = (line: Vec3[], node: number): [Vec3, Vec3] => [
    directionOf(line[node - 1], line[node]),
    directionOf(line[node], line[node + 1]),
  ];
  const expected = inner.map((node) => {
    const [before, after] = [Math.max(node - 1, 0), Math.min(node + 1, start.length - 1)];
    const turn = distanceMm(tangentAt(start, before), tangentAt(start, after)) / 2;
    return Math.hypot(CURVATURE.least * NODE_SPACING_MM, CURVATURE.share * turn);
  });
  return (line) =>
    inner.flatMap((node, index) => {
      const [from, to] = turns(line, node);
      return to.map((value, axis) => (value - from[axis]) / expected[index]);
    });
}

/** `rows.values` hold this tube alone. Inner nodes move across the line, and the ends along it too. */
export function fitPath(tube: Tube, rows: FitRows, sigmaMm: Vec3, amplitude: number): Tube {
  const { radiusMm } = tube;
  const start = resampleLine(tube.centreLineMm, NODE_SPACING_MM);
  const moves = start.flatMap((_, node) => {
    const tangent = tangentAt(start, node);
    const isEnd = node === 0 || node === start.length - 1;
    return [...normalsOf(tangent), ...(isEnd ? [tangent] : [])].map((direction) => ({ node, direction }));
  });
  const lineWith = (lengthsMm: number[]): Vec3[] => {
    const line = start.slice();
    for (const [index, { node, direction }] of moves.entries())
      line[node] = moved(line[node], direction, lengthsMm[index]);
    return line;
  };
  const sampling = tubeSampling({ centreLineMm: start, radiusMm }, Math.min(...sigmaMm));
  const blur = gaussianBlur(rows, sigmaMm);
  const imageOf = (centreLineMm: Vec3[]): number[] => blur(tubePoints({ centreLineMm, radiusMm }, sampling), amplitude);
  const bending = bendingOf(start);
  const penalties = (lengthsMm: number[]): number[] => [
    ...bending(lineWith(lengthsMm)),
    ...lengthsMm.map((length) => length / MOVE_MM),
  ];
  const { values, weights } = rows;

  const residuals = (lengthsMm: number[]): number[] => {
    const image = imageOf(lineWith(lengthsMm));
    for (let row = 0; row < image.length; row++) image[row] = weights[row] * (image[row] - values[row]);
    return image.concat(penalties(lengthsMm));
  };
  // A node moves only the two pieces that meet at it.
  const jacobian = (lengthsMm: number[]): number[][] => {
    const [line, base] = [lineWith(lengthsMm), penalties(lengthsMm)];
    const near = (all: Vec3[], node: number): Vec3[] => all.slice(Math.max(node - 1, 0), node + 2);
    const images = line.map((_, node) => imageOf(near(line, node)));
    return moves.map(({ node }, index) => {
      const stepped = lengthsMm.with(index, lengthsMm[index] + STEP_MM);
      const column = imageOf(near(lineWith(stepped), node));
      for (let row = 0; row < column.length; row++)
        column[row] = (weights[row] * (column[row] - images[node][row])) / STEP_MM;
      return column.concat(penalties(stepped).map((value, row) => (value - base[row]) / STEP_MM));
    });
  };
  const { parameters } = fitLeastSquares({ residuals, jacobian }, zeros(moves.length), {
    mostIterations: 4,
    tolerance: 2e-3,
  });
  return { centreLineMm: lineWith(parameters), radiusMm };
}
