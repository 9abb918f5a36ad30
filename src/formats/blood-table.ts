import { ascending, mean, rollups } from "d3-array";
import { BLOOD_ACTIVITIES, BLOOD_QUANTITIES, type BloodQuantity, type BloodSamples } from "../core/blood.ts";
import type { Curve } from "../core/curve.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import { becquerelsPerMlPer } from "../core/units.ts";
import type { InputFile } from "./input-file.ts";
import { findColumn, readNumbers, readTable, type Table, type TableKind } from "./table.ts";
import type { Column } from "./table-heading.ts";
import { type TableUnits, takeSidecarUnits, unitFactor } from "./table-units.ts";

export interface ReadBloodOptions extends TableUnits {
  /** What a file with one column of values holds. PMOD heads that column "value" whatever it is. */
  holds?: BloodQuantity;
}

const TIME_KEY = /^(t|(sample|sampling|mid)?times?(pi|postinjection|afterinjection)?)$/;
const QUANTITY_KEYS: Record<BloodQuantity, RegExp> = {
  wholeBlood: /^(wb|(whole)?blood)((radio)?activity|conc(entration)?)?$/,
  plasma: /^(total)?plasma((radio)?activity|conc(entration)?)?$/,
  parentPlasma: /^(aif|parentplasma|plasmaparent|metabolitecorrectedplasma)((radio)?activity)?$/,
  parentFraction: /^(metabolite)?(plasma)?parentfraction$/,
  plasmaRatio: /^plasma(to)?((whole)?blood)?ratio$/,
};
/** These layouts define `time` to be in seconds. */
const STANDARD_HEADING = /^(aif|whole_blood|(whole_blood|plasma)_radioactivity|metabolite_parent_fraction)$/i;

function quantityOf({ key, unit }: Column): BloodQuantity | undefined {
  if (key === "parent" && unit) return becquerelsPerMlPer(unit) ? "parentPlasma" : "parentFraction";
  return BLOOD_QUANTITIES.find((quantity) => QUANTITY_KEYS[quantity].test(key));
}

const isTime = ({ key }: Column): boolean => TIME_KEY.test(key);
const isUnnamedValue = ({ key }: Column): boolean => /^(value|(radio)?activity|conc(entration)?)$/.test(key);

export const BLOOD_TABLE: TableKind = {
  isHeader: (columns) => columns.some(isTime) && columns.some((column) => quantityOf(column) ?? isUnnamedValue(column)),
  expected: '"time" and one of "plasma", "whole_blood", "aif" or "parent_fraction"',
};

function valueColumns(table: Table, holds: BloodQuantity | undefined): [BloodQuantity, Column][] {
  const named = BLOOD_QUANTITIES.flatMap((quantity): [BloodQuantity, Column][] => {
    const column = findColumn(table, (candidate) => quantityOf(candidate) === quantity);
    return column && (holds ?? quantity) === quantity ? [[quantity, column]] : [];
  });
  if (named.length > 0) return named;
  const unnamed = findColumn(table, isUnnamedValue);
  if (holds && unnamed) return [[holds, unnamed]];
  throw new InputError(
    holds
      ? `The headings of ${table.fileName} say that it holds something other than what it was given as.`
      : `${table.fileName} does not say what "${unnamed?.heading}" is. Head that column "plasma", "whole-blood", ` +
          '"parent-fraction" or "plasma-ratio".',
  );
}

function secondsPerTimeUnit(table: Table, time: Column, { timeUnit, optionNames }: TableUnits): number {
  const factor = unitFactor("time", `"${time.heading}" in ${table.fileName}`, time.unit, timeUnit);
  if (factor || table.columns.some(({ heading }) => STANDARD_HEADING.test(heading))) return factor ?? 1;
  throw new InputError(
    `${table.fileName} does not give the unit of "${time.heading}". ` +
      `Head that column "time (s)" or "time (min)", or give ${optionNames?.time ?? "--blood-time-unit"}.`,
  );
}

/** Sorted by time. Samples taken at one time, such as duplicate tubes, are averaged. */
function toCurve(timesSeconds: number[], values: number[]): Curve {
  const measured = [...values.keys()].filter((row) => !Number.isNaN(values[row]));
  const samples = rollups(
    measured,
    (rows) => mean(rows, (row) => values[row]) as number,
    (row) => timesSeconds[row],
  ).sort(([a], [b]) => ascending(a, b));
  return { timesSeconds: samples.map(([time]) => time), values: samples.map(([, value]) => value) };
}

/** The ranges leave room for noise, and catch percentages and activities. */
function toRatios(quantity: BloodQuantity, column: Column, values: number[], fileName: string): number[] {
  const [lowest, highest] = quantity === "parentFraction" ? [-0.05, 1.1] : [0, 20];
  const what = `A value under "${column.heading}" in ${fileName} (a fraction, unless the heading ends in "(%)")`;
  // A spreadsheet stores a cell that shows 85% as 0.85.
  if (column.unit === "%" && !values.some((value) => value > highest)) {
    throw new InputError(
      `"${column.heading}" in ${fileName} seems to hold fractions. If so, take "%" out of its heading.`,
    );
  }
  const scale = column.unit === "%" ? 0.01 : 1;
  return values.map((value) => (Number.isNaN(value) ? value : requireInRange(what, value * scale, lowest, highest)));
}

export async function bloodFromTable(table: Table, file: InputFile, options: ReadBloodOptions): Promise<BloodSamples> {
  await takeSidecarUnits(file, table.columns);
  const timeColumn = findColumn(table, isTime) as Column;
  const columns = valueColumns(table, options.holds);
  const secondsPerUnit = secondsPerTimeUnit(table, timeColumn, options);
  const [times, ...values] = readNumbers(table, [timeColumn, ...columns.map(([, column]) => column)]);
  const untimed = times.findIndex((time, row) => Number.isNaN(time) && values.some((v) => !Number.isNaN(v[row])));
  if (untimed >= 0) throw new InputError(`Row ${table.rows[untimed].number} of ${file.name} has a value but no time.`);
  const timesSeconds = times.map((time) => time * secondsPerUnit);

  const blood: BloodSamples = {};
  const unitless: Column[] = [];
  for (const [index, [quantity, column]] of columns.entries()) {
    if (values[index].every(Number.isNaN)) continue;
    if (BLOOD_ACTIVITIES.includes(quantity)) {
      const factor = unitFactor("activity", `"${column.heading}" in ${file.name}`, column.unit, options.activityUnit);
      if (factor) blood.unit = "Bq/mL";
      else unitless.push(column);
      blood[quantity] = toCurve(
        timesSeconds,
        values[index].map((value) => value * (factor ?? 1)),
      );
    } else blood[quantity] = toCurve(timesSeconds, toRatios(quantity, column, values[index], file.name));
  }
  if (blood.unit && unitless.length > 0) {
    throw new InputError(
      `${file.name} gives no unit for "${unitless[0].heading}". Add it, or give ${options.optionNames?.activity ?? "--blood-unit"}.`,
    );
  }
  if (Object.keys(blood).length === 0) throw new InputError(`${file.name} holds no blood samples.`);
  return blood;
}

/** Reads a BIDS blood table with its sidecar, a PMOD curve, or any table with headings such as "Plasma (kBq/mL)". */
export async function readBlood(file: InputFile, options: ReadBloodOptions = {}): Promise<BloodSamples> {
  return bloodFromTable(await readTable(file, BLOOD_TABLE), file, options);
}
