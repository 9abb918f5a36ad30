// Local means analysis (Maroy et al. 2008, IEEE TMI 27:342). Noise variance is modelled as α²·µ(t)/Δt.
import { median } from "d3-array";
import FlatQueue from "flatqueue";
import { requireIntegerInRange } from "../../core/errors.ts";
import type { Volume } from "../../core/grid.ts";
import { connectedPieces, type Foreground, indicesWhere, labelMap, NEIGHBOUR_COUNT } from "./foreground.ts";
import { cutHierarchy, mergeRegions } from "./region-merging.ts";

export interface LmaSegmentation {
  /** The number of regions before any merging: one per core point. */
  coreCount: number;
  /** α², of the curves as they were given: smoothing lowers it. */
  noiseScale: number;
  /** The label map with this many connected regions. Parts of the foreground that do not touch never merge. */
  labels(regionCount: number): Volume<Int32Array>;
}

interface LocalStatistics {
  /** µ: each voxel's curve averaged with its neighbours'. */
  means: Float32Array;
  /** Γ: the mean of Δt(y − µ)²/µ over frames and neighbours. It is near α² inside an organ and higher at a border. */
  scatter: Float32Array;
}

/** Filtered back projection gives values near or below zero, so µ is floored at this share of the mean activity. */
const FLOOR_SHARE = 0.1;

function localStatistics({ curves, neighbours, frameDurationSeconds }: Foreground, floor: number): LocalStatistics {
  const frameCount = frameDurationSeconds.length;
  const means = new Float32Array(curves.length);
  const scatter = new Float32Array(curves.length / frameCount);
  const starts = new Int32Array(NEIGHBOUR_COUNT);
  for (let voxel = 0; voxel < scatter.length; voxel++) {
    let count = 0;
    for (let side = 0; side < NEIGHBOUR_COUNT; side++) {
      const neighbour = neighbours[NEIGHBOUR_COUNT * voxel + side];
      if (neighbour >= 0) starts[count++] = neighbour * frameCount;
    }
    let total = 0;
    for (let frame = 0; frame < frameCount; frame++) {
      let sum = curves[voxel * frameCount + frame];
      let squares = sum * sum;
      for (let index = 0; index < count; index++) {
        const value = curves[starts[index] + frame];
        sum += value;
        squares += value * value;
      }
      const mean = sum / (count + 1);
      means[voxel * frameCount + frame] = mean;
      total += (frameDurationSeconds[frame] * Math.max(squares - sum * mean, 0)) / Math.max(mean, floor);
    }
    scatter[voxel] = total / (frameCount * Math.max(count, 1));
  }
  return { means, scatter };
}

/** Ties go to the first voxel, so a flat stretch has few minima and every connected part has at least one. */
function isLocalMinimum(values: Float32Array, neighbours: Int32Array, voxel: number): boolean {
  for (let side = 0; side < NEIGHBOUR_COUNT; side++) {
    const other = neighbours[NEIGHBOUR_COUNT * voxel + side];
    if (other >= 0 && (values[other] < values[voxel] || (values[other] === values[voxel] && other < voxel))) {
      return false;
    }
  }
  return true;
}

/** A vessel thinner than the resolution has no flat core, so maxima of activity are core points too. */
function negatedActivity({ curves, frameDurationSeconds }: Foreground): Float32Array {
  const frameCount = frameDurationSeconds.length;
  const values = new Float32Array(curves.length / frameCount);
  for (let voxel = 0; voxel < values.length; voxel++) {
    for (let frame = 0; frame < frameCount; frame++) {
      values[voxel] -= frameDurationSeconds[frame] * curves[voxel * frameCount + frame];
    }
  }
  return values;
}

/**
 * Fronts leave all cores at once, and each voxel joins the first to reach it. A step costs 1 plus the voxel's misfit
 * to the core's mean curve in units of noise, so fronts cross their own organ quickly and stall at its border.
 */
function growRegions(
  { curves, neighbours, frameDurationSeconds }: Foreground,
  cores: Int32Array,
  means: Float32Array,
  { noiseScale, floor }: { noiseScale: number; floor: number },
): Int32Array {
  const frameCount = frameDurationSeconds.length;
  const regions = new Int32Array(curves.length / frameCount);
  const arrivals = new Float64Array(regions.length).fill(Number.POSITIVE_INFINITY);
  const isSettled = new Uint8Array(regions.length);
  const coreMeans = new Float32Array(cores.length * frameCount);
  const weights = new Float32Array(coreMeans.length);
  const front = new FlatQueue<number>();
  for (const [region, core] of cores.entries()) {
    regions[core] = region;
    arrivals[core] = 0;
    front.push(core, 0);
    for (let frame = 0; frame < frameCount; frame++) {
      const mean = means[core * frameCount + frame];
      coreMeans[region * frameCount + frame] = mean;
      weights[region * frameCount + frame] =
        frameDurationSeconds[frame] / (Math.max(mean, floor) * noiseScale * frameCount);
    }
  }
  for (let voxel = front.pop(); voxel !== undefined; voxel = front.pop()) {
    if (isSettled[voxel]) continue;
    isSettled[voxel] = 1;
    const core = regions[voxel] * frameCount;
    for (let side = 0; side < NEIGHBOUR_COUNT; side++) {
      const next = neighbours[NEIGHBOUR_COUNT * voxel + side];
      if (next < 0 || isSettled[next]) continue;
      // This front came earlier by another path, and the step would cost the same again.
      if (regions[next] === regions[voxel] && arrivals[next] !== Number.POSITIVE_INFINITY) continue;
      let arrival = arrivals[voxel] + 1;
      for (let frame = 0; frame < frameCount; frame++) {
        const difference = curves[next * frameCount + frame] - coreMeans[core + frame];
        arrival += weights[core + frame] * difference * difference;
      }
      if (arrival >= arrivals[next]) continue;
      arrivals[next] = arrival;
      regions[next] = regions[voxel];
      front.push(next, arrival);
    }
  }
  return regions;
}

/** Splits the foreground into connected regions of like kinetics and activity. Their number is chosen afterwards. */
export function segmentLma(foreground: Foreground): LmaSegmentation {
  const { curves, neighbours, voxels } = foreground;
  let total = 0;
  for (let index = 0; index < curves.length; index++) total += Math.abs(curves[index]);
  const floor = (FLOOR_SHARE * total) / curves.length;
  const { means, scatter } = localStatistics(foreground, floor);
  const negated = negatedActivity(foreground);
  const cores = indicesWhere(
    voxels.length,
    (voxel) => isLocalMinimum(scatter, neighbours, voxel) || isLocalMinimum(negated, neighbours, voxel),
  );
  // An image without noise would make every step infinitely costly.
  const noiseScale = Math.max(median(cores, (core) => scatter[core]) ?? 0, 1e-6 * floor);
  const regions = connectedPieces(foreground, growRegions(foreground, cores, means, { noiseScale, floor }));
  const hierarchy = mergeRegions(foreground, regions, floor);
  return {
    coreCount: cores.length,
    noiseScale,
    labels: (regionCount) =>
      labelMap(
        foreground,
        cutHierarchy(hierarchy, requireIntegerInRange("The number of regions", regionCount, 1, 2 ** 31)),
      ),
  };
}
