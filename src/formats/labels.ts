import { InputError } from "../core/errors.ts";
import { type VoxelArray, voxelSizeMm } from "../core/grid.ts";
import { readRtStruct } from "./dicom/rtstruct.ts";
import { readDicomSeg } from "./dicom/seg.ts";
import {
  belongsToScan,
  chooseSeries,
  dicomNeighbours,
  frameOfReferenceOf,
  listSeries,
  type Series,
} from "./dicom/series.ts";
import { listSlices, type Slice, slicesByPlace, stackGrid } from "./dicom/slices.ts";
import { fileKind } from "./file-kind.ts";
import type { PatientImage } from "./image-facts.ts";
import type { InputFile } from "./input-file.ts";
import { readLabelNames } from "./label-names.ts";
import { readNrrd } from "./nrrd.ts";
import { type Labels, mergeSegments } from "./segments.ts";
import { slicerSegments } from "./slicer-segments.ts";
import { readVolume } from "./volume.ts";

export type { Labels };

/** The slice spacing of the CT that a structure set was drawn on, from its folder or from beside it. */
async function ctSpacingMm({ header, source }: Series, all: Series[]): Promise<number | undefined> {
  const isOwnCt = (file: Pick<Series, "header">): boolean =>
    file.header.text("Modality") === "CT" &&
    file.header.element("ImagePositionPatient") !== undefined &&
    frameOfReferenceOf(file.header) === frameOfReferenceOf(header);
  const slices: Slice[] = all.filter(isOwnCt).flatMap((series) => series.slices);
  if (slices.length === 0)
    for await (const file of dicomNeighbours(source)) if (isOwnCt(file)) slices.push(...listSlices(file));
  if (slices.length === 0) return undefined;
  return voxelSizeMm(
    stackGrid(
      `the CT of ${source.name}`,
      slicesByPlace(slices).map(([slice]) => slice),
    ),
  )[2];
}

export async function readSeriesLabels(series: Series, all: Series[]): Promise<Labels> {
  const { header } = series;
  const labels =
    header.text("Modality") === "SEG"
      ? await readDicomSeg(series)
      : await readRtStruct(header, () => ctSpacingMm(series, all));
  return { ...labels, frameOfReferenceUid: frameOfReferenceOf(header) };
}

function requireWholeNumbers(name: string, values: VoxelArray): void {
  if (values instanceof Uint8Array || values instanceof Uint16Array) return;
  for (let voxel = 0; voxel < values.length; voxel++) {
    if (!Number.isInteger(values[voxel]) || values[voxel] < 0) {
      throw new InputError(`${name} holds the value ${values[voxel]}, but a label map holds whole numbers from 0 up.`);
    }
  }
}

async function plainLabels(
  file: InputFile,
  { shape, affine, data, frameOfReferenceUid, warnings = [] }: PatientImage,
): Promise<Labels> {
  requireWholeNumbers(file.name, data);
  return { volume: { shape, affine, data }, names: await readLabelNames(file), frameOfReferenceUid, warnings };
}

/**
 * Outlines with their names, from a label map, a 3D Slicer segmentation, DICOM SEG or RTSTRUCT. From a folder of mixed
 * DICOM they are those in the frame of reference of its projections or PET.
 */
export async function readLabels(file: InputFile): Promise<Labels> {
  const kind = await fileKind(file);
  if (kind === "dicom") {
    const all = await listSeries(file);
    return readSeriesLabels(chooseSeries(file, all, "outlines", ["outlines"], [belongsToScan(all)]), all);
  }
  if (kind !== "nrrd") return plainLabels(file, await readVolume(file));
  const image = await readNrrd(file);
  const segments = slicerSegments(file.name, image);
  if (segments.length > 0) return mergeSegments(file.name, image, segments);
  if (image.layers.length > 1)
    throw new InputError(`${file.name} holds ${image.layers.length} volumes, and names no segments.`);
  return plainLabels(file, { ...image, data: image.layers[0] });
}
