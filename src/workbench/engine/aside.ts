// Each of these runs on a thread of its own, while the engine goes on computing.
import { type Remote, transfer, wrap } from "comlink";
import { readAhead } from "../../formats/read-ahead.ts";
import type { FileWork } from "./file-worker.ts";

type Bytes = Uint8Array<ArrayBuffer>;

/** 100 MB, which is what gzip unpacks while the carotids are being found. */
const BLOCKS_AHEAD = 24;

function startWorker(): { work: Remote<FileWork>; stop(): void } {
  const worker = new Worker(new URL("./file-worker.ts", import.meta.url), { type: "module" });
  // Thrown on, so that the page hears of it and does not wait for ever.
  worker.onerror = ({ message }) => {
    throw new Error(message ?? "its script did not load");
  };
  return { work: wrap<FileWork>(worker), stop: () => worker.terminate() };
}

export function gunzipAside(blob: Blob): ReadableStream<Bytes> {
  const { work, stop } = startWorker();
  function* requests(): Generator<Blob> {
    for (;;) yield blob;
  }
  const blocks = readAhead(requests(), (same) => work.nextGunzipped(same), BLOCKS_AHEAD);
  return new ReadableStream({
    async pull(controller) {
      let block: Bytes | undefined;
      try {
        block = (await blocks.next()).value;
      } finally {
        if (!block) stop();
      }
      if (block) controller.enqueue(block);
      else controller.close();
    },
    cancel: stop,
  });
}

/** Takes over `bytes`. */
export function gzipAside(bytes: Bytes): Promise<Bytes> {
  const { work, stop } = startWorker();
  return work.gzip(transfer(bytes, [bytes.buffer])).finally(stop);
}

export function sha256Aside(blob: Blob): Promise<string> {
  const { work, stop } = startWorker();
  return work.sha256(blob).finally(stop);
}
