import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { CheckpointStore } from "../studies/checkpoints.ts";
import { buildFingerprint } from "./build-fingerprint.ts";
import { writeOutputs } from "./outputs.ts";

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
