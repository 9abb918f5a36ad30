// BIDS has no field for glucose, so it is a column of participants.tsv, sessions.tsv or scans.tsv.
import { InputError } from "../core/errors.ts";
import { MG_PER_DL_PER_MMOL_PER_L } from "../core/units.ts";
import { type InputFile, readText } from "./input-file.ts";
import { findColumn, readNumbers, readTable } from "./table.ts";
import { type Column, keyOf } from "./table-heading.ts";
import { takeSidecarUnits } from "./table-units.ts";

/** In mmol/L, for the row with this entry. A fault in one row does not touch the others. */
export type GlucoseLookUp = (id: string) => number | undefined;

const GLUCOSE_KEY = /^(?:plasma|blood)?glucose(?:level|concentration)?(mmol(?:per)?l|mg(?:per)?dl)?$/;

const withoutKey = (id: string): string => id.replace(/^(sub|ses)-/, "");

function unitsPerMmolPerL({ key, unit, heading }: Column, fileName: string): number {
  const stated = keyOf(unit ?? GLUCOSE_KEY.exec(key)?.[1] ?? "mM").replace("per", "");
  if (["mmoll", "mm"].includes(stated)) return 1;
  if (stated === "mgdl") return MG_PER_DL_PER_MMOL_PER_L;
  throw new InputError(`The unit of "${heading}" in ${fileName} is "${unit}", but must be mmol/L or mg/dL.`);
}

export async function readGlucoseTable(file: InputFile, idHeading: string): Promise<GlucoseLookUp> {
  if (!/glucose/i.test(await readText(file))) return () => undefined;
  const isId = ({ key }: Column): boolean => key === keyOf(idHeading);
  const table = await readTable(file, { isHeader: (columns) => columns.some(isId), expected: `"${idHeading}"` });
  const column = findColumn(table, ({ key }) => GLUCOSE_KEY.test(key));
  if (!column) return () => undefined;
  await takeSidecarUnits(file, [column]);
  const divisor = unitsPerMmolPerL(column, file.name);
  const { index } = findColumn(table, isId) as Column;
  return (id) => {
    const rows = table.rows.filter(({ cells }) => withoutKey(cells[index] ?? "") === withoutKey(id));
    if (rows.length > 1) throw new InputError(`${file.name} has ${rows.length} rows for ${id}.`);
    const [[value]] = readNumbers({ ...table, rows }, [column]);
    return Number.isFinite(value) ? value / divisor : undefined;
  };
}
