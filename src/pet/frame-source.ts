import type { DynamicScan } from "../core/dynamic-scan.ts";

/** Ten frames of 256 × 256 × 63. */
const MOST_HELD_BYTES = 170e6;

/**
 * Reads a scan's frames in several sweeps while decompressing it once, where memory allows: frames that a later sweep
 * needs are held up to a limit, and otherwise the file is read again. Callers must not change a frame, nor keep it
 * beyond the next.
 */
export class FrameSource {
  readonly #held = new Map<number, Float32Array>();
  /** Frames that have served, once the reader has asked for one. */
  #spares?: Float32Array[];
  #stream?: AsyncGenerator<Float32Array>;
  #position = 0;

  constructor(
    readonly scan: DynamicScan,
    readonly mostHeldBytes: number = MOST_HELD_BYTES,
  ) {}

  /** Frames from `first` on, with their numbers. `isNeededAgain` picks those worth holding. */
  async *sweep(first: number, isNeededAgain: (frame: number) => boolean): AsyncGenerator<[number, Float32Array]> {
    let isHolding = true;
    for (let frame = first; frame < this.scan.frameStartSeconds.length; frame++) {
      const values = this.#held.get(frame) ?? (await this.#read(frame));
      this.#held.delete(frame);
      if (isHolding && isNeededAgain(frame)) {
        isHolding = this.#hasRoomFor(1, values);
        // A compressed file is read again from its start, so holding only some would save next to nothing.
        if (isHolding) this.#held.set(frame, values);
        else this.#held.clear();
      }
      yield [frame, values];
      if (!this.#held.has(frame) && this.#hasRoomFor(this.#spares?.length ?? 0, values)) this.#spares?.push(values);
    }
    // The reader holds its last frame, and all that it unpacked with.
    await this.close();
    this.#stream = undefined;
    this.#spares?.splice(0);
  }

  async close(): Promise<void> {
    await this.#stream?.return(undefined);
  }

  #hasRoomFor(count: number, { byteLength }: Float32Array): boolean {
    return (this.#held.size + count) * byteLength <= this.mostHeldBytes;
  }

  #takeSpare(): Float32Array | undefined {
    this.#spares ??= [];
    return this.#spares.pop();
  }

  async #read(frame: number): Promise<Float32Array> {
    if (!this.#stream || this.#position > frame) {
      // Not awaited the first time, so that reading starts before the caller's other work.
      if (this.#stream) await this.close();
      this.#stream = this.scan.frames({ firstNeeded: frame, spare: () => this.#takeSpare() });
      this.#position = 0;
    }
    for (;;) {
      const { value } = await this.#stream.next();
      if (this.#position++ === frame) return value;
    }
  }
}
