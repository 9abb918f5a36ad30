// Each of these runs on a thread of its own, while the engine goes on computing.
import { type Remote, transfer, wrap } from "comlink";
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
  const asked: Promise<Bytes | undefined>[] = [];
  return new ReadableStream({
    async pull(controller) {
      while (asked.length < BLOCKS_AHEAD) asked.push(work.nextGunzipped(blob));
      // A failure is raised in its turn.
      for (const block of asked) block.catch(() => {});
      let block: Bytes | undefined;
      try {
        block = await asked.shift();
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
