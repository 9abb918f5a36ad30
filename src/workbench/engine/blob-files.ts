// Dropped files as the library's inputs. Each read is a call to another process, which takes longer than parsing a DICOM
// slice. So a series is read twice at most: the files' starts to sort them, and then each whole, for pixels and checksum.
import { FIRST_READ_BYTES } from "../../formats/dicom/file.ts";
import { type InputFile, memoryFile } from "../../formats/input-file.ts";
import { sha256Hex } from "../../formats/sha256.ts";
import { gunzipAside, sha256Aside } from "./aside.ts";

/** By path within the drop. */
export type DroppedFiles = Record<string, Blob>;

/** Their starts fill 330 MB. */
const MOST_FILES_KEPT = 20_000;
const LARGEST_SLICE_BYTES = 2 ** 21;
/** The browser's own digest is five times as fast, but takes no stream. */
const MOST_BYTES_AT_ONCE = 2 ** 30;

/** A smaller file is unpacked before a thread has started. */
const LEAST_BYTES_ASIDE = 2 ** 22;

const starts = new WeakMap<Blob, ArrayBuffer>();
const checksums = new WeakMap<Blob, string | Promise<string>>();

async function readWhole(blob: Blob): Promise<ArrayBuffer> {
  const whole = await blob.arrayBuffer();
  checksums.set(blob, await sha256Hex(whole));
  return whole;
}

export async function blobChecksum(blob: Blob): Promise<string> {
  if (!checksums.has(blob)) {
    if (blob.size > MOST_BYTES_AT_ONCE) checksums.set(blob, sha256Aside(blob));
    else await readWhole(blob);
  }
  return checksums.get(blob) as string;
}

/** A file that a job is about to read. A slow checksum starts now, and its failure is raised where it is asked for. */
export function openBlob(files: DroppedFiles, path: string): InputFile {
  const [file, blob] = [memoryFile(files, path), files[path]];
  if (blob.size > MOST_BYTES_AT_ONCE) blobChecksum(blob).catch(() => {});
  return blob.size < LEAST_BYTES_ASIDE ? file : { ...file, gunzipped: (start) => gunzipAside(blob.slice(start)) };
}

function withFewReads(file: InputFile, blob: Blob): InputFile {
  const bytes: InputFile["bytes"] = async (start = 0, end = blob.size) => {
    if (Math.min(end, blob.size) <= FIRST_READ_BYTES) {
      const first = starts.get(blob) ?? (await blob.slice(0, FIRST_READ_BYTES).arrayBuffer());
      starts.set(blob, first);
      return new Uint8Array(first.slice(start, end));
    }
    if (start === 0 || blob.size > LARGEST_SLICE_BYTES || checksums.has(blob)) return file.bytes(start, end);
    return new Uint8Array(await readWhole(blob)).subarray(start, end);
  };
  return { ...file, bytes };
}

export function openBlobs(files: DroppedFiles, paths: string[] = Object.keys(files)): InputFile[] {
  const opened = paths.map((path) => memoryFile(files, path));
  return paths.length > MOST_FILES_KEPT ? opened : opened.map((file) => withFewReads(file, files[file.path]));
}
