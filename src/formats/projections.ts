import { InputError } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { openDicom } from "./dicom/file.ts";
import { readDicomProjections } from "./dicom/nm-projections.ts";
import { fileKind } from "./file-kind.ts";
import type { InputFile } from "./input-file.ts";
import { readInterfileProjections } from "./interfile/projections.ts";

/** SPECT projections in any supported format, in patient LPS. */
export async function readProjections(file: InputFile): Promise<ProjectionScan> {
  const kind = await fileKind(file);
  if (kind === "interfile") return readInterfileProjections(file);
  if (kind === "dicom") return readDicomProjections(await openDicom(file));
  throw new InputError(`${file.name} is not a file of SPECT projections: use DICOM NM or an Interfile header.`);
}
