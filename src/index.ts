export { smoothVolume } from "./compute/smooth.ts";
export { InputError } from "./core/errors.ts";
export { type Affine, centredGrid, type Grid, type Vec3, type Volume, type VoxelArray } from "./core/grid.ts";
export type { RunOptions } from "./core/progress.ts";
export type { EnergyWindow, ProjectionGeometry, ProjectionScan } from "./core/projections.ts";
export { averageOnto } from "./core/resample.ts";
export { type InputFile, memoryFile, type OutputFiles } from "./formats/input-file.ts";
export { encodeNifti, encodeNiftiGz, openNifti } from "./formats/nifti.ts";
export { readVolume } from "./formats/volume.ts";
