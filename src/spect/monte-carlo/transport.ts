import { withWorkspace } from "../../compute/workspace.ts";
import { requireIntegerInRange } from "../../core/errors.ts";
import type { Volume } from "../../core/grid.ts";
import type { RunOptions } from "../../core/progress.ts";
import { countAnalogue } from "./analogue.ts";
import { createSource } from "./body.ts";
import { prepareForcedDetection } from "./forced-detection.ts";
import { countsLength, createScene, type SceneOptions, splitCounts, type WindowCounts } from "./scene.ts";

export const DEFAULT_HISTORIES: number = 6_000_000;

export interface TransportOptions extends SceneOptions, RunOptions {
  /** Photons followed, for all views together. Default: 6 million. */
  histories?: number;
  /** Default: 1. */
  seed?: number;
  /** Turns all variance reduction off, which is thousands of times slower. Default: false. */
  isAnalogue?: boolean;
}

export const checkHistories = (histories: number): number =>
  requireIntegerInRange("--histories", histories, 1000, 1e11);

/** The expected counts in each window, from the number of decays in each voxel during one view. */
export function transportPhotons(decays: Volume, options: TransportOptions): Promise<WindowCounts[]> {
  const { histories = DEFAULT_HISTORIES, seed = 1, isAnalogue = false, threads, onProgress } = options;
  return withWorkspace(threads, async (workspace) => {
    checkHistories(histories);
    const scene = createScene(workspace, options);
    const source = createSource(workspace, decays, scene.lines, scene.geometry.centreMm);
    if (isAnalogue) return splitCounts(scene, await countAnalogue(workspace, scene, source, histories, seed));
    const detection = await prepareForcedDetection(workspace, scene);
    const counts = workspace.floats(countsLength(scene));
    await detection.addDirect(source, counts);
    await detection.addSampled(source, counts, {
      histories,
      seed,
      onProgress: (fraction) => onProgress?.("Following photons", fraction),
    });
    return splitCounts(scene, counts.slice());
  });
}
