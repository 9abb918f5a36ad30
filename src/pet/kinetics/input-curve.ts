import type { Curve } from "../../core/curve.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";

// As an input, a curve rises from zero at the injection to its first sample, is linear between samples, and stays flat
// after the last. Everything here is exact for such a curve.

/** Whether a model is read at the middle of each frame or averaged over it. */
export type FrameSampling = "middle" | "mean";

/** The input u, its convolution y with exp(−rate·t), and the integral of y, at some times. */
export interface Convolution {
  input: number[];
  /** In the input's unit times minutes. */
  convolved: number[];
  /** In the input's unit times minutes squared. */
  integral: number[];
}

/** The weights φ₁ = (1 − e⁻ᶻ)/z, φ₂ = (1 − φ₁)/z and φ₃ = (½ − φ₂)/z of one exact step, where z = rate·step. */
class StepWeights {
  z = 0;
  phi1 = 1;
  phi2 = 1 / 2;
  phi3 = 1 / 6;

  set(z: number): void {
    if (z === this.z) return;
    this.z = z;
    if (z < 0.05) {
      // The definitions cancel to nothing as z falls, but run backwards from a series they lose no digits.
      this.phi3 = 1 / 6 - z * (1 / 24 - z * (1 / 120 - z * (1 / 720 - z * (1 / 5040 - z * (1 / 40320)))));
      this.phi2 = 1 / 2 - z * this.phi3;
      this.phi1 = 1 - z * this.phi2;
    } else {
      this.phi1 = (1 - Math.exp(-z)) / z;
      this.phi2 = (1 - this.phi1) / z;
      this.phi3 = (1 / 2 - this.phi2) / z;
    }
  }
}

/** Solves y′ = u − rate·y in one pass over the samples and `atSeconds`, which must not decrease. */
export function convolveAt({ timesSeconds, values }: Curve, ratePerMin: number, atSeconds: number[]): Convolution {
  const result: Convolution = { input: [], convolved: [], integral: [] };
  const weights = new StepWeights();
  let next = timesSeconds[0] > 0 ? 0 : 1;
  let now = Math.min(0, timesSeconds[0]);
  let input = next === 0 ? 0 : values[0];
  let convolved = 0;
  let integral = 0;
  for (const target of atSeconds) {
    while (now < target) {
      const sampleTime = next < values.length ? timesSeconds[next] : Number.POSITIVE_INFINITY;
      const end = Math.min(sampleTime, target);
      let rise = next < values.length ? values[next] - input : 0;
      if (end === sampleTime) next++;
      else rise *= (end - now) / (sampleTime - now);
      const step = (end - now) * (1 / SECONDS_PER_MINUTE);
      weights.set(ratePerMin * step);
      const { z, phi1, phi2, phi3 } = weights;
      integral += step * (convolved * phi1 + step * (input * phi2 + rise * phi3));
      convolved = convolved * (1 - z * phi1) + step * (input * phi1 + rise * phi2);
      input += rise;
      now = end;
    }
    result.input.push(target < now && target < timesSeconds[0] ? 0 : input);
    result.convolved.push(convolved);
    result.integral.push(integral);
  }
  return result;
}

/** ∫u from the injection, in the input's unit times minutes. */
export function integralsAt(input: Curve, atSeconds: number[]): number[] {
  return convolveAt(input, 0, atSeconds).convolved;
}

/** Reads inputs and their convolutions in each frame of a scan. A positive delay moves the input later. */
export class FrameReader {
  private readonly atSeconds: number[];
  private readonly frames: FrameTimes;
  private readonly sampling: FrameSampling;

  constructor(frames: FrameTimes, sampling: FrameSampling, delaySeconds: number = 0) {
    const ends = frameEndSeconds(frames);
    const times =
      sampling === "middle"
        ? frameMiddleSeconds(frames)
        : frames.frameStartSeconds.flatMap((start, frame) => [start, ends[frame]]);
    this.atSeconds = times.map((time) => time - delaySeconds);
    this.frames = frames;
    this.sampling = sampling;
  }

  values(input: Curve): number[] {
    const { input: values, convolved } = convolveAt(input, 0, this.atSeconds);
    return this.sampling === "middle" ? values : this.means(convolved);
  }

  /** u ⊗ exp(−rate·t), in the input's unit times minutes. A rate of zero gives the running integral. */
  convolved(input: Curve, ratePerMin: number): number[] {
    const { convolved, integral } = convolveAt(input, ratePerMin, this.atSeconds);
    return this.sampling === "middle" ? convolved : this.means(integral);
  }

  private means(integrals: number[]): number[] {
    return this.frames.frameDurationSeconds.map(
      (duration, frame) => ((integrals[2 * frame + 1] - integrals[2 * frame]) * SECONDS_PER_MINUTE) / duration,
    );
  }
}

export function frameMeans(input: Curve, frames: FrameTimes): number[] {
  return new FrameReader(frames, "mean").values(input);
}
