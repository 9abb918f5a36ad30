// How the model's image changes when an outline moves, grows or blurs. Projected, each is one more template.
import { total } from "../../core/arrays.ts";
import { averageOnto } from "../../core/average.ts";
import { type Grid, refineGrid, subGrid, voxelCount, voxelSizeMm } from "../../core/grid.ts";
import type { Lesion, Outlines } from "../outlines.ts";
import { boxAround, type Voi } from "./placement.ts";
import { combine, type Tissue } from "./tissues.ts";

/** A lesion's surface is found on a finer grid, as far as this many voxels allow. */
const SURFACE_GRID = { mostVoxels: 200_000, finest: 3 };

/** Visits each voxel that has a neighbour on both sides along `axis`, at ± `stride`. */
function forInnerVoxels({ shape }: Grid, axis: number, visit: (index: number, stride: number) => void): void {
  const stride = axis === 0 ? 1 : axis === 1 ? shape[0] : shape[0] * shape[1];
  const blockLength = stride * shape[axis];
  for (let block = 0; block < voxelCount({ shape }); block += blockLength) {
    for (let index = block + stride; index < block + blockLength - stride; index++) visit(index, stride);
  }
}

/** ½∇² in 1/mm²: the change in an image per mm² of added blur variance. */
export function halfLaplacian(image: Float32Array, grid: Grid): Float32Array {
  const change = new Float32Array(image.length);
  for (const [axis, sizeMm] of voxelSizeMm(grid).entries()) {
    forInnerVoxels(grid, axis, (index, stride) => {
      change[index] += (image[index - stride] - 2 * image[index] + image[index + stride]) / (2 * sizeMm * sizeMm);
    });
  }
  return change;
}

/** The change in activity per mm that the labels move along each axis. Unlabelled tissue fills what they leave. */
export function shiftImages(voi: Voi, tissues: Tissue[], concentrations: number[]): Float32Array[] {
  const { grid, mask } = voi;
  const [labelledActivity, labelled, otherActivity, other] = [true, false].flatMap((isLabelled) => {
    const chosen = tissues.map(({ label }) => Number((label !== 0) === isLabelled));
    return [chosen.map((weight, order) => weight * concentrations[order]), chosen].map((weights) =>
      combine(tissues, weights, mask.length),
    );
  });
  return voxelSizeMm(grid).map((sizeMm, axis) => {
    const change = new Float32Array(mask.length);
    forInnerVoxels(grid, axis, (index, stride) => {
      const [before, after] = [index - stride, index + stride];
      // A slope at the VOI's edge, or beside a sliver that is not fitted, is no tissue's edge.
      if (labelled[before] + other[before] < 0.9 || labelled[after] + other[after] < 0.9) return;
      const filling = (otherActivity[before] + otherActivity[after]) / (other[before] + other[after] + 1e-6);
      change[index] =
        (labelledActivity[before] - labelledActivity[after] - filling * (labelled[before] - labelled[after])) /
        (2 * sizeMm);
    });
    return change;
  });
}

/** The fraction of each voxel that a lesion gains per mm of growth, |∇ fractions|. Its sum gives the surface's area. */
export function surfaceImage(voi: Voi, lesion: Lesion, outlines: Outlines): Float32Array {
  const around = subGrid(voi.grid, boxAround(voi.grid, [lesion], Math.min(...voxelSizeMm(voi.grid))));
  const factor = Math.max(
    1,
    Math.min(SURFACE_GRID.finest, Math.floor(Math.cbrt(SURFACE_GRID.mostVoxels / voxelCount(around)))),
  );
  const fine = refineGrid(around, [factor, factor, factor]);
  const fractions = outlines.fractions(fine).get(lesion.label) ?? new Float32Array(voxelCount(fine));
  const squares = new Float32Array(fractions.length);
  for (const [axis, sizeMm] of voxelSizeMm(fine).entries()) {
    forInnerVoxels(fine, axis, (index, stride) => {
      squares[index] += ((fractions[index + stride] - fractions[index - stride]) / (2 * sizeMm)) ** 2;
    });
  }
  return averageOnto({ ...fine, data: squares }, voi.grid, Math.sqrt).data;
}

/** How many times the surface image a growth of `offsetMm` adds, taking the curvature from a sphere of the same V/S. */
export function surfaceMultiple(fractions: Float32Array, surface: Float32Array, offsetMm: number): number {
  const radiusMm = (3 * total(fractions)) / total(surface);
  return radiusMm > 0 && Number.isFinite(radiusMm)
    ? (radiusMm / 3) * (Math.max(0.1, 1 + offsetMm / radiusMm) ** 3 - 1)
    : 0;
}
