// The SPECT paper's settings (sections 2.3, 2.4 and 2.6), and the small case that stands in for them.
import type { Vec3 } from "../../core/grid.ts";
import type { SimulateOptions } from "../../spect/simulate.ts";

export interface Design {
  acquisition: Required<Pick<SimulateOptions, "views" | "bins" | "rows" | "pixelMm" | "totalCounts">>;
  subsets: number;
  realisations: number;
  /** The OSEM iterations at which noisy data are measured. They include the next two. */
  stops: number[];
  /** The iteration for most results, and the one at which the paper's SUVavg has settled. */
  usual: number;
  settled: number;
  /** Noise-free data are measured at every iteration up to this one too, for the stopping rule. */
  everyUpTo: number;
}

const PAPER: Design = {
  // The paper gives no matrix. This one just holds the phantom.
  acquisition: { views: 120, bins: 96, rows: 112, pixelMm: 4, totalCounts: 30e6 },
  subsets: 10,
  realisations: 10,
  stops: [1, 2, 3, 5, 10, 20, 30, 50, 80],
  usual: 10,
  settled: 50,
  everyUpTo: 30,
};

const QUICK: Design = {
  acquisition: { views: 24, bins: 48, rows: 56, pixelMm: 8, totalCounts: 30e6 },
  subsets: 8,
  realisations: 2,
  stops: [2, 5, 10],
  usual: 5,
  settled: 10,
  everyUpTo: 10,
};

export const designOf = (isQuick: boolean): Design => (isQuick ? QUICK : PAPER);

export const PHANTOMS = {
  "8:1": { contrast: 8 },
  "4:1": { contrast: 4 },
  lumpy: { contrast: 8, isLumpy: true },
  "finer grid": { contrast: 8, refinement: 2 },
} satisfies Record<string, SimulateOptions>;
export type Phantom = keyof typeof PHANTOMS;

export const VOLUME_ERRORS_PERCENT: number[] = [-20, -10, 10, 20];
export const SHIFTS_MM = { lateral: [4, 0, 0], axial: [0, 0, 4], diagonal: [4, 0, 4] } satisfies Record<string, Vec3>;
