import { mean, median } from "d3-array";
import { EigenvalueDecomposition, Matrix } from "ml-matrix";
import { type Vec3, vec3 } from "../../core/grid.ts";
import { choleskySolver } from "../../core/small-matrix.ts";

/** The points p where pᵀQp + bᵀp = 1, in mm from an origin inside. Holds Q's xx, yy, zz, xy, xz and yz, then b. */
export type Ellipsoid = number[];

/** A point of a surface, as seen from the origin. */
export interface Spoke {
  direction: Vec3;
  radiusMm: number;
}

/** Enough to keep the unseen half of a lesion as round as the seen one, and too little to bend a whole lesion. */
const PULL_TO_SPHERE = 0.004;
/** Tukey's cut-off in each round, as a fraction of the radius. */
const CUT_OFFS = [0.6, 0.45, 0.35, 0.3, 0.25, 0.2, 0.2];

const terms = ([x, y, z]: Vec3): number[] => [x * x, y * y, z * z, x * y, x * z, y * z, x, y, z];

/** From the origin to the surface. Not a finite number where the surface is open. */
export function radiusAlong(e: Ellipsoid, [x, y, z]: Vec3): number {
  const square = e[0] * x * x + e[1] * y * y + e[2] * z * z + e[3] * x * y + e[4] * x * z + e[5] * y * z;
  const linear = e[6] * x + e[7] * y + e[8] * z;
  return 2 / (linear + Math.sqrt(linear * linear + 4 * square));
}

/** The axes run from the shortest to the longest. Undefined where the surface is not closed. */
export function ellipsoidShape(e: Ellipsoid): { centreMm: Vec3; axes: Spoke[] } | undefined {
  const quadratic = [
    [e[0], e[3] / 2, e[4] / 2],
    [e[3] / 2, e[1], e[5] / 2],
    [e[4] / 2, e[5] / 2, e[2]],
  ];
  const centre = choleskySolver(quadratic)?.([-e[6] / 2, -e[7] / 2, -e[8] / 2]);
  if (!centre) return undefined;
  const level = 1 - (e[6] * centre[0] + e[7] * centre[1] + e[8] * centre[2]) / 2;
  const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(new Matrix(quadratic), {
    assumeSymmetric: true,
  });
  return {
    centreMm: vec3((axis) => centre[axis]),
    axes: realEigenvalues
      .map((value, column) => ({
        direction: vec3((axis) => eigenvectorMatrix.get(axis, column)),
        radiusMm: Math.sqrt(level / value),
      }))
      .sort((a, b) => a.radiusMm - b.radiusMm),
  };
}

function weightedFit(rows: number[][], weights: number[], pull: number): Ellipsoid | undefined {
  const normal = rows[0].map(() => rows[0].map(() => 0));
  const rightSide = rows[0].map(() => 0);
  for (const [index, row] of rows.entries()) {
    for (let i = 0; i < row.length; i++) {
      rightSide[i] += weights[index] * row[i];
      for (let j = 0; j <= i; j++) normal[i][j] += weights[index] * row[i] * row[j];
    }
  }
  // The squared norm of Q less its mean diagonal, which is the same in every orientation.
  for (let i = 0; i < 3; i++) {
    for (let j = 0; j <= i; j++) normal[i][j] += pull * (Number(i === j) - 1 / 3);
    normal[i + 3][i + 3] += pull / 2;
  }
  return choleskySolver(normal)?.(rightSide);
}

/** The ellipsoid through most of the spokes' ends, passing over those that ran on into a vessel or a wall. */
export function fitEllipsoid(spokes: Spoke[]): Ellipsoid | undefined {
  const typicalMm = median(spokes, ({ radiusMm }) => radiusMm) as number;
  const rows = spokes.map(({ direction, radiusMm }) => terms(vec3((axis) => radiusMm * direction[axis])));
  let weights = spokes.map(({ radiusMm }) => 1 / (1 + (radiusMm / typicalMm) ** 4) ** 2);
  let ellipsoid: Ellipsoid | undefined;
  for (const cutOff of CUT_OFFS) {
    const fitted = weightedFit(
      rows,
      weights,
      PULL_TO_SPHERE * spokes.length * (mean(weights) as number) * typicalMm ** 4,
    );
    if (!fitted) return undefined;
    weights = spokes.map(({ direction, radiusMm }) => {
      const miss = (radiusMm - radiusAlong(fitted, direction)) / (cutOff * Math.max(typicalMm, radiusMm / 1.5));
      return Math.abs(miss) < 1 ? (1 - miss * miss) ** 2 : 0;
    });
    ellipsoid = fitted;
  }
  return ellipsoid;
}
