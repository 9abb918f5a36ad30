import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Slider } from "../ui/controls.tsx";
import { Picture } from "./Picture.tsx";
import { project, type Scene } from "./turning.ts";
import { goTo } from "./view.ts";

/** What lies at the picture's left as the viewer walks round the patient, from the front towards the left side. */
const LEFT_SIDES = ["R", "RA", "A", "LA", "L", "LP", "P", "RP"];

export function TurningView({ scene, highest }: { scene: Scene; highest: number }): VNode {
  const angleDeg = useSignal(0);
  const { picture, pointAt } = useMemo(() => project(scene, angleDeg.value, highest), [scene, angleDeg.value, highest]);
  const side = (turnDeg: number): string => LEFT_SIDES[Math.round((angleDeg.value + turnDeg) / 45) % 8];
  const onPick = (column: number, row: number): void => {
    const pointMm = pointAt(column, row);
    if (pointMm) goTo(pointMm);
  };
  return (
    <>
      <Picture pixels={picture} label="Maximum-intensity projection" onPick={onPick} />
      <b class="mark left">{side(0)}</b>
      <b class="mark right">{side(180)}</b>
      <div class="pane-controls">
        <Slider label="Turn" value={angleDeg} max={360} step={5} shown={`${angleDeg.value}°`} />
      </div>
    </>
  );
}
