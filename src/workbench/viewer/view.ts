// Where the three planes look. Coordinates are LPS in mm.
import { batch, signal } from "@preact/signals";
import { type Vec3, vec3 } from "../../core/grid.ts";
import { PLANES, type Plane } from "../../report/slice.ts";
import type { BoundsMm } from "../../spect/outlines.ts";

const MOST_ZOOM = 12;
export const ZOOM_STEP: number = 1.5;

const field = signal<BoundsMm>({ lowMm: [0, 0, 0], highMm: [1, 1, 1] });
export const crosshairMm = signal<Vec3>([0, 0, 0]);
/** What the middle of each pane shows. */
export const centreMm = signal<Vec3>([0, 0, 0]);
export const zoom = signal(1);
/** Of one pane, in CSS pixels. */
export const paneSize = signal({ width: 1, height: 1 });

export const axisOf = (direction: Vec3): number => direction.findIndex(Boolean);

const middleMm = (): Vec3 => vec3((axis) => (field.value.lowMm[axis] + field.value.highMm[axis]) / 2);

/** Rounded to 0.1 mm, which is finer than any scan and keeps a saved analysis short. */
export function clampToField(pointMm: Vec3): Vec3 {
  const { lowMm, highMm } = field.value;
  return vec3(
    (axis) => Math.round(10 * Math.min(highMm[axis] - 0.1, Math.max(lowMm[axis] + 0.1, pointMm[axis]))) / 10 + 0,
  );
}

/** One scale for all panes, at which the whole field fits each until the user zooms. */
export function mmPerPixel(): number {
  const [{ width, height }, { lowMm, highMm }] = [paneSize.value, field.value];
  const [x, y, z] = vec3((axis) => highMm[axis] - lowMm[axis]);
  return Math.max(Math.max(x, y) / width, Math.max(y, z) / height) / zoom.value;
}

export function pointAt(plane: Plane, left: number, top: number): Vec3 {
  const { rightwards, downwards, normal } = PLANES[plane];
  const [across, down] = [left - paneSize.value.width / 2, top - paneSize.value.height / 2];
  return vec3((axis) =>
    normal[axis]
      ? crosshairMm.value[axis]
      : centreMm.value[axis] + (across * rightwards[axis] + down * downwards[axis]) * mmPerPixel(),
  );
}

export function pixelOf(plane: Plane, pointMm: Vec3): [left: number, top: number] {
  const along = (direction: Vec3): number => {
    const axis = axisOf(direction);
    return (direction[axis] * (pointMm[axis] - centreMm.value[axis])) / mmPerPixel();
  };
  const { width, height } = paneSize.value;
  return [width / 2 + along(PLANES[plane].rightwards), height / 2 + along(PLANES[plane].downwards)];
}

export function moveCrosshair(direction: Vec3, distanceMm: number): void {
  crosshairMm.value = clampToField(vec3((axis) => crosshairMm.value[axis] + direction[axis] * distanceMm));
}

/** Moves the crosshair, and keeps it in sight. */
export function goTo(pointMm: Vec3): void {
  batch(() => {
    crosshairMm.value = clampToField(pointMm);
    centreMm.value = zoom.value > 1 ? crosshairMm.value : middleMm();
  });
}

export function zoomBy(factor: number): void {
  zoom.value = Math.min(MOST_ZOOM, Math.max(1, zoom.value * factor));
  goTo(crosshairMm.value);
}

export function showField(bounds: BoundsMm): void {
  if (JSON.stringify(bounds) === JSON.stringify(field.value)) return;
  batch(() => {
    [field.value, zoom.value] = [bounds, 1];
    goTo(middleMm());
  });
}
