// LMA's regions on a slider. Those that the user picks can stand in for the automatic carotids.
import { computed, signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Vec3, Volume } from "../../core/grid.ts";
import { valueAt } from "../../core/value-at.ts";
import { review } from "../state/results.ts";
import { analysis, change, withoutUse } from "../state/study.ts";
import { enqueue, progress } from "../state/tasks.ts";
import { COLOURS, type OutlineLayer } from "../viewer/outlines.ts";
import type { Tool } from "../viewer/Pane.tsx";
import { Slider } from "./controls.tsx";

const REGION_COUNT = { fewest: 50, usual: 1000, most: 4000, step: 10 };

const count = signal(REGION_COUNT.usual);
const pointsMm = signal<Vec3[]>([]);
const cut = signal<{ count: number; volume: Volume<Int32Array> }>();

const labelAt = (pointMm: Vec3): number => (cut.value ? valueAt(cut.value.volume, pointMm) : 0);

export const regionOutlines = computed((): OutlineLayer[] => {
  const picked = new Set(pointsMm.value.map(labelAt));
  const colourOf: OutlineLayer["colourOf"] = (label) => (picked.has(label) ? COLOURS.picked : COLOURS.region);
  return cut.value ? [{ volume: cut.value.volume, colourOf }] : [];
});

export const pickTool: Tool = {
  apply([atMm]) {
    const others = pointsMm.value.filter((pointMm) => labelAt(pointMm) !== labelAt(atMm));
    if (labelAt(atMm) > 0) pointsMm.value = others.length < pointsMm.value.length ? others : [...others, atMm];
  },
};

/** The cut is made at the slider's latest value, so those that were queued on the way cost nothing. */
function showRegions(): void {
  enqueue("Finding regions", async ({ pet }) => {
    const wanted = count.value;
    if (cut.value?.count !== wanted) cut.value = { count: wanted, volume: await pet.regions(analysis.value, wanted) };
  });
}

export function RegionPicker({ onDone }: { onDone(): void }): VNode {
  useEffect(() => {
    const { pickedRegions } = analysis.value;
    [count.value, pointsMm.value] = [pickedRegions?.count ?? REGION_COUNT.usual, pickedRegions?.pointsMm ?? []];
    cut.value = undefined;
    showRegions();
  }, []);
  const use = (): void => {
    change({ pickedRegions: { count: count.value, pointsMm: pointsMm.value }, inputs: withoutUse("vessel-mask") });
    onDone();
    review();
  };
  const { fewest, most, step } = REGION_COUNT;
  return (
    <section class="picker">
      <Slider
        label="LMA regions"
        value={count}
        min={fewest}
        max={most}
        step={step}
        shown={`${count.value}`}
        onSlide={showRegions}
      />
      <p class="note">Raise the number until the carotids stand alone. Then click each of their regions.</p>
      <button type="button" disabled={pointsMm.value.length === 0 || progress.value !== undefined} onClick={use}>
        Use the picked regions as carotids
      </button>
    </section>
  );
}
