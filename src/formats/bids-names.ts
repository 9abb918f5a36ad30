// BIDS file names, and its inheritance principle.
import { InputError } from "../core/errors.ts";
import { type InputFile, memoryFile, readText } from "./input-file.ts";

export interface BidsName {
  /** In the name's order, such as { sub: "01", trc: "FDG" }. */
  entities: Record<string, string>;
  suffix: string;
  /** With its dot: ".nii.gz". */
  extension: string;
}

/** A companion that a file inherits. `sources` are paths, from the top of the dataset down. */
export interface Inherited {
  name: string;
  sources: string[];
}

const NAME = /^((?:[a-z]+-[a-zA-Z\d+]+_)*)([a-zA-Z\d]+)((?:\.[a-z]+)+)$/;
export const MOST_SIDECAR_BYTES: number = 2 ** 24;

export function parseBidsName(name: string): BidsName | undefined {
  const [, pairs, suffix, extension] = NAME.exec(name) ?? [];
  if (!suffix) return undefined;
  const entities = pairs.split("_").filter(Boolean);
  return { entities: Object.fromEntries(entities.map((pair) => pair.split("-"))), suffix, extension };
}

/** Whether `data` has every entity of `metadata`, apart from those that are `free`. */
export function appliesTo(metadata: BidsName, data: BidsName, free: string[] = []): boolean {
  return Object.entries(metadata.entities).every(([key, value]) => free.includes(key) || data.entities[key] === value);
}

export const entityCount = ({ entities }: BidsName): number => Object.keys(entities).length;

/** The one file among a folder's `names` that holds metadata for `data`. A file of the very same name outranks others. */
export function applicableName(names: string[], data: BidsName, extension: string): string | undefined {
  const applicable = names.flatMap((name) => {
    const parsed = name.endsWith(data.suffix + extension) ? parseBidsName(name) : undefined;
    return parsed?.suffix === data.suffix && appliesTo(parsed, data) ? [{ name, count: entityCount(parsed) }] : [];
  });
  const own = applicable.find(({ count }) => count === entityCount(data));
  if (own || applicable.length < 2) return (own ?? applicable[0])?.name;
  throw new InputError(
    `${applicable[0].name} and ${applicable[1].name} both apply, but BIDS allows only one in a folder. Merge them.`,
  );
}

async function readObject(file: InputFile): Promise<object> {
  if (file.size > MOST_SIDECAR_BYTES) throw new InputError(`${file.name} is too large to be a BIDS sidecar.`);
  const text = await readText(file);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new InputError(`${file.name} is not valid JSON.`, { cause });
  }
}

/** `file`, with what it inherits in place of the companion beside it. In JSON, keys lower down replace those above. */
export function withInherited(
  file: InputFile,
  { name, sources }: Inherited,
  open: (path: string) => Promise<InputFile>,
): InputFile {
  const inherit = async (): Promise<InputFile> => {
    if (sources.length === 1) return open(sources[0]);
    let merged = {};
    for (const source of sources) merged = { ...merged, ...(await readObject(await open(source))) };
    return memoryFile({ [name]: JSON.stringify(merged) }, name);
  };
  return { ...file, sibling: (other) => (other === name ? inherit() : file.sibling(other)) };
}
