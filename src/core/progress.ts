/** Options that every long computation takes. */
export interface RunOptions {
  /** Default: all cores. */
  threads?: number;
  /** Called with the current step's name and its completed fraction, 0 to 1. */
  onProgress?: (step: string, fraction: number) => void;
}
