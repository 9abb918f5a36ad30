// The strip under the viewer: colour scales and the crosshair.
import type { Signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { formatNumber } from "../../core/format-number.ts";
import { type Volume, vec3 } from "../../core/grid.ts";
import { valueAt } from "../../core/value-at.ts";
import { Slider, TextInput } from "../ui/controls.tsx";
import type { Layer } from "./slices.ts";
import { crosshairMm, goTo, ZOOM_STEP, zoom, zoomBy } from "./view.ts";

interface ColourBarProps {
  title: string;
  unit: string;
  layer: Layer;
  /** Gives the value at the crosshair. Default: the layer's. */
  volume?: Volume;
  /** The top of the scale is multiplied by 2 to this power. */
  gain?: Signal<number>;
  children?: ComponentChildren;
}

export function ColourBar({ title, unit, layer, volume = layer.volume, gain, children }: ColourBarProps): VNode {
  return (
    <div class="colour-bar">
      <div>
        <span>
          {title}: <b>{formatNumber(valueAt(volume, crosshairMm.value))}</b> {unit}
        </span>
        {children}
        {gain && <Slider label="Top" value={gain} min={-5} max={2} step={0.1} />}
      </div>
      <div>
        {formatNumber(layer.range[0])}
        <i class={layer.colours} />
        {formatNumber(layer.range[1])}
      </div>
    </div>
  );
}

export function Readout({ children }: { children: ComponentChildren }): VNode {
  const moveTo = (axis: number, valueMm: number): void =>
    goTo(vec3((other) => (other === axis && Number.isFinite(valueMm) ? valueMm : crosshairMm.value[other])));
  return (
    <div class="readout">
      {children}
      <div class="position">
        <div>
          <span>Crosshair, mm LPS</span>
          <button type="button" aria-label="Zoom out" title="Zoom out (−)" onClick={() => zoomBy(1 / ZOOM_STEP)}>
            −
          </button>
          ×{zoom.value.toFixed(1)}
          <button type="button" aria-label="Zoom in" title="Zoom in (+)" onClick={() => zoomBy(ZOOM_STEP)}>
            +
          </button>
        </div>
        <div>
          {[..."xyz"].map((name, axis) => (
            <TextInput
              key={name}
              label={name}
              value={crosshairMm.value[axis].toFixed(1)}
              onCommit={(text) => moveTo(axis, Number(text))}
            />
          ))}
        </div>
      </div>
    </div>
  );
}
