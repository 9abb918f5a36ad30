// The measured counts, as a cine and as a sinogram. Both show patient motion that no reconstruction does.
import { useSignal } from "@preact/signals";
import { leastIndex, max, range, sort } from "d3-array";
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { BedView } from "../engine/spect.ts";
import { Slider } from "../ui/controls.tsx";
import { Picture } from "./Picture.tsx";
import { crosshairMm } from "./view.ts";

const MS_PER_VIEW = 60;

/** The bed whose middle is nearest the crosshair, with its views in order of angle. */
function useBed(beds: BedView[]): BedView & { views: number[]; name: string } {
  const index = leastIndex(beds, ({ geometry }) => Math.abs(geometry.centreMm[2] - crosshairMm.value[2])) as number;
  return useMemo(() => {
    const { anglesDeg } = beds[index].geometry;
    const views = sort(range(anglesDeg.length), (view) => anglesDeg[view]);
    return { ...beds[index], views, name: beds.length > 1 ? `bed ${index + 1} · ` : "" };
  }, [beds, index]);
}

function greyPixels(counts: ArrayLike<number>, width: number, highest: number): ImageData {
  const pixels = new ImageData(width, counts.length / width);
  pixels.data.fill(255);
  for (let pixel = 0; pixel < counts.length; pixel++)
    pixels.data.fill((255 * counts[pixel]) / highest, 4 * pixel, 4 * pixel + 3);
  return pixels;
}

export function Cine({ beds }: { beds: BedView[] }): VNode {
  const { geometry, counts, window, views, name } = useBed(beds);
  const order = useSignal(0);
  const isPlaying = useSignal(false);
  useEffect(() => {
    if (!isPlaying.value) return;
    const timer = setInterval(() => (order.value = (order.value + 1) % views.length), MS_PER_VIEW);
    return () => clearInterval(timer);
  }, [isPlaying.value, views]);
  const highest = useMemo(() => max(counts) || 1, [counts]);
  const [view, length] = [views[order.value % views.length], geometry.bins * geometry.rows];
  return (
    <>
      <Picture
        label="Projection"
        pixels={greyPixels(counts.subarray(view * length, (view + 1) * length), geometry.bins, highest)}
      />
      <span class="mark caption">
        {name}
        {window} · 0 to {Math.round(highest)} counts
      </span>
      <div class="pane-controls">
        <button type="button" onClick={() => (isPlaying.value = !isPlaying.value)}>
          {isPlaying.value ? "Pause" : "Play"}
        </button>
        <Slider label="View" value={order} max={views.length - 1} shown={`${geometry.anglesDeg[view].toFixed(0)}°`} />
      </div>
    </>
  );
}

/** Of the detector row at the crosshair. */
export function Sinogram({ beds }: { beds: BedView[] }): VNode {
  const { geometry, counts, views, name } = useBed(beds);
  const { bins, rows, rowMm, centreMm, anglesDeg } = geometry;
  const row = Math.min(
    rows - 1,
    Math.max(0, Math.round((rows - 1) / 2 - (crosshairMm.value[2] - centreMm[2]) / rowMm)),
  );
  const lines = views.flatMap((view) => [
    ...counts.subarray((view * rows + row) * bins, (view * rows + row + 1) * bins),
  ]);
  const highest = max(lines) || 1;
  const [firstDeg, lastDeg] = [views[0], views[views.length - 1]].map((view) => anglesDeg[view].toFixed(0));
  return (
    <>
      <Picture label="Sinogram" pixels={greyPixels(lines, bins, highest)} isStretched />
      <span class="mark caption">
        {name}row {row} · 0 to {Math.round(highest)} counts
      </span>
      <div class="pane-controls">
        At the crosshair: {bins} bins across, and views from {firstDeg}° down to {lastDeg}°
      </div>
    </>
  );
}
