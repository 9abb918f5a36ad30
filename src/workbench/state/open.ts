// Opening dropped files, examples and saved analyses.
import { batch } from "@preact/signals";
import { InputError } from "../../core/errors.ts";
import { VERSION } from "../../core/results.ts";
import { CHEST_NODULES } from "../../phantoms/chest.ts";
import { type Item, type Job, SAVED_FORMAT, withEvidentInputs } from "../analysis/analysis.ts";
import type { SavedAnalysis } from "../analysis/saved.ts";
import type { DroppedFiles } from "../engine/blob-files.ts";
import { review } from "./results.ts";
import {
  analysis,
  change,
  emptyAnalysis,
  isExample,
  items,
  jobOf,
  mayDiscard,
  notice,
  reopening,
  reset,
  savedState,
  screen,
  undone,
} from "./study.ts";
import { currentEngine, enqueue, files, type RemoteEngine, setAcceptedFiles } from "./tasks.ts";

const MOST_SAVED_BYTES = 2 ** 24;

/** Takes it out of `dropped`. It is known by its first bytes, so that a damaged one is refused as what it is. */
async function takeSaved(engine: RemoteEngine, dropped: DroppedFiles): Promise<SavedAnalysis | undefined> {
  const texts = new Set<string>();
  for (const [path, blob] of Object.entries(dropped).filter(([path]) => /\.json$/i.test(path))) {
    if (!(await blob.slice(0, 200).text()).includes(`"${SAVED_FORMAT}"`)) continue;
    if (blob.size > MOST_SAVED_BYTES) throw new InputError(`${path} is too large to be a saved analysis.`);
    texts.add(await blob.text());
    delete dropped[path];
  }
  if (texts.size > 1) notice.value = "These files hold several saved analyses. Drop one by itself to reopen it.";
  return texts.size === 1 ? engine.readSaved([...texts][0]) : undefined;
}

/** Files from an earlier drop keep their uses, and new ones fill the places that are open. */
function adopt(found: Item[]): void {
  const before = analysis.value;
  const sameAs = (item: Item, among: Item[]): Item | undefined => among.find(({ paths }) => paths[0] === item.paths[0]);
  const job = items.value.some(jobOf) ? before.job : (found.map(jobOf).find(Boolean) ?? before.job);
  const kept = before.inputs.flatMap(({ use, item }) => {
    const same = job === before.job && sameAs(item, found);
    return same ? [{ use, item: same }] : [];
  });
  const isOffered = (item: Item): boolean =>
    (job !== before.job || !sameAs(item, items.value)) &&
    !(item.role === "outlines" && before.edits.length > 0) &&
    !(item.role === "camera" && before.builtInCamera) &&
    !(item.role === "blood table" && before.pastedBlood);
  const inputs = withEvidentInputs(kept, job, found.filter(isOffered));
  analysis.value = { ...(job === before.job ? before : emptyAnalysis(job)), inputs };
  items.value = found;
}

/** Its outlines and settings are applied only to the very files that they were made for. */
async function reopen(saved: SavedAnalysis): Promise<boolean> {
  const { inputs, missing } = await (await currentEngine()).findInputs(saved, items.value);
  reopening.value = missing.length > 0 ? { saved, missing } : undefined;
  if (missing.length > 0) return false;
  const { version, ...rest } = saved;
  savedState.value = analysis.value = { ...rest, inputs };
  undone.value = [];
  if (version !== VERSION) notice.value = `Saved by unspill ${version}. This is ${VERSION}, so numbers may differ.`;
  return true;
}

/**
 * Adds files to the study. A second scan starts a new study, so that two patients' files are never mixed.
 * Returns whether a saved analysis was reopened.
 */
async function takeFiles(engine: RemoteEngine, dropped: DroppedFiles): Promise<boolean> {
  const saved = await takeSaved(engine, dropped);
  if (saved && !mayDiscard("Open the saved analysis? The present outlines and settings have not been saved."))
    return false;
  const found = await engine.offer(dropped);
  if (found.length === 0 && !saved) throw new InputError("These files hold nothing that unspill can use.");
  const wanted = saved ?? reopening.value?.saved;
  if (found.some(jobOf) && items.value.some(jobOf)) {
    if (!saved && !mayDiscard("These files hold another scan. Close this study without saving it?")) return false;
    reset();
  }
  if (found.length > 0) {
    const isAdded = items.value.length > 0;
    const together = await engine.accept(isAdded);
    batch(() => {
      setAcceptedFiles({ ...(isAdded ? files.value : {}), ...dropped });
      [screen.value, isExample.value] = ["study", false];
      adopt(together);
    });
  }
  return wanted ? reopen(wanted) : false;
}

export function openFiles(dropped: Promise<DroppedFiles>): void {
  enqueue("Reading the files", async (engine) => {
    if (await takeFiles(engine, await dropped)) review();
  });
}

function startExample(job: Job): void {
  if (job === "pet") change({ options: { glucose: "5" } });
  else {
    change({ edits: [{ kind: "point", label: 1, atMm: CHEST_NODULES[0].centreMm }] });
    const truth = CHEST_NODULES.map(({ activity }) => activity).join(" and ");
    notice.value = `The two simulated nodules hold ${truth} kBq/mL. Choose Outline, and click the second.`;
  }
  savedState.value = analysis.value;
}

export function openExample(job: Job): void {
  enqueue("Simulating", async (engine) => {
    const made = Object.entries(await engine.example(job)).map(([name, file]) => [`example/${name}`, new Blob([file])]);
    if (!(await takeFiles(engine, Object.fromEntries(made)))) startExample(job);
    isExample.value = true;
    review();
  });
}
