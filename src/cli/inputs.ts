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

function sha256(path: string): string {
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
  /** For each of those paths, the files whose data were read: the file itself, or those of its series or folder. */
  readonly #used = new Map<string, Set<string>>();

  /** `role` names the file in the provenance and in messages, such as "projections". */
  async open(path: string, role: string): Promise<InputFile> {
    const status = await access(path, constants.R_OK)
      .then(() => stat(path))
      .catch((cause) => Promise.reject(unreadable(role, path, cause)));
    if (!status.isFile() && !status.isDirectory()) {
      throw new InputError(`Cannot read the ${role} from ${path}: it is not a file.`);
    }
    const earlier = this.roles.get(resolve(path));
    this.roles.set(resolve(path), earlier && !earlier.includes(role) ? `${earlier} and ${role}` : (earlier ?? role));
    const used = this.#used.get(resolve(path)) ?? new Set<string>();
    this.#used.set(resolve(path), used);
    if (status.isDirectory()) return inputFolder(basename(resolve(path)), () => this.#list(path, true, role, used));
    used.add(resolve(path));
    return this.#file(path, status.size, role, used);
  }

  /** Every file that was opened, by itself or in a folder. */
  paths(): string[] {
    return [...this.#used.values()].flatMap((paths) => [...paths]);
  }

  /** The checksum of several files is that of their sorted checksums, so it does not depend on their names. */
  async checksums(): Promise<{ role: string; sha256: string }[]> {
    return [...this.roles].map(([path, role]) => {
      const parts = [...(this.#used.get(path) ?? [])].map(sha256).sort();
      return {
        role,
        sha256: parts.length === 1 ? parts[0] : createHash("sha256").update(parts.join("")).digest("hex"),
      };
    });
  }

  async #list(folder: string, isDeep: boolean, role: string, used: Set<string>): Promise<InputFile[]> {
    const files = await listFiles(folder, isDeep).catch((cause) =>
      Promise.reject(cause instanceof InputError ? cause : unreadable(role, folder, cause)),
    );
    return files.map(({ path, size }) => this.#file(path, size, role, used, !isDeep));
  }

  #file(path: string, size: number, role: string, used: Set<string>, isNeighbour: boolean = false): InputFile {
    return {
      name: basename(path),
      path,
      size,
      bytes: async (start = 0, end = size) => {
        // A look at a file's first bytes or header, to sort a folder, is no use of it.
        if (start > 0 || (!isNeighbour && end >= size && end > SNIFF_BYTES)) used.add(resolve(path));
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
        return exists?.isFile() ? this.open(siblingPath, `${role} companion`) : undefined;
      },
      neighbours: async () =>
        (await this.#list(dirname(path), false, role, used)).filter(({ name }) => name !== basename(path)),
    };
  }
}
