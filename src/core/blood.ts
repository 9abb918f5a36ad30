import type { Curve } from "./curve.ts";

/** What was measured in blood, each at its own times, in seconds from the injection. */
export interface BloodSamples {
  /** Activities are converted where the file or the caller states their unit. Otherwise they are as in the file. */
  unit?: "Bq/mL";
  wholeBlood?: Curve;
  /** All activity in plasma, metabolites included. */
  plasma?: Curve;
  /** The unchanged tracer in plasma: a finished input function, as in an `aif` column. */
  parentPlasma?: Curve;
  /** The fraction of plasma activity that is unchanged tracer. */
  parentFraction?: Curve;
  /** Plasma over whole blood. */
  plasmaRatio?: Curve;
}

export type BloodQuantity = Exclude<keyof BloodSamples, "unit">;

export const BLOOD_ACTIVITIES: BloodQuantity[] = ["wholeBlood", "plasma", "parentPlasma"];
export const BLOOD_QUANTITIES: BloodQuantity[] = [...BLOOD_ACTIVITIES, "parentFraction", "plasmaRatio"];
