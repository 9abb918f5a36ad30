import { InputError } from "../../core/errors.ts";
import { type Grid, transformPoint, type Vec3, type VoxelArray, vec3, voxelSizeMm } from "../../core/grid.ts";
import { canonicalRadionuclide, halfLifeSeconds, meanDecayFactor } from "../../core/radionuclides.ts";
import { dot } from "../../core/small-matrix.ts";
import { becquerelsPerMlPer } from "../../core/units.ts";
import type { PatientImage, PetScan } from "../image-facts.ts";
import type { StreamedFiles } from "../input-file.ts";
import { parseIsoTime } from "../local-time.ts";
import { cross } from "./slices.ts";
import {
  type Dataset,
  dateAndTime,
  decimal,
  dicomEncoder,
  encodeDicom,
  pixelAttributes,
  seriesAttributes,
  tracerAttributes,
} from "./write.ts";

/** DICOM has no relative times, so a scan with no date gets one that nobody will take for real. */
const UNDATED_INJECTION = "1900-01-01T12:00:00";
const SLICE_VECTOR_TAG = 0x00540080;
const SQUARE_TOLERANCE = 1e-4;

function directionsOf(grid: Grid): Vec3[] {
  const sizes = voxelSizeMm(grid);
  const directions = sizes.map((size, axis) => vec3((row) => grid.affine[row][axis] / size));
  if (Math.abs(dot(directions[0], directions[1])) > SQUARE_TOLERANCE)
    throw new InputError("DICOM cannot hold a sheared image. Use NIfTI.");
  return directions;
}

function planeAttributes(grid: Grid): Dataset {
  const [columnMm, rowMm, sliceMm] = voxelSizeMm(grid);
  return {
    Columns: grid.shape[0],
    Rows: grid.shape[1],
    PixelSpacing: [rowMm, columnMm].map(decimal),
    SliceThickness: decimal(sliceMm),
  };
}

function orientationOf(grid: Grid): string[] {
  return directionsOf(grid).slice(0, 2).flat().map(decimal);
}

function positionOf(grid: Grid, slice: number): string[] {
  return transformPoint(grid.affine, [0, 0, slice]).map(decimal);
}

function sliceOf({ shape }: Grid, values: VoxelArray, slice: number): VoxelArray {
  return values.subarray(slice * shape[0] * shape[1], (slice + 1) * shape[0] * shape[1]);
}

/** One reconstructed NM volume. A concentration is converted to Bq/mL. */
export function encodeNmVolume(image: PatientImage): Uint8Array<ArrayBuffer> {
  const [across, down, along] = directionsOf(image);
  const handedness = dot(cross(across, down), along);
  if (Math.abs(handedness) < 1 - SQUARE_TOLERANCE)
    throw new InputError("DICOM NM cannot hold a sheared image. Use NIfTI.");
  // Viewers disagree about a negative spacing, so the slices are stored along the normal.
  const slices = image.shape[2];
  const order = Array.from({ length: slices }, (_, slice) => (handedness > 0 ? slice : slices - 1 - slice));
  const ordered = image.data.slice();
  for (const [place, slice] of order.entries()) sliceOf(image, ordered, place).set(sliceOf(image, image.data, slice));
  const factor = becquerelsPerMlPer(image.unit ?? "");
  const pixels = pixelAttributes(ordered, factor);
  const unit = factor ? "Bq/ml" : image.unit && `{${image.unit.slice(0, 14)}}`;
  const mapping = {
    LUTExplanation: unit,
    LUTLabel: "unspill",
    MeasurementUnitsCodeSequence: [{ CodeValue: unit, CodingSchemeDesignator: "UCUM", CodeMeaning: unit }],
    RealWorldValueIntercept: 0,
    RealWorldValueSlope: Number(pixels.RescaleSlope),
    DoubleFloatRealWorldValueFirstValueMapped: -32768,
    DoubleFloatRealWorldValueLastValueMapped: 65535,
  };
  return encodeDicom({
    ...seriesAttributes("NM", image, parseIsoTime(image.referenceTime)),
    ...tracerAttributes(image, 1),
    ...planeAttributes(image),
    ...pixels,
    ImageType: ["DERIVED", "PRIMARY", "RECON TOMO", "EMISSION"],
    Units: factor ? "BQML" : undefined,
    RealWorldValueMappingSequence: unit && [mapping],
    NumberOfFrames: slices,
    NumberOfSlices: slices,
    FrameIncrementPointer: SLICE_VECTOR_TAG,
    SliceVector: order.map((_, place) => place + 1),
    SpacingBetweenSlices: decimal(voxelSizeMm(image)[2]),
    NumberOfEnergyWindows: 1,
    NumberOfDetectors: 1,
    NumberOfRotations: 1,
    DetectorInformationSequence: [
      {
        CollimatorType: "",
        ImagePositionPatient: positionOf(image, order[0]),
        ImageOrientationPatient: orientationOf(image),
      },
    ],
  });
}

function sliceName(folder: string, index: number): string {
  return `${folder}/${`${index + 1}`.padStart(6, "0")}.dcm`;
}

export function encodeCtSeries(image: PatientImage, folder: string): StreamedFiles {
  const shared = {
    ...seriesAttributes("CT", image, undefined),
    ...planeAttributes(image),
    ImageOrientationPatient: orientationOf(image),
    ImageType: ["DERIVED", "SECONDARY", "AXIAL"],
    KVP: image.kVp ?? "",
  };
  const encode = dicomEncoder();
  async function* encodeSlice(slice: number): AsyncGenerator<Uint8Array<ArrayBuffer>> {
    yield encode({
      ...shared,
      ImagePositionPatient: positionOf(image, slice),
      ...pixelAttributes(sliceOf(image, image.data, slice)),
      InstanceNumber: slice + 1,
    });
  }
  return Object.fromEntries(
    Array.from({ length: image.shape[2] }, (_, slice) => [sliceName(folder, slice), encodeSlice(slice)]),
  );
}

/** What a frame was multiplied by to correct it. DICOM needs a value, so it is 1 for an unknown radionuclide. */
function decayFactorOf(scan: PetScan, frame: number): number {
  const radionuclide = canonicalRadionuclide(scan.radionuclide ?? "");
  if (!radionuclide) return 1;
  const start = scan.frameStartSeconds[frame] - scan.decayReferenceSeconds;
  return 1 / meanDecayFactor(halfLifeSeconds(radionuclide), start, start + scan.frameDurationSeconds[frame]);
}

/** A classic PET series with a slope on each slice. One frame is held at a time. */
export function encodePetSeries(scan: PetScan, folder: string): StreamedFiles {
  const { frameStartSeconds: starts, frameDurationSeconds: durations, decayReferenceSeconds, isDecayCorrected } = scan;
  const injection = parseIsoTime(scan.injectionTime ?? UNDATED_INJECTION) as number;
  const isToInjection = decayReferenceSeconds === 0;
  const seriesSeconds = isToInjection ? starts[0] : decayReferenceSeconds;
  const slices = scan.shape[2];
  const shared = {
    ...seriesAttributes("PT", scan, injection + seriesSeconds),
    ...tracerAttributes(scan, 1e6, injection),
    ...planeAttributes(scan),
    ImageOrientationPatient: orientationOf(scan),
    ImageType: ["DERIVED", "PRIMARY"],
    SeriesType: [starts.length > 1 ? "DYNAMIC" : "STATIC", "IMAGE"],
    Units: "BQML",
    CountsSource: "EMISSION",
    CorrectedImage: isDecayCorrected ? ["DECY", "ATTN"] : ["ATTN"],
    DecayCorrection: isDecayCorrected ? (isToInjection ? "ADMIN" : "START") : "NONE",
    DecayCorrectionDateTime: dateAndTime(injection + decayReferenceSeconds).join(""),
    NumberOfSlices: slices,
    NumberOfTimeSlices: starts.length > 1 ? starts.length : undefined,
  };
  const [frames, encode] = [scan.frames(), dicomEncoder()];
  let values = new Float32Array();
  async function* encodeSlice(index: number): AsyncGenerator<Uint8Array<ArrayBuffer>> {
    const [frame, slice] = [Math.floor(index / slices), index % slices];
    if (slice === 0) values = (await frames.next()).value;
    const [AcquisitionDate, AcquisitionTime] = dateAndTime(injection + starts[frame]);
    yield encode({
      ...shared,
      ImagePositionPatient: positionOf(scan, slice),
      ...pixelAttributes(sliceOf(scan, values, slice)),
      AcquisitionDate,
      AcquisitionTime,
      ActualFrameDuration: Math.round(1000 * durations[frame]),
      FrameReferenceTime: decimal(1000 * (starts[frame] + durations[frame] / 2 - seriesSeconds)),
      DecayFactor: isDecayCorrected ? decimal(decayFactorOf(scan, frame)) : undefined,
      InstanceNumber: index + 1,
      ImageIndex: (index % 65535) + 1,
    });
  }
  return Object.fromEntries(
    Array.from({ length: starts.length * slices }, (_, index) => [sliceName(folder, index), encodeSlice(index)]),
  );
}
