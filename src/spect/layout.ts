import type { SharedFloats, Workspace } from "../compute/workspace.ts";
import { type Box, centredGrid, emptyVolume, type Grid, subGrid, type Volume } from "../core/grid.ts";
import { type ProjectionGeometry, pixelsPerView } from "../core/projections.ts";

/** Slices past each end of the detector. They take up activity outside the field that blurs into its last rows. */
export const GUARD_SLICES: number = 2;

/**
 * How operators store images and projections: as columns along z, so that every inner loop is a contiguous SIMD run.
 * An image has a column for each position that may hold activity; a view has one for each bin.
 */
export interface Layout {
  geometry: ProjectionGeometry;
  /** Along the patient's axes, with guard slices. */
  grid: Grid;
  /** The number of slices, rounded up to whole vectors. */
  columnLength: number;
  /** Each column's position in a slice, and each position's column or −1. */
  positions: Int32Array;
  columnAt: Int32Array;
  imageLength: number;
  viewLength: number;
  projectionsLength: number;
}

export const wholeVectors = (length: number): number => 4 * Math.ceil(length / 4);

/** The grid that images are returned on: a voxel per bin, a slice per row. */
export function imageGrid({ bins, rows, binMm, rowMm, centreMm }: ProjectionGeometry): Grid {
  return centredGrid([bins, bins, rows], [binMm, binMm, rowMm], centreMm);
}

export function guardedGrid(geometry: ProjectionGeometry): Grid {
  const { bins, rows } = geometry;
  return subGrid(imageGrid(geometry), { start: [0, 0, -GUARD_SLICES], shape: [bins, bins, rows + 2 * GUARD_SLICES] });
}

/** `support` is non-zero at each position in a slice that may hold activity. Default: all. */
export function createLayout(geometry: ProjectionGeometry, support?: Uint8Array): Layout {
  const { bins, anglesDeg } = geometry;
  const grid = guardedGrid(geometry);
  const columnLength = wholeVectors(grid.shape[2]);
  const positions = Int32Array.from({ length: bins * bins }, (_, position) => position).filter(
    (position) => !support || support[position],
  );
  const columnAt = new Int32Array(bins * bins).fill(-1);
  for (const [column, position] of positions.entries()) columnAt[position] = column;
  return {
    geometry,
    grid,
    columnLength,
    positions,
    columnAt,
    imageLength: positions.length * columnLength,
    viewLength: bins * columnLength,
    projectionsLength: anglesDeg.length * bins * columnLength,
  };
}

/** Turns values with x fastest into columns, keeping the given positions. */
export function toColumns(
  values: Float32Array,
  sliceLength: number,
  positions: ArrayLike<number>,
  columns: Float32Array,
  columnLength: number,
): void {
  for (let column = 0; column < positions.length; column++) {
    let to = column * columnLength;
    for (let from = positions[column]; from < values.length; from += sliceLength) columns[to++] = values[from];
  }
}

/** `values` lie on the layout's grid. */
export function packImage(workspace: Workspace, layout: Layout, values: Float32Array): SharedFloats {
  const image = workspace.floats(layout.imageLength);
  toColumns(values, layout.columnAt.length, layout.positions, image, layout.columnLength);
  return image;
}

/** A box of the layout's grid. Default: the grid without its guard slices. */
export function unpackImage(layout: Layout, image: Float32Array, box?: Box): Volume {
  const { bins, rows } = layout.geometry;
  const { start, shape } = box ?? { start: [0, 0, GUARD_SLICES], shape: [bins, bins, rows] };
  const volume = emptyVolume(subGrid(layout.grid, { start, shape }));
  const [{ data }, sliceLength] = [volume, shape[0] * shape[1]];
  for (let y = 0; y < shape[1]; y++) {
    for (let x = 0; x < shape[0]; x++) {
      const column = layout.columnAt[(start[1] + y) * bins + start[0] + x];
      if (column < 0) continue;
      let from = column * layout.columnLength + start[2];
      for (let to = y * shape[0] + x; to < data.length; to += sliceLength) data[to] = image[from++];
    }
  }
  return volume;
}

function transposeProjections(layout: Layout, inFile: Float32Array, packed: Float32Array, isPacking: boolean): void {
  const { geometry, columnLength, viewLength } = layout;
  const { bins, rows, anglesDeg } = geometry;
  for (let view = 0; view < anglesDeg.length; view++) {
    for (let slice = GUARD_SLICES; slice < GUARD_SLICES + rows; slice++) {
      const row = (view * rows + GUARD_SLICES + rows - 1 - slice) * bins;
      let index = view * viewLength + slice;
      if (isPacking) for (let bin = 0; bin < bins; bin++, index += columnLength) packed[index] = inFile[row + bin];
      else for (let bin = 0; bin < bins; bin++, index += columnLength) inFile[row + bin] = packed[index];
    }
  }
}

/** From a file's order: bin fastest, then row, then view. */
export function packProjections(workspace: Workspace, layout: Layout, counts: Float32Array): SharedFloats {
  const packed = workspace.floats(layout.projectionsLength);
  transposeProjections(layout, counts, packed, true);
  return packed;
}

export function unpackProjections(layout: Layout, packed: Float32Array): Float32Array {
  const counts = new Float32Array(layout.geometry.anglesDeg.length * pixelsPerView(layout.geometry));
  transposeProjections(layout, counts, packed, false);
  return counts;
}
