// Work on a large file's bytes, which would otherwise hold up the engine's thread.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { expose, transfer } from "comlink";
import { gunzip, gzip } from "../../formats/byte-reader.ts";

type Bytes = Uint8Array<ArrayBuffer>;

const BLOCK_BYTES = 2 ** 22;

async function* inBlocks(stream: ReadableStream<Bytes>): AsyncGenerator<Bytes> {
  let [block, filled] = [new Uint8Array(BLOCK_BYTES), 0];
  for await (const chunk of stream) {
    if (filled + chunk.length > block.length) {
      yield block.subarray(0, filled);
      [block, filled] = [new Uint8Array(Math.max(BLOCK_BYTES, chunk.length)), 0];
    }
    block.set(chunk, filled);
    filled += chunk.length;
  }
  if (filled > 0) yield block.subarray(0, filled);
}

const moved = (bytes: Bytes): Bytes => transfer(bytes, [bytes.buffer]);
let blocks: AsyncGenerator<Bytes> | undefined;

const fileWork = {
  /** The next part of the one file that this worker unpacks. Calls may overlap, and are answered in order. */
  async nextGunzipped(blob: Blob): Promise<Bytes | undefined> {
    blocks ??= inBlocks(gunzip(blob.stream()));
    const { value } = await blocks.next();
    return value && moved(value);
  },

  gzip: async (bytes: Bytes): Promise<Bytes> => moved(await gzip(bytes)),

  async sha256(blob: Blob): Promise<string> {
    const hash = sha256.create();
    for await (const chunk of blob.stream()) hash.update(chunk);
    return bytesToHex(hash.digest());
  },
};

export type FileWork = typeof fileWork;

expose(fileWork);
