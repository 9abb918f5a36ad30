// What the engine has computed, and whether it still belongs to the analysis.
import { computed, type ReadonlySignal, signal } from "@preact/signals";
import type { Edit } from "../../spect/drawing/edits.ts";
import type { Analysis } from "../analysis/analysis.ts";
import { STAGE_KEYS } from "../analysis/stages.ts";
import type { DroppedFiles } from "../engine/blob-files.ts";
import type { PetView } from "../engine/pet.ts";
import type { PetFrames } from "../engine/pet-pictures.ts";
import type { DrawingView, SpectEstimate, SpectView } from "../engine/spect.ts";
import { analysis, change, screen, undone } from "./study.ts";
import { enqueue, files, progress, type RemoteEngine, timed } from "./tasks.ts";

const isBusy = computed(() => progress.value !== undefined);

class Result<Value> {
  readonly #keyOf: (analysis: Analysis) => string;
  readonly #last = signal<{ key: string; files: DroppedFiles; value: Value }>();
  /** Absent as soon as anything that it depends on has changed. */
  readonly current: ReadonlySignal<Value | undefined>;
  /** While the next is being computed, the one before it. Show that as out of date. */
  readonly latest: ReadonlySignal<Value | undefined>;

  constructor(keyOf: (analysis: Analysis) => string) {
    this.#keyOf = keyOf;
    const last = computed(() => (this.#last.value?.files === files.value ? this.#last.value : undefined));
    this.current = computed(() => (last.value?.key === keyOf(analysis.value) ? last.value.value : undefined));
    this.latest = computed(() => this.current.value ?? (isBusy.value ? last.value?.value : undefined));
  }

  async update(wanted: Analysis, compute: () => Promise<Value>): Promise<Value> {
    const stamp = { key: this.#keyOf(wanted), files: files.value };
    const last = this.#last.value;
    if (last?.key === stamp.key && last.files === stamp.files) return last.value;
    const value = await compute();
    this.#last.value = { ...stamp, value };
    return value;
  }
}

export const spectView = new Result<SpectView>(STAGE_KEYS.reconstruction);
export const drawing = new Result<DrawingView>(STAGE_KEYS.drawing);
export const spectEstimate = new Result<SpectEstimate>(STAGE_KEYS.results);
export const petFrames = new Result<PetFrames>(STAGE_KEYS.frames);
export const petView = new Result<PetView>(STAGE_KEYS.results);
export const selectedLabel = signal<number>();

async function updateSpect({ spect }: RemoteEngine, wanted: Analysis): Promise<void> {
  await spectView.update(wanted, () => spect.view(wanted));
  const { labels } = await drawing.update(wanted, () => spect.draw(wanted));
  if (labels.some(({ isLesion }) => isLesion)) await spectEstimate.update(wanted, () => spect.estimate(wanted));
}

async function updatePet({ pet }: RemoteEngine, wanted: Analysis): Promise<void> {
  try {
    await petView.update(wanted, () => pet.estimate(wanted));
  } finally {
    // A scan that is refused can still be looked at.
    await petFrames.update(wanted, () => pet.frames(wanted));
  }
}

/** Shows the review, and brings it up to date. With nothing to show, the form returns. */
export function review(): void {
  screen.value = "review";
  enqueue("Computing", async (engine) => {
    const wanted = analysis.value;
    try {
      await (wanted.job === "spect" ? updateSpect : updatePet)(engine, wanted);
    } finally {
      if (!(wanted.job === "spect" ? spectView : petFrames).current.value) screen.value = "study";
    }
  });
}

/** An edit that cannot be drawn is refused, and leaves the others as they were. */
export function addEdit(editFor: (freeLabel: number) => Edit): void {
  enqueue("Fitting", (engine) =>
    timed("edit", async () => {
      const before = analysis.value;
      const edit = editFor((await drawing.update(before, () => engine.spect.draw(before))).freeLabel);
      const wanted = { ...before, edits: [...before.edits, edit] };
      await drawing.update(wanted, () => engine.spect.draw(wanted));
      if (analysis.value.edits !== before.edits) return;
      change({ edits: wanted.edits });
      [undone.value, selectedLabel.value] = [[], edit.label];
      await updateSpect(engine, analysis.value);
    }),
  );
}

/** Queued, so that it takes back an edit that is still being drawn and not the one before. */
function moveEdit(isUndo: boolean): void {
  enqueue("Fitting", async (engine) => {
    const [edits, later] = [[...analysis.value.edits], [...undone.value]];
    const [from, to] = isUndo ? [edits, later] : [later, edits];
    to.push(...from.splice(-1));
    undone.value = later;
    change({ edits });
    await updateSpect(engine, analysis.value);
  });
}

export const undo = (): void => moveEdit(true);
export const redo = (): void => moveEdit(false);
