import { SNIFF_BYTES } from "../formats/file-kind.ts";
import type { InputFile } from "../formats/input-file.ts";
import { sha256Hex } from "../formats/sha256.ts";

/** Opens a job's files by path, on disk or on a page, and remembers them for the provenance. */
export abstract class JobInputs {
  /** By resolved path. */
  readonly roles = new Map<string, string>();
  /** For each of those paths, the files whose data were read: the file itself, or those of its series or folder. */
  readonly #used = new Map<string, Set<string>>();

  abstract has(path: string): boolean;
  /** Refuses a path that cannot be read, naming its role. */
  protected abstract locate(path: string, role: string): Promise<InputFile>;
  /** One spelling for each file. */
  protected abstract resolve(path: string): string;
  protected abstract sha256(path: string): Promise<string>;

  /** `role` names the file in the provenance and in messages, such as "projections". */
  async open(path: string, role: string): Promise<InputFile> {
    const [file, key] = [await this.locate(path, role), this.resolve(path)];
    const earlier = this.roles.get(key);
    this.roles.set(key, earlier && !earlier.includes(role) ? `${earlier} and ${role}` : (earlier ?? role));
    const used = this.#used.get(key) ?? new Set<string>();
    this.#used.set(key, used);
    if (!file.contents) used.add(key);
    return this.#watch(file, role, used, false);
  }

  /** Every file that was opened, by itself or in a folder. */
  paths(): string[] {
    return [...this.#used.values()].flatMap((paths) => [...paths]);
  }

  /** Says that `checksums` will be asked for, so that a platform with a thread to spare can start on the files read so far. */
  anticipateChecksums(): void {}

  /** The checksum of several files is that of their sorted checksums, so it does not depend on their names. */
  async checksum(paths: Iterable<string>): Promise<string> {
    const parts = [];
    for (const path of paths) parts.push(await this.sha256(path));
    if (parts.length === 1) return parts[0];
    return sha256Hex(new TextEncoder().encode(parts.sort().join("")));
  }

  async checksums(): Promise<{ role: string; sha256: string }[]> {
    const sums = [];
    for (const [path, role] of this.roles) sums.push({ role, sha256: await this.checksum(this.#used.get(path) ?? []) });
    return sums;
  }

  #watch(file: InputFile, role: string, used: Set<string>, isNeighbour: boolean): InputFile {
    const { contents } = file;
    return {
      ...file,
      bytes: (start = 0, end = file.size, into) => {
        // A look at a file's first bytes or header, to sort a folder, is no use of it.
        if (start > 0 || (!isNeighbour && end >= file.size && end > SNIFF_BYTES)) used.add(this.resolve(file.path));
        return file.bytes(start, end, into);
      },
      sibling: async (name) => {
        const sibling = await file.sibling(name);
        return sibling && this.open(sibling.path, `${role} companion`);
      },
      neighbours: async () => (await file.neighbours()).map((other) => this.#watch(other, role, used, true)),
      contents: contents && (async () => (await contents()).map((other) => this.#watch(other, role, used, false))),
    };
  }
}
