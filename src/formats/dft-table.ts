// Turku PET Centre's DFT has four title lines: "DFT" and the curves' names; the study and their sides; the unit and
// their planes; "Time (min)" or "Times (min)" and their volumes. "Times" means two columns, the start and the end.
import { rollup } from "d3-array";
import { InputError } from "../core/errors.ts";
import { type Column, parseHeading } from "./table-heading.ts";
import { isMissing } from "./table-numbers.ts";

const TITLE_LINES = 4;

/** Undefined unless the rows are DFT. */
export function dftHeader(rows: string[][], fileName: string): { columns: Column[]; firstRow: number } | undefined {
  const filled = [...rows.keys()].filter((row) => rows[row].some((cell) => cell !== ""));
  if (!/^DFT\d?$/i.test(rows[filled[0]]?.[0] ?? "")) return undefined;
  const [names, sides, planes, volumes] = filled.slice(0, TITLE_LINES).map((row) => rows[row]);
  const time = parseHeading(volumes?.[0] ?? "", 0);
  if (!/^times?$/.test(time.key)) {
    throw new InputError(`The fourth line of the DFT file ${fileName} must start with "Time" or "Times" and a unit.`);
  }
  const timeColumns = (time.key === "times" ? ["start", "end"] : ["time"]).map((name, index) => ({
    ...parseHeading(name, index),
    unit: time.unit,
  }));
  const unit = isMissing(planes[0]) || /^unknown$/i.test(planes[0]) ? undefined : planes[0];
  const label = (...parts: (string | undefined)[]): string => parts.filter((part) => !isMissing(part ?? "")).join(" ");
  const labels = names.map((name, curve) => label(name, sides[curve]));
  const counts = rollup(labels, (same) => same.length, String);
  const curves = labels.slice(1).map((name, index) => {
    const isRepeated = counts.get(name) !== 1;
    return { ...parseHeading(label(name, isRepeated ? planes[index + 1] : ""), timeColumns.length + index), unit };
  });
  return { columns: [...timeColumns, ...curves], firstRow: filled[TITLE_LINES - 1] + 1 };
}
