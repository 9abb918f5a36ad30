// Jobs reach the workers through shared memory. A message and its reply take a tenth of a millisecond or more, and
// most jobs are over in a few.
import { KERNELS_BASE64 } from "./kernels.generated.ts";
import { sharedMemory } from "./memory.ts";
import { startWorker } from "./start-worker.ts";

/** One kernel over many tasks. Threads claim task numbers until none are left. */
export interface Job {
  kernel: string;
  taskCount: number;
  parameters: number[];
}

const SEAT_STATES = { idle: 0, invited: 1, working: 2, failed: 3 };
/** Waking a thread costs as much as a short job, so it watches this long before it sleeps. */
const WATCH_MS = 0.5;
/** How long jobs may keep timers, signals and files waiting. */
const LONGEST_TURN_MS = 20;

/** What every thread knows. */
interface Board {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  /** The memory's size in bytes, the kernel's index, the number of tasks and the parameters. */
  job: Float64Array;
  nextTask: Int32Array;
  states: typeof SEAT_STATES;
  watchMs: number;
}

// Workers are started from the text of these three functions, so none may refer to anything outside itself.
function taskRunner({ module, memory, job, nextTask }: Board, thread: number): () => void {
  const kernels = Object.values(new WebAssembly.Instance(module, { env: { memory } }).exports);
  return () => {
    const [memoryBytes, kernel, taskCount, ...parameters] = job;
    // Growing by nothing makes this thread see what the caller has added. It interrupts every thread, so it is rare.
    if (memory.buffer.byteLength < memoryBytes) memory.grow(0);
    const run = kernels[kernel] as (...values: number[]) => void;
    for (let task = Atomics.add(nextTask, 0, 1); task < taskCount; task = Atomics.add(nextTask, 0, 1)) {
      run(task, thread, ...parameters);
    }
  };
}

function waitWhile(seat: Int32Array, state: number, watchMs: number): void {
  const sleepAtMs = performance.now() + watchMs;
  while (Atomics.load(seat, 0) === state) if (performance.now() > sleepAtMs) Atomics.wait(seat, 0, state);
}

function serveJobs(
  { board, seat, thread }: { board: Board; seat: Int32Array; thread: number },
  reportReady: () => void,
  makeRunner: typeof taskRunner,
  wait: typeof waitWhile,
): void {
  const { idle, invited, working, failed } = board.states;
  const runTasks = makeRunner(board, thread);
  reportReady();
  for (let outcome = idle; ; ) {
    wait(seat, outcome, board.watchMs);
    outcome = idle;
    if (Atomics.compareExchange(seat, 0, invited, working) !== invited) continue;
    try {
      runTasks();
    } catch {
      outcome = failed;
    }
    Atomics.store(seat, 0, outcome);
    Atomics.notify(seat, 0);
  }
}

interface Pool {
  board: Board;
  kernelNames: string[];
  runTasks(): void;
  workers: { seat: Int32Array; ready: Promise<void> }[];
}

const MOST_JOB_WORDS = 24;
let pool: Pool | undefined;
let turnStartMs = 0;

function createPool(): Pool {
  const module = new WebAssembly.Module(Uint8Array.from(atob(KERNELS_BASE64), (letter) => letter.charCodeAt(0)));
  const board: Board = {
    module,
    memory: sharedMemory(),
    job: new Float64Array(new SharedArrayBuffer(8 * MOST_JOB_WORDS)),
    nextTask: new Int32Array(new SharedArrayBuffer(4)),
    states: SEAT_STATES,
    watchMs: WATCH_MS,
  };
  const kernelNames = WebAssembly.Module.exports(module).map(({ name }) => name);
  return { board, kernelNames, runTasks: taskRunner(board, 0), workers: [] };
}

/** Starts what `threads` threads need. Called early, it lets the workers start while files are read. */
export function prepareThreads(threads: number): Pool {
  pool ??= createPool();
  const { board, workers } = pool;
  while (workers.length < threads - 1) {
    const seat = new Int32Array(new SharedArrayBuffer(4));
    const source = `(data, reportReady) => (${serveJobs})(data, reportReady, ${taskRunner}, ${waitWhile})`;
    const ready = startWorker(source, { board, seat, thread: workers.length + 1 });
    // The first job that needs this worker reports the failure.
    ready.catch(() => {});
    workers.push({ seat, ready });
  }
  return pool;
}

/** Withdraws the invitation if the worker has not come, or waits for its last task. Returns whether it failed. */
function dismiss(seat: Int32Array): boolean {
  const { idle, invited, working, failed } = SEAT_STATES;
  Atomics.compareExchange(seat, 0, invited, idle);
  // A page's own thread may not sleep.
  waitWhile(seat, working, globalThis.document ? Number.POSITIVE_INFINITY : WATCH_MS);
  return Atomics.load(seat, 0) === failed;
}

/** Unlike a timer, a message is never held back. */
function nextTurn(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(undefined);
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
  });
}

/** The calling thread works too, as thread 0. Every thread has stopped by the time this settles, even on failure. */
export async function runJob({ kernel, taskCount, parameters }: Job, threads: number): Promise<void> {
  const { board, kernelNames, runTasks, workers } = prepareThreads(threads);
  const helpers = workers.slice(0, Math.max(0, Math.min(threads, taskCount) - 1));
  await Promise.all(helpers.map(({ ready }) => ready));
  if (performance.now() - turnStartMs > LONGEST_TURN_MS) {
    await nextTurn();
    turnStartMs = performance.now();
  }
  // Nothing is awaited from here on, so the board holds one job at a time.
  board.job.set([board.memory.buffer.byteLength, kernelNames.indexOf(kernel), taskCount, ...parameters]);
  board.nextTask[0] = 0;
  for (const { seat } of helpers) {
    Atomics.store(seat, 0, SEAT_STATES.invited);
    Atomics.notify(seat, 0);
  }
  let failures: boolean[];
  try {
    runTasks();
  } finally {
    failures = helpers.map(({ seat }) => dismiss(seat));
  }
  if (failures.includes(true)) throw new Error(`A worker failed in ${kernel}.`);
}

export function availableCores(): number {
  return globalThis.process?.getBuiltinModule?.("node:os").availableParallelism() ?? navigator.hardwareConcurrency;
}
