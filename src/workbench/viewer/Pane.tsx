import { useSignal } from "@preact/signals";
import type { TargetedPointerEvent, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Vec3, vec3 } from "../../core/grid.ts";
import { PLANES, type Plane } from "../../report/slice.ts";
import { drawOutlines, type OutlineLayer } from "./outlines.ts";
import {
  axisOf,
  centreMm,
  clampToField,
  crosshairMm,
  mmPerPixel,
  moveCrosshair,
  paneSize,
  pixelOf,
  pointAt,
  zoomBy,
} from "./view.ts";

/** What a click, a drag or Enter does, besides moving the crosshair. */
export interface Tool {
  /** Of the circle that follows the pointer. */
  diameterMm?: number;
  /** Takes the whole drag, and not only where it ends. */
  isBrush?: boolean;
  apply(pathMm: Vec3[]): void;
}

export interface PaneProps {
  outlines: OutlineLayer[];
  tool?: Tool;
  /** A patient z to mark with a line. */
  levelMm?: number;
}

const OPPOSITES: Record<string, string> = { A: "P", S: "I" };
const GAP = 14;
const SCALE_BARS_MM = [100, 50, 20, 10, 5];
const WHEEL_PER_SLICE = 50;

export function Pane({ plane, stepMm, outlines, tool, levelMm }: PaneProps & { plane: Plane; stepMm: Vec3 }): VNode {
  const { rightwards, downwards, normal, left, right, top } = PLANES[plane];
  const canvas = useRef<HTMLCanvasElement>(null);
  const wheeled = useRef(0);
  const hoverMm = useSignal<Vec3>();
  const pathMm = useSignal<Vec3[]>([]);
  const [{ width, height }, scale, through] = [paneSize.value, mmPerPixel(), axisOf(normal)];
  const sliceMm = crosshairMm.value[through];
  useEffect(() => {
    if (canvas.current) drawOutlines(canvas.current, plane, outlines);
  }, [outlines, sliceMm, centreMm.value, scale, width, height]);

  const step = (direction: Vec3, count: number): void => moveCrosshair(direction, count * stepMm[axisOf(direction)]);
  const onPointer = (event: TargetedPointerEvent<HTMLElement>): void => {
    const box = event.currentTarget.getBoundingClientRect();
    const atMm = clampToField(pointAt(plane, event.clientX - box.left, event.clientY - box.top));
    hoverMm.value = atMm;
    if (event.type === "pointerdown") event.currentTarget.setPointerCapture(event.pointerId);
    if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
    if (event.buttons === 1) {
      crosshairMm.value = atMm;
      pathMm.value = tool?.isBrush ? [...pathMm.value, atMm] : [atMm];
    } else {
      const moved = (axis: number): number => event.movementX * rightwards[axis] + event.movementY * downwards[axis];
      centreMm.value = vec3((axis) => centreMm.value[axis] - moved(axis) * scale);
    }
  };
  const onPointerUp = (): void => {
    if (pathMm.value.length > 0) tool?.apply(pathMm.value);
    pathMm.value = [];
  };
  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    if (event.ctrlKey) zoomBy(1.002 ** -event.deltaY);
    else wheeled.current += event.deltaY;
    if (Math.abs(wheeled.current) < WHEEL_PER_SLICE) return;
    step(normal, -Math.sign(wheeled.current));
    wheeled.current = 0;
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const moves: Record<string, [Vec3, number]> = {
      ArrowLeft: [rightwards, -1],
      ArrowRight: [rightwards, 1],
      ArrowUp: [downwards, -1],
      ArrowDown: [downwards, 1],
      PageUp: [normal, 1],
      PageDown: [normal, -1],
    };
    const move = moves[event.key];
    if (move) step(move[0], move[1] * (event.shiftKey ? 5 : 1));
    else if (event.key === "Enter") tool?.apply([crosshairMm.value]);
    else return;
    event.preventDefault();
  };

  const [x, y] = pixelOf(plane, crosshairMm.value);
  const [hoverX, hoverY] = pixelOf(plane, hoverMm.value ?? crosshairMm.value);
  const barMm = SCALE_BARS_MM.find((lengthMm) => lengthMm / scale < width / 4) ?? 1;
  const stroke = pathMm.value.map((pointMm) => pixelOf(plane, pointMm).join(" ")).join("L");
  return (
    <div
      class={`pane ${plane}`}
      role="application"
      aria-label={`${plane} slice`}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys move the crosshair here.
      tabIndex={0}
      onPointerDown={onPointer}
      onPointerMove={onPointer}
      onPointerUp={onPointerUp}
      onWheel={onWheel}
      onKeyDown={onKeyDown}
      onPointerLeave={() => (hoverMm.value = undefined)}
      onContextMenu={(event) => event.preventDefault()}
    >
      <canvas ref={canvas} />
      <svg width={width} height={height} aria-hidden="true">
        <path
          class="crosshair"
          d={`M0 ${y}H${x - GAP}M${x + GAP} ${y}H${width}M${x} 0V${y - GAP}M${x} ${y + GAP}V${height}`}
        />
        {levelMm !== undefined && plane !== "axial" && (
          <path class="level" d={`M0 ${pixelOf(plane, [0, 0, levelMm])[1]}H${width}`} />
        )}
        {tool?.isBrush && stroke && (
          <path class="stroke" d={`M${stroke}h0`} stroke-width={(tool.diameterMm ?? 0) / scale} />
        )}
        {tool?.diameterMm && hoverMm.value && (
          <circle class="brush" cx={hoverX} cy={hoverY} r={tool.diameterMm / 2 / scale} />
        )}
        <path class="scale" d={`M${width - 12} ${height - 14}v4h${-barMm / scale}v-4`} />
      </svg>
      <span class="mark top-left">
        {plane} · {"xyz"[through]} {sliceMm.toFixed(1)} mm
      </span>
      <span class="mark bottom-right">{barMm} mm</span>
      <b class="mark left">{left}</b>
      <b class="mark right">{right}</b>
      <b class="mark top">{top}</b>
      <b class="mark bottom">{OPPOSITES[top]}</b>
    </div>
  );
}
