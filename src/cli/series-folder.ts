import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import type { StreamedFiles } from "../formats/input-file.ts";
import { readAhead } from "../formats/read-ahead.ts";

async function* whole(files: StreamedFiles): AsyncGenerator<[string, string | Uint8Array]> {
  for (const [name, contents] of Object.entries(files)) {
    if (typeof contents === "string" || contents instanceof Uint8Array) yield [name, contents];
    else {
      const chunks = [];
      for await (const chunk of contents) chunks.push(chunk);
      yield [name, chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)];
    }
  }
}

/**
 * Thousands of small files that all lie in the new folder `name`. They are written while the next are encoded, and the
 * folder appears whole, with one move.
 */
export async function writeSeriesFolder(parent: string, name: string, files: StreamedFiles): Promise<void> {
  let staging = "";
  const writes: Promise<void>[] = [];
  try {
    await mkdir(parent, { recursive: true });
    staging = await mkdtemp(join(parent, ".unspill-"));
    await mkdir(join(staging, name));
    const write = ([file, bytes]: [string, string | Uint8Array]): Promise<void> =>
      writes[writes.push(writeFile(join(staging, file), bytes)) - 1];
    for await (const _ of readAhead(whole(files), write));
    await rename(join(staging, name), join(parent, name));
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(`Cannot write to ${parent}: ${(cause as Error).message}`, { cause });
  } finally {
    await Promise.allSettled(writes);
    if (staging) await rm(staging, { recursive: true, force: true });
  }
}
