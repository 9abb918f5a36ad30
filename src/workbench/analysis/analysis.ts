// Everything that the user has said. Images and estimates follow from it and the files, so a cancel loses none of it.
import type { BloodSamples } from "../../core/blood.ts";
import type { Vec3 } from "../../core/grid.ts";
import type { FileRole } from "../../formats/identify.ts";
import type { Edit } from "../../spect/drawing/edits.ts";

export type Job = "spect" | "pet";

/** What a file can be used as. All but the two scans are named after their option on the command line. */
export const USES = {
  projections: { title: "SPECT projections", jobs: ["spect"], roles: ["projections"] },
  pet: { title: "Dynamic PET", jobs: ["pet"], roles: ["PET"] },
  ct: { title: "CT", jobs: ["spect"], roles: ["CT", "attenuation map", "outlines", "volume"] },
  mu: { title: "Attenuation map", jobs: ["spect"], roles: ["attenuation map", "CT", "outlines", "volume"] },
  camera: { title: "Camera", jobs: ["spect"], roles: ["camera"] },
  labels: { title: "Outlines", jobs: ["spect", "pet"], roles: ["outlines", "volume", "attenuation map"] },
  blood: { title: "Blood samples", jobs: ["pet"], roles: ["blood table"] },
  "vessel-mask": { title: "Carotid mask", jobs: ["pet"], roles: ["outlines", "volume", "attenuation map"] },
} satisfies Record<string, { title: string; jobs: Job[]; roles: FileRole[] }>;

export type Use = keyof typeof USES;
export const ALL_USES = Object.keys(USES) as Use[];
export const SCAN_USE: Record<Job, Use> = { spect: "projections", pet: "pet" };

/** Something readable among the dropped files: one file with its sidecars, or a DICOM series. */
export interface Item {
  role: FileRole;
  /** Its files. The first names the item. */
  paths: string[];
  isSeries: boolean;
  /** What the command line would be given. */
  shownPath: string;
  summary?: string;
  problem?: string;
}

export interface Input {
  use: Use;
  item: Item;
}

/** By the option's name on the command line, as it would be typed there. */
export type Options = Record<string, string | true>;

export interface Analysis {
  job: Job;
  inputs: Input[];
  options: Options;
  /** In place of a camera file. */
  builtInCamera?: { name: string /** In cps/MBq, as typed. */; sensitivity?: string };
  /** In place of a blood table. Only its numbers are kept, because a spreadsheet's title may name the patient. */
  pastedBlood?: BloodSamples;
  /** In place of the automatic carotids: LMA's regions at these points, when it makes `count` of them. */
  pickedRegions?: { count: number; pointsMm: Vec3[] };
  edits: Edit[];
}

/** The first field of a saved analysis. */
export const SAVED_FORMAT = "unspill analysis";

export function itemUsedAs({ inputs }: Pick<Analysis, "inputs">, use: Use): Item | undefined {
  return inputs.find((input) => input.use === use)?.item;
}

export function possibleUses({ role }: Item, job: Job): Use[] {
  return ALL_USES.filter((use) => {
    const { jobs, roles }: { jobs: Job[]; roles: FileRole[] } = USES[use];
    return roles.includes(role) && (jobs.includes(job) || Object.values(SCAN_USE).includes(use));
  });
}

/** Only blood tables may be several, and a CT and an attenuation map exclude each other. */
export function areRivals(a: Use, b: Use): boolean {
  const isPair = (pair: Use[]): boolean => pair.includes(a) && pair.includes(b);
  return (a === b && a !== "blood") || isPair(["ct", "mu"]) || isPair(["projections", "pet"]);
}

/** Adds a use for each of `fresh` that is the only one of its kind. Where there are several, the user must choose. */
export function withEvidentInputs(inputs: Input[], job: Job, fresh: Item[]): Input[] {
  const chosen = [...inputs];
  for (const use of ALL_USES.filter((use) => use !== "vessel-mask" && (USES[use].jobs as Job[]).includes(job))) {
    const candidates = fresh.filter(({ role }) => role === USES[use].roles[0]);
    const isOpen = !chosen.some((input) => input.use === use || areRivals(input.use, use));
    if (isOpen && candidates.length === 1) chosen.push({ use, item: candidates[0] });
  }
  return chosen;
}
