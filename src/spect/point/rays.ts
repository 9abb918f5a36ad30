import { median, quantile, range } from "d3-array";
import { type Vec3, vec3 } from "../../core/grid.ts";
import type { Density } from "./density.ts";

export const LARGEST_RADIUS_MM: number = 40;
const STEP_MM = 0.5;
const PROFILE_LENGTH = (LARGEST_RADIUS_MM + 10) / STEP_MM;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const RAY_PAIRS = 150;
/** An edge is taken to span this many of its σ on each side. */
const EDGE_REACH = 2.5;

/** Spread evenly over the sphere. Rays 2i and 2i + 1 are opposite. */
export const DIRECTIONS: Vec3[] = range(RAY_PAIRS).flatMap((pair) => {
  const z = (pair + 0.5) / RAY_PAIRS;
  const [across, angle] = [Math.sqrt(1 - z * z), pair * GOLDEN_ANGLE];
  const direction = [across * Math.cos(angle), across * Math.sin(angle), z];
  return [1, -1].map((sign) => vec3((axis) => sign * direction[axis]));
});

export interface Edge {
  /** An index into `DIRECTIONS`. */
  ray: number;
  radiusMm: number;
  /** Outside less inside, in HU. */
  contrast: number;
  sigmaMm: number;
}

export interface Edges {
  edges: Edge[];
  /** The lesion's own density, in HU. */
  level: number;
  /** The SD of noise and texture on the rays, in HU. */
  noise(): number;
}

const sampleAt = (radiusMm: number): number => Math.max(0, Math.round(radiusMm / STEP_MM));

/** The first sample that is `step` away from `level`, moved on to where that slope is steepest. */
function steepestPoint(profile: Float32Array, level: number, step: number): number | undefined {
  let index = profile.findIndex((value) => Math.abs(value - level) > step);
  if (index < 1 || index > sampleAt(LARGEST_RADIUS_MM)) return undefined;
  const sign = Math.sign(profile[index] - level);
  const slope = (at: number): number => sign * (profile[at + 2] - profile[at - 2]);
  while (slope(index + 1) > slope(index)) index++;
  return index;
}

/**
 * The radius of the sharp step that holds the same mass as the blurred one: r³ = 3∫f ρ² dρ, where f falls from 1 to 0.
 * The half-way level would lie σ²/r too far in, which is a tenth of the volume of a 17 mm lesion at σ = 1.5 mm.
 */
function measureEdge(
  profile: Float32Array,
  level: number,
  guessMm: number,
  sigmaMm: number,
): Omit<Edge, "ray"> | undefined {
  const [first, last] = [-1, 1].map((side) => sampleAt(guessMm + side * EDGE_REACH * sigmaMm));
  if (last + 2 >= profile.length) return undefined;
  const outside = (profile[last] + profile[last + 1] + profile[last + 2]) / 3;
  const contrast = outside - level;
  let [cube, lowest, width] = [(first * STEP_MM) ** 3, 0, 0];
  for (let index = first; index < last; index++) {
    const inside = (outside - (profile[index] + profile[index + 1]) / 2) / contrast;
    cube += inside * ((index + 1) ** 3 - index ** 3) * STEP_MM ** 3;
    width += inside * (1 - inside) * STEP_MM;
    lowest = Math.min(lowest, inside);
  }
  // A ray that crosses only a thin gap never reaches the outside's level. Across a Gaussian edge, ∫f(1 − f) = σ/√π.
  return lowest > -0.5 && cube > 0
    ? { radiusMm: Math.cbrt(cube), contrast, sigmaMm: width * Math.sqrt(Math.PI) }
    : undefined;
}

/** From differences further apart than the blur. The lower quartile passes over those that cross an edge. */
function noiseOn(profiles: Float32Array[], reachMm: number): number {
  const gap = sampleAt(5);
  const differences = profiles.flatMap((profile, ray) =>
    range(ray % gap, Math.min(profile.length - gap, sampleAt(reachMm)), gap).map((index) =>
      Math.abs(profile[index + gap] - profile[index]),
    ),
  );
  return (quantile(differences, 0.25) ?? 0) / (0.3186 * Math.SQRT2);
}

/** The first step of at least `leastStep` HU on each ray from `centreMm`. The lesion's level is read within `coreMm`. */
export function castRays(density: Density, centreMm: Vec3, coreMm: number, leastStep: number): Edges {
  const profiles = DIRECTIONS.map((direction) => density.along(centreMm, direction, STEP_MM, PROFILE_LENGTH));
  const level = median(profiles, (profile, ray) => profile[sampleAt((coreMm * (1 + (ray % 3))) / 3)]) ?? Number.NaN;
  const known = DIRECTIONS.map((direction) => density.blurVariance(direction));
  let edges = profiles.flatMap((profile, ray) => {
    const index = steepestPoint(profile, level, leastStep / 2);
    return index === undefined ? [] : { ray, radiusMm: index * STEP_MM, contrast: 0, sigmaMm: 0 };
  });
  // The scanner's own blur, and the lesion's, are learnt from the edges: first guessed, then measured twice.
  let ownVariance = 1;
  for (let round = 0; round < 3; round++) {
    edges = edges.flatMap(({ ray, radiusMm }) => {
      const edge = measureEdge(profiles[ray], level, radiusMm, Math.sqrt(known[ray] + ownVariance));
      return edge && Math.abs(edge.contrast) >= leastStep ? { ray, ...edge } : [];
    });
    ownVariance = Math.max(0, median(edges, ({ ray, sigmaMm }) => sigmaMm ** 2 - known[ray]) ?? 0);
  }
  return { edges, level, noise: () => noiseOn(profiles, 30) };
}
