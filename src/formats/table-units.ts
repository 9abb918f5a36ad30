import { InputError } from "../core/errors.ts";
import { becquerelsPerMlPer, secondsPer } from "../core/units.ts";
import { fileStem, type InputFile, readText } from "./input-file.ts";
import type { Column } from "./table-heading.ts";

/** Units for a table that states none. One that contradicts the table is refused. */
export interface TableUnits {
  /** Such as "s" or "min". */
  timeUnit?: string;
  /** Such as "Bq/mL", "kBq/mL" or "nCi/mL". */
  activityUnit?: string;
  /** What messages call these two. Default: the options of `pet fit`. */
  optionNames?: { time: string; activity: string };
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

/**
 * A BIDS sidecar has an entry for each column, whose `Units` go to the columns that have none. Returns the `Units` of the
 * table as a whole, which PET derivatives use. PET2BIDS writes one sidecar for all recordings.
 */
export async function takeSidecarUnits(file: InputFile, columns: Column[]): Promise<string | undefined> {
  const stem = fileStem(file.name);
  const sidecar =
    (await file.sibling(`${stem}.json`)) ?? (await file.sibling(`${stem.replace(/_recording-[^_]+/, "")}.json`));
  if (!sidecar) return undefined;
  const entries = await readText(sidecar)
    .then((text) => new Map(Object.entries(JSON.parse(text)).map(([key, entry]) => [key.toLowerCase(), entry])))
    .catch((cause: Error) => {
      throw new InputError(`${sidecar.name} is not a valid JSON sidecar: ${cause.message}`, { cause });
    });
  const asUnit = (entry: unknown): string | undefined => (typeof entry === "string" ? entry : undefined);
  for (const column of columns) {
    column.unit ??= asUnit((entries.get(column.heading.toLowerCase()) as { Units?: unknown } | undefined)?.Units);
  }
  return asUnit(entries.get("units"));
}
