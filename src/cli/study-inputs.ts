// Which files a study's result rests on, and whether they have changed since.
import { createHash } from "node:crypto";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { StudyJob } from "../cohort/cohort.ts";
import { InputError } from "../core/errors.ts";
import { withInherited } from "../formats/bids-names.ts";
import { fileKind } from "../formats/file-kind.ts";
import type { InputFile } from "../formats/input-file.ts";
import { Inputs } from "./inputs.ts";

/** `stamp` is quick to check and `sha256` decides, so a file that was only copied or touched counts as unchanged. */
export interface FileState {
  stamp: string;
  sha256: string;
}

/** A file or folder that was read, or the DICOM files beside one. A file that was looked for in vain has no state. */
export interface Sighting extends Partial<FileState> {
  /** Stands for the path, which may hold a patient's name. */
  key: string;
  isNeighbours?: boolean;
}

export const digest = (text: string | Uint8Array): string => createHash("sha256").update(text).digest("hex");

/** The change time catches a file that was replaced with its date kept. */
export async function stampOf(paths: string[]): Promise<string> {
  const stamps = [];
  for (const path of paths) {
    const { size, mtimeNs, ctimeNs } = await stat(path, { bigint: true });
    stamps.push([size, mtimeNs, ctimeNs].join());
  }
  return digest(stamps.join("\n"));
}

const jobPaths = ({ files }: StudyJob): string[] =>
  files.flatMap(({ path, inherited }) => [path, ...(inherited?.sources ?? [])]);

/** The same wherever the files are moved to. */
export function jobDigest(job: StudyJob): string {
  const paths = jobPaths(job);
  const canonical = (_: string, value: unknown): unknown => {
    if (typeof value === "string") return paths.includes(value) ? `${paths.indexOf(value)} ${basename(value)}` : value;
    return value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  };
  return digest(JSON.stringify(job, canonical));
}

/** Readers open only a job's own files and others beside them. */
function sightingKey(paths: string[], path: string): string {
  return digest(`${paths.findIndex((own) => dirname(resolve(own)) === dirname(resolve(path)))} ${basename(path)}`);
}

/** Readers take only the DICOM files from a folder. */
async function dicomPaths(files: InputFile[]): Promise<string[]> {
  const paths = [];
  for (const file of files) if ((await fileKind(file)) === "dicom") paths.push(file.path);
  return paths;
}

async function observe(
  file: InputFile,
  isNeighbours: boolean,
  inputs: Inputs,
): Promise<{ stamp: string; sha256(): Promise<string> }> {
  const listed = await (isNeighbours ? file.neighbours() : file.contents?.());
  return {
    stamp: await stampOf((listed ?? [file]).map(({ path }) => path)),
    sha256: async () => inputs.checksum(listed ? await dicomPaths(listed) : [file.path]),
  };
}

/** Opens one job's files with what they inherit, and notes each one's state before it is read. */
export class StudyInputs extends Inputs {
  readonly #sightings = new Map<string, Sighting>();
  readonly #checksums = new Map<string, Promise<string>>();

  constructor(private readonly job: StudyJob) {
    super();
  }

  sightings(): Sighting[] {
    return [...this.#sightings.values()];
  }

  override async open(path: string, role: string): Promise<InputFile> {
    const file = await super.open(path, role);
    const inherited = this.job.files.find((own) => own.path === path)?.inherited;
    return inherited ? withInherited(file, inherited, (source) => this.open(source, `${role} companion`)) : file;
  }

  protected override async locate(path: string, role: string): Promise<InputFile> {
    const file = await super.locate(path, role);
    await this.#sight(path, file, false);
    return {
      ...file,
      sibling: async (name) => {
        const sibling = await file.sibling(name);
        if (!sibling) await this.#sight(join(dirname(path), basename(name)), undefined, false);
        return sibling;
      },
      neighbours: () => this.#sight(path, file, true).then(() => file.neighbours()),
    };
  }

  /** Each file was hashed as it was opened. */
  override anticipateChecksums(): void {}

  protected override sha256(path: string): Promise<string> {
    const checksum = this.#checksums.get(resolve(path)) ?? super.sha256(path);
    this.#checksums.set(resolve(path), checksum);
    return checksum;
  }

  async #sight(path: string, file: InputFile | undefined, isNeighbours: boolean): Promise<void> {
    const key = sightingKey(jobPaths(this.job), path);
    if (this.#sightings.has(key + isNeighbours)) return;
    const seen = file && (await observe(file, isNeighbours, this));
    this.#sightings.set(key + isNeighbours, { key, isNeighbours, stamp: seen?.stamp, sha256: await seen?.sha256() });
  }
}

async function isAsSighted(
  path: string | undefined,
  { stamp, sha256, isNeighbours = false }: Sighting,
): Promise<boolean> {
  const inputs = new Inputs();
  try {
    if (path === undefined) return stamp === undefined;
    const seen = await observe(await inputs.open(path, "input"), isNeighbours, inputs);
    return seen.stamp === stamp || (await seen.sha256()) === sha256;
  } catch (error) {
    if (error instanceof InputError) return stamp === undefined;
    throw error;
  }
}

export async function areInputsUnchanged(job: StudyJob, sightings: Sighting[]): Promise<boolean> {
  const paths = jobPaths(job);
  const byKey = new Map<string, string>();
  for (const folder of new Set(paths.map(dirname))) {
    for (const name of await readdir(folder).catch(() => []))
      byKey.set(sightingKey(paths, join(folder, name)), join(folder, name));
  }
  for (const sighting of sightings) if (!(await isAsSighted(byKey.get(sighting.key), sighting))) return false;
  return true;
}
