// The dropped files, and what the user has said about them.
import { batch, computed, signal } from "@preact/signals";
import type { Edit } from "../../spect/drawing/edits.ts";
import {
  type Analysis,
  areRivals,
  type Item,
  itemUsedAs,
  type Job,
  SCAN_USE,
  type Use,
  withEvidentInputs,
} from "../analysis/analysis.ts";
import type { SavedAnalysis } from "../analysis/saved.ts";
import { cancel, files } from "./tasks.ts";

export const emptyAnalysis = (job: Job): Analysis => ({ job, inputs: [], options: {}, edits: [] });

export const analysis = signal<Analysis>(emptyAnalysis("spect"));
export const items = signal<Item[]>([]);
export const screen = signal<"study" | "review">("study");
export const isExample = signal(false);
/** Edits that were undone, the latest last. */
export const undone = signal<Edit[]>([]);
/** A saved analysis that waits for its files. */
export const reopening = signal<{ saved: SavedAnalysis; missing: Use[] }>();
export const notice = signal<string>();
/** The analysis as it was last saved or opened. */
export const savedState = signal<Analysis>();

export const hasUnsavedWork = computed(() => {
  const { edits, options, pastedBlood, pickedRegions } = analysis.value;
  return (
    savedState.value !== analysis.value &&
    (edits.length > 0 || Object.keys(options).length > 0 || !!(pastedBlood ?? pickedRegions))
  );
});

/** What must be given before the job can start. */
export const needs = computed((): Use[] => {
  const { job, options, builtInCamera } = analysis.value;
  const isMet: Partial<Record<Use, unknown>> = {
    ct: options["no-attenuation"] || itemUsedAs(analysis.value, "mu"),
    camera: builtInCamera,
  };
  const wanted: Use[] = job === "spect" ? ["projections", "ct", "camera"] : ["pet"];
  return wanted.filter((use) => !itemUsedAs(analysis.value, use) && !isMet[use]);
});

export function change(part: Partial<Analysis>): void {
  analysis.value = { ...analysis.value, ...part };
}

export function setOption(name: string, value: string | boolean): void {
  const { [name]: _, ...others } = analysis.value.options;
  change({ options: value ? { ...analysis.value.options, [name]: value } : others });
}

export function withoutUse(use: Use): Analysis["inputs"] {
  return analysis.value.inputs.filter((input) => input.use !== use);
}

export function jobOf({ role }: Item): Job | undefined {
  return role === "projections" ? "spect" : role === "PET" ? "pet" : undefined;
}

export function mayDiscard(question: string): boolean {
  return !hasUnsavedWork.value || confirm(question);
}

export function reset(): void {
  batch(() => {
    analysis.value = emptyAnalysis("spect");
    [items.value, undone.value, files.value, screen.value, isExample.value] = [[], [], {}, "study", false];
    [reopening.value, notice.value] = [undefined, undefined];
  });
}

export function closeStudy(): void {
  if (!mayDiscard("Close this study? Its outlines and settings have not been saved.")) return;
  cancel();
  reset();
}

/** Edits belong to one scan and one set of outlines, and stated facts to one scan. */
export function setUse(item: Item, use: Use | undefined): void {
  const before = analysis.value;
  const kept = before.inputs.filter((input) => input.item !== item && !(use && areRivals(input.use, use)));
  let next: Analysis = { ...before, inputs: use ? [...kept, { use, item }] : kept };
  const isChanged = (use: Use): boolean => itemUsedAs(before, use) !== itemUsedAs(next, use);
  const [job, scanUse] = [use && jobOf(item), SCAN_USE[before.job]];
  if (job && job !== before.job) {
    next = { ...emptyAnalysis(job), inputs: withEvidentInputs([{ use: SCAN_USE[job], item }], job, items.value) };
  } else if (itemUsedAs(before, scanUse) && isChanged(scanUse))
    next = { ...next, options: {}, pastedBlood: undefined, pickedRegions: undefined, edits: [] };
  else if (isChanged("labels")) next.edits = [];
  const isLost = next.options !== before.options || next.edits.length < before.edits.length;
  // A copy makes the form show the old choice again.
  if (isLost && !mayDiscard("This discards what was entered or drawn for the other file. Go on?")) next = { ...before };
  else if (use === "camera") next.builtInCamera = undefined;
  else if (use === "blood") next.pastedBlood = undefined;
  else if (use === "vessel-mask") next.pickedRegions = undefined;
  if (next.edits !== before.edits) undone.value = [];
  analysis.value = next;
}
