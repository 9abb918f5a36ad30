import { mean, median, range } from "d3-array";
import { distanceMm, type Vec3, type Volume, vec3 } from "../../core/grid.ts";
import { type Density, smoothedDensity } from "./density.ts";
import { type Ellipsoid, ellipsoidShape, fitEllipsoid, radiusAlong } from "./ellipsoid.ts";
import { castRays, DIRECTIONS, type Edge, LARGEST_RADIUS_MM } from "./rays.ts";
import { goesOnAsTube } from "./tube.ts";

/** A lesion's surface, which every ray from its centre meets once. */
export interface Surface {
  centreMm: Vec3;
  radiusMm(direction: Vec3): number;
  /** The range of the radii. */
  reachMm: [number, number];
  volumeMl: number;
  /** The share of directions in which the CT shows the edge. The rest continue it smoothly. */
  seenShare: number;
  /** Outside less inside, in HU: the median over the edge. */
  contrast: number;
  /** The equivalent radius over the edge's blur. */
  radiusInSigmas: number;
}

/** Strong edges are sought on a sharp image and faint ones on a smooth image: the least step in HU, then σ in mm. */
const SCALES = [
  [480, 0.7],
  [240, 0.7],
  [120, 0.7],
  [120, 1.2],
  [60, 1.2],
  [60, 1.8],
  [30, 1.2],
  [30, 1.8],
];
/** A stronger edge is left to a sharper image, where less of what lies beside it is blurred into it. */
const MOST_CONTRAST_IN_STEPS = 6;
const MOST_RECENTRINGS = 5;
const RETRY_MM = 3;
/** How far an edge may lie from the ellipsoid, as a fraction of the radius, and still be the lesion's. */
const ROUGHNESS = 0.15;
/** Of the kernel that spreads each edge's departure from the ellipsoid, in radians. */
const DETAIL_ANGLE = 0.17;

const LIMITS = {
  leastSeenShare: 0.4,
  /** A vessel, bowel or rib is open at both ends. */
  mostOpenBothWays: 0.08,
  mostElongation: 2.5,
  /** Per seen edge. The corner of an organ leaves its inscribed ellipsoid gradually, and a lesion on a wall at once. */
  mostNearMisses: 0.4,
  leastContrastToNoise: 4,
  leastRadiusInSigmas: 2.2,
};

/** The ellipsoid, bent to the edges near each direction. */
function bentRadius(ellipsoid: Ellipsoid, seen: Edge[]): (direction: Vec3) => number {
  const departures = seen.map(({ ray, radiusMm }) => radiusMm / radiusAlong(ellipsoid, DIRECTIONS[ray]) - 1);
  return (direction) => {
    let [weighted, weights] = [0, 0.2];
    for (let index = 0; index < seen.length; index++) {
      const other = DIRECTIONS[seen[index].ray];
      const exponent =
        (other[0] * direction[0] + other[1] * direction[1] + other[2] * direction[2] - 1) / DETAIL_ANGLE ** 2;
      if (exponent < -5) continue;
      weighted += Math.exp(exponent) * departures[index];
      weights += Math.exp(exponent);
    }
    return radiusAlong(ellipsoid, direction) * (1 + weighted / weights);
  };
}

/** Undefined unless the edges close around a compact body that stands out from the noise. */
function judge(centreMm: Vec3, ellipsoid: Ellipsoid, edges: Edge[], noise: number): Surface | undefined {
  const miss = ({ ray, radiusMm }: Edge): number => Math.abs(radiusMm / radiusAlong(ellipsoid, DIRECTIONS[ray]) - 1);
  const seen = edges.filter((edge) => miss(edge) < ROUGHNESS);
  const nearMisses = edges.filter((edge) => miss(edge) < 4 * ROUGHNESS).length - seen.length;
  const closed = new Set(edges.filter((edge) => miss(edge) < 2 * ROUGHNESS).map(({ ray }) => ray >> 1));
  const contrast = median(seen, (edge) => edge.contrast) as number;
  const seenShare = seen.length / DIRECTIONS.length;
  if (
    seenShare < LIMITS.leastSeenShare ||
    1 - (2 * closed.size) / DIRECTIONS.length > LIMITS.mostOpenBothWays + Math.max(0, 1 - 2 * seenShare) ||
    nearMisses > LIMITS.mostNearMisses * seen.length * seenShare ||
    Math.abs(contrast) < LIMITS.leastContrastToNoise * noise
  )
    return undefined;
  const radiusMm = bentRadius(ellipsoid, seen);
  const radii = DIRECTIONS.map(radiusMm);
  const meanCube = mean(radii, (radius) => radius ** 3) as number;
  const radiusInSigmas = Math.cbrt(meanCube) / (median(seen, ({ sigmaMm }) => sigmaMm) as number);
  if (radiusInSigmas < LIMITS.leastRadiusInSigmas) return undefined;
  const reachMm: [number, number] = [Math.min(...radii), Math.max(...radii)];
  return {
    centreMm,
    radiusMm,
    reachMm,
    volumeMl: (4 * Math.PI * meanCube) / 3000,
    seenShare,
    contrast,
    radiusInSigmas,
  };
}

/** Casts rays, fits an ellipsoid to their edges and casts again from its centre, until that stays put. */
function surfaceAtScale(density: Density, startMm: Vec3, leastStep: number): Surface | undefined {
  let [centreMm, coreMm] = [startMm, 1];
  for (let round = 0; round < MOST_RECENTRINGS; round++) {
    const { edges, level, noise } = castRays(density, centreMm, coreMm, leastStep);
    if (edges.length < (LIMITS.leastSeenShare / 2) * DIRECTIONS.length) return undefined;
    const ellipsoid = fitEllipsoid(edges.map(({ ray, radiusMm }) => ({ direction: DIRECTIONS[ray], radiusMm })));
    const shape = ellipsoid && ellipsoidShape(ellipsoid);
    if (!shape) return undefined;
    const [shortestMm, longestMm] = [shape.axes[0].radiusMm, shape.axes[2].radiusMm];
    if (round > 0 && Math.hypot(...shape.centreMm) < 0.1 * shortestMm) {
      const isCompact = longestMm <= Math.min(LARGEST_RADIUS_MM, LIMITS.mostElongation * shortestMm);
      const surface = isCompact ? judge(centreMm, ellipsoid, edges, noise()) : undefined;
      if (!surface || Math.abs(surface.contrast) > MOST_CONTRAST_IN_STEPS * leastStep) return undefined;
      const isInside = (hounsfield: number): boolean => (hounsfield - level) / surface.contrast < 0.5;
      return goesOnAsTube(density, centreMm, shape.axes, isInside) ? undefined : surface;
    }
    const from = centreMm;
    centreMm = vec3((axis) => from[axis] + shape.centreMm[axis]);
    coreMm = Math.max(1, shortestMm - 3.5 * (median(edges, ({ sigmaMm }) => sigmaMm) as number));
  }
  return undefined;
}

/** How far a point is from the centre, with the surface at 1. */
export function relativeRadius({ centreMm, radiusMm }: Surface, pointMm: Vec3): number {
  const apartMm = distanceMm(centreMm, pointMm);
  return apartMm && apartMm / radiusMm(vec3((axis) => (pointMm[axis] - centreMm[axis]) / apartMm));
}

/** A click may be anywhere in a lesion that is seen all round, but must be near the middle of one that is half guessed. */
function holdsClick(surface: Surface, clickMm: Vec3): boolean {
  return relativeRadius(surface, clickMm) < 0.2 + surface.seenShare ** 2 + 2 / surface.reachMm[0];
}

/** Every surface that the CT supports around a click, the best seen first. */
export async function findSurfaces(crop: Volume, clickMm: Vec3, threads?: number): Promise<Surface[]> {
  const densities = new Map<number, Density>();
  for (const [, sigmaMm] of SCALES)
    if (!densities.has(sigmaMm)) densities.set(sigmaMm, await smoothedDensity(crop, sigmaMm, threads));
  // A click on the edge itself reads neither side's density, so the points around it are tried too.
  const around = range(6).map((side) =>
    vec3((axis) => clickMm[axis] + (axis === side >> 1 ? RETRY_MM * (-1) ** side : 0)),
  );
  for (const starts of [[clickMm], around]) {
    const surfaces = SCALES.flatMap(([leastStep, sigmaMm]) =>
      starts.flatMap((startMm) => surfaceAtScale(densities.get(sigmaMm) as Density, startMm, leastStep) ?? []),
    ).filter((surface) => holdsClick(surface, clickMm));
    const mostSeen = Math.max(...surfaces.map(({ seenShare }) => seenShare));
    const best = surfaces.find(({ seenShare }) => seenShare >= mostSeen - 0.05);
    if (best) return [best, ...surfaces.filter((surface) => surface !== best)];
  }
  return [];
}
