import type { BloodQuantity, BloodSamples } from "../core/blood.ts";
import { readBlood } from "../formats/blood-table.ts";
import { mergeBlood } from "../pet/kinetics/blood-input.ts";
import type { JobInputs } from "./inputs.ts";

export interface BloodFlags {
  blood?: string[];
  /** A constant, or the path of a table. */
  plasmaRatio?: number | string;
  parentFraction?: number | string;
  wholeBlood?: string;
  decayCorrectBlood?: string;
  bloodUnit?: string;
  bloodTimeUnit?: string;
}

/** Undefined where the flags name no table. */
export async function readRecordings(inputs: JobInputs, flags: BloodFlags): Promise<BloodSamples | undefined> {
  const read = async (path: string, holds?: BloodQuantity): Promise<BloodSamples> => {
    const file = await inputs.open(path, "blood samples");
    return readBlood(file, { activityUnit: flags.bloodUnit, timeUnit: flags.bloodTimeUnit, holds });
  };
  const recordings: BloodSamples[] = [];
  for (const path of flags.blood ?? []) recordings.push(await read(path));
  for (const quantity of ["wholeBlood", "plasmaRatio", "parentFraction"] as const) {
    const path = flags[quantity];
    if (typeof path === "string") recordings.push(await read(path, quantity));
  }
  return recordings.length > 0 ? mergeBlood(recordings) : undefined;
}

export const unlessPath = (value: number | string | undefined): number | undefined =>
  typeof value === "string" ? undefined : value;
