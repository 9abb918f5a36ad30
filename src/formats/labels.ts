import { InputError } from "../core/errors.ts";
import { type VoxelArray, voxelSizeMm } from "../core/grid.ts";
import { readRtStruct } from "./dicom/rtstruct.ts";
import { readDicomSeg } from "./dicom/seg.ts";
import { belongsToScan, chooseSeries, frameOfReferenceOf, listSeries, type Series, sortFiles } from "./dicom/series.ts";
import { type Slice, slicesByPlace, stackGrid } from "./dicom/slices.ts";
import { fileKind } from "./file-kind.ts";
import type { PatientImage } from "./image-facts.ts";
import type { InputFile, OutputFiles } from "./input-file.ts";
import { readLabelNames } from "./label-names.ts";
import { encodeNiftiGz } from "./nifti.ts";
import { readNrrd } from "./nrrd.ts";
import { encodeTsv } from "./results-files.ts";
import { type Labels, mergeSegments } from "./segments.ts";
import { slicerSegments } from "./slicer-segments.ts";
import { readVolume } from "./volume.ts";

export type { Labels };

/** The images that a structure set was drawn on, from its folder or from beside it. */
async function drawnOn({ header, source }: Series, all: Series[]): Promise<Pick<Series, "header" | "slices">[]> {
  // Some writers make up a frame of reference, and name the series rightly.
  const seriesUid = header
    .item("ReferencedFrameOfReferenceSequence")
    ?.item("RTReferencedStudySequence")
    ?.item("RTReferencedSeriesSequence")
    ?.text("SeriesInstanceUID");
  const images = (all.length > 1 ? all : await sortFiles(source.name, await source.neighbours(), () => {})).filter(
    ({ slices }) => slices.length > 0,
  );
  const named = images.filter((series) => seriesUid && series.header.text("SeriesInstanceUID") === seriesUid);
  if (named.length > 0) return named;
  return images.filter(
    (series) => series.kind === "CT" && frameOfReferenceOf(series.header) === frameOfReferenceOf(header),
  );
}

function sliceSpacingMm(slices: Slice[]): number {
  const stack = slicesByPlace(slices).map(([slice]) => slice);
  return voxelSizeMm(stackGrid("the image that the outlines were drawn on", stack))[2];
}

export async function readSeriesLabels(series: Series, all: Series[]): Promise<Labels> {
  const { header } = series;
  if (header.text("Modality") === "SEG")
    return { ...(await readDicomSeg(series)), frameOfReferenceUid: frameOfReferenceOf(header) };
  const images = await drawnOn(series, all);
  return {
    ...readRtStruct(header, () => (images.length === 1 ? sliceSpacingMm(images[0].slices) : undefined)),
    frameOfReferenceUid: frameOfReferenceOf((images[0] ?? series).header),
  };
}

function requireWholeNumbers(name: string, values: VoxelArray): void {
  if (values instanceof Uint8Array || values instanceof Uint16Array) return;
  for (let voxel = 0; voxel < values.length; voxel++) {
    if (!Number.isInteger(values[voxel]) || values[voxel] < 0) {
      throw new InputError(`${name} holds the value ${values[voxel]}, but a label map holds whole numbers from 0 up.`);
    }
  }
}

/** A label map as an image, where the file names no segments. */
async function readOutlines(file: InputFile, scanFrameUid?: string): Promise<Labels | PatientImage> {
  const kind = await fileKind(file);
  if (kind === "dicom") {
    const all = await listSeries(file);
    if (all.length === 1 && all[0].kind === "image") return readVolume(file);
    return readSeriesLabels(chooseSeries(file, all, "outlines", ["outlines"], [belongsToScan(all, scanFrameUid)]), all);
  }
  if (kind !== "nrrd") return readVolume(file);
  const image = await readNrrd(file);
  const segments = slicerSegments(file.name, image);
  if (segments.length > 0) return mergeSegments(file.name, image, segments);
  if (image.layers.length > 1)
    throw new InputError(`${file.name} holds ${image.layers.length} volumes, and names no segments.`);
  return { shape: image.shape, affine: image.affine, data: image.layers[0] };
}

function asLabels({ shape, affine, data, frameOfReferenceUid, warnings = [] }: PatientImage): Labels {
  return { volume: { shape, affine, data }, names: new Map(), frameOfReferenceUid, warnings };
}

/**
 * Outlines with their names, from a label map, a 3D Slicer segmentation, DICOM SEG or RTSTRUCT. From a folder of mixed
 * DICOM they are chosen by frame of reference, as `readVolume` chooses a CT.
 */
export async function readLabels(file: InputFile, scanFrameUid?: string): Promise<Labels> {
  const outlines = await readOutlines(file, scanFrameUid);
  if ("volume" in outlines) return outlines;
  requireWholeNumbers(file.name, outlines.data);
  return { ...asLabels(outlines), names: await readLabelNames(file) };
}

/** As `readLabels`, where only inside and outside matter, so any values will do. */
export async function readMask(file: InputFile): Promise<Labels> {
  const outlines = await readOutlines(file);
  return "volume" in outlines ? outlines : asLabels(outlines);
}

/** `stem`.nii.gz, and its names in `stem`.tsv. */
export async function encodeLabels(
  { volume, names }: Pick<Labels, "volume" | "names">,
  stem: string,
): Promise<OutputFiles> {
  return { [`${stem}.nii.gz`]: await encodeNiftiGz(volume), [`${stem}.tsv`]: encodeTsv(["index", "name"], [...names]) };
}
