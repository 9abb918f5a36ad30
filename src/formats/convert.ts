import { InputError } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { type ReadAnyOptions, readAnyFile } from "./any-file.ts";
import { choicesError } from "./dicom/series.ts";
import { fileStem, type InputFile, type StreamedFiles } from "./input-file.ts";
import { encodeInterfileProjections } from "./interfile/write-projections.ts";
import type { Labels } from "./labels.ts";
import { bedChoicesError } from "./projections.ts";
import { encodeTsv } from "./results-files.ts";
import { type Compressor, encodeImage, imageFormatOf } from "./write-image.ts";

export interface Conversion {
  files: StreamedFiles;
  warnings: string[];
}

async function convertProjections(scan: ProjectionScan, name: string): Promise<Conversion> {
  if (/\.hs$/.test(name)) return { files: encodeInterfileProjections(scan, fileStem(name)), warnings: scan.warnings };
  if (!/\.dcm$/i.test(name))
    throw new InputError(`Projections are written as Interfile (.hs) or DICOM (.dcm), not as ${name}.`);
  const { encodeDicomProjections } = await import("./dicom/write-projections.ts");
  const doubt = `Angle 0 was taken as ${scan.angleZero}, and no camera file can change that in DICOM. If it is wrong, the patient is turned by 180°.`;
  return {
    files: { [name]: encodeDicomProjections(scan) },
    warnings: [...scan.warnings, ...(scan.isAngleZeroCertain === false ? [doubt] : [])],
  };
}

async function convertLabels(
  { volume, names, frameOfReferenceUid, warnings }: Labels,
  name: string,
  gzip?: Compressor,
): Promise<Conversion> {
  if (imageFormatOf(name) === "dicom")
    throw new InputError("Outlines are written as NIfTI or Interfile, with their names in a .tsv file.");
  const table = names.size > 0 ? { [`${fileStem(name)}.tsv`]: encodeTsv(["index", "name"], [...names]) } : {};
  return { files: { ...(await encodeImage({ ...volume, frameOfReferenceUid }, name, gzip)), ...table }, warnings };
}

/** The contents of `file` in the format that the output's `name` asks for. */
export async function convertFile(
  file: InputFile,
  name: string,
  options: ReadAnyOptions = {},
  gzip?: Compressor,
): Promise<Conversion> {
  const contents = await readAnyFile(file, options);
  switch (contents.kind) {
    case "folder":
      throw choicesError(file, "conversion", contents.series);
    case "camera":
      throw new InputError(`${file.name} is a camera file, which has no other format.`);
    case "projections":
      if (contents.beds.length > 1) throw await bedChoicesError(file);
      return convertProjections(contents.beds[0], name);
    case "outlines":
      return convertLabels(contents.labels, name, gzip);
    case "image":
      return { files: await encodeImage(contents.image, name, gzip), warnings: contents.image.warnings ?? [] };
    case "PET":
      return { files: await encodeImage(contents.scan, name, gzip), warnings: contents.scan.warnings };
    case "table":
      if (!/\.tsv$/.test(name)) throw new InputError(`A table is written as BIDS .tsv, not as ${name}.`);
      return {
        files: (await import("./curve-table.ts")).encodeBidsTable(contents.table, fileStem(name)),
        warnings: [],
      };
  }
}
