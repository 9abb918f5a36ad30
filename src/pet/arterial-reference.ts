import { max, maxIndex, sum } from "d3-array";
import { BLOOD_ACTIVITIES, type BloodSamples } from "../core/blood.ts";
import type { Curve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import type { BloodModel } from "./blood-model.ts";
import { arterialInput } from "./kinetics/blood-input.ts";
import { coverScan } from "./kinetics/input-coverage.ts";
import { frameMeans } from "./kinetics/input-curve.ts";

/** The ratios are image-derived over arterial. */
export interface ArterialComparison {
  frameMeans: number[];
  areaRatio: number;
  peakRatio: number;
}

/** A full arterial curve has this many samples in its first minutes, with the peak among them. */
const EARLY = { samples: 5, seconds: 180 };

function isArterial(curve: Curve | undefined): boolean {
  if (!curve) return false;
  const earlyCount = sum(curve.timesSeconds, (seconds) => Number(seconds <= EARLY.seconds));
  return earlyCount >= EARLY.samples && maxIndex(curve.values) < earlyCount;
}

/** The measured input function, where the samples follow the bolus. */
export function arterialReference(
  samples: BloodSamples,
  { plasmaRatio, parentFraction }: BloodModel,
  times: FrameTimes,
): { input?: Curve; warnings: string[] } {
  if (!BLOOD_ACTIVITIES.some((quantity) => isArterial(samples[quantity]))) return { warnings: [] };
  const { input, warnings } = coverScan(arterialInput({ ...samples, plasmaRatio, parentFraction }).input, times);
  return { input: input.plasma, warnings };
}

export function compareWithArterial(input: number[], arterial: Curve, times: FrameTimes): ArterialComparison {
  const reference = frameMeans(arterial, times);
  const area = (curve: number[]): number => sum(curve, (value, frame) => value * times.frameDurationSeconds[frame]);
  return {
    frameMeans: reference,
    areaRatio: area(input) / area(reference),
    peakRatio: (max(input) ?? 0) / (max(reference) ?? 0),
  };
}
