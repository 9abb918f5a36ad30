// Says what each of a mixed set of files is, so that a page can offer each in its place.
import { groups, sort } from "d3-array";
import { InputError } from "../core/errors.ts";
import { asTable, type ContentKind, contentKind, isJson, readAsCamera } from "./any-file.ts";
import { EITHER_TABLE } from "./curve-table.ts";
import { describeSeries, frameOfReferenceOf, type Series, sortFiles } from "./dicom/series.ts";
import { openDynamicPet } from "./dynamic-pet.ts";
import { type FileKind, fileKind } from "./file-kind.ts";
import { guessImageRole, type ImageRole } from "./image-role.ts";
import { type InputFile, inputFolder } from "./input-file.ts";
import { readLabels } from "./labels.ts";
import { acquisitionKey, readProjectionBeds, studyKey } from "./projections.ts";
import { readAhead } from "./read-ahead.ts";
import { REGION_TABLE } from "./region-table.ts";
import { readTable } from "./table.ts";
import { takeSidecarUnits } from "./table-units.ts";
import { readVolume } from "./volume.ts";

export type FileRole = ImageRole | "projections" | "PET" | "blood table" | "region table" | "camera" | "unknown";

export interface IdentifiedFile {
  role: FileRole;
  /**
   * For the role's reader: `readProjectionBeds`, `readVolume`, `readLabels`, `openDynamicPet`, `readBlood`,
   * `readRegionCurves` or `readCamera`. A DICOM series is a folder.
   */
  file: InputFile;
  /** Every file that belongs to it: its slices, or itself with its data file and sidecars. */
  paths: string[];
  /** Such as "CT, series 2, 164 slices". */
  summary?: string;
  /** Things that share one lie in the same patient coordinates. */
  frameOfReferenceUid?: string;
  /** Why it cannot be read as it is. */
  problem?: string;
}

type Finding = Omit<IdentifiedFile, "file" | "paths">;

const SERIES_ROLES: Record<Series["kind"], FileRole> = {
  projections: "projections",
  CT: "CT",
  PET: "PET",
  outlines: "outlines",
  image: "volume",
};

function problemOf(error: unknown): string {
  if (error instanceof InputError) return error.message;
  throw error;
}

function identifySeries(members: Series[]): IdentifiedFile {
  const [first] = members;
  const files = members.flatMap((series) => series.files);
  return {
    role: SERIES_ROLES[first.kind],
    // Outlines stay a file, which can look for its CT beside it.
    file: first.kind === "outlines" ? files[0] : inputFolder(describeSeries(first), async () => files),
    paths: files.map(({ path }) => path),
    summary: describeSeries(first),
    frameOfReferenceUid: frameOfReferenceOf(first.header),
    problem: first.fault?.message,
  };
}

/** The beds and windows of one study are one item. Repeated scans are one each. */
async function identifyProjections(study: Series[]): Promise<IdentifiedFile[]> {
  const whole = identifySeries(study);
  try {
    const beds = await readProjectionBeds(whole.file);
    return [beds.length > 1 ? { ...whole, summary: `projections, ${beds.length} bed positions` } : whole];
  } catch (error) {
    if (study.length === 1) return [{ ...whole, problem: problemOf(error) }];
    const acquisitions = groups(study, acquisitionKey).map(([, members]) => members);
    const parts = acquisitions.length > 1 ? acquisitions : study.map((series) => [series]);
    return (await Promise.all(parts.map(identifyProjections))).flat();
  }
}

async function identifyDicom(files: InputFile[]): Promise<IdentifiedFile[]> {
  const damaged: IdentifiedFile[] = [];
  const all = await sortFiles("the DICOM series", files, (file, { message }) =>
    damaged.push({ role: "unknown", file, paths: [file.path], problem: message }),
  );
  const isProjections = ({ kind }: Series): boolean => kind === "projections";
  const studies = groups(all.filter(isProjections), ({ header }) => studyKey(header));
  return [
    ...(await Promise.all(studies.map(([, study]) => identifyProjections(study)))).flat(),
    ...all.filter((series) => !isProjections(series)).map((series) => identifySeries([series])),
    ...damaged,
  ];
}

async function readAs(kind: ContentKind, file: InputFile): Promise<Finding> {
  if (kind === "projections") {
    const [{ geometry, frameOfReferenceUid }] = await readProjectionBeds(file);
    return { role: kind, summary: `${geometry.anglesDeg.length} views`, frameOfReferenceUid };
  }
  if (kind === "PET") {
    const { frameStartSeconds, frameOfReferenceUid } = await openDynamicPet(file);
    return { role: kind, summary: `${frameStartSeconds.length} frames`, frameOfReferenceUid };
  }
  if (kind === "outlines") {
    const { names, frameOfReferenceUid } = await readLabels(file);
    return { role: kind, summary: `${names.size} ${names.size === 1 ? "name" : "names"}`, frameOfReferenceUid };
  }
  const image = await readVolume(file);
  const { shape, frameOfReferenceUid } = image;
  return { role: guessImageRole(image), summary: `${shape.join(" × ")} voxels`, frameOfReferenceUid };
}

async function identifyImage(file: InputFile, format: FileKind): Promise<Finding> {
  const kind = await contentKind(file, format);
  return readAs(kind, file).catch((error) => ({ role: kind === "image" ? "volume" : kind, problem: problemOf(error) }));
}

/** A table's units are left unchecked, because the user may still give them. */
async function identifyTable(file: InputFile): Promise<Finding> {
  const table = await asTable(file, () => readTable(file, EITHER_TABLE));
  await takeSidecarUnits(file, table.columns);
  return {
    role: REGION_TABLE.isHeader(table.columns) ? "region table" : "blood table",
    summary: `${table.rows.length} rows`,
  };
}

async function identifyOne(file: InputFile, format: FileKind | undefined): Promise<IdentifiedFile> {
  const paths = new Set([file.path]);
  const sibling: InputFile["sibling"] = async (name) => {
    const companion = await file.sibling(name);
    if (companion) paths.add(companion.path);
    return companion;
  };
  const watched = { ...file, sibling };
  const identify = async (): Promise<Finding> => {
    if (format) return identifyImage(watched, format);
    return isJson(file) ? { role: "camera", summary: (await readAsCamera(file)).name } : identifyTable(watched);
  };
  const finding = await identify().catch((error): Finding => ({ role: "unknown", problem: problemOf(error) }));
  return { ...finding, file, paths: [...paths] };
}

/**
 * Sorts every file of `folder`, such as `memoryFolder(droppedFiles)`, into the things that can be read from it. Bad input
 * never throws: it becomes an item's `problem`. DICOM that holds no measurement, such as a localizer, is left out.
 */
export async function identifyFiles(folder: InputFile): Promise<IdentifiedFile[]> {
  const files = (await folder.contents?.()) ?? [folder];
  const formats = new Map<InputFile, FileKind | undefined>();
  for await (const [file, format] of readAhead(files, async (file) => [file, await fileKind(file)] as const))
    formats.set(file, format);
  const identified = await identifyDicom(files.filter((file) => formats.get(file) === "dicom"));
  const claimed = new Set<string>();
  // Headers come first and JSON last, so that a data file or sidecar is claimed before its own turn.
  const turn = (file: InputFile): number => (formats.get(file) ? 0 : isJson(file) ? 2 : 1);
  for (const file of sort(files, turn)) {
    if (formats.get(file) === "dicom" || claimed.has(file.path) || file.name.startsWith(".")) continue;
    const item = await identifyOne(file, formats.get(file));
    for (const path of item.paths) claimed.add(path);
    identified.push(item);
  }
  return identified;
}
