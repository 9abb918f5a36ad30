// Work for the engine, one task at a time, with its progress and its failure.
import workerUrl from "virtual:worker-url";
import { signal } from "@preact/signals";
import { proxy, type Remote, wrap } from "comlink";
import type { DroppedFiles } from "../engine/blob-files.ts";
import type { Engine } from "../engine/engine.ts";
import type { PetEngine } from "../engine/pet.ts";
import type { SpectEngine } from "../engine/spect.ts";

export type RemoteEngine = Remote<Omit<Engine, "spect" | "pet">> & { spect: SpectEngine; pet: PetEngine };

export const progress = signal<{ step: string; fraction: number }>();
export const problem = signal<string>();
export const files = signal<DroppedFiles>({});

let running: { files: DroppedFiles; worker: Worker; engine: Promise<RemoteEngine> } | undefined;
let queue: { step: string; work: (engine: RemoteEngine) => Promise<void> }[] = [];

function stopEngine(): void {
  running?.worker.terminate();
  running = undefined;
}

/** The engine for the present files. One that has been ended never answers, so its task goes no further. */
export function currentEngine(): Promise<RemoteEngine> {
  if (running?.files === files.value) return running.engine;
  stopEngine();
  const worker = new Worker(workerUrl, { type: "module" });
  worker.onerror = ({ message }) => {
    cancel();
    problem.value = `The computation stopped: ${message ?? "its script did not load"}. Your work is kept.`;
  };
  const onProgress = (step: string, fraction: number): void => {
    if (progress.value && running?.worker === worker) progress.value = { step, fraction };
  };
  const engine = new (wrap<typeof Engine>(worker))(files.value, proxy(onProgress)) as Promise<unknown>;
  running = { files: files.value, worker, engine: engine as Promise<RemoteEngine> };
  return running.engine;
}

/** The running engine has taken these files already, and keeps what it has read of them. */
export function setAcceptedFiles(accepted: DroppedFiles): void {
  if (running) running.files = accepted;
  files.value = accepted;
}

function describe({ name, message }: Error): string {
  if (name === "InputError") return message;
  if (["NotReadableError", "NotFoundError"].includes(name)) return "A file has changed or moved. Drop it again.";
  return `unspill failed unexpectedly: ${message}. Your work is kept.`;
}

/** For the browser's performance panel and the benchmark. */
export async function timed<Value>(name: string, work: () => Promise<Value>): Promise<Value> {
  const start = performance.now();
  const value = await work();
  performance.measure(name, { start });
  return value;
}

async function drain(own: typeof queue): Promise<void> {
  for (; own.length > 0; own.shift()) {
    progress.value = { step: own[0].step, fraction: 0 };
    try {
      await timed("task", async () => own[0].work(await currentEngine()));
    } catch (error) {
      problem.value = describe(error as Error);
    }
  }
  if (own === queue) progress.value = undefined;
}

export function enqueue(step: string, work: (engine: RemoteEngine) => Promise<void>): void {
  if (queue.push({ step, work }) > 1) return;
  problem.value = undefined;
  drain(queue);
}

/** Kernels cannot be interrupted, so their threads are ended. The next task starts new ones. */
export function cancel(): void {
  queue.length = 0;
  queue = [];
  stopEngine();
  [progress.value, problem.value] = [undefined, undefined];
}
