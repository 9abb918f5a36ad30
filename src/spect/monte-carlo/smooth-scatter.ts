import { smoothInPlace } from "../../compute/smooth.ts";
import { type SharedFloats, withWorkspace } from "../../compute/workspace.ts";
import { GUARD_SLICES, type Layout } from "../layout.ts";

/** Applied twice, which makes 12 mm. */
const SIGMA_MM = 8.5;
/** Where the silhouette's local variance is well below this, the filter is a plain blur. */
const FLAT_VARIANCE = 0.004;

function fillPadding(
  { geometry, columnLength }: Layout,
  views: Float32Array,
  value: (liveEnd: number) => number,
): void {
  for (let start = 0; start < views.length; start += columnLength) {
    const [first, end] = [start + GUARD_SLICES, start + GUARD_SLICES + geometry.rows];
    views.fill(value(first), start, first).fill(value(end - 1), end, start + columnLength);
  }
}

async function blurViews(layout: Layout, views: SharedFloats, threads: number): Promise<void> {
  const { bins, binMm, rowMm, anglesDeg } = layout.geometry;
  // Empty padding would darken the detector's ends.
  fillPadding(layout, views, (liveEnd) => views[liveEnd]);
  await smoothInPlace(
    views,
    [layout.columnLength, bins, anglesDeg.length],
    [SIGMA_MM / rowMm, SIGMA_MM / binMm, 0],
    threads,
  );
}

/**
 * Removes sampling noise but keeps the body's edge, where scatter ends sharply. Around each pixel, the scatter is fitted
 * as a linear function of `silhouette`, which runs from 0 to 1 (a guided filter: He, Sun and Tang 2013).
 */
export function smoothScatter(
  layout: Layout,
  scatter: SharedFloats,
  silhouette: Float32Array,
  threads: number,
): Promise<void> {
  return withWorkspace(threads, async (workspace) => {
    const { length } = scatter;
    const [means, squares, slopes] = [workspace.floats(silhouette), workspace.floats(length), workspace.floats(length)];
    for (let index = 0; index < length; index++) {
      squares[index] = silhouette[index] ** 2;
      slopes[index] = silhouette[index] * scatter[index];
    }
    for (const views of [means, squares, slopes, scatter]) await blurViews(layout, views, threads);
    for (let index = 0; index < length; index++) {
      slopes[index] =
        (slopes[index] - means[index] * scatter[index]) / (squares[index] - means[index] ** 2 + FLAT_VARIANCE);
      scatter[index] -= slopes[index] * means[index];
    }
    for (const views of [slopes, scatter]) await blurViews(layout, views, threads);
    for (let index = 0; index < length; index++) scatter[index] += slopes[index] * silhouette[index];
    fillPadding(layout, scatter, () => 0);
  });
}
