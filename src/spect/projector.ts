import { max, range } from "d3-array";
import { RECORD_FIELDS } from "../compute/kernels.generated.ts";
import { type SharedFloats, type SharedInts, type Workspace, withWorkspace } from "../compute/workspace.ts";
import { scaleInPlace } from "../core/arrays.ts";
import { type Box, transformPoint, vec3 } from "../core/grid.ts";
import { RADIANS_PER_DEGREE } from "../core/units.ts";
import { GUARD_SLICES, type Layout, toColumns, wholeVectors } from "./layout.ts";
import type { ExpectedCounts, Operator, Patches } from "./operator.ts";
import { locateInView, type Response, responseSigmaMm } from "./response.ts";

export interface ProjectorOptions {
  response: Response;
  /** On the layout's grid. Default: no attenuation. */
  muPerCm?: Float32Array;
  /** For each view, the counts that one voxel of unit value gives in air. Default: 1. */
  gains?: number[];
  /** Transmissions are kept for as many views as fit, and traced again on each use for the rest. Default: 1 GB. */
  cacheBytes?: number;
}

/** Elementwise kernels split arrays into tasks of this many floats. */
export const CHUNK_LENGTH: number = 32768;
const FOOTPRINT_BYTES = 4 * Object.keys(RECORD_FIELDS.Footprint).length;
/** A region's window holds its blur out to this many σ. */
const WINDOW_SIGMAS = 2.5;
/** Blur up to this variance is built in fine steps, which smooth away the gaps that the coarse ones leave. */
const FINE_BLUR_PIXELS_SQUARED = 8;

/** Only columns with some attenuation are stored; the rest share column 0. */
function packAttenuation(
  workspace: Workspace,
  layout: Layout,
  muPerCm: Float32Array,
): { mu: SharedFloats; muColumnAt: SharedInts } {
  const sliceLength = layout.columnAt.length;
  const muColumnAt = workspace.ints(sliceLength);
  for (let start = 0; start < muPerCm.length; start += sliceLength) {
    for (let position = 0; position < sliceLength; position++)
      if (muPerCm[start + position] > 0) muColumnAt[position] = 1;
  }
  const positions = range(sliceLength).filter((position) => muColumnAt[position]);
  for (const [index, position] of positions.entries()) muColumnAt[position] = index + 1;
  const mu = workspace.floats((positions.length + 1) * layout.columnLength);
  toColumns(muPerCm, sliceLength, positions, mu.subarray(layout.columnLength), layout.columnLength);
  scaleInPlace(mu, layout.geometry.binMm / 10);
  return { mu, muColumnAt };
}

function createModel(workspace: Workspace, layout: Layout, options: ProjectorOptions): SharedInts {
  const { response, muPerCm = new Float32Array(0), gains, cacheBytes = 2 ** 30 } = options;
  const { bins, binMm, rowMm, anglesDeg, radiiMm } = layout.geometry;
  const { columnLength, positions } = layout;
  const columnCount = positions.length;
  // With a variance of a third of a pixel squared, three taps match a Gaussian's fourth moment too.
  const levelVariance = Math.min(binMm, rowMm) ** 2 / 3;
  const widestSigmaMm = responseSigmaMm(response, Math.max(...radiiMm) + (bins * binMm) / Math.SQRT2);
  const levelCount = Math.ceil(widestSigmaMm ** 2 / levelVariance) + 5;
  const reachMm = 3 * Math.sqrt((levelCount + 2) * levelVariance);
  const planeRows = Math.ceil(columnLength + reachMm / rowMm + 20);
  const planeLength = Math.ceil(Math.SQRT2 * bins + (2 * reachMm) / binMm + 12) * planeRows;
  const tableBytes = 2 * layout.imageLength;
  const isAllCached = anglesDeg.length * tableBytes <= cacheBytes;

  const views = anglesDeg.map((angleDeg, view) => ({
    sine: Math.sin(angleDeg * RADIANS_PER_DEGREE),
    cosine: Math.cos(angleDeg * RADIANS_PER_DEGREE),
    radiusMm: radiiMm[view],
    gain: gains?.[view] ?? 1,
    footprints: workspace.bytes(columnCount * FOOTPRINT_BYTES),
    transmission: (view + 1) * tableBytes <= cacheBytes ? workspace.bytes(tableBytes) : 0,
    splatVariance: 0,
  }));
  const scratch = range(workspace.threads).map(() => ({
    nearPlane: workspace.floats(planeLength),
    farPlane: workspace.floats(planeLength),
    footprints: workspace.bytes(columnCount * FOOTPRINT_BYTES),
    indices: workspace.ints(Math.max(columnCount, levelCount)),
    rays: workspace.floats((2 * bins + 4) * columnLength),
    taps: workspace.floats(2 * (levelCount + 8)),
    line: workspace.floats(planeRows + 2 * (levelCount + 8)),
    transmission: isAllCached ? 0 : workspace.bytes(tableBytes),
    view: workspace.floats(layout.viewLength),
  }));
  return workspace.records("SpectModel", {
    bins,
    binMm,
    rowMm,
    columnLength,
    slices: layout.grid.shape[2],
    firstRow: GUARD_SLICES,
    endRow: GUARD_SLICES + layout.geometry.rows,
    columnCount,
    positions: workspace.ints(positions),
    columnAt: workspace.ints(layout.columnAt),
    ...packAttenuation(workspace, layout, muPerCm),
    sigmaSlope: response.sigmaSlope,
    sigmaAtFaceMm: response.sigmaAtFaceMm,
    intrinsicVariance: response.intrinsicSigmaMm ** 2,
    levelVariance,
    firstCoarseLevel: Math.round((FINE_BLUR_PIXELS_SQUARED * Math.max(binMm, rowMm) ** 2) / levelVariance),
    levelCount,
    views: workspace.records("SpectView", ...views),
    scratch: workspace.records("SpectScratch", ...scratch),
  });
}

/** Zeroed patches whose windows follow `box` around the orbit and stay on the detector. */
export function emptyPatches(
  workspace: Workspace,
  layout: Layout,
  response: Response,
  box: Box,
  imageCount: number,
): Patches {
  const { geometry, grid, columnLength } = layout;
  const centreMm = transformPoint(
    grid.affine,
    vec3((axis) => box.start[axis] + (box.shape[axis] - 1) / 2),
  );
  const places = geometry.anglesDeg.map((_, view) => locateInView(geometry, view, centreMm));
  const reachMm = WINDOW_SIGMAS * responseSigmaMm(response, max(places, (place) => place.distanceMm) ?? 0);
  const bins = Math.min(
    geometry.bins,
    Math.ceil(Math.hypot(box.shape[0], box.shape[1]) + (2 * reachMm) / geometry.binMm),
  );
  const firstBins = places.map(({ bin }) =>
    Math.min(geometry.bins - bins, Math.max(0, Math.round(bin - (bins - 1) / 2))),
  );
  const rowReach = Math.round(reachMm / geometry.rowMm);
  const firstRow = Math.max(0, box.start[2] - rowReach) & ~3;
  const rows = Math.min(columnLength, wholeVectors(box.start[2] + box.shape[2] + rowReach)) - firstRow;
  const windows = workspace.records(
    "DetectorWindow",
    ...firstBins.map((firstBin) => ({ firstBin, bins, firstRow, rows })),
  );
  return {
    imageCount,
    firstBins,
    bins,
    firstRow,
    rows,
    windows,
    values: workspace.floats(firstBins.length * imageCount * bins * rows),
  };
}

/** A matched pair of parallel-hole projectors with attenuation and a depth-dependent response. It lives as long as `workspace`. */
export async function analyticProjector(
  workspace: Workspace,
  layout: Layout,
  options: ProjectorOptions,
): Promise<Operator> {
  const { geometry, columnLength, imageLength } = layout;
  const model = createModel(workspace, layout, options);
  const allViews = workspace.ints(range(geometry.anglesDeg.length));
  const detector = workspace.records("DetectorWindow", {
    firstBin: 0,
    bins: geometry.bins,
    firstRow: 0,
    rows: columnLength,
  });
  const shareImages = workspace.ints(workspace.threads);
  await workspace.run("planView", allViews.length, model);

  function backProject(
    projections: SharedFloats,
    image: SharedFloats,
    views: SharedInts,
    divisor?: ExpectedCounts,
  ): Promise<void> {
    const shares = Math.min(workspace.threads, views.length);
    shareImages[0] = image.byteOffset;
    for (let share = 1; share < shares; share++) shareImages[share] ||= workspace.floats(imageLength).byteOffset;
    return withWorkspace(workspace.threads, async (temporary) => {
      const job = temporary.records("BackProjection", {
        viewIndices: views,
        viewCount: views.length,
        projections,
        images: shareImages,
        shares,
        ...(divisor ?? { estimate: 0, additive: 0, leastExpected: 0 }),
      });
      await temporary.run("backProjectViews", shares, model, detector, job);
      await temporary.run(
        "sumImages",
        Math.ceil(imageLength / CHUNK_LENGTH),
        shareImages,
        shares,
        imageLength,
        CHUNK_LENGTH,
      );
    });
  }

  return {
    layout,
    forward: (image, projections, views = allViews) =>
      workspace.run("projectView", views.length, model, detector, views, image, projections),

    adjoint: (projections, image, views = allViews) => backProject(projections, image, views),
    backProjectRatios: backProject,

    forwardRegion(owner, box, images) {
      const patches = emptyPatches(owner, layout, options.response, box, images.length);
      const [[firstX, firstY, startSlice], [width, depth, height]] = [box.start, box.shape];
      const slices = wholeVectors(height);
      const firstSlice = Math.min(startSlice, columnLength - slices);
      const positions = range(width * depth);
      return withWorkspace(workspace.threads, async (temporary) => {
        const columns = temporary.floats(images.length * positions.length * slices);
        for (const [index, image] of images.entries()) {
          toColumns(
            image,
            positions.length,
            positions,
            columns.subarray(index * positions.length * slices + startSlice - firstSlice),
            slices,
          );
        }
        const region = {
          firstX,
          firstY,
          firstSlice,
          width,
          depth,
          slices,
          imageCount: images.length,
          images: columns,
          windows: patches.windows,
          projections: patches.values,
        };
        await temporary.run("projectRegionView", allViews.length, model, temporary.records("SpectRegion", region));
        return patches;
      });
    },
  };
}
