import { InputError } from "../core/errors.ts";
import { applicableName, type Inherited, parseBidsName } from "../formats/bids-names.ts";
import { fileStem, type InputFile } from "../formats/input-file.ts";

/** Folders, with "/" between their names. */
export interface FileTree {
  /** The sorted names in a folder, without hidden ones. Undefined where there is no such folder. */
  list(folder: string): Promise<string[] | undefined>;
  open(path: string, role: string): Promise<InputFile>;
}

export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** What a BIDS file inherits from the folders between its dataset's top and itself. A table replaces those above it. */
export async function findInherited(tree: FileTree, path: string, extension: string): Promise<Inherited | undefined> {
  const folders = path.split("/");
  const name = folders.pop() as string;
  const data = parseBidsName(name);
  const top = folders.lastIndexOf(`sub-${data?.entities.sub}`);
  if (!data || top < 0) return undefined;
  const sources = [];
  for (let depth = top; depth <= folders.length; depth++) {
    const folder = folders.slice(0, depth).join("/");
    const applicable = applicableName((await tree.list(folder)) ?? [], data, extension);
    if (applicable) sources.push(`${folder}/${applicable}`);
  }
  if (sources.length === 0) return undefined;
  return { name: fileStem(name) + extension, sources: extension === ".json" ? sources : sources.slice(-1) };
}

export const isPattern = (path: string): boolean => /\{\w+\}|\*/.test(path);

function matchesStars(name: string, pattern: string): boolean {
  const [first, ...middle] = pattern.split("*");
  const last = middle.pop() as string;
  let position = first.length;
  for (const part of middle) {
    const start = name.indexOf(part, position);
    if (start < 0) return false;
    position = start + part.length;
  }
  return name.startsWith(first) && name.slice(position).endsWith(last);
}

/** The paths that a pattern names, where {key} is one of `values`, and * is any part of one name. */
export async function expandPattern(
  tree: FileTree,
  pattern: string,
  values: Record<string, string>,
): Promise<string[]> {
  const filled = pattern.replace(/\{(\w+)\}/g, (placeholder, key) => {
    if (Object.hasOwn(values, key)) return values[key];
    throw new InputError(`This scan has no ${placeholder}, only {${Object.keys(values).join("}, {")}}.`);
  });
  const [first, ...segments] = filled.split("/");
  let paths = [first];
  let isSearching = false;
  for (const segment of segments) {
    isSearching ||= segment.includes("*");
    const isMatch = (name: string): boolean => (segment.includes("*") ? matchesStars(name, segment) : name === segment);
    const deeper = [];
    for (const path of paths) {
      const names = isSearching ? ((await tree.list(path)) ?? []).filter(isMatch) : [segment];
      deeper.push(...names.map((name) => `${path}/${name}`));
    }
    paths = deeper;
  }
  if (paths.length === 0) throw new InputError(`No file matches ${nameOf(filled)}.`);
  return paths;
}
