/**
 * Starts a thread from the text of a function of `(data, reportReady)`, so that no bundler has to find a worker file.
 * Settles when that reports, or fails to start.
 */
export function startWorker(source: string, data: unknown): Promise<void> {
  const script = (port: string): string =>
    `${port}.addEventListener("message", ({ data }) => (${source})(data, () => ${port}.postMessage(undefined)))`;
  return new Promise((resolve, reject) => {
    const fail = ({ message }: { message: string }): void => reject(new Error(`A worker failed to start: ${message}`));
    if (!globalThis.process?.versions?.node) {
      const worker = new Worker(URL.createObjectURL(new Blob([script("self")], { type: "text/javascript" })));
      worker.onmessage = () => resolve();
      worker.onerror = fail;
      return worker.postMessage(data);
    }
    const threads = process.getBuiltinModule("node:worker_threads");
    const worker = new threads.Worker(script('require("node:worker_threads").parentPort'), {
      eval: true,
      execArgv: [],
    });
    worker.on("error", fail).once("message", () => {
      // An idle worker must not keep the process alive.
      worker.unref();
      resolve();
    });
    worker.postMessage(data);
  });
}
