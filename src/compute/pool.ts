import { KERNELS_BASE64 } from "./kernels.generated.ts";
import { sharedMemory } from "./memory.ts";

/** One kernel over many tasks. Threads claim task numbers from the counter until none are left. */
export interface Job {
  kernel: string;
  taskCount: number;
  counterAddress: number;
  parameters: number[];
}

interface Port {
  postMessage(message: unknown): void;
  addEventListener(type: "message", listener: (event: MessageEvent) => void): void;
}

type JobRunner = (job: Job) => void;

// Workers are started from the text of these two functions, so that no bundler has to find a worker file.
// Neither may refer to anything outside itself.
function jobRunner(module: WebAssembly.Module, memory: WebAssembly.Memory, thread: number): JobRunner {
  const { exports } = new WebAssembly.Instance(module, { env: { memory } });
  return ({ kernel, taskCount, counterAddress, parameters }) => {
    const counter = new Int32Array(memory.buffer, counterAddress, 1);
    const run = exports[kernel] as (...values: number[]) => void;
    for (let task = Atomics.add(counter, 0, 1); task < taskCount; task = Atomics.add(counter, 0, 1)) {
      run(task, thread, ...parameters);
    }
  };
}

function serveJobs(port: Port, makeRunner: typeof jobRunner): void {
  let run: JobRunner;
  let memory: WebAssembly.Memory;
  port.addEventListener("message", ({ data }) => {
    try {
      if (data.module) [run, memory] = [makeRunner(data.module, data.memory, data.thread), data.memory];
      else {
        // Growing by nothing makes this thread see what the caller has added. It interrupts every thread, so it is rare.
        if (memory.buffer.byteLength < data.memoryBytes) memory.grow(0);
        run(data.job);
      }
      port.postMessage(undefined);
    } catch (error) {
      port.postMessage(String(error));
    }
  });
}

interface Channel {
  post(message: unknown): void;
  /** An idle worker must not keep a Node process alive. */
  setBusy(isBusy: boolean): void;
}

const workerSource = (port: string): string => `(${serveJobs})(${port}, ${jobRunner})`;

function openChannel(onReply: (failure?: string) => void, onCrash: (reason: string) => void): Channel {
  if (!globalThis.process?.versions?.node) {
    const worker = new Worker(URL.createObjectURL(new Blob([workerSource("self")], { type: "text/javascript" })));
    worker.onmessage = ({ data }) => onReply(data);
    worker.onerror = ({ message }) => onCrash(message);
    return { post: (message) => worker.postMessage(message), setBusy: () => {} };
  }
  const threads = process.getBuiltinModule("node:worker_threads");
  const worker = new threads.Worker(workerSource('require("node:worker_threads").parentPort'), {
    eval: true,
    execArgv: [],
  });
  worker.on("message", onReply).on("error", (error) => onCrash(error.message));
  return {
    post: (message) => worker.postMessage(message),
    setBusy: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
  };
}

type Request = (message: unknown) => Promise<void>;

function startWorker(module: WebAssembly.Module, thread: number): Request {
  const waiting: ((failure?: string) => void)[] = [];
  let crash: string | undefined;
  const channel = openChannel(
    (failure) => {
      waiting.shift()?.(failure);
      channel.setBusy(waiting.length > 0);
    },
    (reason) => {
      crash = reason;
      for (const settle of waiting.splice(0)) settle(reason);
    },
  );
  const request: Request = (message) =>
    new Promise((resolve, reject) => {
      const settle = (failure?: string): void => (failure ? reject(new Error(`Worker failed: ${failure}`)) : resolve());
      if (crash) return settle(crash);
      waiting.push(settle);
      channel.setBusy(true);
      channel.post(message);
    });
  request({ module, memory: sharedMemory(), thread }).catch((error: Error) => {
    crash = error.message;
  });
  return request;
}

let kernels: { module: WebAssembly.Module; runHere: JobRunner } | undefined;
const workers: Request[] = [];

/** Starts what `threads` threads need. Called early, it lets the workers start while files are read. */
export function prepareThreads(threads: number): JobRunner {
  if (!kernels) {
    const module = new WebAssembly.Module(Uint8Array.from(atob(KERNELS_BASE64), (letter) => letter.charCodeAt(0)));
    kernels = { module, runHere: jobRunner(module, sharedMemory(), 0) };
  }
  while (workers.length < threads - 1) workers.push(startWorker(kernels.module, workers.length + 1));
  return kernels.runHere;
}

/** The calling thread works too, as thread 0. Every thread has stopped by the time this settles, even on failure. */
export async function runJob(job: Job, threads: number): Promise<void> {
  const runHere = prepareThreads(threads);
  const helpers = workers.slice(0, Math.max(0, Math.min(threads, job.taskCount) - 1));
  const running = helpers.map((request) => request({ job, memoryBytes: sharedMemory().buffer.byteLength }));
  const outcomes = await Promise.allSettled([...running, (async () => runHere(job))()]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

export function availableCores(): number {
  return globalThis.process?.getBuiltinModule?.("node:os").availableParallelism() ?? navigator.hardwareConcurrency;
}
