import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { boundsMm, type Grid, voxelSizeMm } from "../../core/grid.ts";
import { Pane, type PaneProps } from "./Pane.tsx";
import type { Layer, Slices, SliceView } from "./slices.ts";
import { centreMm, crosshairMm, mmPerPixel, paneSize, showField } from "./view.ts";

interface ViewerProps extends PaneProps {
  /** Along the patient's axes. It sets the extent of the view and the step between slices. */
  grid: Grid;
  layers: Layer[];
  overlayOpacity?: number;
  /** The fourth pane. */
  children: ComponentChildren;
}

/** Draws the newest request on each frame and drops those between, since new layers can take longer than a frame. */
function painter(slices: Slices, canvas: HTMLCanvasElement): (layers: Layer[], view: SliceView) => void {
  let wanted: [Layer[], SliceView] | undefined;
  let shown: Layer[] | undefined;
  const paint = async (): Promise<void> => {
    const taken = wanted as [Layer[], SliceView];
    if (!canvas.isConnected) return;
    if (taken[0] !== shown) await slices.setLayers(taken[0]);
    shown = taken[0];
    slices.show(taken[1]);
    if (wanted === taken) wanted = undefined;
    else requestAnimationFrame(paint);
    canvas.ariaBusy = String(wanted !== undefined);
  };
  return (...request) => {
    if (!wanted) requestAnimationFrame(paint);
    wanted = request;
    canvas.ariaBusy = "true";
  };
}

export function Viewer({ grid, layers, overlayOpacity = 1, children, ...paneProps }: ViewerProps): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const paint = useSignal<ReturnType<typeof painter>>();
  const failure = useSignal<string>();
  useLayoutEffect(() => showField(boundsMm(grid)), [grid]);
  useEffect(() => {
    const element = canvas.current as HTMLCanvasElement;
    const observer = new ResizeObserver(([{ contentRect }]) => {
      const [width, height] = [contentRect.width, contentRect.height].map((pixels) => Math.round(pixels / 2));
      if (width > 0 && height > 0) paneSize.value = { width, height };
    });
    observer.observe(element.parentElement as Element);
    const opening = import("./slices.ts").then(({ Slices }) => Slices.open(element));
    opening.then(
      (slices) => (paint.value = painter(slices, element)),
      () => (failure.value = "The slices need WebGL 2, which this browser has turned off. Estimates work without it."),
    );
    return () => {
      observer.disconnect();
      opening.then((slices) => slices.close()).catch(() => {});
    };
  }, []);

  const [{ width, height }, scale] = [paneSize.value, mmPerPixel()];
  const view = {
    crosshairMm: crosshairMm.value,
    centreMm: centreMm.value,
    widthMm: width * scale,
    heightMm: height * scale,
    overlayOpacity,
  };
  useEffect(() => paint.value?.(layers, view), [paint.value, layers, ...Object.values(view)]);

  return (
    <div class="viewer">
      <div class="slices">
        <canvas ref={canvas} aria-busy="true" />
      </div>
      {(["axial", "coronal", "sagittal"] as const).map((plane) => (
        <Pane key={plane} plane={plane} stepMm={voxelSizeMm(grid)} {...paneProps} />
      ))}
      <div class="pane corner">{children}</div>
      {failure.value && <p class="viewer-failure">{failure.value}</p>}
    </div>
  );
}
