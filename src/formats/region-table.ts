import { ascending, range } from "d3-array";
import { InputError } from "../core/errors.ts";
import type { RegionCurves } from "../core/region-curves.ts";
import { becquerelsPerMlPer } from "../core/units.ts";
import type { InputFile } from "./input-file.ts";
import { findColumn, readNumbers, readTable, requireFilled, type Table, type TableKind } from "./table.ts";
import type { Column } from "./table-heading.ts";
import { isMissing } from "./table-numbers.ts";
import { type TableUnits, takeSidecarUnits, unitFactor } from "./table-units.ts";

const ROLE_KEYS = {
  start: /^((frame)?(times?|t)?start(time)?|begin)$/,
  end: /^(frame)?(times?|t)?(end|stop)(time)?$/,
  duration: /^(frame)?(duration|dur|length)$/,
  weight: /^(frame)?weights?$/,
  /** Bookkeeping that must not pass for a region. */
  other:
    /^(|frame(no|nr|number|index)?|no|index|id|subject|session|t|times?|(frame|time|t)?mid(dle|point|time|frame)?(time)?)$/,
};
/** Times that were rounded to a hundredth of a minute overlap by up to this much. */
const ROUNDING_SECONDS = 0.6;
/** Unlabelled times with a frame this short, in a scan this short, are minutes. */
const LIKE_MINUTES = { frame: 1, scan: 240 };
const MOST_FRAMES = 2000;
const MOST_COLUMNS = 5000;

const hasRole =
  (role: keyof typeof ROLE_KEYS) =>
  ({ key }: Column): boolean =>
    ROLE_KEYS[role].test(key);
const isRegion = ({ key }: Column): boolean => !Object.values(ROLE_KEYS).some((pattern) => pattern.test(key));
const activityUnitOf = ({ unit }: Column): string | undefined => (unit && becquerelsPerMlPer(unit) ? unit : undefined);

export const REGION_TABLE: TableKind = {
  isHeader: (columns) =>
    columns.some(hasRole("start")) && (columns.some(hasRole("end")) || columns.some(hasRole("duration"))),
  expected: '"frame_start" and "frame_end" (the middle of a frame alone does not say how long it was)',
};

/** Such as a column of remarks. */
function holdsOnlyText({ rows }: Table, { index }: Column): boolean {
  const filled = rows.map(({ cells }) => cells[index] ?? "").filter((cell) => !isMissing(cell));
  return filled.length > 0 && filled.every((cell) => /^\p{L}/u.test(cell));
}

const timeOption = ({ optionNames }: TableUnits): string => optionNames?.time ?? "--tac-time-unit";

function secondsPerUnit(table: Table, start: Column, column: Column, units: TableUnits): number {
  // PMOD writes the unit of activity after "end".
  const stated = (activityUnitOf(column) ? undefined : column.unit) ?? start.unit;
  const factor = unitFactor("time", `"${column.heading}" in ${table.fileName}`, stated, units.timeUnit);
  if (factor || start.key === "framestart") return factor ?? 1;
  throw new InputError(
    `${table.fileName} does not give the unit of "${column.heading}". ` +
      `Head the first time column "start (s)" or "start (min)", or give ${timeOption(units)}.`,
  );
}

/** With the blood in minutes too, nothing later would show the mistake, and every rate would be 60 times too high. */
function refuseMinutesAsSeconds({ fileName }: Table, starts: number[], ends: number[], units: TableUnits): void {
  const last = Math.max(...ends);
  if (last > LIKE_MINUTES.scan || ends.every((end, row) => end - starts[row] >= LIKE_MINUTES.frame)) return;
  throw new InputError(
    `The frames in ${fileName} end at ${last}, which looks like minutes, but "frame_start" is in seconds unless it says ` +
      `otherwise. Head it "frame_start (min)" or "frame_start (s)", or give ${timeOption(units)}.`,
  );
}

/** The rows in order of time. */
function orderFrames({ rows, fileName }: Table, starts: number[], ends: number[]): number[] {
  const order = range(starts.length).sort((a, b) => ascending(starts[a], starts[b]));
  for (const [rank, row] of order.entries()) {
    const frame = `The frame in row ${rows[row].number} of ${fileName} runs from ${starts[row]} to ${ends[row]} s`;
    if (!(ends[row] > starts[row])) throw new InputError(`${frame}. Does the column of ends hold durations?`);
    if (ends[row] > starts[order[rank + 1]] + ROUNDING_SECONDS) {
      throw new InputError(
        `${frame}, but another starts at ${starts[order[rank + 1]]} s. ` +
          "Are there several scans in the table, or ends in a column of durations?",
      );
    }
  }
  return order;
}

/** Brackets that hold no unit of activity are part of the name, as in "Putamen (left)". */
function regionNames(regions: Column[], fileName: string): string[] {
  const names = regions.map((column) => (activityUnitOf(column) ? column.name : column.heading));
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) throw new InputError(`${fileName} has two regions named "${name}".`);
    seen.add(name);
  }
  if (names.length === 0) throw new InputError(`${fileName} has frame times, but no column for a region.`);
  return names;
}

export async function regionsFromTable(table: Table, file: InputFile, units: TableUnits): Promise<RegionCurves> {
  if (table.rows.length > MOST_FRAMES || table.columns.length > MOST_COLUMNS) {
    throw new InputError(`${file.name} is past the limit of ${MOST_FRAMES} frames and ${MOST_COLUMNS} columns.`);
  }
  const sidecarUnit = await takeSidecarUnits(file, table.columns);
  const start = findColumn(table, hasRole("start")) as Column;
  const end = findColumn(table, hasRole("end"));
  const extent = end ?? (findColumn(table, hasRole("duration")) as Column);
  const weight = findColumn(table, hasRole("weight"));
  const regions = table.columns.filter((column) => isRegion(column) && !holdsOnlyText(table, column));
  const names = regionNames(regions, file.name);

  const frameColumns = weight ? [start, extent, weight] : [start, extent];
  const numbers = readNumbers(table, [...frameColumns, ...regions]);
  for (const [index, column] of frameColumns.entries()) requireFilled(table, column, numbers[index]);
  const [starts, extents] = [start, extent].map((column, index) => {
    const factor = secondsPerUnit(table, start, column, units);
    return numbers[index].map((time) => time * factor);
  });
  const ends = end ? extents : extents.map((duration, row) => starts[row] + duration);
  const order = orderFrames(table, starts, ends);
  if (!start.unit && !units.timeUnit) refuseMinutesAsSeconds(table, starts, ends, units);

  const factors = regions.map((column) => {
    const stated = activityUnitOf(column) ?? activityUnitOf(extent) ?? sidecarUnit;
    return unitFactor("activity", `"${column.heading}" in ${file.name}`, stated, units.activityUnit);
  });
  const unitless = factors.indexOf(undefined);
  if (unitless >= 0 && factors.some(Boolean)) {
    throw new InputError(
      `${file.name} gives no unit for "${names[unitless]}". Add it, or give ${units.optionNames?.activity ?? "--tac-unit"}.`,
    );
  }
  return {
    ...(unitless < 0 && { unit: "Bq/mL" }),
    frameStartSeconds: order.map((row) => starts[row]),
    frameDurationSeconds: order.map((row) => ends[row] - starts[row]),
    ...(weight && { weights: order.map((row) => numbers[2][row]) }),
    regions: names.map((name, index) => ({
      name,
      values: order.map((row) => numbers[frameColumns.length + index][row] * (factors[index] ?? 1)),
    })),
  };
}

/** Reads a table with `frame_start`, `frame_end` and a column for each region, or PMOD's .tac, or Turku's .dft. */
export async function readRegionCurves(file: InputFile, units: TableUnits = {}): Promise<RegionCurves> {
  return regionsFromTable(await readTable(file, REGION_TABLE), file, units);
}
