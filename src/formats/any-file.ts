// Any supported file as what it is, for `info` and `convert`. Readers that need schemas or tables load on demand,
// because loading them takes as long as reading a small series.
import type { Camera } from "../core/camera.ts";
import { InputError } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";
import type { ReadBloodOptions } from "./blood-table.ts";
import type { CurveTable } from "./curve-table.ts";
import { openDicom } from "./dicom/file.ts";
import { openDicomPet } from "./dicom/pet.ts";
import { chooseSeries, listSeries, type Series } from "./dicom/series.ts";
import { type FileKind, fileKind } from "./file-kind.ts";
import type { PatientImage, PetScan } from "./image-facts.ts";
import { fileStem, type InputFile } from "./input-file.ts";
import { readInterfileHeader } from "./interfile/header.ts";
import { type Labels, readLabels, readSeriesLabels } from "./labels.ts";
import { openNifti } from "./nifti.ts";
import { readProjectionBeds, readSeriesBeds } from "./projections.ts";
import { readSeriesVolume, readVolume } from "./volume.ts";

export type Contents =
  | { kind: "projections"; beds: ProjectionScan[] }
  | { kind: "image"; image: PatientImage }
  | { kind: "PET"; scan: PetScan }
  | { kind: "outlines"; labels: Labels }
  | { kind: "table"; table: CurveTable }
  | { kind: "camera"; camera: Camera }
  | { kind: "folder"; series: Series[] };

export type ContentKind = "projections" | "image" | "PET" | "outlines";

export interface ReadAnyOptions extends ReadBloodOptions {
  /** For a PET image that states none. */
  imageUnit?: string;
}

/** A sidecar's frame times are near its start. */
const SIDECAR_BYTES = 2 ** 20;

async function readDicom(file: InputFile): Promise<Contents> {
  if (!file.contents && (await openDicom(file)).header.texts("ImageType")[2] === "TOMO") {
    return { kind: "projections", beds: await readProjectionBeds(file) };
  }
  const all = await listSeries(file);
  if (all.length === 1 && all[0].kind === "projections") {
    return { kind: "projections", beds: await readSeriesBeds(file, all) };
  }
  if (all.length > 1) return { kind: "folder", series: all };
  const series = chooseSeries(file, all, "projections, images or outlines", ["CT", "PET", "image", "outlines"], []);
  if (series.kind === "outlines") return { kind: "outlines", labels: await readSeriesLabels(series, all) };
  return series.kind === "PET"
    ? { kind: "PET", scan: openDicomPet(series) }
    : { kind: "image", image: await readSeriesVolume(series) };
}

async function hasFrameTimes(file: InputFile): Promise<boolean> {
  const stem = fileStem(file.name);
  const sidecar = await (await file.sibling(`${stem}.json`))?.bytes(0, SIDECAR_BYTES);
  return (
    new TextDecoder().decode(sidecar).includes("FrameTimesStart") || (await file.sibling(`${stem}.sif`)) !== undefined
  );
}

/** What a file in a format other than DICOM holds, from its header and the files beside it. */
export async function contentKind(file: InputFile, format: FileKind): Promise<ContentKind> {
  if (format === "ecat") return "PET";
  if (format === "interfile") {
    const header = await readInterfileHeader(file);
    return header.holdsProjections ? "projections" : header.number("image duration (sec) [1]") ? "PET" : "image";
  }
  if (format === "nifti" && ((await openNifti(file)).frameCount > 1 || (await hasFrameTimes(file)))) return "PET";
  return /\.seg\.nrrd$/i.test(file.name) || (await file.sibling(`${fileStem(file.name)}.tsv`)) ? "outlines" : "image";
}

export function isJson({ name }: InputFile): boolean {
  return /\.json5?$/i.test(name);
}

/** Other JSON is named for what it is, not for its faults as a camera. */
export async function readAsCamera(file: InputFile): Promise<Camera> {
  const start = new TextDecoder().decode(await file.bytes(0, SIDECAR_BYTES));
  if (/\b(holeLengthMm|psf|photopeakKeV|sensitivityCpsPerMBq|angleZero)\b/i.test(start))
    return (await import("./camera-file.ts")).readCamera(file);
  throw new InputError(
    `${file.name} is not a camera file. If it is a sidecar, give the image or table that it describes.`,
  );
}

/** A file of no known format is tried as a table. If that fails, the fault is a table's only if its name says so. */
export function asTable<Table>({ name }: InputFile, read: () => Promise<Table>): Promise<Table> {
  return read().catch((cause) => {
    if (!(cause instanceof InputError) || /\.(tsv|csv|txt|xlsx?|bld|crv|tac|dft|dat)$/i.test(name)) throw cause;
    throw new InputError(
      `${name} is not DICOM, Interfile, NIfTI, NRRD, ECAT 7, a camera file or a table of blood or region curves.`,
      { cause },
    );
  });
}

export async function readAnyFile(file: InputFile, options: ReadAnyOptions): Promise<Contents> {
  const format = await fileKind(file);
  if (!format && isJson(file)) return { kind: "camera", camera: await readAsCamera(file) };
  if (!format) {
    const { readCurveTable } = await import("./curve-table.ts");
    return { kind: "table", table: await asTable(file, () => readCurveTable(file, options)) };
  }
  if (format === "dicom") return readDicom(file);
  const kind = await contentKind(file, format);
  if (kind === "projections") return { kind, beds: await readProjectionBeds(file) };
  if (kind === "PET") {
    const { openDynamicPet } = await import("./dynamic-pet.ts");
    return { kind, scan: await openDynamicPet(file, { imageUnit: options.imageUnit }) };
  }
  return kind === "outlines"
    ? { kind, labels: await readLabels(file) }
    : { kind: "image", image: await readVolume(file) };
}
