// Names only, so that the command line can list them without loading the methods.
export const SEGMENTATION_NAMES = ["vessel", "lma", "sca", "kmeans"] as const;
export const CORRECTION_NAMES = ["model", "chen", "none"] as const;

export type Segmentation = (typeof SEGMENTATION_NAMES)[number];
export type Correction = (typeof CORRECTION_NAMES)[number];
