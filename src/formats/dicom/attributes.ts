import type { DataSet, Element } from "dicom-parser";
import { InputError } from "../../core/errors.ts";
import { parseLocalTime } from "../local-time.ts";
import { type Keyword, TAGS } from "./tags.ts";

const BINARY_NUMBERS: Record<
  string,
  [bytes: number, read: "uint16" | "int16" | "uint32" | "int32" | "float" | "double"]
> = {
  US: [2, "uint16"],
  SS: [2, "int16"],
  UL: [4, "uint32"],
  SL: [4, "int32"],
  FL: [4, "float"],
  FD: [8, "double"],
};
const PARSER_TAGS = Object.fromEntries(
  Object.entries(TAGS).map(([keyword, entry]) => [keyword, `x${entry.slice(0, 8)}`]),
);

/** A DICOM data set or sequence item. An empty attribute, as anonymisers leave them, counts as absent. */
export class Attributes {
  readonly fileName: string;
  readonly #dataSet: DataSet;
  readonly #decoder: TextDecoder;

  /** @internal The parser's types need Node's, so they stay out of the published ones. */
  constructor(fileName: string, dataSet: DataSet, decoder: TextDecoder) {
    this.fileName = fileName;
    this.#dataSet = dataSet;
    this.#decoder = decoder;
  }

  /** @internal */
  element(keyword: Keyword): Element | undefined {
    const element = this.#dataSet.elements[PARSER_TAGS[keyword]];
    return element?.length > 0 ? element : undefined;
  }

  text(keyword: Keyword): string | undefined {
    const element = this.element(keyword);
    const bytes = element && this.#dataSet.byteArray.subarray(element.dataOffset, element.dataOffset + element.length);
    return (bytes && this.#decoder.decode(bytes).replaceAll("\0", "").trim()) || undefined;
  }

  texts(keyword: Keyword): string[] {
    return (
      this.text(keyword)
        ?.split("\\")
        .map((text) => text.trim()) ?? []
    );
  }

  numbers(keyword: Keyword): number[] {
    const element = this.element(keyword);
    if (!element) return [];
    const binary = BINARY_NUMBERS[element.vr && element.vr !== "UN" ? element.vr : TAGS[keyword].slice(9)];
    const numbers = [];
    if (binary) {
      for (let index = 0; (index + 1) * binary[0] <= element.length; index++)
        numbers.push(this.#dataSet[binary[1]](element.tag, index) as number);
    } else for (const text of this.text(keyword)?.split("\\") ?? []) if (text.trim()) numbers.push(Number(text));
    if (numbers.every(Number.isFinite)) return numbers;
    throw new InputError(`${keyword} in ${this.fileName} is not a number.`);
  }

  number(keyword: Keyword): number | undefined {
    return this.numbers(keyword)[0];
  }

  /** Exactly `count` numbers. */
  required(keyword: Keyword, count: number): number[] {
    const numbers = this.numbers(keyword);
    if (numbers.length === count) return numbers;
    throw new InputError(
      numbers.length === 0
        ? `${this.fileName} lacks ${keyword}.`
        : `${keyword} in ${this.fileName} has ${numbers.length} values, where ${count} are needed.`,
    );
  }

  items(keyword: Keyword): Attributes[] {
    const items = this.element(keyword)?.items ?? [];
    return items.map((item) => new Attributes(this.fileName, item.dataSet as DataSet, this.#decoder));
  }

  item(keyword: Keyword): Attributes | undefined {
    const dataSet = this.element(keyword)?.items?.[0]?.dataSet;
    return dataSet && new Attributes(this.fileName, dataSet, this.#decoder);
  }

  /** Seconds on the scanner's clock. */
  dateTime(keyword: Keyword): number | undefined {
    const text = this.text(keyword);
    return parseLocalTime(text?.slice(0, 8), text?.slice(8));
  }
}
