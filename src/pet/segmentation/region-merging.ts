import FlatQueue from "flatqueue";
import { type Foreground, NEIGHBOUR_COUNT } from "./foreground.ts";

export interface Hierarchy {
  /** Each foreground voxel's region before any merging. */
  regionOf: Int32Array;
  regionCount: number;
  /** In the order made. The first region of a pair absorbs the second. */
  merges: [number, number][];
}

function rootOf(parents: Int32Array, region: number): number {
  let root = region;
  while (parents[root] !== root) {
    parents[root] = parents[parents[root]];
    root = parents[root];
  }
  return root;
}

/** Each pair of touching regions once, as two consecutive numbers. */
function touchingPairs(neighbours: Int32Array, regions: Int32Array[], regionOf: Int32Array): number[] {
  const pairs: number[] = [];
  const lastPairedWith = new Int32Array(regions.length).fill(-1);
  for (const [region, members] of regions.entries()) {
    for (let member = 0; member < members.length; member++) {
      for (let side = 0; side < NEIGHBOUR_COUNT; side++) {
        const neighbour = neighbours[NEIGHBOUR_COUNT * members[member] + side];
        if (neighbour < 0) continue;
        const other = regionOf[neighbour];
        if (other <= region || lastPairedWith[other] === region) continue;
        lastPairedWith[other] = region;
        pairs.push(region, other);
      }
    }
  }
  return pairs;
}

/** Merges touching regions, the most alike first, by Σ Δt(µa − µb)²/(µa + µb) between their mean curves. */
export function mergeRegions(foreground: Foreground, regions: Int32Array[], floor: number): Hierarchy {
  const { curves, frameDurationSeconds, neighbours, voxels } = foreground;
  const frameCount = frameDurationSeconds.length;
  const regionOf = new Int32Array(voxels.length);
  const sizes = regions.map((members) => members.length);
  const means = new Float64Array(regions.length * frameCount);
  for (const [region, members] of regions.entries()) {
    for (let member = 0; member < members.length; member++) {
      regionOf[members[member]] = region;
      for (let frame = 0; frame < frameCount; frame++) {
        means[region * frameCount + frame] += curves[members[member] * frameCount + frame] / members.length;
      }
    }
  }
  const distance = (first: number, second: number): number => {
    let total = 0;
    for (let frame = 0; frame < frameCount; frame++) {
      const a = means[first * frameCount + frame];
      const b = means[second * frameCount + frame];
      total += (frameDurationSeconds[frame] * (a - b) * (a - b)) / (Math.max(a, floor) + Math.max(b, floor));
    }
    return total;
  };

  const pairs = touchingPairs(neighbours, regions, regionOf);
  const queue = new FlatQueue<number>();
  for (let pair = 0; pair < pairs.length; pair += 2) queue.push(pair, distance(pairs[pair], pairs[pair + 1]));
  const parents = Int32Array.from(regions.keys());
  const merges: Hierarchy["merges"] = [];
  for (let pair = queue.pop(); pair !== undefined; pair = queue.pop()) {
    const kept = rootOf(parents, pairs[pair]);
    const absorbed = rootOf(parents, pairs[pair + 1]);
    if (kept === absorbed) continue;
    // Distances are refreshed when their turn comes, because refreshing all of a large region's is quadratic.
    const current = distance(kept, absorbed);
    if (current > (queue.peekValue() ?? current)) {
      queue.push(pair, current);
      continue;
    }
    sizes[kept] += sizes[absorbed];
    for (let frame = 0; frame < frameCount; frame++) {
      const difference = means[absorbed * frameCount + frame] - means[kept * frameCount + frame];
      means[kept * frameCount + frame] += (difference * sizes[absorbed]) / sizes[kept];
    }
    parents[absorbed] = kept;
    merges.push([kept, absorbed]);
  }
  return { regionOf, regionCount: regions.length, merges };
}

/** Each voxel's region, counted from 0, once merging has left `count` of them. */
export function cutHierarchy({ regionOf, regionCount, merges }: Hierarchy, count: number): Int32Array {
  const parents = Int32Array.from({ length: regionCount }, (_, region) => region);
  for (const [kept, absorbed] of merges.slice(0, Math.max(0, regionCount - count))) parents[absorbed] = kept;
  let next = 0;
  const numbers = parents.map((parent, region) => (parent === region ? next++ : -1));
  return regionOf.map((region) => numbers[rootOf(parents, region)]);
}
