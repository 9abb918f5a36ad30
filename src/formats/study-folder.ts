// The CT and the outlines that belong to the projections in a folder of mixed DICOM.
import { InputError } from "../core/errors.ts";
import { readDicomImage } from "./dicom/image.ts";
import { chooseSeries, frameOfReferenceOf, listChoices, listSeries, type Series } from "./dicom/series.ts";
import type { PatientImage } from "./image-facts.ts";
import type { InputFile } from "./input-file.ts";
import { type Labels, readSeriesLabels } from "./labels.ts";

/** By frame of reference, or by study where an anonymiser has removed that. */
function belongTogether({ header: one }: Series, { header: other }: Series): boolean {
  const frames = [one, other].map(frameOfReferenceOf);
  const [first, second] = frames.every(Boolean)
    ? frames
    : [one, other].map((header) => header.text("StudyInstanceUID"));
  return first === second;
}

async function findCompanion(folder: InputFile, kind: "CT" | "outlines", option: string): Promise<Series | undefined> {
  const all = folder.contents ? await listSeries(folder) : [];
  const candidates = all.filter((series) => series.kind === kind);
  if (candidates.length === 0) return undefined;
  const own = candidates.filter((series) =>
    all.some((scan) => scan.kind === "projections" && belongTogether(scan, series)),
  );
  if (own.length === 1) return chooseSeries(folder, own, kind, [kind], []);
  const finding =
    own.length === 0
      ? `No ${kind} in ${folder.name} has the projections' frame of reference`
      : `${folder.name} holds ${own.length} choices for the ${kind}`;
  throw new InputError(`${finding}. Give one as ${option}:${listChoices(own.length === 0 ? candidates : own)}`);
}

/** The CT of a folder's projections. Undefined where it holds no CT, or is no folder. */
export async function readStudyCt(folder: InputFile): Promise<PatientImage | undefined> {
  const series = await findCompanion(folder, "CT", "--ct");
  return series && readDicomImage(series);
}

/** As `readStudyCt`, for DICOM SEG or RTSTRUCT. */
export async function readStudyLabels(folder: InputFile): Promise<Labels | undefined> {
  const series = await findCompanion(folder, "outlines", "--labels");
  return series && readSeriesLabels(series, await listSeries(folder));
}
