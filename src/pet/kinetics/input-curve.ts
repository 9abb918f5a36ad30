import type { Curve } from "../../core/curve.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";

// As an input, a curve rises from zero at the injection to its first sample, is linear between samples, and stays flat
// after the last. Everything here is exact for such a curve.

/** Whether a model is read at the middle of each frame or averaged over it. */
export type FrameSampling = "middle" | "mean";

/** An input cut into straight pieces at its samples and at the times where it is read, ready for any rate. */
interface Pieces {
  /** For each piece in turn: its length in minutes, the input at its start, and the input's rise over it. */
  steps: Float64Array;
  /** For each reading, how much of `steps` comes before it. */
  readAfter: number[];
  /** The input at each reading. */
  values: number[];
}

/** `atSeconds` must not decrease. */
function cutIntoPieces({ timesSeconds, values }: Curve, atSeconds: number[]): Pieces {
  const steps = new Float64Array(3 * (values.length + atSeconds.length));
  const pieces: Pieces = { steps, readAfter: [], values: [] };
  let next = timesSeconds[0] > 0 ? 0 : 1;
  let now = Math.min(0, timesSeconds[0]);
  let level = next === 0 ? 0 : values[0];
  let filled = 0;
  for (const target of atSeconds) {
    while (now < target) {
      const sampleTime = next < values.length ? timesSeconds[next] : Number.POSITIVE_INFINITY;
      const end = Math.min(sampleTime, target);
      let rise = next < values.length ? values[next] - level : 0;
      if (end === sampleTime) next++;
      else rise *= (end - now) / (sampleTime - now);
      steps[filled++] = (end - now) / SECONDS_PER_MINUTE;
      steps[filled++] = level;
      steps[filled++] = rise;
      level += rise;
      now = end;
    }
    pieces.readAfter.push(filled);
    pieces.values.push(target < now && filled === 0 ? 0 : level);
  }
  return pieces;
}

/**
 * Solves y′ = u − rate·y, and gives y or ∫y at each reading, with time in minutes. Over a straight piece the solution
 * has the weights φ₁ = (1 − e⁻ᶻ)/z, φ₂ = (1 − φ₁)/z and φ₃ = (½ − φ₂)/z, where z = rate·step.
 */
function convolve({ steps, readAfter }: Pieces, ratePerMin: number, isIntegrated: boolean): number[] {
  const readings: number[] = [];
  let y = 0;
  let integral = 0;
  let z = 0;
  let phi1 = 1;
  let phi2 = 1 / 2;
  let phi3 = 1 / 6;
  for (let reading = 0, at = 0; reading < readAfter.length; reading++) {
    for (const end = readAfter[reading]; at < end; at += 3) {
      const step = steps[at];
      // Evenly spaced samples share their weights.
      if (ratePerMin * step !== z) {
        z = ratePerMin * step;
        if (z < 0.05) {
          // The definitions cancel to nothing as z falls, but run backwards from a series they lose no digits.
          phi3 = 1 / 6 - z * (1 / 24 - z * (1 / 120 - z * (1 / 720 - z * (1 / 5040 - z * (1 / 40320)))));
          phi2 = 1 / 2 - z * phi3;
          phi1 = 1 - z * phi2;
        } else {
          phi1 = (1 - Math.exp(-z)) / z;
          phi2 = (1 - phi1) / z;
          phi3 = (1 / 2 - phi2) / z;
        }
      }
      if (isIntegrated) integral += step * (y * phi1 + step * (steps[at + 1] * phi2 + steps[at + 2] * phi3));
      y = y * (1 - z * phi1) + step * (steps[at + 1] * phi1 + steps[at + 2] * phi2);
    }
    readings.push(isIntegrated ? integral : y);
  }
  return readings;
}

/** u ⊗ exp(−rate·t), in the input's unit times minutes. `atSeconds` must not decrease. */
export function convolveAt(input: Curve, ratePerMin: number, atSeconds: number[]): number[] {
  return convolve(cutIntoPieces(input, atSeconds), ratePerMin, false);
}

/** ∫u from the injection. */
export function integralsAt(input: Curve, atSeconds: number[]): number[] {
  return convolveAt(input, 0, atSeconds);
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
    const pieces = cutIntoPieces(input, this.atSeconds);
    return this.sampling === "middle" ? pieces.values : this.means(convolve(pieces, 0, false));
  }

  /** u ⊗ exp(−rate·t), in the input's unit times minutes. A rate of zero gives the running integral. */
  convolved(input: Curve, ratePerMin: number): number[] {
    return this.convolver(input)(ratePerMin);
  }

  /** `convolved`, for trying many rates on one input. */
  convolver(input: Curve): (ratePerMin: number) => number[] {
    const pieces = cutIntoPieces(input, this.atSeconds);
    if (this.sampling === "middle") return (ratePerMin) => convolve(pieces, ratePerMin, false);
    return (ratePerMin) => this.means(convolve(pieces, ratePerMin, true));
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
