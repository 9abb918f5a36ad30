import type { SharedFloats, SharedInts, Workspace } from "../compute/workspace.ts";
import type { Box } from "../core/grid.ts";
import type { Layout } from "./layout.ts";

/** The projections of several small images, each cut to the same moving window on the detector. */
export interface Patches {
  imageCount: number;
  /** Where the window starts in each view. */
  firstBins: number[];
  bins: number;
  /** In the layout's slices. Both are multiples of 4. */
  firstRow: number;
  rows: number;
  /** The windows as `DetectorWindow` records, for kernels. */
  windows: SharedInts;
  /** Row fastest, then bin, then image, then view. */
  values: SharedFloats;
}

/** From activity to expected counts, on arrays stored as `layout` describes. */
export interface ForwardOperator {
  layout: Layout;
  /** Overwrites the given views of `projections`. Default: all views. */
  forward(image: SharedFloats, projections: SharedFloats, views?: SharedInts): Promise<void>;
  /** Projects images that are zero outside `box`, given on the box with x fastest. `workspace` owns the result. */
  forwardRegion(workspace: Workspace, box: Box, images: Float32Array[]): Promise<Patches>;
}

/** P · `estimate` + `additive`. Pixels where that is below `leastExpected` are left out. */
export interface ExpectedCounts {
  estimate: SharedFloats;
  additive: SharedFloats;
  leastExpected: number;
}

/** All that OSEM and the estimators know of a camera. Await each call before the next: they share scratch space. */
export interface Operator extends ForwardOperator {
  /** Overwrites `image` with the back projection of the given views. */
  adjoint(projections: SharedFloats, image: SharedFloats, views?: SharedInts): Promise<void>;
  /** The adjoint of `counts` / `expected`. Going there and back a view at a time reads its attenuation only once. */
  backProjectRatios(
    counts: SharedFloats,
    image: SharedFloats,
    views: SharedInts,
    expected: ExpectedCounts,
  ): Promise<void>;
}
