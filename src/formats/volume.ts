import { InputError } from "../core/errors.ts";
import type { Volume, VoxelArray } from "../core/grid.ts";
import { fileKind } from "./file-kind.ts";
import type { InputFile } from "./input-file.ts";
import { readNifti } from "./nifti.ts";
import { readNrrd } from "./nrrd.ts";

/** A 3D image in any supported format, in patient LPS. */
export async function readVolume(file: InputFile): Promise<Volume<VoxelArray>> {
  const kind = await fileKind(file);
  if (kind === "nifti") return readNifti(file);
  if (kind === "nrrd") {
    const { shape, affine, layers } = await readNrrd(file);
    if (layers.length > 1) throw new InputError(`${file.name} holds ${layers.length} volumes, where one is needed.`);
    return { shape, affine, data: layers[0] };
  }
  throw new InputError(`${file.name} is not an image that can be read: use NIfTI or NRRD.`);
}
