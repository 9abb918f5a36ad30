// Everything that the page asks of the library. It runs in a worker, which a cancel ends.
import { strToU8, zipSync } from "fflate";
import type { BloodSamples } from "../../core/blood.ts";
import { InputError } from "../../core/errors.ts";
import type { RunOptions } from "../../core/progress.ts";
import { type ReadBloodOptions, readBlood } from "../../formats/blood-table.ts";
import { memoryFile, type OutputFiles } from "../../formats/input-file.ts";
import { type Analysis, type Input, type Item, type Job, possibleUses, type Use } from "../analysis/analysis.ts";
import { commandLine, commandScript } from "../analysis/command.ts";
import { encodeSaved, readSaved, type SavedAnalysis } from "../analysis/saved.ts";
import type { DroppedFiles } from "./blob-files.ts";
import { DroppedInputs, identifyItems } from "./dropped.ts";
import { type PetEngine, petEngine } from "./pet.ts";
import { type SpectEngine, spectEngine } from "./spect.ts";

export interface Exported {
  /** Everything, zipped. */
  archive: Blob;
  names: string[];
  report: Blob;
  command: string;
}

export class Engine {
  spect: SpectEngine;
  pet: PetEngine;
  #files: DroppedFiles;
  #offered: { files: DroppedFiles; items: Item[] } = { files: {}, items: [] };
  readonly #onProgress: RunOptions["onProgress"];

  constructor(files: DroppedFiles, onProgress: RunOptions["onProgress"]) {
    [this.#files, this.#onProgress] = [files, onProgress];
    [this.spect, this.pet] = [spectEngine(files, onProgress), petEngine(files, onProgress)];
  }

  /** Says what the files are, without using them yet. */
  async offer(files: DroppedFiles): Promise<Item[]> {
    this.#offered = { files, items: await identifyItems(files) };
    return this.#offered.items;
  }

  /** Takes the offered files, beside its own or in their place, and forgets every result. Returns all that it now holds. */
  async accept(isAdded: boolean): Promise<Item[]> {
    const files = { ...(isAdded ? this.#files : {}), ...this.#offered.files };
    const items = isAdded ? await identifyItems(files) : this.#offered.items;
    this.spect.close();
    this.#files = files;
    [this.spect, this.pet] = [spectEngine(files, this.#onProgress), petEngine(files, this.#onProgress)];
    return items;
  }

  async example(job: Job): Promise<OutputFiles> {
    return (await import("./examples.ts")).exampleFiles(job, { onProgress: this.#onProgress });
  }

  async readPasted(text: string, units: ReadBloodOptions): Promise<BloodSamples> {
    const name = "The pasted table";
    const optionNames = { activity: "the activity unit below the box", time: "the time unit below the box" };
    const blood = await readBlood(memoryFile({ [name]: text }, name), { ...units, optionNames });
    if (blood.unit) return blood;
    throw new InputError(`${name} does not state its activity unit. Choose it below the box.`);
  }

  readSaved(text: string): SavedAnalysis {
    return readSaved(text);
  }

  /** Finds a saved analysis's files among `items`, by their contents. */
  async findInputs(saved: SavedAnalysis, items: Item[]): Promise<{ inputs: Input[]; missing: Use[] }> {
    const [inputs, missing]: [Input[], Use[]] = [[], []];
    for (const { use, sha256 } of saved.inputs) {
      const candidates = items.filter((item) => possibleUses(item, saved.job).includes(use));
      const item = candidates[(await this.#checksums(candidates)).indexOf(sha256)];
      if (item) inputs.push({ use, item });
      else missing.push(use);
    }
    return { inputs, missing };
  }

  async save(analysis: Analysis): Promise<string> {
    const sums = await this.#checksums(analysis.inputs.map(({ item }) => item));
    return encodeSaved(
      analysis,
      analysis.inputs.map(({ use }, index) => ({ use, sha256: sums[index] })),
    );
  }

  /** An example's study goes in too, since it exists nowhere else. */
  async export(analysis: Analysis, isExample: boolean): Promise<Exported> {
    const { options, files: results } = await this[analysis.job].results(analysis);
    const files: OutputFiles = {
      ...results,
      "repeat.sh": commandScript(analysis, options),
      "analysis.json": await this.save(analysis),
    };
    for (const [name, blob] of isExample ? Object.entries(this.#files) : []) {
      files[name] = new Uint8Array(await blob.arrayBuffer());
    }
    const entries = Object.entries(files).map(([name, file]) => [
      name,
      typeof file === "string" ? strToU8(file) : file,
    ]);
    return {
      // The large files are compressed already.
      archive: new Blob([zipSync(Object.fromEntries(entries), { level: 0 })]),
      names: Object.keys(files),
      report: new Blob([files["report.html"]]),
      command: commandLine(analysis, options),
    };
  }

  async #checksums(items: Item[]): Promise<string[]> {
    const inputs = new DroppedInputs(this.#files);
    const sums = [];
    for (const { paths } of items) sums.push(await inputs.checksum(paths));
    return sums;
  }
}
