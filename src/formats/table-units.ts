import { InputError } from "../core/errors.ts";
import { becquerelsPerMlPer, secondsPer } from "../core/units.ts";

/** Units for a table that states none. One that contradicts the table is refused. */
export interface TableUnits {
  /** Such as "s" or "min". */
  timeUnit?: string;
  /** Such as "Bq/mL", "kBq/mL" or "nCi/mL". */
  activityUnit?: string;
}

const DIMENSIONS = {
  time: { convert: secondsPer, examples: "s, min or h" },
  activity: { convert: becquerelsPerMlPer, examples: "Bq/mL, kBq/mL or nCi/mL" },
};

/** Seconds or Bq/mL in one unit of a column, or undefined where neither the file nor the caller names the unit. */
export function unitFactor(
  dimension: keyof typeof DIMENSIONS,
  where: string,
  stated: string | undefined,
  given: string | undefined,
): number | undefined {
  const { convert, examples } = DIMENSIONS[dimension];
  const [statedFactor, givenFactor] = [stated, given].map((unit) => {
    const factor = unit === undefined ? undefined : convert(unit);
    if (unit === undefined || factor !== undefined) return factor;
    throw new InputError(`The unit of ${where} is "${unit}", but must be one such as ${examples}.`);
  });
  if (statedFactor && givenFactor && statedFactor !== givenFactor) {
    throw new InputError(`The file gives ${where} in ${stated}, but the option says ${given}.`);
  }
  return statedFactor ?? givenFactor;
}
