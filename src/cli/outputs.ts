import { existsSync } from "node:fs";
import { mkdir, mkdtemp, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { InputError } from "../core/errors.ts";
import type { StreamedFiles } from "../formats/input-file.ts";
import type { Inputs } from "./inputs.ts";

async function refuseUnsafeTargets(paths: string[], inputs?: Inputs): Promise<void> {
  const inputPaths = new Set(await Promise.all((inputs?.paths() ?? []).map((path) => realpath(path))));
  for (const path of paths) {
    const status = await stat(path).catch(() => undefined);
    if (status && !status.isFile()) throw new InputError(`Cannot write ${path}: it exists and is not a file.`);
    if (status && inputPaths.has(await realpath(path))) {
      throw new InputError(`Writing ${path} would replace an input. Choose another --out.`);
    }
  }
}

/** Lends `write` a hidden folder inside `folder`, and removes what is left of it. */
export async function withStaging(folder: string, write: (staging: string) => Promise<void>): Promise<void> {
  let staging: string | undefined;
  try {
    await mkdir(folder, { recursive: true });
    staging = await mkdtemp(join(folder, ".unspill-"));
    await write(staging);
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(`Cannot write to ${folder}: ${(cause as Error).message}`, { cause });
  } finally {
    if (staging) await rm(staging, { recursive: true, force: true });
  }
}

/** Writes every file in a hidden folder first and then moves them into place, so a failure leaves no partial output. */
export async function writeOutputs(folder: string, files: StreamedFiles, inputs?: Inputs): Promise<void> {
  const names = Object.keys(files);
  await refuseUnsafeTargets(
    names.map((name) => join(folder, name)),
    inputs,
  );
  await withStaging(folder, async (staging) => {
    for (const [index, name] of names.entries()) await writeFile(join(staging, `${index}`), files[name]);
    for (const name of names) await mkdir(dirname(join(folder, name)), { recursive: true });
    for (const [index, name] of names.entries()) await rename(join(staging, `${index}`), join(folder, name));
  });
}

/** A simulated study has the file names of a real one, so it replaces only another, which `truthName` gives away. */
export async function writeSimulation(
  folder: string,
  files: StreamedFiles,
  truthName: string,
  inputs?: Inputs,
): Promise<void> {
  const taken = Object.keys(files).find((name) => existsSync(join(folder, name)));
  if (taken && !existsSync(join(folder, truthName))) {
    throw new InputError(
      `${join(folder, taken)} is not from a simulation, and would be replaced. Choose another --out.`,
    );
  }
  await writeOutputs(folder, files, inputs);
}
