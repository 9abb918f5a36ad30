import { InputError, requireIntegerInRange } from "../../core/errors.ts";
import type { VoxelArray } from "../../core/grid.ts";
import type { InputFile } from "../input-file.ts";
import { decodeVoxels, type VoxelType } from "../voxels.ts";

const WRITER = "unspill";
const MOST_HEADER_BYTES = 2 ** 20;
/** Some writers pad the data to whole blocks of this size. */
const BLOCK_BYTES = 2048;
const VOXEL_TYPES: Record<string, VoxelType> = {
  "unsigned 1": Uint8Array,
  "unsigned 2": Uint16Array,
  "unsigned 4": Uint32Array,
  "signed 1": Int8Array,
  "signed 2": Int16Array,
  "signed 4": Int32Array,
  "float 4": Float32Array,
  "float 8": Float64Array,
};

function normalKey(key: string): string {
  return key
    .toLowerCase()
    .replace(/[\s_!#;]/g, "")
    .replaceAll("center", "centre");
}

/** Keys ignore case, spaces, underscores and "!". Blocks for heads and windows repeat their keys. */
export class InterfileHeader {
  readonly name: string;
  readonly isSimind: boolean;
  readonly hasEnd: boolean = false;
  readonly #values = new Map<string, string[]>();

  constructor(name: string, text: string) {
    this.name = name;
    this.isSimind = /originating\s*system\s*:=\s*simind|;#\s*SIMIND|M Ljungberg/i.test(text);
    const hidden = new Map<string, string[]>();
    for (const line of text.replace(/\\\r?\n/g, "").split(/[\r\n]+/)) {
      const [key, rest] = line.trim().split(":=");
      if (rest === undefined) continue;
      this.hasEnd = normalKey(key) === "endofinterfile";
      if (this.hasEnd) break;
      const value = rest.split(";")[0].trim();
      // SIMIND hides real keys behind ";". Elsewhere that is a comment, and only ";#" marks an extension.
      const isHidden = key.startsWith(";");
      if (value === "" || (isHidden && !this.isSimind && !key.startsWith(";#"))) continue;
      const values = isHidden ? hidden : this.#values;
      if (!values.get(normalKey(key))?.push(value)) values.set(normalKey(key), [value]);
    }
    for (const [key, values] of hidden) if (!this.#values.has(key)) this.#values.set(key, values);
  }

  /** Every value of the first of `keys` that the header has. */
  all(...keys: string[]): string[] {
    return keys.map((key) => this.#values.get(normalKey(key))).find(Boolean) ?? [];
  }

  text(...keys: string[]): string | undefined {
    return this.all(...keys)[0];
  }

  /** One list for each time the key appears. A plain number is a list of one. */
  lists(...keys: string[]): number[][] {
    return this.all(...keys).map((text) => {
      const numbers = (text.match(/[^{},\s]+/g) ?? []).map(Number);
      if (numbers.length > 0 && numbers.every(Number.isFinite)) return numbers;
      throw new InputError(`"${keys[0]}" in ${this.name} is "${text.slice(0, 40)}", which is not a number.`);
    });
  }

  /** One number for each time the key appears. */
  numbers(...keys: string[]): number[] {
    return this.lists(...keys).map((list) => {
      if (list.length === 1) return list[0];
      throw new InputError(`"${keys[0]}" in ${this.name} must be one number, with a point for decimals.`);
    });
  }

  number(...keys: string[]): number | undefined {
    const [first, ...repeats] = this.numbers(...keys);
    if (repeats.every((repeat) => repeat === first)) return first;
    throw new InputError(`${this.name} gives different values for "${keys[0]}".`);
  }

  required(...keys: string[]): number {
    const value = this.number(...keys);
    if (value === undefined) throw new InputError(`${this.name} lacks "${keys[0]}".`);
    return value;
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    return text === undefined ? undefined : /^y/i.test(text);
  }

  pixelMm(axis: number): number {
    return this.required(`scaling factor (mm/pixel) [${axis}]`, `scale factor (mm/pixel) [${axis}]`);
  }

  get holdsProjections(): boolean {
    const status = this.text("process status");
    return status ? /acquired/i.test(status) : this.text("number of projections") !== undefined;
  }
}

/** Some writers leave out the closing line. But the keys that a cut loses have defaults, so a cut must not pass for that. */
function isWhole(header: InterfileHeader, text: string): boolean {
  if (header.hasEnd) return true;
  const hasAngles = header.text("start angle") !== undefined && header.text("direction of rotation") !== undefined;
  return text.endsWith("\n") && header.text("originating system") !== WRITER && (hasAngles || !header.holdsProjections);
}

export async function readInterfileHeader(file: InputFile): Promise<InterfileHeader> {
  const text = new TextDecoder().decode(await file.bytes(0, MOST_HEADER_BYTES));
  const header = new InterfileHeader(file.name, text);
  if (isWhole(header, text)) return header;
  throw new InputError(`${file.name} seems to be cut short. If it is whole, end it with "!END OF INTERFILE :=".`);
}

function voxelType(header: InterfileHeader): VoxelType {
  const format = header.text("number format") ?? "unsigned integer";
  const width = header.required("number of bytes per pixel");
  const Type = VOXEL_TYPES[`${format.toLowerCase().match(/unsigned|signed|float/)} ${width}`];
  if (Type) return Type;
  throw new InputError(`${header.name} has the number format "${format}" of ${width} bytes, which cannot be read.`);
}

type ValueReader = (first: number, count: number) => Promise<VoxelArray>;

/** The data file is looked for beside the header, whatever folder the header names: that is often another machine's. */
export async function openInterfileData(file: InputFile, header: InterfileHeader, count: number): Promise<ValueReader> {
  const dataName = header.text("name of data file")?.split(/[\\/]/).at(-1);
  if (!dataName) throw new InputError(`${file.name} lacks "name of data file".`);
  const dataFile = await file.sibling(dataName);
  if (!dataFile) throw new InputError(`${file.name} needs its data file ${dataName} in the same folder.`);
  const Type = voxelType(header);
  const offset =
    header.number("data offset in bytes", "data offset in bytes [1]") ??
    BLOCK_BYTES * (header.number("data starting block") ?? 0);
  const end =
    requireIntegerInRange(`The data offset in ${file.name}`, offset, 0, 2 ** 32) + count * Type.BYTES_PER_ELEMENT;
  if (dataFile.size !== end && dataFile.size !== Math.ceil(end / BLOCK_BYTES) * BLOCK_BYTES) {
    throw new InputError(`${dataName} holds ${dataFile.size} bytes, but ${file.name} describes ${end}.`);
  }
  const order = header.text("imagedata byte order") ?? "BIGENDIAN";
  if (!/^(little|big)[ _-]?endian$/i.test(order)) throw new InputError(`${file.name} has an unknown byte order.`);
  const byteOf = (value: number): number => offset + value * Type.BYTES_PER_ELEMENT;
  return async (first, length) =>
    decodeVoxels(await dataFile.bytes(byteOf(first), byteOf(first + length)), Type, /^little/i.test(order));
}

export type InterfileEntry = [key: string, value?: string | number | boolean | readonly number[]];

/** Entries without a value are left out; a heading has the value "". */
export function encodeInterfileHeader(entries: InterfileEntry[]): string {
  const lines = entries
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      if (typeof value === "boolean") return `${key} := ${value ? "Y" : "N"}`;
      const text = typeof value === "object" ? `{${value.join(", ")}}` : `${value}`.replace(/[\p{Cc};]/gu, " ");
      return `${key} := ${text}`.trim();
    });
  return ["!INTERFILE :=", ...lines, "!END OF INTERFILE :=", ""].join("\n");
}

/** The entries that open every header that we write. */
export function dataEntries(dataName: string, isUint16: boolean): InterfileEntry[] {
  return [
    ["!imaging modality", "nucmed"],
    ["!originating system", WRITER],
    ["!version of keys", "3.3"],
    ["!GENERAL DATA", ""],
    ["!data offset in bytes", 0],
    ["!name of data file", dataName],
    ["!GENERAL IMAGE DATA", ""],
    ["!type of data", "Tomographic"],
    ["imagedata byte order", "LITTLEENDIAN"],
    ["!number format", isUint16 ? "unsigned integer" : "float"],
    ["!number of bytes per pixel", isUint16 ? 2 : 4],
  ];
}
