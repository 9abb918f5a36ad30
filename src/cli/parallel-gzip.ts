import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import { constants, crc32, deflateRaw, type ZlibOptions } from "node:zlib";
import { readAhead } from "../formats/read-ahead.ts";

type Bytes = Uint8Array<ArrayBuffer>;

const BLOCK_BYTES = 2 ** 21;
/** From RFC 1952: deflate, with no name, time or system. */
const HEADER = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const EMPTY_LAST_BLOCK = [3, 0];

/** A flushed block ends on a byte, so that the next can follow it. */
function deflateBlock(block: Bytes, effort: ZlibOptions): Promise<Bytes> {
  const options = { ...effort, finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 2 * BLOCK_BYTES };
  return promisify(deflateRaw)(block, options) as Promise<Bytes>;
}

/**
 * Compresses blocks on the thread pool, into one gzip member: browsers refuse a file of several. Levels above the
 * default gain little on noisy images.
 */
export async function* gzipInParallel(
  chunks: AsyncIterable<Bytes> | Bytes[],
  effort: ZlibOptions = { level: 1 },
): AsyncGenerator<Bytes> {
  let [checksum, length] = [0, 0];
  async function* blocks(): AsyncGenerator<Bytes> {
    for await (const chunk of chunks) {
      for (let start = 0; start < chunk.length; start += BLOCK_BYTES) {
        const block = chunk.subarray(start, start + BLOCK_BYTES);
        [checksum, length] = [crc32(block, checksum), length + block.length];
        yield block;
      }
    }
  }
  yield new Uint8Array(HEADER);
  yield* readAhead(blocks(), (block) => deflateBlock(block, effort), 2 * availableParallelism());
  yield new Uint8Array([...EMPTY_LAST_BLOCK, ...new Uint8Array(Uint32Array.of(checksum, length).buffer)]);
}
