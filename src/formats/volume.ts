import { InputError } from "../core/errors.ts";
import type { Volume, VoxelArray } from "../core/grid.ts";
import type { InputFile } from "./input-file.ts";
import { readNifti } from "./nifti.ts";

/** A 3D image in any supported format, in patient LPS. */
export async function readVolume(file: InputFile): Promise<Volume<VoxelArray>> {
  if (/\.nii(\.gz)?$/i.test(file.name)) return readNifti(file);
  throw new InputError(`${file.name} is not an image that can be read: use NIfTI (.nii, .nii.gz).`);
}
