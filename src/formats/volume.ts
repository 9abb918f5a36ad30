import { InputError } from "../core/errors.ts";
import { readDicomImage } from "./dicom/image.ts";
import { openDicomPet } from "./dicom/pet.ts";
import { belongsToScan, chooseSeries, listSeries, type Series } from "./dicom/series.ts";
import { openEcat } from "./ecat.ts";
import { fileKind } from "./file-kind.ts";
import { factsOf, type PatientImage, type PetScan } from "./image-facts.ts";
import type { InputFile } from "./input-file.ts";
import { readInterfileImage } from "./interfile/image.ts";
import { readNifti } from "./nifti.ts";
import { readNrrd } from "./nrrd.ts";

function requireOneVolume(name: string, count: number): void {
  if (count > 1) throw new InputError(`${name} holds ${count} volumes, where one is needed.`);
}

async function onlyFrame(name: string, scan: PetScan): Promise<PatientImage> {
  requireOneVolume(name, scan.frameStartSeconds.length);
  const { shape, affine, warnings } = scan;
  return {
    shape,
    affine,
    data: (await scan.frames().next()).value,
    ...factsOf(scan),
    modality: "PT",
    unit: "Bq/mL",
    warnings,
  };
}

export function readSeriesVolume(series: Series): Promise<PatientImage> {
  return series.kind === "PET" ? onlyFrame(series.name, openDicomPet(series)) : readDicomImage(series);
}

/**
 * A 3D image in any supported format, in patient LPS. From a folder of mixed DICOM it is the CT, and of several CTs the
 * one in the frame of reference `scanFrameUid`, which defaults to that of the folder's projections or PET.
 */
export async function readVolume(file: InputFile, scanFrameUid?: string): Promise<PatientImage> {
  switch (await fileKind(file)) {
    case "nifti":
      return readNifti(file);
    case "interfile":
      return readInterfileImage(file);
    case "ecat":
      return onlyFrame(file.name, await openEcat(file));
    case "nrrd": {
      const { shape, affine, layers } = await readNrrd(file);
      requireOneVolume(file.name, layers.length);
      return { shape, affine, data: layers[0] };
    }
    case "dicom": {
      const all = await listSeries(file);
      return readSeriesVolume(
        chooseSeries(
          file,
          all,
          "image",
          ["CT", "PET", "image"],
          [({ kind }) => kind === "CT", belongsToScan(all, scanFrameUid)],
        ),
      );
    }
    default:
      throw new InputError(
        `${file.name} is not an image that can be read: use NIfTI, NRRD, DICOM, Interfile or ECAT 7.`,
      );
  }
}
