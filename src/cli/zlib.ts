// The web streams for gzip work in 16 kB steps, each with a turn of the main thread. These take large steps, so the
// thread pool can work while the main thread computes.
import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { promisify } from "node:util";
import { constants, createGunzip, gzip } from "node:zlib";

const STEP_BYTES = 2 ** 22;

export function gunzipFile(path: string): ReadableStream<Uint8Array<ArrayBuffer>> {
  const source = createReadStream(path, { highWaterMark: STEP_BYTES });
  // An error on either side reaches the reader through the stream.
  const bytes = pipeline(source, createGunzip({ chunkSize: 2 * STEP_BYTES }), () => {});
  return Readable.toWeb(bytes, { strategy: { highWaterMark: 3 } }) as ReadableStream<Uint8Array<ArrayBuffer>>;
}

/** Codes runs only. Noisy maps and masks hold no other repeats, and searching for them takes most of gzip's time. */
export function gzipImage(bytes: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>> {
  return promisify(gzip)(bytes, {
    strategy: constants.Z_RLE,
    chunkSize: bytes.length + constants.Z_DEFAULT_CHUNK,
  }) as Promise<Uint8Array<ArrayBuffer>>;
}
