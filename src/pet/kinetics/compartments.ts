import type { Curve } from "../../core/curve.ts";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import { FrameReader, type FrameSampling } from "./input-curve.ts";

/** `k1` is in mL/cm³/min and the rest in 1/min. Without `k3` there is one tissue; without `k4`, trapping is for good. */
export interface RateConstants {
  k1: number;
  k2: number;
  k3?: number;
  k4?: number;
}

export interface BloodInput {
  /** The unchanged tracer in arterial plasma. */
  plasma: Curve;
  /** What the vessels inside a region hold. Default: `plasma`. */
  wholeBlood?: Curve;
}

export interface TissueCurveOptions {
  /** The fraction of the region that is blood. Default: 0. */
  vb?: number;
  /** A positive delay moves the input later. Default: 0. */
  delaySeconds?: number;
  /** Default: "mean", which is what a scanner measures. */
  sampling?: FrameSampling;
}

/** One term, amplitude·exp(−rate·t), of a tissue's response to an impulse. */
export interface Exponential {
  amplitude: number;
  ratePerMin: number;
}

/**
 * Solves C₁′ = K₁Cp − (k₂ + k₃)C₁ + k₄C₂ and C₂′ = k₃C₁ − k₄C₂ for C₁ + C₂. The rates are the roots of
 * θ² − (k₂ + k₃ + k₄)θ + k₂k₄, the faster first.
 */
export function impulseResponse({ k1, k2, k3, k4 = 0 }: RateConstants): Exponential[] {
  if (k3 === undefined) return [{ amplitude: k1, ratePerMin: k2 }];
  const gap = Math.sqrt((k2 - k4) ** 2 + k3 * (k3 + 2 * (k2 + k4)));
  const fast = (k2 + k3 + k4 + gap) / 2;
  const slow = fast > 0 ? (k2 * k4) / fast : 0;
  const slowShare = gap > 0 ? (k3 + k4 - slow) / gap : 0;
  return [
    { amplitude: k1 * (1 - slowShare), ratePerMin: fast },
    { amplitude: k1 * slowShare, ratePerMin: slow },
  ];
}

/** (1 − vB)·tissue + vB·whole blood in each frame, in the input's unit. */
export function tissueCurve(
  rates: RateConstants,
  { plasma, wholeBlood = plasma }: BloodInput,
  frames: FrameTimes,
  { vb = 0, delaySeconds = 0, sampling = "mean" }: TissueCurveOptions = {},
): number[] {
  const reader = new FrameReader(frames, sampling, delaySeconds);
  const curve = reader.values(wholeBlood).map((blood) => vb * blood);
  for (const { amplitude, ratePerMin } of impulseResponse(rates)) {
    const convolved = reader.convolved(plasma, ratePerMin);
    for (let frame = 0; frame < curve.length; frame++) curve[frame] += (1 - vb) * amplitude * convolved[frame];
  }
  return curve;
}
