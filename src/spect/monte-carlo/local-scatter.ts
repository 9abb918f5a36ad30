// What a small region adds to its own projections by scatter. Within a VOI that is a blur of the primary counts, so one
// simulated point serves every image on the region, of either sign, and their noise cancels in differences.
import { least, range } from "d3-array";
import { Matrix, solve } from "ml-matrix";
import { gaussianTaps } from "../../compute/smooth.ts";
import { withWorkspace } from "../../compute/workspace.ts";
import { total } from "../../core/arrays.ts";
import { centredGrid, type Vec3 } from "../../core/grid.ts";
import { type ProjectionGeometry, pixelsPerView } from "../../core/projections.ts";
import { GUARD_SLICES } from "../layout.ts";
import type { Patches } from "../operator.ts";
import { locateInView } from "../response.ts";
import type { ForcedDetection } from "./forced-detection.ts";
import { countsLength, type Scene, splitCounts } from "./scene.ts";

/** The point's scatter is written as a sum of Gaussians of these widths, which agrees with it under these windows. */
const SIGMAS_MM = [3, 12, 40];
const PROBES_MM = [7, 18, 45];
/** The weights change slowly around the orbit. */
const SIMULATED_VIEWS = 16;
const HISTORIES = 30_000;
const POINT_MM = 8;

/** For each view, each Gaussian's counts per primary count. */
export type Halo = number[][];

function fitGaussians(geometry: ProjectionGeometry, view: number, pointMm: Vec3, scatter: Float32Array): number[] {
  const { bins, rows, binMm, rowMm, centreMm } = geometry;
  const middleBin = locateInView(geometry, view, pointMm).bin;
  const middleRow = (rows - 1) / 2 - (pointMm[2] - centreMm[2]) / rowMm;
  const moments = PROBES_MM.map((probeMm) => {
    const window = (offsetMm: number): number => Math.exp(-((offsetMm / probeMm) ** 2) / 2);
    const across = range(bins).map((bin) => window((bin - middleBin) * binMm));
    let moment = 0;
    for (let row = 0; row < rows; row++) {
      const along = window((row - middleRow) * rowMm);
      for (let bin = 0; along > 1e-5 && bin < bins; bin++) moment += along * across[bin] * scatter[row * bins + bin];
    }
    return moment;
  });
  const design = PROBES_MM.map((probe) =>
    SIGMAS_MM.map((sigma) => probe ** 2 / (probe ** 2 + sigma ** 2 + (POINT_MM ** 2 + binMm * rowMm) / 12)),
  );
  return solve(new Matrix(design), Matrix.columnVector(moments)).to1DArray();
}

/** Linear in angle, between the nearest simulated views on either side. */
function interpolateViews(anglesDeg: number[], simulated: number[], weights: number[][]): Halo {
  return anglesDeg.map((angleDeg) => {
    const [before, after] = [1, -1].map((side) => {
      const gaps = simulated.map((view, index) => ({
        index,
        gap: (((side * (angleDeg - anglesDeg[view])) % 360) + 360) % 360,
      }));
      return least(gaps, ({ gap }) => gap) as { index: number; gap: number };
    });
    const share = before.gap / (before.gap + after.gap) || 0;
    return weights[before.index].map((weight, blur) => weight + share * (weights[after.index][blur] - weight));
  });
}

export function simulateHalo(
  scene: Scene,
  detection: ForcedDetection,
  pointMm: Vec3,
  seed: number,
  threads: number,
): Promise<Halo> {
  const { geometry } = scene;
  const { anglesDeg } = geometry;
  const byAngle = range(anglesDeg.length).sort((a, b) => anglesDeg[a] - anglesDeg[b]);
  const count = Math.min(SIMULATED_VIEWS, byAngle.length);
  const views = range(count).map((step) => byAngle[Math.round((step * (byAngle.length - 1)) / Math.max(1, count - 1))]);
  return withWorkspace(threads, async (workspace) => {
    const point = { ...centredGrid([1, 1, 1], [POINT_MM, POINT_MM, POINT_MM], pointMm), data: Float32Array.of(1) };
    const source = detection.createSource(workspace, point);
    const counts = workspace.floats(countsLength(scene));
    const [{ primary, scatter }] = splitCounts(scene, counts);
    const inView = (image: Float32Array, view: number): Float32Array =>
      image.subarray(view * pixelsPerView(geometry), (view + 1) * pixelsPerView(geometry));
    await detection.addDirect(source, counts, { views, isSharp: true });
    const direct = views.map((view) => total(inView(primary, view)));
    for (const view of views) inView(primary, view).fill(0);
    await detection.addSampled(source, counts, { views, isSharp: true, histories: HISTORIES, seed });
    const weights = views.map((view, index) => {
      const [stray, scattered] = [primary, scatter].map((image) =>
        fitGaussians(geometry, view, pointMm, inView(image, view)),
      );
      // A point off the detector has no primary counts to blur.
      return stray.map((weight, blur) => (direct[index] > 0 ? (weight + scattered[blur]) / direct[index] : 0));
    });
    return interpolateViews(anglesDeg, views, weights);
  });
}

/** Turns patches of primary counts into their scatter, or into the sum of both. */
export function applyHalo(
  patches: Omit<Patches, "firstBins" | "windows">,
  halo: Halo,
  geometry: ProjectionGeometry,
  { keepsPrimary, threads }: { keepsPrimary: boolean; threads: number },
): Promise<void> {
  const { values, bins, rows, firstRow, imageCount } = patches;
  const halves = SIGMAS_MM.flatMap((sigmaMm) =>
    [geometry.binMm, geometry.rowMm].map((pixelMm) => gaussianTaps(sigmaMm / pixelMm)),
  );
  // The kernel works on four bins or rows at once, and so reads past a patch's last tap.
  const longest = Math.max(bins, rows) + 4;
  const taps = halves.flatMap((half) => range(-longest, longest + 1).map((offset) => half[Math.abs(offset)] ?? 0));
  const liveRows = range(firstRow, firstRow + rows).map((row) =>
    Number(row >= GUARD_SLICES && row < GUARD_SLICES + geometry.rows),
  );
  return withWorkspace(threads, (workspace) => {
    const record = workspace.records("PatchHalo", {
      values,
      bins,
      rows,
      imageCount,
      keepsPrimary: Number(keepsPrimary),
      liveRows: workspace.floats(liveRows),
      blurCount: SIGMAS_MM.length,
      taps: workspace.floats(taps),
      tapCount: 2 * longest + 1,
      reaches: workspace.ints(halves.map((half) => half.length - 1)),
      weights: workspace.floats(halo.flat()),
      scratch: workspace.floats(threads * (bins + 9) * rows),
    });
    return workspace.run("applyPatchHalo", halo.length * imageCount, record);
  });
}
