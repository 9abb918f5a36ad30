import { InputError } from "../core/errors.ts";
import type { InputFile } from "./input-file.ts";

type Bytes = Uint8Array<ArrayBuffer>;

/** Deflate cannot shrink anything further than this. */
const HIGHEST_COMPRESSION = 1032;
/** The longest array that every JavaScript engine can make. */
const MOST_BYTES_PER_READ = 2 ** 32 - 1;

function endsEarly(name: string): InputError {
  return new InputError(`${name} ends early: it holds less data than its header describes.`);
}

function requireOneArray(name: string, length: number): void {
  if (length > MOST_BYTES_PER_READ) throw new InputError(`A volume in ${name} is larger than 4 GB.`);
}

/** Refuses a header's claim before anything is allocated for it. */
export function requireRoomFor(byteCount: number, { name, size }: InputFile, isCompressed: boolean): void {
  if (byteCount > size * (isCompressed ? HIGHEST_COMPRESSION : 1)) throw endsEarly(name);
}

export function isGzipped({ name }: InputFile): boolean {
  return /\.gz$/i.test(name);
}

/** Takes exact byte counts from a stream, so that a large or compressed file is never held whole. */
export class ByteReader {
  readonly #name: string;
  readonly #reader: ReadableStreamDefaultReader<Bytes>;
  #pending: Bytes = new Uint8Array(0);

  constructor(name: string, stream: ReadableStream<Bytes>) {
    this.#name = name;
    this.#reader = stream.getReader();
  }

  /** For a look at a file's start. Decompresses on the way when the name ends in .gz. */
  static open(file: InputFile): ByteReader {
    return new ByteReader(file.name, isGzipped(file) ? gunzip(file.stream()) : file.stream());
  }

  async read(length: number): Promise<Bytes> {
    requireOneArray(this.#name, length);
    const bytes = new Uint8Array(length);
    await this.advance(length, bytes);
    return bytes;
  }

  /** Passes over `length` bytes, and copies them `into` an array if there is one. */
  async advance(length: number, into?: Bytes): Promise<void> {
    for (let filled = 0; filled < length; ) {
      if (this.#pending.length === 0) {
        const chunk = await this.#nextChunk();
        if (!chunk) throw endsEarly(this.#name);
        this.#pending = chunk;
      }
      const part = this.#pending.subarray(0, length - filled);
      into?.set(part, filled);
      filled += part.length;
      this.#pending = this.#pending.subarray(part.length);
    }
  }

  /** Call after the last read: gzip checks its checksum only at the end of the stream. */
  async finish(): Promise<void> {
    await this.#nextChunk();
    await this.cancel();
  }

  async cancel(): Promise<void> {
    await this.#reader.cancel().catch(() => {});
  }

  async #nextChunk(): Promise<Bytes | undefined> {
    try {
      return (await this.#reader.read()).value;
    } catch (cause) {
      throw new InputError(`${this.#name} is damaged, cut short or not compressed as its name says.`, { cause });
    }
  }
}

/**
 * `count` blocks of `length` bytes from `start` on, where `start` counts unpacked bytes in a .gz file. `spare` may give an
 * array to read the next into.
 */
export async function* readBlocks(
  file: InputFile,
  { start, length, count }: Record<"start" | "length" | "count", number>,
  spare: () => Bytes | undefined,
): AsyncGenerator<Bytes> {
  requireOneArray(file.name, length);
  if (!isGzipped(file)) {
    for (let from = start; from < start + count * length; from += length) {
      const bytes = await file.bytes(from, from + length, spare());
      if (bytes.length < length) throw endsEarly(file.name);
      yield bytes;
    }
    return;
  }
  const reader = new ByteReader(file.name, file.gunzipped?.(0) ?? gunzip(file.stream()));
  try {
    await reader.advance(start);
    for (let block = 0; block < count; block++) {
      const bytes = spare() ?? new Uint8Array(length);
      await reader.advance(length, bytes);
      if (block === count - 1) await reader.finish();
      yield bytes;
    }
  } finally {
    await reader.cancel();
  }
}

export function gunzip(stream: ReadableStream<Bytes>): ReadableStream<Bytes> {
  return stream.pipeThrough(new DecompressionStream("gzip"));
}

export async function gzip(bytes: Bytes): Promise<Bytes> {
  const compressed = new Blob([bytes]).stream().pipeThrough(new CompressionStream("gzip"));
  return new Uint8Array(await new Response(compressed).arrayBuffer());
}

/** Not every browser can iterate over a stream. */
async function* chunksOf(stream: ReadableStream<Bytes>): AsyncGenerator<Bytes> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    await reader.cancel().catch(() => {});
  }
}

/** Compresses as it is read, so that a long scan is never held whole. */
export async function* gzipChunks(chunks: AsyncIterable<Bytes>): AsyncGenerator<Bytes> {
  const { readable, writable } = new CompressionStream("gzip");
  const writer = writable.getWriter();
  // Node's compressor queues any number of chunks that are piped to it, so each is awaited.
  const feed = async (): Promise<void> => {
    for await (const chunk of chunks) await writer.write(chunk);
    await writer.close();
  };
  // A failure reaches the reader through the stream.
  feed().catch((error) => writer.abort(error).catch(() => {}));
  yield* chunksOf(readable);
}

/** All of a decompressing stream whose length no header states. */
export async function readAtMost(name: string, stream: ReadableStream<Bytes>, mostBytes: number): Promise<Blob> {
  const parts = [];
  let size = 0;
  try {
    for await (const part of chunksOf(stream)) {
      size += part.length;
      if (size > mostBytes) break;
      parts.push(part);
    }
  } catch (cause) {
    throw new InputError(`${name} is damaged or cut short.`, { cause });
  }
  if (size > mostBytes) throw new InputError(`${name} unpacks to more than ${mostBytes} bytes. Unpack it first.`);
  return new Blob(parts);
}
