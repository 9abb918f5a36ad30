import { InputError } from "../core/errors.ts";
import { VERSION } from "../core/results.ts";
import { parseBidsName } from "../formats/bids-names.ts";
import { fileStem, type OutputFiles } from "../formats/input-file.ts";
import { encodeJson } from "../formats/results-files.ts";
import { type BidsScan, findBlood, findLabelMap, glucoseFinder } from "./bids-companions.ts";
import {
  type Cohort,
  type CohortOptions,
  type CohortStudy,
  chooseSubjects,
  pathOptions,
  type StudyJob,
} from "./cohort.ts";
import { expandPattern, type FileTree, findInherited, isPattern, nameOf } from "./file-tree.ts";

export interface BidsSelection {
  /** With or without "sub-". Default: all. */
  participantLabels?: string[];
  /** Such as "trc-FDG". A scan must have one of the values of each key. */
  entities?: string[];
}

const KEY_COLUMNS = new Map([
  ["ses", "session_id"],
  ["trc", "tracer"],
  ["rec", "reconstruction"],
]);
const INHERITED_EXTENSIONS = new Map([
  ["pet", ".json"],
  ["blood", ".json"],
  ["dseg", ".tsv"],
]);

/** Keeps what users have added to an `earlier` description. BIDS has no names yet for what .bidsignore lists. */
export function derivativeFiles(earlier: object | undefined): OutputFiles {
  const description = {
    Name: "unspill: image-derived input functions and kinetics",
    BIDSVersion: "1.10.0",
    DatasetType: "derivative",
    ...earlier,
    GeneratedBy: [{ Name: "unspill", Version: VERSION }],
  };
  return {
    "dataset_description.json": encodeJson(description),
    ...(!earlier && { ".bidsignore": "*results.*\n*report.html\n*_tacs.*\n*_mimap.*\n*_blood.*\n" }),
  };
}

/** "ki.nii.gz" gives "desc-ki_mimap.nii.gz", and "vessel_tacs.tsv" gives "desc-vessel_tacs.tsv". */
function derivativeName(name: string): string {
  const stem = fileStem(name);
  if (stem === "carotids" || stem === "veins") return `label-${stem}_mask.nii.gz`;
  if (stem === "input_blood") return `recording-image_desc-${name}`;
  if (name.endsWith(".nii.gz")) return `desc-${stem}_mimap.nii.gz`;
  return name.includes("_") ? `desc-${name}` : name;
}

function requireBidsScan(name: string, folder: string, twins: number): BidsScan {
  const parsed = parseBidsName(name);
  if (!parsed) throw new InputError(`${name} is not a BIDS name, which has only letters and digits in its labels.`);
  const { sub, ses } = parsed.entities;
  if (folder !== `sub-${sub}/${ses ? `ses-${ses}/` : ""}pet`) {
    throw new InputError(`${name} lies in ${folder}, so its name and its folder disagree about whose scan it is.`);
  }
  if (twins > 1) throw new InputError(`${fileStem(name)} is there as both .nii and .nii.gz. Keep one.`);
  return { ...parsed, name, folder };
}

/** With each pattern replaced by this scan's files. */
async function withOwnFiles(tree: FileTree, scan: BidsScan, options: CohortOptions): Promise<CohortOptions> {
  const values = { ...scan.entities, scan: fileStem(scan.name).replace(/_pet$/, "") };
  const own: Record<string, unknown> = {};
  for (const [name, patterns] of pathOptions(options)) {
    const paths = [];
    for (const pattern of patterns) paths.push(...(await expandPattern(tree, pattern, values)));
    if (name !== "blood" && paths.length > 1) {
      throw new InputError(`Several files match ${nameOf(patterns[0])}: ${paths.map(nameOf).join(", ")}.`);
    }
    own[name] = name === "blood" ? paths : paths[0];
  }
  const { labels } = options;
  if (labels && !isPattern(labels) && (await tree.list(labels))) own.labels = await findLabelMap(tree, labels, scan);
  return { ...options, ...own };
}

async function planScan(
  tree: FileTree,
  root: string,
  scan: BidsScan,
  glucose: { value?: number; warnings: string[] },
  shared: CohortOptions,
): Promise<StudyJob> {
  if (shared.glucose !== undefined && (glucose.value ?? shared.glucose) !== shared.glucose) {
    throw new InputError(`The dataset gives this scan's glucose, and --glucose gives another. Leave out --glucose.`);
  }
  const options = await withOwnFiles(tree, scan, shared);
  const blood = options.blood ? { value: options.blood, warnings: [] } : await findBlood(tree, root, scan);
  Object.assign(options, { blood: blood.value, glucose: shared.glucose ?? glucose.value });
  const files = [];
  for (const path of [`${root}/${scan.folder}/${scan.name}`, ...pathOptions(options).flatMap(([, paths]) => paths)]) {
    const extension = INHERITED_EXTENSIONS.get(parseBidsName(nameOf(path))?.suffix ?? "");
    files.push({
      path,
      alias: nameOf(path),
      inherited: extension ? await findInherited(tree, path, extension) : undefined,
    });
  }
  const warnings = [...blood.warnings, ...(shared.glucose === undefined ? glucose.warnings : [])];
  return { modality: "pet", files, options, warnings };
}

async function listScans(tree: FileTree, root: string, subject: string): Promise<{ folder: string; name: string }[]> {
  const sessions = ((await tree.list(`${root}/sub-${subject}`)) ?? []).filter((name) => name.startsWith("ses-"));
  const scans = [];
  for (const folder of ["pet", ...sessions.map((session) => `${session}/pet`)].map((end) => `sub-${subject}/${end}`)) {
    const names = ((await tree.list(`${root}/${folder}`)) ?? []).filter((name) => /_pet\.nii(\.gz)?$/.test(name));
    scans.push(...names.map((name) => ({ folder, name })));
  }
  return scans;
}

function studyOf(subject: string, folder: string, name: string, plan: CohortStudy["plan"]): CohortStudy {
  const entities = Object.entries(parseBidsName(`${name}_pet.nii`)?.entities ?? {}).filter(([key]) => key !== "sub");
  const keys = entities.map(([key, value]) => [KEY_COLUMNS.get(key) ?? key, key === "ses" ? `ses-${value}` : value]);
  return {
    name,
    subject,
    keys: { participant_id: `sub-${subject}`, ...Object.fromEntries(keys) },
    folder,
    outputName: (output) => `${name}_${derivativeName(output)}`,
    plan,
  };
}

function entityFilter(pairs: string[]): (name: string) => boolean {
  const malformed = pairs.find((pair) => !/^[a-z]+-[a-zA-Z\d+]+$/.test(pair));
  if (malformed !== undefined) throw new InputError(`"${malformed}" is not an entity such as ses-baseline or trc-FDG.`);
  const keyOf = (pair: string): string => pair.split("-")[0];
  return (name) => {
    const met = name.split("_").filter((pair) => pairs.includes(pair));
    return pairs.every((pair) => met.map(keyOf).includes(keyOf(pair)));
  };
}

/** Every PET scan of a BIDS dataset. Only the chosen subjects' folders are looked at. */
export async function bidsCohort(tree: FileTree, root: string, selection: BidsSelection = {}): Promise<Cohort> {
  const top = await tree.list(root);
  if (!top) throw new InputError(`Cannot read the dataset from ${root}: there is no such folder.`);
  const all = top.filter((name) => /^sub-[^.]+$/.test(name)).map((name) => name.slice("sub-".length));
  const isWanted = entityFilter(selection.entities ?? []);
  const findGlucose = glucoseFinder(tree, root);
  const studies: CohortStudy[] = [];
  const withoutScans = [];
  for (const subject of chooseSubjects(all, selection.participantLabels, root)) {
    const scans = await listScans(tree, root, subject).catch((error: Error) => {
      studies.push(studyOf(subject, `sub-${subject}`, `sub-${subject}`, () => Promise.reject(error)));
      return undefined;
    });
    if (scans?.length === 0) withoutScans.push(`sub-${subject}`);
    const sessionCount = new Set(scans?.map(({ folder }) => folder)).size;
    for (const { folder, name } of scans?.filter((scan) => isWanted(scan.name)) ?? []) {
      const twins = scans?.filter((other) => other.folder === folder && fileStem(other.name) === fileStem(name)) ?? [];
      if (twins[0].name !== name) continue;
      const plan: CohortStudy["plan"] = async (options) => {
        const scan = requireBidsScan(name, folder, twins.length);
        return planScan(tree, root, scan, await findGlucose(scan, sessionCount), options);
      };
      studies.push(studyOf(subject, folder, fileStem(name).replace(/_pet$/, ""), plan));
    }
  }
  if (studies.length === 0) {
    const chosen = selection.entities || selection.participantLabels ? " among those chosen" : "";
    throw new InputError(`${root} has no PET scan${chosen}. They are named sub-*/[ses-*/]pet/sub-*_pet.nii.gz.`);
  }
  const warnings = withoutScans.length > 0 ? [`There is no PET scan for ${withoutScans.join(", ")}.`] : [];
  return { modality: "pet", source: root, studies, warnings };
}
