import { cumsum, pairs, range, sum } from "d3-array";
import { interpolate } from "../../core/curve.ts";
import { distanceMm, type Grid, type Vec3, type Volume, vec3, voxelCount } from "../../core/grid.ts";
import { vesselFractions } from "../../phantoms/head/tubes.ts";

/** A round vessel with flat ends. Its centre line runs upwards, in patient coordinates. */
export interface Tube {
  centreLineMm: Vec3[];
  radiusMm: number;
}

/** A small part of a vessel. */
export interface VesselPoint {
  atMm: Vec3;
  volumeMm3: number;
}

/** Points this many standard deviations of the blur apart merge into a smooth tube. */
const POINT_SPACING = { along: 1.3, rings: 1.1, around: 1.5 };
const FEWEST_RING_POINTS = 5;
/** Gauss-Legendre rules over a disc: each ring's squared radius and its share of the area. */
const RINGS = [
  [[0.5, 1]],
  [
    [0.21132, 0.5],
    [0.78868, 0.5],
  ],
  [
    [0.1127, 5 / 18],
    [0.5, 8 / 18],
    [0.8873, 5 / 18],
  ],
  [
    [0.06943, 0.17393],
    [0.33001, 0.32607],
    [0.66999, 0.32607],
    [0.93057, 0.17393],
  ],
];

export const moved = (point: Vec3, direction: Vec3, lengthMm: number): Vec3 =>
  vec3((axis) => point[axis] + lengthMm * direction[axis]);

export function directionOf(from: Vec3, to: Vec3): Vec3 {
  const length = distanceMm(from, to);
  return vec3((axis) => (to[axis] - from[axis]) / length);
}

/** Two unit vectors at right angles to a unit vector and to each other. */
export function normalsOf([x, y, z]: Vec3): [Vec3, Vec3] {
  const [a, b, c] = directionOf([0, 0, 0], Math.abs(x) < 0.9 ? [0, z, -y] : [-z, 0, x]);
  return [
    [a, b, c],
    [y * c - z * b, z * a - x * c, x * b - y * a],
  ];
}

export const lineLengthMm = (line: Vec3[]): number => sum(pairs(line, distanceMm));

/** Evenly spaced points along a line, less `trimMm` at each end. */
export function resampleLine(line: Vec3[], spacingMm: number, trimMm: number = 0): Vec3[] {
  const along = [0, ...cumsum(pairs(line, distanceMm))];
  const axes = range(3).map((axis) => ({ timesSeconds: along, values: line.map((point) => point[axis]) }));
  const length = lineLengthMm(line) - 2 * trimMm;
  const count = Math.max(2, Math.round(length / spacingMm));
  return range(count + 1).map((step) => vec3((axis) => interpolate(axes[axis], trimMm + (step * length) / count)));
}

/** How finely a tube is cut into points. It stays fixed during a fit, so that the model is smooth. */
export interface TubeSampling {
  sectionsPerPiece: number;
  /** On a disc of radius 1. */
  disc: { u: number; v: number; share: number }[];
}

export function tubeSampling({ centreLineMm, radiusMm }: Tube, sigmaMm: number): TubeSampling {
  const pieceMm = lineLengthMm(centreLineMm) / (centreLineMm.length - 1);
  const rings = RINGS[Math.min(Math.floor(radiusMm / sigmaMm / POINT_SPACING.rings), RINGS.length - 1)];
  const disc = rings.flatMap(([squaredRadius, share]) => {
    const radius = Math.sqrt(squaredRadius);
    const count = Math.max(
      FEWEST_RING_POINTS,
      Math.ceil((2 * Math.PI * radius * radiusMm) / sigmaMm / POINT_SPACING.around),
    );
    return range(count).map((point) => ({
      u: radius * Math.cos((2 * Math.PI * point) / count),
      v: radius * Math.sin((2 * Math.PI * point) / count),
      share: share / count,
    }));
  });
  return { sectionsPerPiece: Math.ceil(pieceMm / sigmaMm / POINT_SPACING.along), disc };
}

export function tubePoints({ centreLineMm, radiusMm }: Tube, { sectionsPerPiece, disc }: TubeSampling): VesselPoint[] {
  const points: VesselPoint[] = [];
  for (const [from, to] of pairs(centreLineMm)) {
    const [direction, stepMm] = [directionOf(from, to), distanceMm(from, to) / sectionsPerPiece];
    const [a, b] = normalsOf(direction);
    for (let section = 0.5; section < sectionsPerPiece; section++) {
      const centre = moved(from, direction, section * stepMm);
      for (const { u, v, share } of disc) {
        points.push({
          atMm: vec3((axis) => centre[axis] + radiusMm * (u * a[axis] + v * b[axis])),
          volumeMm3: share * Math.PI * radiusMm ** 2 * stepMm,
        });
      }
    }
  }
  return points;
}

/** The voxels that the tubes at least half fill. Their ends are rounded, at the same volume. */
export function tubeMask(tubes: Tube[], { shape, affine }: Grid): Volume<Uint8Array> {
  const vessels = tubes.map(({ centreLineMm, radiusMm }) => ({
    diameterMm: 2 * radiusMm,
    centrelineMm: resampleLine(centreLineMm, radiusMm / 2, (2 * radiusMm) / 3),
  }));
  const data = new Uint8Array(voxelCount({ shape }));
  for (const [voxel, fraction] of vesselFractions([vessels], { shape, affine })[0])
    data[voxel] = Number(fraction >= 0.5);
  return { shape, affine, data };
}
