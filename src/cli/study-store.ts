// One study's part of a cohort's output folder. Studies share no file, so jobs for different ones need no lock.
import { existsSync, renameSync, rmSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, realpath, rm } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type CohortOptions, type CohortStudy, mapPaths, type StudyJob } from "../cohort/cohort.ts";
import type { Absence, CurrentResult } from "../cohort/group.ts";
import { InputError } from "../core/errors.ts";
import { encodeJson } from "../formats/results-files.ts";
import { absolutePath } from "./disk-tree.ts";
import { writeOutputs } from "./outputs.ts";
import { areInputsUnchanged, digest, type FileState, jobDigest, type Sighting, stampOf } from "./study-inputs.ts";

/** What was last asked for. The group level judges a result by it, so it need not be told the options again. */
interface StudyRequest {
  options: CohortOptions;
  failure?: string;
}

/** What the files in the study's folder were made from. While they are being replaced, it only lists them. */
interface StudyRecord {
  outputs: Record<string, FileState | null>;
  source?: { build: string; job: string; sightings: Sighting[] };
}

/** A finished analysis, whose files wait in a folder of their own. */
export interface StagedResult {
  /** The checksum of each, by the name that `quantify` gives it. */
  files: Record<string, string>;
  sightings: Sighting[];
  /** Every file that was read. */
  inputPaths: string[];
  warnings: string[];
}

const RESULTS = "results.json";

export class StudyStore {
  readonly #state: string;

  constructor(
    private readonly out: string,
    private readonly study: CohortStudy,
    private readonly build: string,
  ) {
    this.#state = join(out, ".unspill", study.folder, study.name);
  }

  async readRequest(): Promise<StudyRequest | undefined> {
    const request = await this.#read<StudyRequest>("request.json");
    return (
      request && { ...request, options: mapPaths(request.options, (path) => absolutePath(resolve(this.out, path))) }
    );
  }

  async isRequested(options: CohortOptions): Promise<boolean> {
    return isDeepStrictEqual((await this.readRequest())?.options, JSON.parse(JSON.stringify(options)));
  }

  async writeRequest(options: CohortOptions, failure?: string): Promise<void> {
    const request = { options: mapPaths(options, (path) => relative(this.out, path)), failure };
    await writeOutputs(this.#state, { "request.json": encodeJson(request) });
  }

  /** Undefined where the folder holds the whole result of `job`, from today's inputs and this build. */
  async absence(job: StudyJob): Promise<Absence | undefined> {
    const { source, outputs = {} } = (await this.#read<StudyRecord>("record.json")) ?? {};
    const outdated = (reason: string): Absence => ({ status: "outdated", reason });
    if (!source) return { status: "missing", reason: "It has not been analysed." };
    if (source.build !== this.build) return outdated("It was analysed by another version of unspill.");
    if (source.job !== jobDigest(job)) return outdated("It was analysed with other settings or files.");
    if (!(await areInputsUnchanged(job, source.sightings)))
      return outdated("An input has changed since it was analysed.");
    for (const [name, state] of Object.entries(outputs)) {
      if (!(await this.#isIntact(name, state))) return outdated(`Its ${name} was changed or removed.`);
    }
    return undefined;
  }

  async readResult(): Promise<CurrentResult> {
    const [json, tsv] = await Promise.all([RESULTS, "results.tsv"].map((name) => readFile(this.#pathOf(name), "utf8")));
    return { json, tsv };
  }

  /** A new folder for a result in the making. What a killed job left is cleared away. */
  async openStaging(): Promise<string> {
    for (const name of await readdir(this.#state)) {
      if (!name.endsWith(".json")) await rm(join(this.#state, name), { recursive: true, force: true });
    }
    return join(this.#state, crypto.randomUUID());
  }

  /** Moves a staged result in, and the earlier one out. results.json goes first and comes last, to mark a whole one. */
  async commit(staging: string, job: StudyJob, { files, sightings, inputPaths }: StagedResult): Promise<void> {
    const resultsLast = (names: string[]): string[] => [...names.filter((name) => name !== RESULTS), RESULTS];
    const names = resultsLast(Object.keys(files));
    const inputs = new Set(await Promise.all(inputPaths.map((path) => realpath(path))));
    const recorded = (await this.#read<StudyRecord>("record.json"))?.outputs ?? {};
    const earlier = [];
    for (const name of new Set([...Object.keys(recorded), ...names])) {
      // Outlines that an earlier run wrote may have become this one's input.
      if (!inputs.has(await realpath(this.#pathOf(name)).catch(() => ""))) earlier.push(name);
      else if (name in files)
        throw new InputError(`Writing its ${name} would replace an input. Choose another output folder.`);
    }
    for (const name of earlier) {
      const path = this.#pathOf(name);
      if (recorded[name] && existsSync(path) && !(await this.#isIntact(name, recorded[name]))) {
        await copyFile(path, `${path}.edited`);
      }
    }
    await this.#writeRecord({ outputs: Object.fromEntries(earlier.map((name) => [name, null])) });
    await mkdir(join(this.out, this.study.folder), { recursive: true });
    for (const name of resultsLast(earlier).reverse()) rmSync(this.#pathOf(name), { force: true });
    for (const name of names) renameSync(join(staging, name), this.#pathOf(name));
    const outputs: StudyRecord["outputs"] = {};
    for (const name of names) outputs[name] = { stamp: await stampOf([this.#pathOf(name)]), sha256: files[name] };
    await this.#writeRecord({ outputs, source: { build: this.build, job: jobDigest(job), sightings } });
  }

  #pathOf(name: string): string {
    return join(this.out, this.study.folder, this.study.outputName(name));
  }

  async #isIntact(name: string, state: FileState | null): Promise<boolean> {
    const path = this.#pathOf(name);
    const stamp = await stampOf([path]).catch(() => undefined);
    return stamp !== undefined && (stamp === state?.stamp || digest(await readFile(path)) === state?.sha256);
  }

  #writeRecord(record: StudyRecord): Promise<void> {
    return writeOutputs(this.#state, { "record.json": encodeJson(record) });
  }

  /** A file that a power cut has damaged counts as absent, so the study is analysed again. */
  #read<Contents>(name: string): Promise<Contents | undefined> {
    return readFile(join(this.#state, name), "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
  }
}
