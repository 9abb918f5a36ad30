import { requireIntegerInRange } from "../core/errors.ts";
import { type KernelArguments, type Pointer, RECORD_FIELDS } from "./kernels.generated.ts";
import { allocate, type Block, release, sharedBuffer } from "./memory.ts";
import { availableCores, prepareThreads, runJob } from "./pool.ts";

export type SharedFloats = Float32Array<SharedArrayBuffer>;
export type SharedInts = Int32Array<SharedArrayBuffer>;
export type SharedBytes = Uint8Array<SharedArrayBuffer>;

type RecordName = keyof typeof RECORD_FIELDS;
export type RecordValues<Name extends RecordName> = Record<keyof (typeof RECORD_FIELDS)[Name], Pointer>;

const MOST_THREADS = 256;

function addressOf(value: Pointer): number {
  if (typeof value === "number") return value;
  if (!(value.buffer instanceof SharedArrayBuffer)) throw new TypeError("Kernels take arrays from a Workspace only.");
  return value.byteOffset;
}

/** Arrays in shared memory that are freed together, and the threads that run kernels over them. */
export class Workspace {
  readonly threads: number;
  readonly #blocks: Block[] = [];

  constructor(threads: number = Math.min(availableCores(), MOST_THREADS)) {
    this.threads = requireIntegerInRange("The number of threads", threads, 1, MOST_THREADS);
    prepareThreads(threads);
  }

  /** Zeros. The address is a multiple of 64, and so is the space behind it: SIMD may run to the end of a vector. */
  bytes(length: number): SharedBytes {
    const block = allocate(length);
    this.#blocks.push(block);
    return new Uint8Array(sharedBuffer(), block.address, length);
  }

  /** Zeros of the given length, or a copy of the given values. */
  floats(source: number | ArrayLike<number>): SharedFloats {
    return this.#words(Float32Array<SharedArrayBuffer>, source);
  }

  ints(source: number | ArrayLike<number>): SharedInts {
    return this.#words(Int32Array<SharedArrayBuffer>, source);
  }

  #words<Words extends SharedFloats | SharedInts>(
    Kind: new (buffer: SharedArrayBuffer, address: number, length: number) => Words,
    source: number | ArrayLike<number>,
  ): Words {
    const length = typeof source === "number" ? source : source.length;
    const { buffer, byteOffset } = this.bytes(4 * length);
    const words = new Kind(buffer, byteOffset, length);
    if (typeof source !== "number") words.set(source);
    return words;
  }

  /** Instances of an `@unmanaged` class from src/kernels, one after another. Its fields must be four bytes wide. */
  records<Name extends RecordName>(name: Name, ...instances: RecordValues<Name>[]): SharedInts {
    const fields = Object.entries(RECORD_FIELDS[name]) as [keyof RecordValues<Name>, string][];
    const ints = this.ints(fields.length * instances.length);
    const floats = new Float32Array(ints.buffer, ints.byteOffset, ints.length);
    let index = 0;
    for (const values of instances) {
      for (const [field, type] of fields) (type === "f32" ? floats : ints)[index++] = addressOf(values[field]);
    }
    return ints;
  }

  /** Calls `kernel(task, thread, ...parameters)` once for each task. `thread` is below `threads`: use it to pick scratch. */
  async run<Name extends keyof KernelArguments>(
    kernel: Name,
    taskCount: number,
    ...parameters: KernelArguments[Name]
  ): Promise<void> {
    await runJob({ kernel, taskCount, parameters: parameters.map(addressOf) }, this.threads);
  }

  /** Arrays from this workspace must not be used afterwards: copy results out with `slice()` first. */
  dispose(): void {
    release(this.#blocks.splice(0));
  }
}

export async function withWorkspace<Result>(
  threads: number | undefined,
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  const workspace = new Workspace(threads);
  try {
    return await work(workspace);
  } finally {
    workspace.dispose();
  }
}
