import { Body } from "./body";
import { Physics } from "./photon";
import { Planes } from "./planes";
import { weightedPair } from "./vector-math";

/** What the head makes of a photon. The core is the cone of slopes up to `coreSlope`; the tail is all the rest. */
@unmanaged
export class Scorer {
  physics: Physics;
  body: Body;
  planes: Planes;
  windowCount: i32;
  /** Per energy step: what turns a soft-tissue depth, then a bone depth, into the logarithm of transmission. */
  exponents: usize;
  /** Per window and energy step: counts in the core per photon emitted evenly in all directions. */
  coreEfficiency: usize;
  coreSlope: f32;
  /** The tail's rings widen geometrically. */
  ringsPerLog: f32;
  ringCount: i32;
  /** Per energy step and ring: how far the count lies from the point of entry, mm; then its chance in each window. */
  tail: usize;
}

export function linear(values: v128, slope: f32, offset: f32): v128 {
  return f32x4.add(f32x4.mul(values, f32x4.splat(slope)), f32x4.splat(offset));
}

export function rotated(x: v128, y: v128, perX: f32, perY: f32): v128 {
  return weightedPair(x, f32x4.splat(perX), y, f32x4.splat(perY));
}

export function middleBin(planes: Planes): f32 {
  return <f32>planes.margin + <f32>planes.bins / 2;
}

export function middleRow(planes: Planes): f32 {
  return <f32>planes.margin + <f32>planes.rows / 2;
}
