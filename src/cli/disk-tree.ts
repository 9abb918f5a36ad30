import { readdir } from "node:fs/promises";
import { resolve, sep } from "node:path";
import type { FileTree } from "../cohort/file-tree.ts";
import { InputError } from "../core/errors.ts";
import { Inputs } from "./inputs.ts";

/** With "/" between its names on every system. */
export const absolutePath = (path: string): string => resolve(path).replaceAll(sep, "/");

async function list(folder: string): Promise<string[] | undefined> {
  try {
    return (await readdir(`${folder}/`)).filter((name) => !name.startsWith(".")).sort();
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new InputError(`Cannot read the folder ${folder}: ${code}.`, { cause });
  }
}

/** Lists each folder once, however many scans inherit from it. */
export function diskTree(): FileTree {
  const listings = new Map<string, ReturnType<typeof list>>();
  return {
    list: (folder) => {
      const listing = listings.get(folder) ?? list(folder);
      listings.set(folder, listing);
      return listing;
    },
    open: (path, role) => new Inputs().open(path, role),
  };
}
