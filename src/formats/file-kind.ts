import type { InputFile } from "./input-file.ts";

export type FileKind = "dicom" | "ecat" | "interfile" | "nifti" | "nrrd";

export const SNIFF_BYTES: number = 512;
const LATIN1 = new TextDecoder("latin1");

/** Told by content, because DICOM files often have no extension and Interfile has a dozen. A folder counts as DICOM. */
export async function fileKind(file: InputFile): Promise<FileKind | undefined> {
  if (file.contents) return "dicom";
  if (/\.nii(\.gz)?$/i.test(file.name)) return "nifti";
  if (/\.v\.gz$/i.test(file.name)) return "ecat";
  const start = LATIN1.decode(await file.bytes(0, SNIFF_BYTES));
  // An old DICOM file has no preamble, and opens with one of the first attributes of group 8.
  if (start.startsWith("DICM", 128) || ["\0", "\x05", "\x08"].some((element) => start.startsWith(`\x08\0${element}\0`)))
    return "dicom";
  if (start.startsWith("NRRD")) return "nrrd";
  if (start.startsWith("MATRIX7")) return "ecat";
  return /^\W*INTERFILE\s*:=/im.test(start) ? "interfile" : undefined;
}
