import { computed, signal } from "@preact/signals";
import { valueAt } from "../../core/value-at.ts";
import type { DrawingView } from "../engine/spect.ts";
import { addEdit, drawing, selectedLabel } from "../state/results.ts";
import type { Tool } from "../viewer/Pane.tsx";
import { goTo } from "../viewer/view.ts";

export type Outline = DrawingView["labels"][number];

export const TOOL_HINTS = {
  Navigate: "Move the crosshair, and select a lesion (N)",
  Outline: "Click a lesion to outline it from the CT (O)",
  Sphere: "Click to place a sphere (S)",
  Paint: "Drag a ball to add to the selected outline (P)",
  Erase: "Drag a ball to take from the selected outline (E)",
};
export type ToolName = keyof typeof TOOL_HINTS;

export const toolName = signal<ToolName>("Navigate");
export const sphereMm = signal(20);
export const brushMm = signal(6);
/** Stands for an outline that the next stroke begins. */
export const NEW_LABEL: number = 0;

/** The chosen outline, or else the first lesion. */
export const selected = computed((): Outline | undefined => {
  const labels = drawing.latest.value?.labels ?? [];
  if (selectedLabel.value === NEW_LABEL) return undefined;
  return labels.find(({ label }) => label === selectedLabel.value) ?? labels.find(({ isLesion }) => isLesion);
});

export function select({ label, centreMm, isLesion }: Outline): void {
  selectedLabel.value = label;
  if (isLesion) goTo(centreMm);
}

export const tool = computed((): Tool => {
  const name = toolName.value;
  if (name === "Sphere") {
    const diameterMm = sphereMm.value;
    return { diameterMm, apply: ([centreMm]) => addEdit((label) => ({ kind: "sphere", label, centreMm, diameterMm })) };
  }
  if (name === "Paint" || name === "Erase") {
    const [diameterMm, kind] = [brushMm.value, name === "Paint" ? "paint" : "erase"] as const;
    const apply: Tool["apply"] = (pathMm) => {
      const chosen = selected.value?.label;
      // Quick strokes wait their turn, and then join the outline that the first one began.
      if (chosen || kind === "paint")
        addEdit((free) => ({ kind, label: chosen ?? selected.value?.label ?? free, pathMm, diameterMm }));
    };
    return { diameterMm, isBrush: true, apply };
  }
  const apply: Tool["apply"] = ([atMm]) => {
    const drawn = drawing.latest.value;
    const there = drawn && valueAt(drawn.labelMap.volume, atMm);
    if (drawn?.labels.some(({ label, isLesion }) => isLesion && label === there)) selectedLabel.value = there;
    else if (name === "Outline") addEdit((label) => ({ kind: "point", label, atMm }));
  };
  return { apply };
});
