import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { StreamedFiles } from "../formats/input-file.ts";
import { readAhead } from "../formats/read-ahead.ts";
import { withStaging } from "./outputs.ts";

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
export function writeSeriesFolder(parent: string, name: string, files: StreamedFiles): Promise<void> {
  return withStaging(parent, async (staging) => {
    await mkdir(join(staging, name));
    const writes: Promise<void>[] = [];
    const write = ([file, bytes]: [string, string | Uint8Array]): Promise<void> =>
      writes[writes.push(writeFile(join(staging, file), bytes)) - 1];
    try {
      for await (const _ of readAhead(whole(files), write));
    } finally {
      await Promise.allSettled(writes);
    }
    await rename(join(staging, name), join(parent, name));
  });
}
