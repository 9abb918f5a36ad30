import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { VERSION } from "../../core/results.ts";
import { itemUsedAs, SCAN_USE } from "../analysis/analysis.ts";
import type { Exported } from "../engine/engine.ts";
import { petView, review, spectEstimate } from "../state/results.ts";
import { analysis, closeStudy, isExample, items, needs, savedState, screen } from "../state/study.ts";
import { cancel, enqueue, progress } from "../state/tasks.ts";
import { ExportDialog, KeysDialog } from "./dialogs.tsx";
import { download } from "./files.ts";

function Progress(): VNode {
  const now = progress.value;
  return (
    <div class="progress" role="status">
      {now && (
        <>
          {now.step}…{/* An animated bar would take processor time from the work, where there is no graphics card. */}
          <progress value={now.fraction} />
          <button type="button" title="Your outlines and settings are kept (Esc)" onClick={cancel}>
            Cancel
          </button>
        </>
      )}
    </div>
  );
}

function save(): void {
  enqueue("Saving", async (engine) => {
    const present = analysis.value;
    download("unspill-analysis.json", new Blob([await engine.save(present)]));
    savedState.value = present;
  });
}

export function Header(): VNode {
  const exported = useSignal<Exported>();
  const isHelping = useSignal(false);
  const { job } = analysis.value;
  const hasResults = (job === "spect" ? spectEstimate : petView).current.value !== undefined;
  const isReady = needs.value.length === 0;
  const prepareExport = (): void =>
    enqueue("Preparing the export", async (engine) => {
      exported.value = await engine.export(analysis.value, isExample.value);
    });
  return (
    <header>
      <span class="brand" title={`Version ${VERSION}`}>
        unspill
      </span>
      {items.value.length > 0 && (
        <>
          <nav class="switch">
            <button type="button" aria-pressed={screen.value === "study"} onClick={() => (screen.value = "study")}>
              Study
            </button>
            <button type="button" aria-pressed={screen.value === "review"} disabled={!isReady} onClick={review}>
              Review
            </button>
          </nav>
          <span class="study-name">
            {isExample.value ? "Simulated example" : itemUsedAs(analysis.value, SCAN_USE[job])?.shownPath}
          </span>
        </>
      )}
      <Progress />
      {items.value.length > 0 && (
        <>
          <button type="button" onClick={() => (isHelping.value = true)}>
            Keys
          </button>
          <button type="button" onClick={closeStudy}>
            Close study
          </button>
          <button type="button" disabled={!isReady} onClick={save}>
            Save analysis
          </button>
          <button type="button" class="primary" disabled={!hasResults} onClick={prepareExport}>
            Export
          </button>
        </>
      )}
      {exported.value && <ExportDialog exported={exported.value} onClose={() => (exported.value = undefined)} />}
      {isHelping.value && <KeysDialog onClose={() => (isHelping.value = false)} />}
    </header>
  );
}
