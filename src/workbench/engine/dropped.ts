import { type IdentifiedFile, identifyFiles } from "../../formats/identify.ts";
import { type InputFile, inputFolder, type OutputFiles } from "../../formats/input-file.ts";
import { JobInputs } from "../../jobs/inputs.ts";
import type { Input, Item } from "../analysis/analysis.ts";
import { blobChecksum, type DroppedFiles, openBlob, openBlobs } from "./blob-files.ts";

/** Opens an analysis's items by their first path, and the files that the page made by their names. */
export class DroppedInputs extends JobInputs {
  readonly #files: DroppedFiles;
  readonly #items: Item[];

  constructor(files: DroppedFiles, inputs: Input[] = [], made: OutputFiles = {}) {
    super();
    const blobs = Object.entries(made).map(([name, contents]) => [name, new Blob([contents])]);
    this.#files = { ...files, ...Object.fromEntries(blobs) };
    this.#items = inputs.map(({ item }) => item);
  }

  has(path: string): boolean {
    return Object.hasOwn(this.#files, path);
  }

  /** Only an export needs them, so an estimate does not wait. */
  override async checksums(): ReturnType<JobInputs["checksums"]> {
    return [];
  }

  checksumsForExport(): ReturnType<JobInputs["checksums"]> {
    return super.checksums();
  }

  protected async locate(path: string): Promise<InputFile> {
    const series = this.#items.find(({ isSeries, paths }) => isSeries && paths[0] === path);
    if (!series) return openBlob(this.#files, path);
    return inputFolder(series.shownPath, async () => openBlobs(this.#files, series.paths));
  }

  protected resolve(path: string): string {
    return path;
  }

  protected sha256(path: string): Promise<string> {
    return blobChecksum(this.#files[path]);
  }
}

const parentOf = (path: string): string => path.slice(0, path.slice(0, -1).lastIndexOf("/") + 1);

/** A series is named by its folder, unless the command line would find a rival there. Any one slice then names it. */
function shownPathOf(item: IdentifiedFile, all: IdentifiedFile[]): string {
  if (item.paths.length === 1 || !item.file.contents) return item.paths[0];
  let folder = parentOf(item.paths[0]);
  while (!item.paths.every((path) => path.startsWith(folder))) folder = parentOf(folder);
  const isRival = (other: IdentifiedFile): boolean =>
    other !== item && (other.role === item.role || item.role === "volume") && other.paths[0].startsWith(folder);
  return all.some(isRival) ? item.paths[0] : folder || "./";
}

export async function identifyItems(files: DroppedFiles): Promise<Item[]> {
  const all = await identifyFiles(inputFolder("the folder", async () => openBlobs(files)));
  return all.map((item) => {
    const { role, paths, summary, problem, file } = item;
    return { role, paths, summary, problem, isSeries: file.contents !== undefined, shownPath: shownPathOf(item, all) };
  });
}
