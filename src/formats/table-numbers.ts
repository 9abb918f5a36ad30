import { InputError } from "../core/errors.ts";

export type DecimalMark = "." | ",";

const MISSING = /^(|n\/?a|#n\/a|nan|null|\.|-|–)$/i;
/** A number with each decimal mark, where the other mark may group thousands. */
const NUMBER: Record<DecimalMark, RegExp> = {
  ".": /^[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i,
  ",": /^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?$/i,
};

/** Spreadsheets may show a true minus sign, and group thousands with a space or an apostrophe. */
function plainDigits(cell: string): string {
  return cell.replace("−", "-").replace(/(?<=^[+-]?\d{1,3}(?:[\s'’]\d{3}){0,4})[\s'’](?=\d{3}(?!\d))/g, "");
}

export function isMissing(cell: string): boolean {
  return MISSING.test(cell);
}

export function looksNumeric(cell: string): boolean {
  return Object.values(NUMBER).some((pattern) => pattern.test(plainDigits(cell)));
}

/** Undefined where the cell is not a finite number. */
export function parseDecimal(cell: string, mark: DecimalMark): number | undefined {
  const digits = plainDigits(cell);
  if (!NUMBER[mark].test(digits)) return undefined;
  const value = Number(digits.replaceAll(mark === "." ? "," : ".", "").replace(",", "."));
  return Number.isFinite(value) ? value : undefined;
}

/** "0,5" settles the mark for a whole table. "1,234" does not, and a wrong guess there is a factor of 1000. */
export function findDecimalMark(cells: string[], delimiter: string, fileName: string): DecimalMark {
  const marked = cells.filter((cell) => /[.,]/.test(cell) && looksNumeric(cell)).map(plainDigits);
  const point = marked.find((cell) => !NUMBER[","].test(cell));
  const comma = marked.find((cell) => !NUMBER["."].test(cell));
  if (point && comma) {
    throw new InputError(`${fileName} mixes decimal points (${point}) and decimal commas (${comma}). Use one.`);
  }
  if (point || comma) return point ? "." : ",";
  const usual = delimiter === ";" ? "," : ".";
  const doubtful = marked.find((cell) => !cell.includes(usual));
  if (doubtful) {
    throw new InputError(
      `In ${fileName}, ${doubtful} may hold a decimal mark or a thousands separator. ` +
        "Save it with decimal points and no thousands separators, as a tab- or comma-separated file.",
    );
  }
  return usual;
}
