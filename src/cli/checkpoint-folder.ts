import { createHash } from "node:crypto";
import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { CheckpointStore } from "../studies/checkpoints.ts";
import { writeOutputs } from "./outputs.ts";

/** Two builds from git can share a version number, so checkpoints are kept apart by the code itself. */
async function buildFingerprint(): Promise<string> {
  const root = join(import.meta.dirname, "..");
  const hash = createHash("sha256");
  const names = (await readdir(root, { recursive: true })).filter((name) => name.endsWith(".js"));
  for (const name of names.sort()) hash.update(await readFile(join(root, name)));
  return hash.digest("hex").slice(0, 16);
}

/** Checkpoints as files in `folder`, which is created at once and belongs to them: `clear` removes it. */
export async function checkpointFolder(folder: string): Promise<CheckpointStore & { clear(): Promise<void> }> {
  const build = await buildFingerprint();
  // An output folder that cannot be written is refused now, not after the first long step.
  await writeOutputs(folder, {});
  return {
    read: (key) => readFile(join(folder, `${build}-${key}`), "utf8").catch(() => undefined),
    write: (key, text) => writeOutputs(folder, { [`${build}-${key}`]: text }),
    clear: () => rm(folder, { recursive: true, force: true }),
  };
}
