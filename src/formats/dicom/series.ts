// A folder of mixed DICOM, sorted into the things that can be read from it.
import { InputError } from "../../core/errors.ts";
import { fileKind } from "../file-kind.ts";
import type { InputFile } from "../input-file.ts";
import { readAhead } from "../read-ahead.ts";
import type { Attributes } from "./attributes.ts";
import { type DicomFile, type OpenedDicom, openDicom } from "./file.ts";
import { listSlices, type Slice } from "./slices.ts";

export type SeriesKind = "projections" | "CT" | "PET" | "outlines" | "image";

/** The first file's header stands for the series; of the other files only the slices are kept. */
export interface Series extends DicomFile {
  kind: SeriesKind;
  /** For messages: the folder's name, or the file's. */
  name: string;
  /** As they were given. */
  files: InputFile[];
  /** Empty for projections and outlines, which are read from their one file. */
  slices: Slice[];
  /** Raised only if the series is read, so that it spoils nothing else in the folder. */
  fault?: InputError;
}

const MOST_CHOICES_LISTED = 20;
/** One folder may be asked for its projections, its CT and its outlines. */
const sortedFolders = new WeakMap<InputFile, Series[]>();

/** Undefined for what holds no measurement in 3D: reports, localizers, screenshots and planar images. */
function kindOf(header: Attributes): SeriesKind | undefined {
  const [modality, type] = [header.text("Modality"), header.texts("ImageType")];
  if (modality === "SEG" || modality === "RTSTRUCT") return "outlines";
  if (modality === "NM")
    return type[2]?.startsWith("RECON") ? "image" : type[2]?.endsWith("TOMO") ? "projections" : undefined;
  const isPlaced = header.element("ImagePositionPatient") ?? header.element("PerFrameFunctionalGroupsSequence");
  if (!isPlaced || type.includes("LOCALIZER") || header.number("SamplesPerPixel") === 3) return undefined;
  return modality === "CT" ? "CT" : modality === "PT" ? "PET" : "image";
}

/** Undefined where a file is whole by itself. */
function seriesKey(header: Attributes): string | undefined {
  if (["NM", "SEG", "RTSTRUCT"].includes(header.text("Modality") ?? "")) return undefined;
  return `${header.text("Modality")} ${header.text("SeriesInstanceUID")}`;
}

class SeriesSorter {
  readonly #byKey = new Map<string | DicomFile, Series>();
  readonly #seen = new Set<string>();

  get series(): Series[] {
    return [...this.#byKey.values()];
  }

  add(file: OpenedDicom, name: string): void {
    const { header } = file;
    const kind = kindOf(header);
    if (!kind || this.#isCopy(file)) return;
    const key = seriesKey(header) ?? file;
    const series: Series = this.#byKey.get(key) ?? { header, source: file.source, kind, name, files: [], slices: [] };
    series.files.push(file.given);
    this.#byKey.set(key, series);
    try {
      if (kind !== "projections" && kind !== "outlines")
        for (const slice of listSlices(file)) series.slices.push(slice);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      series.fault ??= error;
    }
  }

  /** The UID alone does not tell, because some anonymisers give every file the same one. */
  #isCopy({ header, source }: DicomFile): boolean {
    const keywords = [
      "SOPInstanceUID",
      "SeriesInstanceUID",
      "ImagePositionPatient",
      "AcquisitionTime",
      "FrameReferenceTime",
    ] as const;
    const identity = [source.size, ...keywords.map((keyword) => header.text(keyword))].join();
    return header.element("SOPInstanceUID") !== undefined && this.#seen.size === this.#seen.add(identity).size;
  }
}

/** Each file with its header or its fault, or with nothing if it is not DICOM. */
function openAll(files: InputFile[]): AsyncGenerator<[InputFile, OpenedDicom | InputError | undefined]> {
  return readAhead(files, async (file) => [
    file,
    await fileKind(file)
      .then((kind) => (kind === "dicom" ? openDicom(file) : undefined))
      .catch((error) => (error instanceof InputError ? error : Promise.reject(error))),
  ]);
}

/** A damaged file may be a series' end slice, which nothing else would miss. So it is refused, or told to `onDamaged`. */
export async function sortFiles(
  name: string,
  files: InputFile[],
  onDamaged?: (file: InputFile, error: InputError) => void,
): Promise<Series[]> {
  const sorter = new SeriesSorter();
  for await (const [file, opened] of openAll(files)) {
    try {
      if (opened instanceof InputError) throw opened;
      if (opened) sorter.add(opened, name);
    } catch (error) {
      if (!onDamaged || !(error instanceof InputError)) throw error;
      onDamaged(file, error);
    }
  }
  return sorter.series;
}

/** The DICOM files beside `file`. One that cannot be opened was not asked for, and is passed over. */
export async function* dicomNeighbours(file: InputFile): AsyncGenerator<OpenedDicom> {
  for await (const [, opened] of openAll(await file.neighbours()))
    if (opened && !(opened instanceof InputError)) yield opened;
}

/** Every series in a folder, or the one that a file belongs to, with the rest of its slices from beside it. */
export async function listSeries(file: InputFile): Promise<Series[]> {
  if (file.contents) {
    const series = sortedFolders.get(file) ?? (await sortFiles(file.name, await file.contents()));
    sortedFolders.set(file, series);
    return series;
  }
  const given = await openDicom(file);
  const sorter = new SeriesSorter();
  sorter.add(given, file.name);
  if (sorter.series.length === 0) {
    throw new InputError(
      `${file.name} is DICOM, but not projections, outlines or a slice with a position in the patient.`,
    );
  }
  const key = seriesKey(given.header);
  if (key && given.header.element("SeriesInstanceUID")) {
    for await (const neighbour of dicomNeighbours(file))
      if (seriesKey(neighbour.header) === key) sorter.add(neighbour, file.name);
  }
  return sorter.series;
}

export function describeSeries({ kind, header, slices }: Series): string {
  const what = kind === "outlines" || kind === "image" ? `${header.text("Modality")} ${kind}` : kind;
  const number = header.text("SeriesNumber")?.match(/^\d+$/);
  return [what, number && `series ${number}`, slices.length > 0 && `${slices.length} slices`]
    .filter(Boolean)
    .join(", ");
}

/** A line for each, with a file that stands for it. */
export function listChoices(choices: Series[]): string {
  return choices
    .slice(0, MOST_CHOICES_LISTED)
    .map((series) => `\n  ${series.source.path}  (${describeSeries(series)})`)
    .join("");
}

export function choicesError(folder: InputFile, wanted: string, choices: Series[]): InputError {
  return new InputError(
    `${folder.name} holds ${choices.length} choices for the ${wanted}. Give one of these files:${listChoices(choices)}`,
  );
}

type Preference = (series: Series) => boolean;

/** Shares its frame of reference with the scan, which by default is any projections or PET among `all`. */
export function belongsToScan(all: Series[], scanFrameUid?: string): Preference {
  const scans = all.filter(({ kind }) => kind === "projections" || kind === "PET");
  const frames = new Set(scanFrameUid ? [scanFrameUid] : scans.map(({ header }) => header.text("FrameOfReferenceUID")));
  return ({ header }) => frames.has(frameOfReferenceOf(header) ?? "");
}

export function frameOfReferenceOf(header: Attributes): string | undefined {
  return (
    header.text("FrameOfReferenceUID") ?? header.item("StructureSetROISequence")?.text("ReferencedFrameOfReferenceUID")
  );
}

/** The one series of `kinds`. Each preference narrows several candidates unless it would leave none. */
export function chooseSeries(
  file: InputFile,
  all: Series[],
  wanted: string,
  kinds: SeriesKind[],
  preferences: Preference[],
): Series {
  let candidates = all.filter(({ kind }) => kinds.includes(kind));
  if (candidates.length === 0) {
    const held = all.slice(0, MOST_CHOICES_LISTED).map(describeSeries).join("; ") || "no DICOM images";
    throw new InputError(`${file.name} holds no ${wanted}. It holds: ${held}.`);
  }
  for (const isPreferred of preferences) if (candidates.some(isPreferred)) candidates = candidates.filter(isPreferred);
  if (candidates.length > 1) throw choicesError(file, wanted, candidates);
  if (candidates[0].fault) throw candidates[0].fault;
  return candidates[0];
}
