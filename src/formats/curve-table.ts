// A table of either kind, for `info` and `convert`.
import { BLOOD_ACTIVITIES, BLOOD_QUANTITIES, type BloodQuantity, type BloodSamples } from "../core/blood.ts";
import { frameEndSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import type { RegionCurves } from "../core/region-curves.ts";
import { BLOOD_TABLE, bloodFromTable, type ReadBloodOptions } from "./blood-table.ts";
import type { InputFile, OutputFiles } from "./input-file.ts";
import { REGION_TABLE, regionsFromTable } from "./region-table.ts";
import { type Cell, encodeJson, encodeTsv } from "./results-files.ts";
import { readTable, type TableKind } from "./table.ts";

export type CurveTable = { kind: "blood"; blood: BloodSamples } | { kind: "regions"; curves: RegionCurves };

export interface TableSummary {
  kind: "blood table" | "region table";
  unit: string;
  /** Regions, or what was measured in blood. */
  curves: { name: string; samples: number; firstSeconds: number; lastSeconds: number; highest: number }[];
}

export const EITHER_TABLE: TableKind = {
  isHeader: (columns) => REGION_TABLE.isHeader(columns) || BLOOD_TABLE.isHeader(columns),
  expected: `"frame_start" and "frame_end", or with ${BLOOD_TABLE.expected}`,
};

/** BIDS has no name for the last two, and allows columns of one's own. */
const BIDS_HEADINGS: Record<BloodQuantity, string> = {
  wholeBlood: "whole_blood_radioactivity",
  plasma: "plasma_radioactivity",
  parentFraction: "metabolite_parent_fraction",
  parentPlasma: "aif",
  plasmaRatio: "plasma_ratio",
};

export async function readCurveTable(file: InputFile, given: ReadBloodOptions = {}): Promise<CurveTable> {
  const options = { ...given, optionNames: { time: "--time-unit", activity: "--activity-unit" } };
  const table = await readTable(file, EITHER_TABLE);
  return REGION_TABLE.isHeader(table.columns)
    ? { kind: "regions", curves: await regionsFromTable(table, file, options) }
    : { kind: "blood", blood: await bloodFromTable(table, file, options) };
}

function summariseCurve(name: string, values: number[], first: number, last: number): TableSummary["curves"][number] {
  const measured = values.filter(Number.isFinite);
  const highest = measured.reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
  return { name, samples: measured.length, firstSeconds: first, lastSeconds: last, highest };
}

export function summariseTable(table: CurveTable): TableSummary {
  if (table.kind === "regions") {
    const { unit = "not stated", regions, frameStartSeconds } = table.curves;
    const end = frameEndSeconds(table.curves).at(-1) as number;
    const curves = regions.map(({ name, values }) => summariseCurve(name, values, frameStartSeconds[0], end));
    return { kind: "region table", unit, curves };
  }
  const curves = BLOOD_QUANTITIES.flatMap((quantity) => {
    const { timesSeconds = [], values } = table.blood[quantity] ?? {};
    return values
      ? summariseCurve(BIDS_HEADINGS[quantity], values, timesSeconds[0], timesSeconds.at(-1) as number)
      : [];
  });
  return { kind: "blood table", unit: table.blood.unit ?? "not stated", curves };
}

/** Twelve digits hide what converting units leaves behind, such as 25.199999999999996. */
const tidy = (value: number | undefined): Cell => (Number.isFinite(value) ? Number(value?.toPrecision(12)) : undefined);

function encodeBlood(blood: BloodSamples): [tsv: string, sidecar: object] {
  const columns = BLOOD_QUANTITIES.flatMap((quantity) => {
    const curve = blood[quantity];
    if (!curve) return [];
    const byTime = new Map(curve.timesSeconds.map((time, sample) => [time, curve.values[sample]]));
    return { heading: BIDS_HEADINGS[quantity], byTime, isActivity: BLOOD_ACTIVITIES.includes(quantity) };
  });
  if (!blood.unit && columns.some(({ isActivity }) => isActivity)) {
    throw new InputError("BIDS needs the unit of activity, and the table does not state it. Give --activity-unit.");
  }
  const times = [...new Set(columns.flatMap(({ byTime }) => [...byTime.keys()]))].sort((a, b) => a - b);
  const rows = times.map((time) => [time, ...columns.map(({ byTime }) => byTime.get(time))].map(tidy));
  const units = columns.map(({ heading, isActivity }) => [heading, { Units: isActivity ? blood.unit : "unitless" }]);
  const sidecar = {
    PlasmaAvail: blood.plasma !== undefined,
    WholeBloodAvail: blood.wholeBlood !== undefined,
    MetaboliteAvail: blood.parentFraction !== undefined,
    DispersionCorrected: false,
    time: { Units: "s" },
    ...Object.fromEntries(units),
  };
  return [encodeTsv(["time", ...columns.map(({ heading }) => heading)], rows), sidecar];
}

function encodeRegions(curves: RegionCurves): [tsv: string, sidecar: object] {
  const columns = [
    { name: "frame_start", values: curves.frameStartSeconds },
    { name: "frame_end", values: frameEndSeconds(curves) },
    ...(curves.weights ? [{ name: "weight", values: curves.weights }] : []),
    ...curves.regions,
  ];
  const rows = curves.frameStartSeconds.map((_, frame) => columns.map(({ values }) => tidy(values[frame])));
  const sidecar = { frame_start: { Units: "s" }, frame_end: { Units: "s" }, Units: curves.unit };
  return [
    encodeTsv(
      columns.map(({ name }) => name),
      rows,
    ),
    sidecar,
  ];
}

/** `stem`.tsv in seconds and Bq/mL, and the sidecar `stem`.json that says so. */
export function encodeBidsTable(table: CurveTable, stem: string): OutputFiles {
  const [tsv, sidecar] = table.kind === "blood" ? encodeBlood(table.blood) : encodeRegions(table.curves);
  return { [`${stem}.tsv`]: tsv, [`${stem}.json`]: encodeJson(sidecar) };
}
