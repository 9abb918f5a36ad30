import type { DynamicScan } from "../core/dynamic-scan.ts";

/** Ten frames of 256 × 256 × 63. */
const MOST_HELD_BYTES = 170e6;

/**
 * Reads a scan's frames in several sweeps while decompressing it once, where memory allows: frames that a later sweep
 * needs are held up to a limit, and otherwise the file is read again. Frames are shared, so callers must not change them.
 */
export class FrameSource {
  readonly #held = new Map<number, Float32Array>();
  #stream?: AsyncGenerator<Float32Array>;
  #position = 0;

  constructor(
    readonly scan: DynamicScan,
    readonly mostHeldBytes: number = MOST_HELD_BYTES,
  ) {}

  /** Frames from `first` on, with their numbers. `isNeededAgain` picks those worth holding. */
  async *sweep(first: number, isNeededAgain: (frame: number) => boolean): AsyncGenerator<[number, Float32Array]> {
    for (let frame = first; frame < this.scan.frameStartSeconds.length; frame++) {
      const values = this.#held.get(frame) ?? (await this.#read(frame));
      this.#held.delete(frame);
      const fits = (this.#held.size + 1) * values.byteLength <= this.mostHeldBytes;
      if (fits && isNeededAgain(frame)) this.#held.set(frame, values);
      yield [frame, values];
    }
  }

  async close(): Promise<void> {
    await this.#stream?.return(undefined);
  }

  async #read(frame: number): Promise<Float32Array> {
    if (!this.#stream || this.#position > frame) {
      await this.close();
      [this.#stream, this.#position] = [this.scan.frames(), 0];
    }
    for (;;) {
      const { value } = await this.#stream.next();
      if (this.#position++ === frame) return value;
    }
  }
}
