import { at, floatAt, intAt } from "./lib/arrays";
import { Source } from "./lib/body";
import { DepthMap, fillDepthMap } from "./lib/depth-map";
import { collapsePlanes, Ladder, planeLength } from "./lib/planes";
import { scoreCollisions } from "./lib/score-collisions";
import { scoreEmissions } from "./lib/score-emissions";
import { scoreEscapes } from "./lib/score-escapes";
import { Scorer } from "./lib/scorer";
import { VertexStore } from "./lib/vertices";

/** One thread's working arrays. */
@unmanaged
export class ViewScratch {
  map: DepthMap;
  /** For each window, `count` planes of zeros. */
  stacks: usize;
  blur: usize;
  located: usize;
}

@unmanaged
export class ViewRun {
  scorer: Scorer;
  /** Per view: the sine and cosine of its angle, and its radius. */
  views: usize;
  viewCount: i32;
  /** Per thread, the address of its ViewScratch. */
  scratches: usize;
  /** Counts by bin, row, view, then primary or scattered, then window. */
  counts: usize;
}

function openView(run: ViewRun, view: i32, thread: i32): ViewScratch {
  const scratch = changetype<ViewScratch>(<usize>intAt(run.scratches, thread));
  const map = scratch.map;
  map.sine = floatAt(run.views, 3 * view);
  map.cosine = floatAt(run.views, 3 * view + 1);
  map.radiusMm = floatAt(run.views, 3 * view + 2);
  fillDepthMap(map, run.scorer.body);
  return scratch;
}

/** Collapses stack number `stack` into image number `image` of a view. */
function collapse(
  run: ViewRun,
  scratch: ViewScratch,
  ladder: Ladder,
  stack: i32,
  view: i32,
  image: i32,
  scale: f32,
): void {
  const planes = run.scorer.planes;
  const target = at(run.counts, planes.bins * planes.rows * (view + run.viewCount * image));
  collapsePlanes(
    planes,
    ladder,
    at(scratch.stacks, stack * ladder.count * planeLength(planes)),
    scratch.blur,
    target,
    scale,
  );
}

/** Adds what a batch of histories gives to one of the `chosen` views. */
export function scoreHistories(
  task: i32,
  thread: i32,
  run: ViewRun,
  chosen: usize,
  collisions: VertexStore,
  escapes: VertexStore,
  core: Ladder,
  tail: Ladder,
  scale: f32,
): void {
  const view = intAt(chosen, task);
  const scratch = openView(run, view, thread);
  const windowCount = run.scorer.windowCount;
  scoreCollisions(run.scorer, scratch.map, collisions, scratch.located, scratch.stacks);
  for (let window = 0; window < windowCount; window++)
    collapse(run, scratch, core, window, view, 2 * window + 1, scale);
  if (escapes.pagesClaimed === 0) return;
  scoreEscapes(run.scorer, scratch.map, escapes, scratch.located, scratch.stacks);
  for (let image = 0; image < 2 * windowCount; image++) collapse(run, scratch, tail, image, view, image, scale);
}

/** Adds the unscattered photons that pass within the core to one of the `chosen` views. */
export function scoreDirectPhotons(
  task: i32,
  thread: i32,
  run: ViewRun,
  chosen: usize,
  source: Source,
  lines: usize,
  lineGroups: i32,
  core: Ladder,
): void {
  const view = intAt(chosen, task);
  const scratch = openView(run, view, thread);
  scoreEmissions(run.scorer, scratch.map, source, lines, lineGroups, scratch.stacks);
  for (let window = 0; window < run.scorer.windowCount; window++)
    collapse(run, scratch, core, window, view, 2 * window, 1);
}
