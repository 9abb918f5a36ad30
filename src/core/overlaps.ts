// Which source voxels each target voxel overlaps, and by how much.
import { type Grid, refineGrid, subGrid, type Volume, type VoxelArray, vec3, voxelSizeMm } from "./grid.ts";
import { sampleNearest, targetToSource } from "./resample.ts";

/** For each target index along one axis: the source offsets that it overlaps, and by what fraction of its own width. */
export interface AxisOverlaps {
  first: Int32Array;
  offsets: Int32Array;
  weights: Float64Array;
}

/** A tilt is ignored while it moves no voxel by more than this fraction of a source voxel. */
const TILT_TOLERANCE_VOXELS = 0.02;
/** Oblique grids are point-sampled: twice per source voxel, within these limits per target voxel and axis. */
const OBLIQUE_SAMPLES = { fewest: 2, most: 6 };

/** Undefined where the grids are oblique to each other. */
function axisOverlaps(source: Grid, target: Grid): AxisOverlaps[] | undefined {
  const toSource = targetToSource(source, target);
  const strides = [1, source.shape[0], source.shape[0] * source.shape[1]];
  const overlaps: AxisOverlaps[] = [];
  for (const [axis, size] of target.shape.entries()) {
    const along = [0, 1, 2].filter((row) => Math.abs(toSource[row][axis]) * size > TILT_TOLERANCE_VOXELS);
    if (along.length !== 1) return undefined;
    const [step, origin] = [toSource[along[0]][axis], toSource[along[0]][3]];
    const width = Math.abs(step);
    const first = new Int32Array(size + 1);
    const offsets: number[] = [];
    const weights: number[] = [];
    for (let index = 0; index < size; index++) {
      const low = origin + step * index + 0.5 - width / 2;
      const end = Math.min(low + width, source.shape[along[0]]);
      for (let cell = Math.max(0, Math.floor(low)); cell < end; cell++) {
        const weight = (Math.min(cell + 1, end) - Math.max(cell, low)) / width;
        // Header rounding would otherwise leak a trace of each label into its neighbours.
        if (weight < 1e-5) continue;
        offsets.push(cell * strides[along[0]]);
        weights.push(weight);
      }
      first[index + 1] = offsets.length;
    }
    overlaps.push({ first, offsets: Int32Array.from(offsets), weights: Float64Array.from(weights) });
  }
  return overlaps;
}

/** Source values that line up with the target from `firstTarget` on. Where `isSampled`, NaN marks the source's outside. */
export interface AlignedPart {
  data: VoxelArray;
  overlaps: AxisOverlaps[];
  firstTarget: number;
  isSampled: boolean;
}

/** The source itself, or where the grids are oblique, fine samples of it for each target slice. */
export function* alignedParts(source: Volume<VoxelArray>, target: Grid): Generator<AlignedPart> {
  const overlaps = axisOverlaps(source, target);
  if (overlaps) return yield { data: source.data, overlaps, firstTarget: 0, isSampled: false };
  const finestMm = Math.min(...voxelSizeMm(source));
  const factors = vec3((axis) =>
    Math.min(
      OBLIQUE_SAMPLES.most,
      Math.max(OBLIQUE_SAMPLES.fewest, Math.ceil((2 * voxelSizeMm(target)[axis]) / finestMm)),
    ),
  );
  const [nx, ny, nz] = target.shape;
  for (let k = 0; k < nz; k++) {
    const slice = subGrid(target, { start: [0, 0, k], shape: [nx, ny, 1] });
    const samples = sampleNearest(source, refineGrid(slice, factors), Number.NaN);
    yield {
      data: samples.data,
      overlaps: axisOverlaps(samples, slice) as AxisOverlaps[],
      firstTarget: k * nx * ny,
      isSampled: true,
    };
  }
}
