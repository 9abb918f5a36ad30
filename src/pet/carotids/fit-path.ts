// Moves a tube's centre line until its blurred image matches the map of arterial blood.
import { distanceMm, type Vec3, vec3 } from "../../core/grid.ts";
import { fitLeastSquares } from "../../core/least-squares.ts";
import { gaussianBlur } from "./blur.ts";
import { type FitRows, residualsOf } from "./fit-rows.ts";
import { directionOf, moved, normalsOf, resampleLine, type Tube, tubePoints, tubeSampling } from "./tube.ts";

const NODE_SPACING_MM = 3;
/** The expected curvature per mm: the neck's, plus a share of what the line has so far, which frees the siphon. */
const CURVATURE = { least: 0.06, share: 0.7 };
/** How far a node is expected to move in one fit. */
const MOVE_MM = 3;
const STEP_MM = 1e-3;

const tangentAt = (line: Vec3[], node: number): Vec3 =>
  directionOf(line[node - 1] ?? line[node], line[node + 1] ?? line[node]);

/** How much each node is expected to turn the line. */
function expectedTurns(line: Vec3[]): number[] {
  return line.map((_, node) => {
    const [before, after] = [Math.max(node - 1, 0), Math.min(node + 1, line.length - 1)];
    const turn = distanceMm(tangentAt(line, before), tangentAt(line, after)) / 2;
    return Math.hypot(CURVATURE.least * NODE_SPACING_MM, CURVATURE.share * turn);
  });
}

/** The change of direction at a node, over the expected change. The ends have none. */
function bendAt(line: Vec3[], node: number, expected: number[]): Vec3 {
  if (node === 0 || node === line.length - 1) return [0, 0, 0];
  const from = directionOf(line[node - 1], line[node]);
  const to = directionOf(line[node], line[node + 1]);
  return vec3((axis) => (to[axis] - from[axis]) / expected[node]);
}

function weighRows(column: Float64Array, base: Float64Array, weights: Float64Array, factor: number): void {
  for (let row = 0; row < base.length; row++) column[row] = factor * weights[row] * (column[row] - base[row]);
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
  const imageOf = (centreLineMm: Vec3[], into?: Float64Array): Float64Array =>
    blur(tubePoints({ centreLineMm, radiusMm }, sampling), into?.fill(0));
  const expected = expectedTurns(start);

  // The residuals are the rows', then three for each node's bend, then one for each move.
  const residuals = (lengthsMm: number[]): number[] => {
    const line = lineWith(lengthsMm);
    const all = residualsOf(rows, imageOf(line), { amplitude, level: 0 });
    all.push(
      ...line.flatMap((_, node) => bendAt(line, node, expected)),
      ...lengthsMm.map((length) => length / MOVE_MM),
    );
    return all;
  };
  const [firstBend, firstMove] = [rows.voxels.length, rows.voxels.length + 3 * start.length];
  const columns = moves.map(() => new Float64Array(firstMove + moves.length));
  const base = new Float64Array(firstBend);
  // A node moves only the two pieces that meet at it.
  const jacobian = (lengthsMm: number[], atStart: number[]): Float64Array[] => {
    const line = lineWith(lengthsMm);
    return moves.map(({ node, direction }, index) => {
      const [first, end] = [Math.max(node - 1, 0), Math.min(node + 2, line.length)];
      if (node !== moves[index - 1]?.node) imageOf(line.slice(first, end), base);
      const stepped = line.with(node, moved(line[node], direction, STEP_MM));
      const column = imageOf(stepped.slice(first, end), columns[index]);
      weighRows(column, base, rows.weights, amplitude / STEP_MM);
      for (let near = first, row = firstBend + 3 * first; near < end; near++)
        for (const bend of bendAt(stepped, near, expected)) column[row] = (bend - atStart[row++]) / STEP_MM;
      column[firstMove + index] = 1 / MOVE_MM;
      return column;
    });
  };
  const { parameters } = fitLeastSquares(
    { residuals, jacobian },
    moves.map(() => 0),
    { mostIterations: 4, tolerance: 2e-3 },
  );
  return { centreLineMm: lineWith(parameters), radiusMm };
}
