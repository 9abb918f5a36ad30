import type { Workspace } from "../../compute/workspace.ts";
import type { Volume } from "../../core/grid.ts";
import { createSource } from "./body.ts";
import { countsLength, historyRun, type Scene } from "./scene.ts";

const MOST_HISTORIES_PER_TASK = 100_000;

/** Follows real photons, an equal share of `histories` for each view, and scales their counts to the source. */
export async function countAnalogue(
  workspace: Workspace,
  scene: Scene,
  decays: Volume,
  histories: number,
  seed: number,
): Promise<Float32Array> {
  const { geometry, head, windows, views } = scene;
  const { bins, rows, binMm, rowMm } = geometry;
  const source = createSource(workspace, decays, scene.lines, geometry.centreMm);
  const viewCount = geometry.anglesDeg.length;
  const tasksPerView = Math.ceil(histories / viewCount / MOST_HISTORIES_PER_TASK);
  const historiesPerTask = Math.ceil(histories / viewCount / tasksPerView);
  const ranges = windows.flatMap((rangesKeV, window) => rangesKeV.map((range) => [...range, window]));
  const counts = workspace.ints(countsLength(scene));
  const camera = workspace.records("AnalogueCamera", {
    head: head.record,
    views,
    viewCount,
    bins,
    rows,
    binMm,
    rowMm,
    intrinsicSigmaMm: head.intrinsicSigmaMm,
    energySigmaAtOneKeV: head.energySigmaAtOneKeV,
    ranges: workspace.floats(ranges.flat()),
    rangeCount: ranges.length,
    counts,
  });
  await workspace.run(
    "countAnalogueHistories",
    tasksPerView * viewCount,
    historyRun(workspace, scene, source, seed, historiesPerTask),
    camera,
  );
  const scale = source.photons / (tasksPerView * historiesPerTask);
  return new Float32Array(counts).map((count) => count * scale);
}
