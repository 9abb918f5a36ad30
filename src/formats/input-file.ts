import { InputError } from "../core/errors.ts";

/** A file or folder, on disk or dropped on a page. Readers see nothing else of the outside world. */
export interface InputFile {
  /** Without any folder. */
  name: string;
  size: number;
  /** All of it, or as much as there is from `start` to before `end`. */
  bytes(start?: number, end?: number): Promise<Uint8Array<ArrayBuffer>>;
  stream(): ReadableStream<Uint8Array<ArrayBuffer>>;
  /** The stream with its gzip undone, where the platform has a faster way than `DecompressionStream`. */
  gunzipped?(): ReadableStream<Uint8Array<ArrayBuffer>>;
  /** Another file in the same folder, such as a sidecar or a header's data. */
  sibling(name: string): Promise<InputFile | undefined>;
  /** Only a folder has this: every file in it, at any depth. A folder has no bytes of its own. */
  contents?(): Promise<InputFile[]>;
}

export type FileContents = string | Uint8Array<ArrayBuffer>;
/** What a command writes, by file name. */
export type OutputFiles = Record<string, FileContents>;

type MemoryFiles = Record<string, FileContents | Blob>;

/** Opens `path` among files held in memory, such as those that a simulation returns. Folders are separated by "/". */
export function memoryFile(files: MemoryFiles, path: string): InputFile {
  const blob = new Blob([files[path]]);
  const folder = path.slice(0, path.lastIndexOf("/") + 1);
  return {
    name: path.slice(folder.length),
    size: blob.size,
    bytes: async (start, end) => new Uint8Array(await blob.slice(start, end).arrayBuffer()),
    stream: () => blob.stream(),
    sibling: async (other) => (Object.hasOwn(files, folder + other) ? memoryFile(files, folder + other) : undefined),
  };
}

export function inputFolder(name: string, contents: () => Promise<InputFile[]>): InputFile {
  const refuse = (): never => {
    throw new InputError(`${name} is a folder, where a file is needed.`);
  };
  return { name, size: 0, bytes: async () => refuse(), stream: refuse, sibling: async () => undefined, contents };
}

/** All of `files` as one folder, such as a DICOM series dropped on a page. */
export function memoryFolder(files: MemoryFiles, name: string = "the folder"): InputFile {
  return inputFolder(name, async () => Object.keys(files).map((path) => memoryFile(files, path)));
}

export async function readText(file: InputFile): Promise<string> {
  return new TextDecoder().decode(await file.bytes());
}

/** "pet.nii.gz" gives "pet". */
export function fileStem(name: string): string {
  return name.replace(/(\.seg)?\.[^.]+?(\.gz)?$/i, "");
}
