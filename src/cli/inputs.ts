import { closeSync, createReadStream, existsSync, openSync, readSync, statSync } from "node:fs";
import { access, constants, readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { Readable } from "node:stream";
import { InputError } from "../core/errors.ts";
import { type InputFile, inputFolder } from "../formats/input-file.ts";
import { JobInputs } from "../jobs/inputs.ts";
import { sha256Ahead, sha256OfFile } from "./checksums.ts";
import { gunzipFile } from "./zlib.ts";

const CHUNK_BYTES = 2 ** 20;
/** Less is hashed in the time that a thread takes to start. */
const LEAST_BYTES_HASHED_AHEAD = 2 ** 25;
const MOST_BYTES_PER_READ = 2 ** 30;
/** A total-body dynamic PET series has about 70,000 files. */
const MOST_FOLDER_ENTRIES = 200_000;

function unreadable(role: string, path: string, cause: NodeJS.ErrnoException): InputError {
  const reason = cause.code === "ENOENT" ? "there is no such file" : cause.code;
  return new InputError(`Cannot read the ${role} from ${path}: ${reason}.`, { cause });
}

/** Synchronous, because a DICOM series is thousands of small files and a hop to the thread pool costs more than each. */
function readRange(path: string, start: number, end: number, into?: Uint8Array<ArrayBuffer>): Uint8Array<ArrayBuffer> {
  const length = Math.max(0, end - start);
  const bytes = into?.subarray(0, length) ?? new Uint8Array(Buffer.allocUnsafeSlow(length).buffer);
  const descriptor = openSync(path, "r");
  try {
    let filled = 0;
    while (filled < bytes.length) {
      const count = readSync(
        descriptor,
        bytes,
        filled,
        Math.min(bytes.length - filled, MOST_BYTES_PER_READ),
        start + filled,
      );
      if (count === 0) break;
      filled += count;
    }
    return bytes.subarray(0, filled);
  } finally {
    closeSync(descriptor);
  }
}

/** Hidden entries are left out, and links to folders are not followed. */
async function listFiles(root: string, isDeep: boolean): Promise<{ path: string; size: number }[]> {
  const files = [];
  const folders = [root];
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (entry.name.startsWith(".")) continue;
      const path = join(folder, entry.name);
      const status = entry.isSymbolicLink()
        ? await stat(path).catch(() => undefined)
        : statSync(path, { throwIfNoEntry: false });
      if (entry.isDirectory() && isDeep) folders.push(path);
      else if (status?.isFile()) files.push({ path, size: status.size });
      if (files.length + folders.length > MOST_FOLDER_ENTRIES) {
        throw new InputError(`${root} holds more than ${MOST_FOLDER_ENTRIES} files. Give the folder of one study.`);
      }
    }
  }
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}

async function listFolder(folder: string, isDeep: boolean, role: string): Promise<InputFile[]> {
  const files = await listFiles(folder, isDeep).catch((cause) =>
    Promise.reject(cause instanceof InputError ? cause : unreadable(role, folder, cause)),
  );
  return files.map(({ path, size }) => diskFile(path, size, role));
}

function diskFile(path: string, size: number, role: string): InputFile {
  return {
    name: basename(path),
    path,
    size,
    bytes: async (start = 0, end = size, into) => {
      try {
        return readRange(path, start, Math.min(end, size), into);
      } catch (cause) {
        throw unreadable(role, path, cause as NodeJS.ErrnoException);
      }
    },
    stream: () =>
      Readable.toWeb(createReadStream(path, { highWaterMark: CHUNK_BYTES })) as ReturnType<InputFile["stream"]>,
    gunzipped: (start) => gunzipFile(path, start, size),
    sibling: async (name) => {
      const siblingPath = join(dirname(path), basename(name));
      const status = await stat(siblingPath).catch(() => undefined);
      return status?.isFile() ? diskFile(siblingPath, status.size, role) : undefined;
    },
    neighbours: async () =>
      (await listFolder(dirname(path), false, role)).filter(({ name }) => name !== basename(path)),
  };
}

/** Opens files and folders on disk and remembers them, for the provenance and so that no output replaces one. */
export class Inputs extends JobInputs {
  #sumsAhead?: () => Promise<Map<string, string>>;

  override anticipateChecksums(): void {
    const paths = this.paths();
    const bytes = paths.reduce((total, path) => total + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);
    if (bytes > LEAST_BYTES_HASHED_AHEAD) this.#sumsAhead = sha256Ahead(paths);
  }

  has(path: string): boolean {
    return existsSync(path);
  }

  protected async locate(path: string, role: string): Promise<InputFile> {
    const status = await access(path, constants.R_OK)
      .then(() => stat(path))
      .catch((cause) => Promise.reject(unreadable(role, path, cause)));
    if (status.isDirectory()) return inputFolder(basename(resolve(path)), () => listFolder(path, true, role));
    if (status.isFile()) return diskFile(path, status.size, role);
    throw new InputError(`Cannot read the ${role} from ${path}: it is not a file.`);
  }

  protected resolve(path: string): string {
    return resolve(path);
  }

  protected async sha256(path: string): Promise<string> {
    return (await this.#sumsAhead?.())?.get(path) ?? sha256OfFile(path);
  }
}
