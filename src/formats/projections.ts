import { groups, sort } from "d3-array";
import { InputError } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";
import type { Attributes } from "./dicom/attributes.ts";
import { type DicomFile, openDicom } from "./dicom/file.ts";
import { readDicomProjections } from "./dicom/nm-projections.ts";
import { choicesError, chooseSeries, dicomNeighbours, listSeries, type Series } from "./dicom/series.ts";
import { acquisitionSeconds } from "./dicom/tracer.ts";
import { fileKind } from "./file-kind.ts";
import type { InputFile } from "./input-file.ts";
import { readInterfileProjections } from "./interfile/projections.ts";

/** The beds of one study follow one another within this; a later time point does not. */
const LONGEST_STUDY_SECONDS = 3 * 3600;

export function studyKey(header: Attributes): string {
  return [header.text("StudyInstanceUID"), header.text("FrameOfReferenceUID")].join();
}

/** Equal for files that hold different windows of one acquisition. */
export function acquisitionKey({ header }: DicomFile): string {
  const [detector, rotation] = [header.item("DetectorInformationSequence"), header.item("RotationInformationSequence")];
  const views = (["StartAngle", "AngularStep", "RotationDirection", "ActualFrameDuration"] as const).map((keyword) =>
    rotation?.text(keyword),
  );
  return [
    studyKey(header),
    acquisitionSeconds(header),
    header.text("Modality"),
    header.texts("ImageType")[2],
    detector?.text("ImagePositionPatient"),
    ...views,
  ].join();
}

function windowKeys({ header }: DicomFile): string[] {
  const limits = (range: Attributes): unknown[] => [
    range.number("EnergyWindowLowerLimit"),
    range.number("EnergyWindowUpperLimit"),
  ];
  return header
    .items("EnergyWindowInformationSequence")
    .map((window) => window.items("EnergyWindowRangeSequence").map(limits).join());
}

function repeatsAWindow(files: DicomFile[]): boolean {
  const keys = files.flatMap((file) => [...new Set(windowKeys(file))]);
  return new Set(keys).size < keys.length;
}

/** One acquisition, whose windows may be spread over several files. */
async function readAcquisition(files: DicomFile[]): Promise<ProjectionScan> {
  const [first, ...others] = await Promise.all(files.map(readDicomProjections));
  if (others.some(({ geometry }) => JSON.stringify(geometry) !== JSON.stringify(first.geometry))) {
    throw new InputError(
      `${files.map(({ source }) => source.name).join(" and ")} hold windows of one acquisition, but different views.`,
    );
  }
  const scans = [first, ...others];
  return {
    ...first,
    windows: scans.flatMap(({ windows }) => windows),
    warnings: [...new Set(scans.flatMap(({ warnings }) => warnings))],
  };
}

async function readWithNeighbours(file: InputFile): Promise<ProjectionScan> {
  const given = await openDicom(file);
  const companions = [];
  for await (const other of dicomNeighbours(file)) {
    if (acquisitionKey(other) === acquisitionKey(given) && !repeatsAWindow([given, other])) companions.push(other);
  }
  if (companions.length === 0 || repeatsAWindow(companions)) return readDicomProjections(given);
  const scan = await readAcquisition([given, ...companions]);
  return {
    ...scan,
    warnings: [
      ...scan.warnings,
      "Further energy windows of this acquisition were read from files beside the projections.",
    ],
  };
}

/** The acquisitions in a folder, where they are the beds of one study, from the head down. */
export async function readSeriesBeds(folder: InputFile, all: Series[]): Promise<ProjectionScan[]> {
  const files = all.filter(({ kind }) => kind === "projections");
  if (files.length < 2)
    return [await readDicomProjections(chooseSeries(folder, all, "SPECT projections", ["projections"], []))];
  const acquisitions = groups(files, acquisitionKey).map(([, ofOne]) => ofOne);
  const starts = sort(files.flatMap(({ header }) => acquisitionSeconds(header) ?? []));
  const isOneStudy =
    new Set(files.map(({ header }) => studyKey(header))).size === 1 &&
    !(starts[starts.length - 1] - starts[0] > LONGEST_STUDY_SECONDS);
  if (!isOneStudy || acquisitions.some(repeatsAWindow)) throw choicesError(folder, "projections", files);
  const beds = sort(await Promise.all(acquisitions.map(readAcquisition)), ({ geometry }) => -geometry.centreMm[2]);
  const isRepeat = ({ geometry }: ProjectionScan, bed: number): boolean =>
    bed > 0 && beds[bed - 1].geometry.centreMm[2] - geometry.centreMm[2] < geometry.rowMm;
  if (beds.some(isRepeat)) throw choicesError(folder, "projections", files);
  return beds;
}

/** SPECT projections in any supported format, in patient LPS: one scan for each bed position, from the head down. */
export async function readProjectionBeds(file: InputFile): Promise<ProjectionScan[]> {
  if (file.contents) return readSeriesBeds(file, await listSeries(file));
  const kind = await fileKind(file);
  if (kind === "interfile") return [await readInterfileProjections(file)];
  if (kind === "dicom") return [await readWithNeighbours(file)];
  throw new InputError(`${file.name} is not a file of SPECT projections: use DICOM NM or an Interfile header.`);
}

export async function bedChoicesError(folder: InputFile): Promise<InputError> {
  const files = (await listSeries(folder)).filter(({ kind }) => kind === "projections");
  return choicesError(folder, "bed position", files);
}

/** As `readProjectionBeds`, for a single bed position. */
export async function readProjections(file: InputFile): Promise<ProjectionScan> {
  const beds = await readProjectionBeds(file);
  if (beds.length > 1) throw await bedChoicesError(file);
  return beds[0];
}
