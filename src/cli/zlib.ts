// The web streams for gzip work in 16 kB steps, each with a turn of the main thread, so they stop while it computes.
import { on } from "node:events";
import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { Worker } from "node:worker_threads";
import { constants, createGunzip, deflateRawSync } from "node:zlib";
import { gzipInParallel } from "./parallel-gzip.ts";

type Bytes = Uint8Array<ArrayBuffer>;

/** What a reader shares with its gunzip-worker.ts. */
export interface Ring {
  path: string;
  start: number;
  /** Slots of `STEP_BYTES`. */
  bytes: Uint8Array;
  /** How many slots the reader is done with. */
  takenSlots: Int32Array;
}

export const STEP_BYTES: number = 2 ** 20;
const SLOT_COUNT = 64;
/** A smaller file is unpacked in the time that a thread takes to start. */
const LEAST_WORKER_BYTES = 2 ** 22;

export function gunzipStream(path: string, start: number): Readable {
  const source = createReadStream(path, { start, highWaterMark: STEP_BYTES });
  // An error on either side reaches the reader through the stream.
  return pipeline(source, createGunzip({ chunkSize: STEP_BYTES }), () => {});
}

function gunzipAhead(path: string, start: number): ReadableStream<Bytes> {
  const ring: Ring = {
    path,
    start,
    bytes: new Uint8Array(new SharedArrayBuffer(SLOT_COUNT * STEP_BYTES)),
    takenSlots: new Int32Array(new SharedArrayBuffer(4)),
  };
  const worker = new Worker(new URL("gunzip-worker.js", import.meta.url), { workerData: ring, execArgv: [] });
  const messages = on(worker, "message");
  // A reader that walks away must not keep the process alive.
  worker.unref();
  let givenSlots = 0;
  const pull = async (controller: ReadableStreamDefaultController<Bytes>): Promise<void> => {
    Atomics.store(ring.takenSlots, 0, givenSlots++);
    Atomics.notify(ring.takenSlots, 0);
    worker.ref();
    const [range] = (await messages.next()).value;
    worker.unref();
    if (range) controller.enqueue(ring.bytes.subarray(...range) as Bytes);
    else controller.close();
  };
  return new ReadableStream({ pull, cancel: () => void worker.terminate() }, { highWaterMark: 0 });
}

/** A chunk lasts only until the next is asked for. */
export function gunzipFile(path: string, start: number, size: number): ReadableStream<Bytes> {
  if (size >= LEAST_WORKER_BYTES) return gunzipAhead(path, start);
  return Readable.toWeb(gunzipStream(path, start), { strategy: { highWaterMark: 3 } }) as ReadableStream<Bytes>;
}

/** Noisy maps and masks hold no repeats but runs, and searching for others takes most of gzip's time. */
const RUNS_ONLY = { strategy: constants.Z_RLE, memLevel: 9 };
const PROBE = { count: 251, bytes: 512, leastSaving: 0.15 };

function isWorthPacking(bytes: Bytes): boolean {
  const parts = Array.from({ length: PROBE.count }, (_, part) =>
    bytes.subarray((part * bytes.length) / PROBE.count).subarray(0, PROBE.bytes),
  );
  const probe = Buffer.concat(parts);
  return deflateRawSync(probe, RUNS_ONLY).length < (1 - PROBE.leastSaving) * probe.length;
}

/** A map with noise in every voxel would shrink by a few percent, so it goes into the gzip file as it is. */
export async function gzipImage(bytes: Bytes): Promise<Bytes> {
  const effort = isWorthPacking(bytes) ? RUNS_ONLY : { level: constants.Z_NO_COMPRESSION };
  const parts = [];
  for await (const part of gzipInParallel([bytes], effort)) parts.push(part);
  return Buffer.concat(parts);
}
