import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** Two builds from git can share a version number, so saved results are kept apart by the code itself. */
export async function buildFingerprint(): Promise<string> {
  const root = join(import.meta.dirname, "..");
  const hash = createHash("sha256");
  const names = (await readdir(root, { recursive: true })).filter((name) => name.endsWith(".js"));
  for (const name of names.sort()) hash.update(await readFile(join(root, name)));
  return hash.digest("hex").slice(0, 16);
}
