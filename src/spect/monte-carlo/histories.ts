import type { SharedFloats, SharedInts, Workspace } from "../../compute/workspace.ts";
import type { Source } from "./body.ts";
import { historyRun, type Scene } from "./scene.ts";

/** As src/kernels/lib/vertices.ts lays a page out: 256 vertices of 8 fields. */
const PAGE_FLOATS = 2048;
const [PAGES_CLAIMED, PAGE_CAPACITY] = [0, 1];
const HISTORIES_PER_TASK = 8192;
const PILOT = { tasks: 4, historiesPerTask: 1024 };
/** A batch is cut to about 64 MB of vertices. */
const MOST_PAGES = 8192;
const SPARE = 1.1;

export interface VertexStore {
  /** A `VertexStore` record. */
  record: SharedInts;
  pages: SharedFloats;
}

function createStore(workspace: Workspace, pageCapacity: number): VertexStore {
  const pages = workspace.floats((pageCapacity + 1) * PAGE_FLOATS);
  return { record: workspace.records("VertexStore", { pagesClaimed: 0, pageCapacity, pages }), pages };
}

export interface Batch {
  histories: number;
  collisions: VertexStore;
  escapes: VertexStore;
}

export interface BatchOptions {
  histories: number;
  /** The histories are shared equally among a multiple of this many batches. */
  groups: number;
  seed: number;
}

export interface Batches {
  count: number;
  /** Each batch samples the whole source, and overwrites the one before. */
  trace(batch: number): Promise<Batch>;
}

/** A short pilot run finds how many vertices a history leaves, and so how many histories fit in memory at once. */
export async function planBatches(
  workspace: Workspace,
  scene: Scene,
  source: Source,
  { histories, groups, seed }: BatchOptions,
): Promise<Batches> {
  let stores = [createStore(workspace, 0), createStore(workspace, 0)];
  const record = async (tasks: number, historiesPerTask: number, batch: number): Promise<number[]> => {
    const [collisions, escapes] = stores.map((store) => store.record.fill(0, PAGES_CLAIMED, PAGES_CLAIMED + 1));
    const run = historyRun(workspace, scene, source, seed, historiesPerTask);
    await workspace.run("recordHistories", tasks, run, tasks, batch, collisions, escapes, Number(scene.head.hasTail));
    return stores.map((store) => store.record[PAGES_CLAIMED]);
  };
  const pilotPages = await record(PILOT.tasks, PILOT.historiesPerTask, 0);
  const pagesPerHistory = pilotPages.map((pages) => pages / PILOT.tasks / PILOT.historiesPerTask);
  const count =
    groups * Math.max(1, Math.ceil((histories * (pagesPerHistory[0] + pagesPerHistory[1])) / groups / MOST_PAGES));
  const tasks = Math.ceil(histories / count / HISTORIES_PER_TASK);
  const historiesPerTask = Math.ceil(histories / count / tasks);
  let pagesNeeded = pagesPerHistory.map((pages) => pages * tasks * historiesPerTask + tasks);
  const isTooSmall = (): boolean => stores.some((store, index) => store.record[PAGE_CAPACITY] < pagesNeeded[index]);
  return {
    count,
    async trace(batch) {
      do {
        if (isTooSmall()) stores = pagesNeeded.map((pages) => createStore(workspace, Math.ceil(SPARE * pages)));
        pagesNeeded = await record(tasks, historiesPerTask, batch);
      } while (isTooSmall());
      return { histories: tasks * historiesPerTask, collisions: stores[0], escapes: stores[1] };
    },
  };
}
