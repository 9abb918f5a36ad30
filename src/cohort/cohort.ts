import { builtInCamera } from "../core/built-in-cameras.ts";
import { InputError } from "../core/errors.ts";
import type { Inherited } from "../formats/bids-names.ts";
import type { PetFlags } from "../jobs/pet-quantify.ts";
import type { QuantifyArguments } from "../jobs/spect-outlines.ts";

/** The options of `pet quantify` or `spect quantify`, in camel case, for all of a cohort's studies. */
export type CohortOptions = Partial<PetFlags> & Partial<QuantifyArguments>;

export interface JobFile {
  path: string;
  /** What the output folder may call it, since a path often holds a patient's name. */
  alias: string;
  inherited?: Inherited;
}

/** One run of `quantify`, as plain data. With the files' contents and the build, it determines the result. */
export interface StudyJob {
  modality: "pet" | "spect";
  /** The scan comes first. */
  files: JobFile[];
  options: CohortOptions;
  /** Doubts about which files belong together, for the result's warnings. */
  warnings: string[];
}

export interface CohortStudy {
  /** Such as "sub-01_ses-baseline". */
  name: string;
  /** Without "sub-". */
  subject: string;
  /** The columns that identify it in the group table. */
  keys: Record<string, string>;
  /** Where its results go, below the output folder. */
  folder: string;
  /** What one of the files that `quantify` writes is called there. */
  outputName(name: string): string;
  /** Refuses a study that cannot be analysed. */
  plan(options: CohortOptions): Promise<StudyJob>;
}

export interface Cohort {
  modality: StudyJob["modality"];
  /** The dataset's folder or the table, which no output may replace. */
  source: string;
  studies: CohortStudy[];
  warnings: string[];
}

const PATH_OPTIONS = [
  "labels",
  "vesselMask",
  "blood",
  "wholeBlood",
  "plasmaRatio",
  "parentFraction",
  "mu",
  "ct",
  "camera",
];

/** The options that name files, each with its paths. */
export function pathOptions(options: CohortOptions): [name: string, paths: string[]][] {
  return Object.entries(options).flatMap(([name, value]): [string, string[]][] => {
    const isPath = PATH_OPTIONS.includes(name) && value !== undefined && typeof value !== "number";
    return isPath && !(name === "camera" && builtInCamera(value as string)) ? [[name, [value].flat() as string[]]] : [];
  });
}

export function mapPaths(options: CohortOptions, map: (path: string) => string): CohortOptions {
  const mapped = pathOptions(options).map(([name, paths]) => [name, name === "blood" ? paths.map(map) : map(paths[0])]);
  return { ...options, ...Object.fromEntries(mapped) };
}

/** Text that is safe as a folder's name and in a command, without any "sub-" or "ses-" in front. */
export function labelOf(text: string, entity: "sub" | "ses"): string {
  return text
    .normalize("NFC")
    .replace(new RegExp(`^${entity}-`, "i"), "")
    .replace(/[^\p{L}\p{N}+_.]+/gu, "-")
    .replace(/^[-.]+|(?<![-.])[-.]+$/g, "");
}

/** All of `subjects`, or those that `labels` name. */
export function chooseSubjects(subjects: string[], labels: string[] | undefined, source: string): string[] {
  if (!labels) return subjects;
  const wanted = labels.flatMap((label) => label.split(/,(?! )/)).map((label) => labelOf(label, "sub"));
  const unknown = wanted.find((label) => !subjects.includes(label));
  if (unknown !== undefined) throw new InputError(`${source} has no participant "${unknown}".`);
  return subjects.filter((subject) => wanted.includes(subject));
}
