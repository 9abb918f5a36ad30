import { InputError } from "../core/errors.ts";
import { fileStem, type InputFile } from "./input-file.ts";
import { readNumbers, readTable, requireFilled, type TableKind } from "./table.ts";
import type { Column } from "./table-heading.ts";

/** In order of preference. BIDS has `index` and `name`; "label" may head either column. */
const NUMBER_KEYS = ["index", "id", "value", "number", "label"];
const NAME_KEYS = ["name", "region", "structure", "label"];

function labelColumns(columns: Column[]): [Column, Column] | undefined {
  const first = (keys: string[], taken?: Column): Column | undefined =>
    keys.flatMap((key) => columns.filter((column) => column.key === key && column !== taken))[0];
  const number = first(NUMBER_KEYS);
  const name = first(NAME_KEYS, number);
  return number && name && [number, name];
}

const LABEL_TABLE: TableKind = {
  isHeader: (columns) => labelColumns(columns) !== undefined,
  expected: 'the columns "index" and "name"',
};

/** Names by label, from the .tsv beside a label map. Empty where there is no such file. */
export async function readLabelNames(labelMap: InputFile): Promise<Map<number, string>> {
  const file = await labelMap.sibling(`${fileStem(labelMap.name)}.tsv`);
  const names = new Map<number, string>();
  if (!file) return names;
  const table = await readTable(file, LABEL_TABLE);
  const [numberColumn, nameColumn] = labelColumns(table.columns) as [Column, Column];
  const [labels] = readNumbers(table, [numberColumn]);
  requireFilled(table, numberColumn, labels);
  for (const [row, label] of labels.entries()) {
    if (names.has(label)) throw new InputError(`${file.name} names label ${label} twice.`);
    const name = table.rows[row].cells[nameColumn.index];
    if (name) names.set(label, name);
  }
  return names;
}
