// Fills a ring of shared memory with a file's unpacked bytes, as far ahead of the reader as the ring allows.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { gunzipStream, type Ring, STEP_BYTES } from "./zlib.ts";

const { path, start: firstByte, bytes, takenSlots } = workerData as Ring;
const port = parentPort as MessagePort;
const slotCount = bytes.length / STEP_BYTES;
let filledSlots = 0;
for await (const chunk of gunzipStream(path, firstByte)) {
  for (let from = 0; from < chunk.length; from += STEP_BYTES) {
    const whenFull = filledSlots - slotCount;
    while (Atomics.load(takenSlots, 0) === whenFull) Atomics.wait(takenSlots, 0, whenFull);
    const [part, start] = [chunk.subarray(from, from + STEP_BYTES), (filledSlots++ % slotCount) * STEP_BYTES];
    bytes.set(part, start);
    port.postMessage([start, start + part.length]);
  }
}
port.postMessage(undefined);
