import { createHash } from "node:crypto";
import { closeSync, createReadStream, openSync, readSync, statSync } from "node:fs";
import { access, constants, readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { Readable } from "node:stream";
import { InputError } from "../core/errors.ts";
import { SNIFF_BYTES } from "../formats/file-kind.ts";
import { type InputFile, inputFolder } from "../formats/input-file.ts";
import { gunzipFile } from "./zlib.ts";

const CHUNK_BYTES = 2 ** 20;
const MOST_BYTES_PER_READ = 2 ** 30;
/** A total-body dynamic PET series has about 70,000 files. */
const MOST_FOLDER_ENTRIES = 200_000;

function unreadable(role: string, path: string, cause: NodeJS.ErrnoException): InputError {
  const reason = cause.code === "ENOENT" ? "there is no such file" : cause.code;
  return new InputError(`Cannot read the ${role} from ${path}: ${reason}.`, { cause });
}

/** Synchronous, because a DICOM series is thousands of small files and a hop to the thread pool costs more than each. */
function readRange(path: string, start: number, end: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(Buffer.allocUnsafeSlow(Math.max(0, end - start)).buffer);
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
async function filesUnder(root: string): Promise<{ path: string; size: number }[]> {
  const files = [];
  const folders = [root];
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (entry.name.startsWith(".")) continue;
      const path = join(folder, entry.name);
      const status = statSync(path, { throwIfNoEntry: false });
      if (entry.isDirectory()) folders.push(path);
      else if (status?.isFile()) files.push({ path, size: status.size });
      if (files.length + folders.length > MOST_FOLDER_ENTRIES) {
        throw new InputError(`${root} holds more than ${MOST_FOLDER_ENTRIES} files. Give the folder of one study.`);
      }
    }
  }
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}

async function sha256(path: string): Promise<string> {
  const hash = createHash("sha256");
  for (let start = 0, size = statSync(path).size; start < size; start += CHUNK_BYTES) {
    hash.update(readRange(path, start, Math.min(size, start + CHUNK_BYTES)));
  }
  return hash.digest("hex");
}

/** Opens files and folders on disk and remembers them, for the provenance and so that no output replaces one. */
export class Inputs {
  /** By absolute path. */
  readonly roles = new Map<string, string>();
  /** By each folder's absolute path: its files, less those of which readers saw only enough to pass them over. */
  readonly #usedInFolder = new Map<string, Set<string>>();

  /** `role` names the file in the provenance and in messages, such as "projections". */
  async open(path: string, role: string): Promise<InputFile> {
    const status = await access(path, constants.R_OK)
      .then(() => stat(path))
      .catch((cause) => Promise.reject(unreadable(role, path, cause)));
    if (!status.isFile() && !status.isDirectory()) {
      throw new InputError(`Cannot read the ${role} from ${path}: it is not a file.`);
    }
    this.roles.set(resolve(path), role);
    return status.isFile() ? this.#file(path, status.size, role) : this.#folder(path, role);
  }

  /** Every file that was opened, by itself or in a folder. */
  paths(): string[] {
    return [...this.roles.keys()].flatMap((path) => [...(this.#usedInFolder.get(path) ?? [path])]);
  }

  /** A folder's checksum is that of its files' sorted checksums, so it does not depend on their names. */
  async checksums(): Promise<{ role: string; sha256: string }[]> {
    const checksums = [];
    for (const [path, role] of this.roles) {
      const members = this.#usedInFolder.get(path);
      const parts = (await Promise.all([...(members ?? [path])].map(sha256))).sort();
      checksums.push({ role, sha256: members ? createHash("sha256").update(parts.join("")).digest("hex") : parts[0] });
    }
    return checksums;
  }

  #file(path: string, size: number, role: string, onUse?: () => void): InputFile {
    return {
      name: basename(path),
      size,
      bytes: async (start = 0, end = size) => {
        if (start > 0 || end > SNIFF_BYTES) onUse?.();
        try {
          return readRange(path, start, Math.min(end, size));
        } catch (cause) {
          throw unreadable(role, path, cause as NodeJS.ErrnoException);
        }
      },
      stream: () =>
        Readable.toWeb(createReadStream(path, { highWaterMark: CHUNK_BYTES })) as ReturnType<InputFile["stream"]>,
      gunzipped: () => gunzipFile(path),
      sibling: async (name) => {
        const siblingPath = join(dirname(path), basename(name));
        const exists = await stat(siblingPath).catch(() => undefined);
        return exists && this.open(siblingPath, `${role} companion`);
      },
    };
  }

  #folder(path: string, role: string): InputFile {
    const used = this.#usedInFolder.get(resolve(path)) ?? new Set<string>();
    this.#usedInFolder.set(resolve(path), used);
    return inputFolder(basename(resolve(path)), async () => {
      const files = await filesUnder(resolve(path)).catch((cause) =>
        Promise.reject(cause instanceof InputError ? cause : unreadable(role, path, cause)),
      );
      return files.map((file) => this.#file(file.path, file.size, role, () => used.add(file.path)));
    });
  }
}
