import type { SharedFloats, Workspace } from "./workspace.ts";

/** Each chunk has its own random stream, so the result does not depend on the number of threads. */
const CHUNK_LENGTH = 16384;

/** Replaces expected counts by Poisson draws. */
export function addPoissonNoise(workspace: Workspace, counts: SharedFloats, seed: number): Promise<void> {
  return workspace.run(
    "drawPoisson",
    Math.ceil(counts.length / CHUNK_LENGTH),
    counts,
    counts.length,
    CHUNK_LENGTH,
    seed,
  );
}
