// The PET paper's settings, and what stands in for those that it leaves out.
import { range } from "d3-array";
import type { Vec3 } from "../../core/grid.ts";
import type { PetSimulationOptions } from "../../pet/simulation/options.ts";

export interface PetDesign {
  scanner: PetSimulationOptions;
  /** The paper has one phantom for each diameter. More give a sampling error. */
  phantomSeeds: number[];
  subjects: { seed: number; carotidDiameterMm: number }[];
  /** Random starts of SCA and k-means for each number of classes. */
  runs: number;
}

export const DIAMETERS_MM = [8, 5] as const;
export type DiameterMm = (typeof DIAMETERS_MM)[number];

export const EARLY_FRAME_COUNT: number = 5;
export const MOST_CLASSES: number = 6;
/** The paper's image resolution, by which LMA smooths. */
export const FWHM_MM: Vec3 = [6.8, 6.8, 6.8];
/** Shares of the carotids' peak. They stand in for three observers, and the middle one for the manual outline. */
export const THRESHOLDS: number[] = [0.4, 0.5, 0.6];
/** The paper leaves LMA's number of regions to be chosen on the final image. */
export const LMA_REGION_COUNTS: number[] = range(1, 12).map((power) => 2 ** power);
/** The phantoms' blood surrogates are the true values in the frames from here on, as early as a venous sample is valid. */
export const SURROGATES_FROM_SECONDS: number = 600;
export const ARTERIAL_SAMPLE_SECONDS: number[] = [
  ...range(0, 121, 10),
  ...[2.5, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50, 60, 70].map((minutes) => 60 * minutes),
];
/** Leaves 20 regions, as in the paper's phantom. */
export const UNUSED_REGIONS: RegExp = /insula|hippocampus|brainstem/;

const SUBJECTS = [4.5, 5, 5.5, 6].map((carotidDiameterMm, index) => ({ seed: 11 + index, carotidDiameterMm }));

export function petDesign(isQuick: boolean): PetDesign {
  return isQuick
    ? { scanner: { size: "small", matrix: 80, slices: 47 }, phantomSeeds: [1], subjects: SUBJECTS.slice(2), runs: 1 }
    : { scanner: { size: "full" }, phantomSeeds: [1, 2, 3], subjects: SUBJECTS, runs: 10 };
}
