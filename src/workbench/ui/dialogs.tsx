import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Exported } from "../engine/engine.ts";
import { analysis, savedState } from "../state/study.ts";
import { download } from "./files.ts";

function Dialog({ title, onClose, children }: { title: string; onClose(): void; children: ComponentChildren }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
      <button type="button" class="dismiss" aria-label="Close" onClick={onClose}>
        ×
      </button>
    </dialog>
  );
}

export function ExportDialog({ exported, onClose }: { exported: Exported; onClose(): void }): VNode {
  const { archive, names, report, command } = exported;
  const downloadAll = (): void => {
    download("unspill-results.zip", archive);
    savedState.value = analysis.value;
  };
  return (
    <Dialog title="Export" onClose={onClose}>
      <p class="buttons">
        <button type="button" class="primary" onClick={downloadAll}>
          Download everything
        </button>
        <button type="button" onClick={() => download("report.html", report)}>
          Download the report
        </button>
      </p>
      <p class="note">{names.join(", ")}. None holds a patient's name or ID, or the path of a file.</p>
      <h3>Repeat it on the command line</h3>
      <pre>{command}</pre>
      <p class="buttons">
        <button type="button" onClick={() => navigator.clipboard.writeText(command)}>
          Copy
        </button>
        <span class="note">Unpack the archive beside the files or folder that you dropped, and run this there.</span>
      </p>
    </Dialog>
  );
}

const KEYS = [
  ["Wheel, Page Up, Page Down", "Go through the slices"],
  ["Arrows", "Move the crosshair; five steps with Shift"],
  ["Ctrl + wheel, +, −", "Zoom"],
  ["Right drag", "Pan"],
  ["Enter", "Use the tool at the crosshair"],
  ["N, O, S, P, E", "SPECT: Navigate, Outline, Sphere, Paint, Erase"],
  ["F", "SPECT: hide or show the activity, to check an outline on the CT"],
  ["N, B, R", "PET: Navigate, Lower bound, Pick regions"],
  ["Comma, full stop", "Previous or next lesion, or frame"],
  ["Ctrl + Z, Ctrl + Shift + Z", "Undo and redo an outline's edit"],
  ["Esc", "Cancel the computation"],
];

export function KeysDialog({ onClose }: { onClose(): void }): VNode {
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl>{KEYS.map(([keys, action]) => [<dt key={keys}>{keys}</dt>, <dd key={action}>{action}</dd>])}</dl>
    </Dialog>
  );
}
