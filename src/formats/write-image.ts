import { InputError } from "../core/errors.ts";
import { type VoxelArray, voxelSizeMm } from "../core/grid.ts";
import { canonicalRadionuclide } from "../core/radionuclides.ts";
import { gzipChunks } from "./byte-reader.ts";
import { factsOf, type PatientImage, type PetScan } from "./image-facts.ts";
import { fileStem, type StreamedFiles } from "./input-file.ts";
import { dataEntries, encodeInterfileHeader, type InterfileEntry } from "./interfile/header.ts";
import { AFFINE_KEY } from "./interfile/image.ts";
import { encodeNiftiHeader } from "./nifti.ts";
import { encodeJson } from "./results-files.ts";
import { bytesOf } from "./voxels.ts";

type Image = PatientImage | PetScan;
type Chunks = AsyncGenerator<Uint8Array<ArrayBuffer>>;
export type Compressor = typeof gzipChunks;
export type ImageFormat = "nifti" | "interfile" | "dicom";

const INTERFILE_DATA_EXTENSIONS: Record<string, string> = { hv: "v", h33: "i33" };
/** A CT is turned into floats in steps, so that no second copy of it is held. */
const VOXELS_PER_STEP = 2 ** 19;

function isScan(image: Image): image is PetScan {
  return "frames" in image;
}

function framesOf(image: Image): AsyncIterable<VoxelArray> | VoxelArray[] {
  return isScan(image) ? image.frames() : [image.data];
}

/** The format that an output name asks for. Call it before long work, to refuse a wrong name at once. */
export function imageFormatOf(name: string): ImageFormat {
  if (/\.nii(\.gz)?$/i.test(name)) return "nifti";
  if (/\.(hv|h33)$/i.test(name)) return "interfile";
  if (/\.dcm$/i.test(name) || !name.includes(".")) return "dicom";
  throw new InputError(
    `The name ${name} must end in .nii.gz or .nii, in .hv or .h33 for Interfile, or in .dcm. With no ending it is a DICOM folder.`,
  );
}

/** The clock starts where the scan's did, so that blood tables on that clock still fit. */
function bidsSidecar(scan: PetScan): string {
  const zero = scan.timeZeroSeconds ?? 0;
  return encodeJson({
    Units: "Bq/mL",
    TracerName: scan.tracer,
    TracerRadionuclide: (canonicalRadionuclide(scan.radionuclide ?? "") ?? scan.radionuclide)?.replace("-", ""),
    InjectedRadioactivity: scan.injectedMBq,
    InjectedRadioactivityUnits: scan.injectedMBq && "MBq",
    TimeZero: zero === 0 ? scan.injectionTime?.slice(11) : undefined,
    ScanStart: scan.frameStartSeconds[0] - zero,
    InjectionStart: 0 - zero,
    FrameTimesStart: scan.frameStartSeconds.map((start) => start - zero),
    FrameDuration: scan.frameDurationSeconds,
    ImageDecayCorrected: scan.isDecayCorrected,
    ImageDecayCorrectionTime: scan.decayReferenceSeconds - zero,
  });
}

function encodeAsNifti(image: Image, name: string, gzip: Compressor): StreamedFiles {
  async function* chunks(): Chunks {
    yield isScan(image)
      ? encodeNiftiHeader(image, new Float32Array(), image.frameStartSeconds.length, "Bq/mL")
      : encodeNiftiHeader(image, image.data, 1, image.unit ?? "");
    for await (const frame of framesOf(image)) yield bytesOf(frame);
  }
  const file = { [name]: /\.gz$/i.test(name) ? gzip(chunks()) : chunks() };
  return isScan(image) ? { ...file, [`${fileStem(name)}.json`]: bidsSidecar(image) } : file;
}

function timingEntries(scan: PetScan): InterfileEntry[] {
  return [
    ["radiopharmaceutical", scan.tracer],
    ["decay corrected", scan.isDecayCorrected],
    [";# decay reference (sec)", scan.decayReferenceSeconds],
    ["number of time frames", scan.frameStartSeconds.length],
    ...scan.frameStartSeconds.flatMap((start, frame): InterfileEntry[] => [
      [`image relative start time (sec) [${frame + 1}]`, start],
      [`image duration (sec) [${frame + 1}]`, scan.frameDurationSeconds[frame]],
    ]),
  ];
}

function encodeAsInterfile(image: Image, name: string): StreamedFiles {
  const dataName = name.replace(/[^.]+$/, (extension) => INTERFILE_DATA_EXTENSIONS[extension.toLowerCase()]);
  async function* chunks(): Chunks {
    for await (const frame of framesOf(image)) {
      if (frame instanceof Float32Array) yield bytesOf(frame);
      else
        for (let first = 0; first < frame.length; first += VOXELS_PER_STEP)
          yield bytesOf(new Float32Array(frame.subarray(first, first + VOXELS_PER_STEP)));
    }
  }
  const header = encodeInterfileHeader([
    ...dataEntries(dataName, false),
    ["!process status", "Reconstructed"],
    ["number of dimensions", 3],
    ...voxelSizeMm(image).flatMap((sizeMm, axis): InterfileEntry[] => [
      [`!matrix size [${axis + 1}]`, image.shape[axis]],
      [`scaling factor (mm/pixel) [${axis + 1}]`, sizeMm],
    ]),
    ...(isScan(image) ? timingEntries(image) : []),
    [`;# ${AFFINE_KEY}`, image.affine.flat()],
    ...Object.entries(factsOf(isScan(image) ? { ...image, unit: "Bq/mL" } : image)).map(
      ([fact, value]): InterfileEntry => [`;# ${fact}`, value],
    ),
  ]);
  return { [name]: header, [dataName]: chunks() };
}

async function encodeAsDicom(image: Image, name: string): Promise<StreamedFiles> {
  const { encodeCtSeries, encodeNmVolume, encodePetSeries } = await import("./dicom/write-image.ts");
  const isFolder = !name.includes(".");
  if (!isScan(image) && image.modality !== "CT")
    return { [isFolder ? `${name}/image.dcm` : name]: encodeNmVolume(image) };
  if (!isFolder)
    throw new InputError(`PET and CT are written as one DICOM file a slice. Name a folder, such as ${fileStem(name)}.`);
  return isScan(image) ? encodePetSeries(image, name) : encodeCtSeries(image, name);
}

/**
 * An image or a PET scan in the format that `name` asks for, with its unit, times, radionuclide and frame of reference.
 * A scan is read frame by frame as the files are written.
 */
export async function encodeImage(
  image: PatientImage | PetScan,
  name: string,
  gzip: Compressor = gzipChunks,
): Promise<StreamedFiles> {
  return { nifti: encodeAsNifti, interfile: encodeAsInterfile, dicom: encodeAsDicom }[imageFormatOf(name)](
    image,
    name,
    gzip,
  );
}
