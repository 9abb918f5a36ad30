import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import { Worker } from "node:worker_threads";

const chunk = Buffer.allocUnsafeSlow(2 ** 20);

export function sha256OfFile(path: string): string {
  const hash = createHash("sha256");
  const descriptor = openSync(path, "r");
  try {
    for (let count = readSync(descriptor, chunk); count > 0; count = readSync(descriptor, chunk))
      hash.update(chunk.subarray(0, count));
    return hash.digest("hex");
  } finally {
    closeSync(descriptor);
  }
}

/** Starts on `paths` in another thread, and returns a function that waits for their checksums. */
export function sha256Ahead(paths: string[]): () => Promise<Map<string, string>> {
  const worker = new Worker(new URL("checksum-worker.js", import.meta.url), { workerData: paths, execArgv: [] });
  // After a failure there are none, and the caller meets the same failure where it can name it.
  const sums = new Promise<Map<string, string>>((resolve) =>
    worker.once("message", resolve).once("error", () => resolve(new Map())),
  );
  worker.unref();
  return () => {
    worker.ref();
    return sums;
  };
}
