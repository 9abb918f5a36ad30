import { greatest } from "d3-array";
import Papa from "papaparse";
import { InputError } from "../core/errors.ts";
import type { InputFile } from "./input-file.ts";

/** A day of blood sampled each second takes 3 MB, and 2,000 regions in 500 frames take 20 MB. */
const LARGEST_TABLE_BYTES = 32 * 2 ** 20;
const LARGEST_WORKBOOK_BYTES = 4 * LARGEST_TABLE_BYTES;
const DELIMITERS = ["\t", ";", ",", "|", " "];
const STARTS_WITH_NUMBER = /^[\s"]*[+-]?[.,]?\d/;
/** Such as "2025 cohort". */
const STARTS_WITH_PHRASE = /^[^\s;,|]+ +\p{L}/u;
/** Neither a column headed "#" nor a spreadsheet's error, such as "#DIV/0!", starts a comment. */
const COMMENT = /^#(?![\t;,|]|N\/A|[A-Z/0]+[!?])/;

/** One text file, or one sheet of a workbook. Cells are trimmed, and rows keep their numbers. */
export interface Sheet {
  rows: string[][];
  /** Empty for a workbook, whose numbers are never ambiguous. */
  delimiter: string;
}

/**
 * The first delimiter that most rows of numbers hold. Papa's own guess counts titles and decimal commas too, and so
 * can split "0,5;1,5" at the commas.
 */
function findDelimiter(lines: string[]): string {
  const numeric = lines.filter((line) => STARTS_WITH_NUMBER.test(line) && !STARTS_WITH_PHRASE.test(line));
  const sample = (numeric.length > 0 ? numeric : lines).slice(0, 200).map((line) => line.replace(/"[^"]*"/g, "x"));
  const count = (delimiter: string): number => sample.filter((line) => line.includes(delimiter)).length;
  const most = count(greatest(DELIMITERS, count) as string);
  return DELIMITERS.find((delimiter) => 2 * count(delimiter) > most) ?? "\t";
}

/** Where nothing but comments stands above the numbers, the last is the header, as NumPy writes it. */
function blankComments(lines: string[]): string[] {
  const first = lines.findIndex((line) => line.trim() !== "" && !COMMENT.test(line));
  const header = STARTS_WITH_NUMBER.test(lines[first] ?? "") ? first - 1 : -1;
  return lines.map((line, index) => (COMMENT.test(line) ? (index === header ? line.slice(1) : "") : line));
}

function splitText(text: string, fileName: string): Sheet {
  if (text.includes("\0")) throw new InputError(`${fileName} is not UTF-8 text. Save it as "CSV UTF-8" or as xlsx.`);
  const lines = blankComments(text.split(/\r\n?|\n/));
  const delimiter = findDelimiter(lines);
  if (delimiter === " ") {
    // A unit in brackets stays with its column's name.
    return { rows: lines.map((line) => line.trim().split(/(?<!\s)\s+(?![\s([])/)), delimiter };
  }
  const { data, errors } = Papa.parse<string[]>(lines.join("\n"), { delimiter, newline: "\n" });
  if (errors.length > 0) throw new InputError(`Row ${(errors[0].row ?? 0) + 1} of ${fileName}: ${errors[0].message}.`);
  return { rows: data.map((row) => row.map((cell) => cell.trim())), delimiter };
}

async function unpackWorkbook(bytes: Uint8Array<ArrayBuffer>): Promise<{ data: unknown[][] }[]> {
  const [{ unzipSync }, workbooks] = await Promise.all([import("fflate"), import("read-excel-file/universal")]);
  let unpackedBytes = 0;
  const measure = ({ originalSize }: { originalSize: number }): boolean => {
    unpackedBytes += originalSize;
    return false;
  };
  unzipSync(bytes, { filter: measure });
  if (unpackedBytes > LARGEST_WORKBOOK_BYTES)
    throw new Error(`it unpacks to over ${LARGEST_WORKBOOK_BYTES / 2 ** 20} MB`);
  return workbooks.default(new Blob([bytes]));
}

async function splitWorkbook(bytes: Uint8Array<ArrayBuffer>, fileName: string): Promise<Sheet[]> {
  const sheets = await unpackWorkbook(bytes).catch((cause: Error) => {
    throw new InputError(`${fileName} is not a readable xlsx workbook: ${cause.message}.`, { cause });
  });
  const toText = (cell: unknown): string => (cell instanceof Date ? cell.toJSON() : String(cell ?? "")) ?? "";
  return sheets.map(({ data }) => ({ rows: data.map((row) => row.map(toText)), delimiter: "" }));
}

/** Workbooks are known by their first bytes, because people save them under PMOD's extensions too. */
export async function readSheets(file: InputFile): Promise<Sheet[]> {
  if (file.size > LARGEST_TABLE_BYTES) {
    throw new InputError(`${file.name} is larger than ${LARGEST_TABLE_BYTES / 2 ** 20} MB, the limit for a table.`);
  }
  const bytes = await file.bytes();
  const text = new TextDecoder().decode(bytes);
  return text.startsWith("PK\u0003\u0004") ? splitWorkbook(bytes, file.name) : [splitText(text, file.name)];
}
