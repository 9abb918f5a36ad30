import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { access, constants, readFile, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { InputError } from "../core/errors.ts";
import type { InputFile } from "../formats/input-file.ts";

const CHUNK_BYTES = 2 ** 20;

/** Opens files on disk and remembers them, for the provenance and so that no output replaces one. */
export class Inputs {
  /** By absolute path. */
  readonly roles = new Map<string, string>();

  /** `role` names the file in the provenance and in messages, such as "projections". */
  async open(path: string, role: string): Promise<InputFile> {
    const status = await access(path, constants.R_OK)
      .then(() => stat(path))
      .catch((cause: NodeJS.ErrnoException) => {
        const reason = cause.code === "ENOENT" ? "there is no such file" : cause.code;
        throw new InputError(`Cannot read the ${role} from ${path}: ${reason}.`, { cause });
      });
    if (!status.isFile()) throw new InputError(`Cannot read the ${role} from ${path}: it is not a file.`);
    this.roles.set(resolve(path), role);
    return {
      name: basename(path),
      size: status.size,
      bytes: async () => {
        const buffer = await readFile(path);
        return new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.length);
      },
      stream: () =>
        Readable.toWeb(createReadStream(path, { highWaterMark: CHUNK_BYTES })) as ReturnType<InputFile["stream"]>,
      sibling: async (name) => {
        const siblingPath = join(dirname(path), basename(name));
        const exists = await stat(siblingPath).catch(() => undefined);
        return exists && this.open(siblingPath, `${role} companion`);
      },
    };
  }

  async checksums(): Promise<{ role: string; sha256: string }[]> {
    const checksums = [];
    for (const [path, role] of this.roles) {
      const hash = createHash("sha256");
      await pipeline(createReadStream(path, { highWaterMark: CHUNK_BYTES }), hash);
      checksums.push({ role, sha256: hash.read().toString("hex") });
    }
    return checksums;
  }
}
