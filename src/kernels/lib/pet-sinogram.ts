import { at } from "./arrays";

/** The sinograms of one ring difference, which lie side by side in a bin's lanes. */
@unmanaged
export class PetSegment {
  firstLane: i32;
  /** A multiple of 4. The lanes after the last plane, of which there is at least one, hold zero. */
  laneCount: i32;
  firstPlane: i32;
  /** Planes that a line of response rises per mm of transaxial length. */
  planesPerMm: f32;
  /** The first lane of the segment with the opposite slope. */
  oppositeLane: i32;
}

/** Sinograms are [view][bin][lane], lane fastest. The direct segment comes first. */
@unmanaged
export class PetSinogramShape {
  views: i32;
  bins: i32;
  binMm: f32;
  lanes: i32;
  directLanes: i32;
  segments: usize;
  segmentCount: i32;
  /** Per lane: the ring pairs that it adds up. */
  ringPairs: usize;
  /** cos and sin of each view's angle, in pairs. */
  directions: usize;
}

/** to += firstWeight·first + secondWeight·second */
export function addBlend(
  to: usize,
  first: usize,
  firstWeight: f32,
  second: usize,
  secondWeight: f32,
  count: i32,
): void {
  const a = f32x4.splat(firstWeight);
  const b = f32x4.splat(secondWeight);
  for (let offset: usize = 0, end = at(0, count); offset < end; offset += 16) {
    const blend = f32x4.add(f32x4.mul(a, v128.load(first + offset)), f32x4.mul(b, v128.load(second + offset)));
    v128.store(to + offset, f32x4.add(blend, v128.load(to + offset)));
  }
}
