import { InputError } from "../core/errors.ts";
import { MAXIMUM_PAGES, STATIC_DATA_PAGES } from "./kernels.generated.ts";

const PAGE_BYTES = 65536;
/** Blocks start on a cache line, so that two threads never write to the same one. */
const ALIGNMENT_BYTES = 64;

export interface Block {
  address: number;
  bytes: number;
}

// One memory serves the whole process, because engines are slow to release a dropped one.
let memory: WebAssembly.Memory | undefined;
/** In address order, never touching. */
const freeBlocks: Block[] = [
  { address: STATIC_DATA_PAGES * PAGE_BYTES, bytes: (MAXIMUM_PAGES - STATIC_DATA_PAGES) * PAGE_BYTES },
];
/** Memory above this address has never been handed out, so it is still zero and takes no physical pages. */
let untouchedFrom = 0;

export function sharedMemory(): WebAssembly.Memory {
  try {
    memory ??= new WebAssembly.Memory({ initial: STATIC_DATA_PAGES, maximum: MAXIMUM_PAGES, shared: true });
  } catch (cause) {
    throw new InputError(
      "Shared memory could not be reserved. It needs about 12 GB of address space, though little real memory: " +
        "raise `ulimit -v`, or in a browser serve the page with cross-origin isolation.",
      { cause },
    );
  }
  return memory;
}

/** The whole memory at its present size. Views made before it grew stay valid. */
export function sharedBuffer(): SharedArrayBuffer {
  return sharedMemory().buffer as unknown as SharedArrayBuffer;
}

/** A block filled with zeros. */
export function allocate(wantedBytes: number): Block {
  const bytes = Math.max(1, Math.ceil(wantedBytes / ALIGNMENT_BYTES)) * ALIGNMENT_BYTES;
  const free = freeBlocks.find((block) => block.bytes >= bytes);
  if (!free) throw new InputError("This job needs more than the 4 GB of working memory that WebAssembly allows.");
  const { address } = free;
  const missingBytes = address + bytes - sharedBuffer().byteLength;
  if (missingBytes > 0) sharedMemory().grow(Math.ceil(missingBytes / PAGE_BYTES));
  free.address += bytes;
  free.bytes -= bytes;
  if (free.bytes === 0) freeBlocks.splice(freeBlocks.indexOf(free), 1);
  // Shared memory is filled one element at a time, so the widest is the fastest.
  new Float64Array(sharedBuffer(), address, Math.max(0, Math.min(bytes, untouchedFrom - address)) / 8).fill(0);
  untouchedFrom = Math.max(untouchedFrom, address + bytes);
  return { address, bytes };
}

export function release(blocks: Block[]): void {
  const sorted = [...freeBlocks.splice(0), ...blocks].sort((a, b) => a.address - b.address);
  for (const block of sorted) {
    const previous = freeBlocks.at(-1);
    if (previous && previous.address + previous.bytes === block.address) previous.bytes += block.bytes;
    else freeBlocks.push(block);
  }
}
