import { InputError } from "../core/errors.ts";

/** A file or folder, on disk or dropped on a page. Readers see nothing else of the outside world. */
export interface InputFile {
  /** Without any folder. */
  name: string;
  /** As the user would type it. For messages only: it must never reach a result. */
  path: string;
  size: number;
  /** All of it, or as much as there is from `start` to before `end`. They may be put `into` a given array. */
  bytes(start?: number, end?: number, into?: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>>;
  stream(): ReadableStream<Uint8Array<ArrayBuffer>>;
  /**
   * The gzip stream that begins at `start`, undone, where the platform has a faster way than `DecompressionStream`.
   * A chunk lasts only until the next is asked for.
   */
  gunzipped?(start: number): ReadableStream<Uint8Array<ArrayBuffer>>;
  /** Another file in the same folder, such as a sidecar or a header's data. */
  sibling(name: string): Promise<InputFile | undefined>;
  /** The other files in the same folder, such as the rest of a DICOM series. */
  neighbours(): Promise<InputFile[]>;
  /** Only a folder has this: every file in it, at any depth. A folder has no bytes of its own. */
  contents?(): Promise<InputFile[]>;
}

export type FileContents = string | Uint8Array<ArrayBuffer>;
/** What a command writes, by file name. */
export type OutputFiles = Record<string, FileContents>;
/** As `OutputFiles`, for outputs too large to hold. The streams must be read in order, and once. */
export type StreamedFiles = Record<string, FileContents | AsyncIterable<Uint8Array<ArrayBuffer>>>;

type MemoryFiles = Record<string, FileContents | Blob>;

/** Opens `path` among files held in memory, such as those that a simulation returns. Folders are separated by "/". */
export function memoryFile(files: MemoryFiles, path: string): InputFile {
  const contents = files[path];
  // Wrapping a browser's file again costs a call to another process.
  const blob = contents instanceof Blob ? contents : new Blob([contents]);
  const folder = path.slice(0, path.lastIndexOf("/") + 1);
  return {
    name: path.slice(folder.length),
    path,
    size: blob.size,
    bytes: async (start, end) => new Uint8Array(await blob.slice(start, end).arrayBuffer()),
    stream: () => blob.stream(),
    sibling: async (other) => (Object.hasOwn(files, folder + other) ? memoryFile(files, folder + other) : undefined),
    neighbours: async () =>
      Object.keys(files)
        .filter((other) => other !== path && other.startsWith(folder) && !other.includes("/", folder.length))
        .map((other) => memoryFile(files, other)),
  };
}

export function inputFolder(name: string, contents: () => Promise<InputFile[]>): InputFile {
  const refuse = (): never => {
    throw new InputError(`${name} is a folder, where a file is needed.`);
  };
  return {
    name,
    path: name,
    neighbours: async () => [],
    size: 0,
    bytes: async () => refuse(),
    stream: refuse,
    sibling: async () => undefined,
    contents,
  };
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

/** Reads every stream to its end, for callers that have no disk to write to. */
export async function gatherFiles(files: StreamedFiles): Promise<OutputFiles> {
  const gathered: OutputFiles = {};
  for (const [name, contents] of Object.entries(files)) {
    if (typeof contents === "string" || contents instanceof Uint8Array) gathered[name] = contents;
    else {
      const chunks = [];
      for await (const chunk of contents) chunks.push(chunk);
      gathered[name] = new Uint8Array(await new Blob(chunks).arrayBuffer());
    }
  }
  return gathered;
}
