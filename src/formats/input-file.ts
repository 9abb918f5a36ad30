/** A file on disk or dropped on a page. Readers see nothing else of the outside world. */
export interface InputFile {
  /** Without any folder. */
  name: string;
  size: number;
  bytes(): Promise<Uint8Array<ArrayBuffer>>;
  stream(): ReadableStream<Uint8Array<ArrayBuffer>>;
  /** Another file in the same folder, such as a sidecar or a header's data. */
  sibling(name: string): Promise<InputFile | undefined>;
}

export type FileContents = string | Uint8Array<ArrayBuffer>;
/** What a command writes, by file name. */
export type OutputFiles = Record<string, FileContents>;

/** Opens `name` among files held in memory, such as those that a simulation returns. */
export function memoryFile(files: Record<string, FileContents | Blob>, name: string): InputFile {
  const blob = new Blob([files[name]]);
  return {
    name,
    size: blob.size,
    bytes: async () => new Uint8Array(await blob.arrayBuffer()),
    stream: () => blob.stream(),
    sibling: async (other) => (Object.hasOwn(files, other) ? memoryFile(files, other) : undefined),
  };
}

export async function readText(file: InputFile): Promise<string> {
  return new TextDecoder().decode(await file.bytes());
}

/** "pet.nii.gz" gives "pet". */
export function fileStem(name: string): string {
  return name.replace(/(\.seg)?\.[^.]+?(\.gz)?$/i, "");
}
