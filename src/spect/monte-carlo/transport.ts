import { withWorkspace } from "../../compute/workspace.ts";
import { centredGrid, emptyVolume, type Volume } from "../../core/grid.ts";
import type { RunOptions } from "../../core/progress.ts";
import { countAnalogue } from "./analogue.ts";
import { type DirectOptions, prepareForcedDetection } from "./forced-detection.ts";
import { countsInAir } from "./in-air.ts";
import { tabulateResponse } from "./response-table.ts";
import { countsLength, createScene, type SceneOptions, splitCounts, type WindowCounts } from "./scene.ts";
import { checkHistories } from "./settings.ts";

const DEFAULT_HISTORIES = 6_000_000;

export interface TransportOptions extends SceneOptions, RunOptions, Pick<DirectOptions, "holdsMeans"> {
  /** Photons followed, for all views together. Default: 6 million. */
  histories?: number;
  /** Default: 1. */
  seed?: number;
  /** Turns all variance reduction off, which is thousands of times slower. Default: false. */
  isAnalogue?: boolean;
}

/** The expected counts in each window, from the number of decays in each voxel during one view. */
export function transportPhotons(decays: Volume, options: TransportOptions): Promise<WindowCounts[]> {
  const { histories = DEFAULT_HISTORIES, seed = 1, isAnalogue = false, threads, onProgress } = options;
  return withWorkspace(threads, async (workspace) => {
    checkHistories(histories);
    const scene = createScene(workspace, options);
    if (isAnalogue) return splitCounts(scene, await countAnalogue(workspace, scene, decays, histories, seed));
    const detection = await prepareForcedDetection(workspace, scene);
    const source = detection.createSource(workspace, decays);
    const counts = workspace.floats(countsLength(scene));
    await detection.addDirect(source, counts, { holdsMeans: options.holdsMeans });
    await detection.addSampled(source, counts, {
      histories,
      seed,
      onProgress: (fraction) => onProgress?.("Following photons", fraction),
    });
    return splitCounts(scene, counts.slice());
  });
}

/** In cps/MBq in the first window, for a point in air 10 cm from the collimator. */
export function simulatedSensitivity(options: Omit<SceneOptions, "muPerCm"> & RunOptions): Promise<number> {
  return withWorkspace(options.threads, async (workspace) => {
    const scene = createScene(workspace, { ...options, muPerCm: emptyVolume(centredGrid([1, 1, 1], [4, 4, 4])) });
    return 1e6 * countsInAir(scene, await tabulateResponse(workspace, scene)).all;
  });
}
