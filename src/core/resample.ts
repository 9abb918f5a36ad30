import {
  type Affine,
  composeAffines,
  emptyVolume,
  type Grid,
  invertAffine,
  refineGrid,
  subGrid,
  transformPoint,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelCount,
  voxelSizeMm,
} from "./grid.ts";

/** For each target index along one axis: the source offsets that it overlaps, and by what fraction of its own width. */
interface AxisOverlaps {
  first: Int32Array;
  offsets: Int32Array;
  weights: Float64Array;
}

/** Takes one label's share of one target voxel. */
type Deposit = (targetIndex: number, label: number, fraction: number) => void;

/** A tilt is ignored while it moves no voxel by more than this fraction of a source voxel. */
const TILT_TOLERANCE_VOXELS = 0.02;
/** Oblique grids are point-sampled: twice per source voxel, within these limits per target voxel and axis. */
const OBLIQUE_SAMPLES = { fewest: 2, most: 6 };

function targetToSource(source: Grid, target: Grid): Affine {
  return composeAffines(invertAffine(source.affine), target.affine);
}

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

/** A source line that overlaps a row of the target. */
interface Line {
  start: number;
  weight: number;
}

/** Deposits each run of one label once. */
function depositRow(data: VoxelArray, lines: Line[], x: AxisOverlaps, firstTarget: number, deposit: Deposit): void {
  const { first, offsets, weights } = x;
  for (let i = 0; i < first.length - 1; i++) {
    let runLabel = 0;
    let runFraction = 0;
    for (let line = 0; line < lines.length; line++) {
      const { start, weight } = lines[line];
      for (let a = first[i], end = first[i + 1]; a < end; a++) {
        const label = data[start + offsets[a]];
        if (label !== runLabel) {
          if (runLabel) deposit(firstTarget + i, runLabel, runFraction);
          runLabel = label;
          runFraction = 0;
        }
        runFraction += weight * weights[a];
      }
    }
    if (runLabel) deposit(firstTarget + i, runLabel, runFraction);
  }
}

function holdsLabel(data: VoxelArray, start: number, offsets: Int32Array): boolean {
  for (let a = 0; a < offsets.length; a++) if (data[start + offsets[a]]) return true;
  return false;
}

function depositAligned({ data, overlaps: [x, y, z], firstTarget }: AlignedPart, deposit: Deposit): void {
  for (let k = 0, target = firstTarget; k < z.first.length - 1; k++) {
    for (let j = 0; j < y.first.length - 1; j++, target += x.first.length - 1) {
      const lines: Line[] = [];
      for (let c = z.first[k]; c < z.first[k + 1]; c++) {
        for (let b = y.first[j]; b < y.first[j + 1]; b++)
          lines.push({ start: z.offsets[c] + y.offsets[b], weight: z.weights[c] * y.weights[b] });
      }
      if (lines.some(({ start }) => holdsLabel(data, start, x.offsets))) depositRow(data, lines, x, target, deposit);
    }
  }
}

/** Leaves out label 0. */
function depositLabels(labels: Volume<VoxelArray>, target: Grid, deposit: Deposit): void {
  for (const part of alignedParts(labels, target)) depositAligned(part, deposit);
}

/** `compute` writes a source line's or plane's means. Neighbouring targets ask for the same one, so the last is kept. */
function lastKept(
  length: number,
  compute: (means: Float32Array, offset: number) => void,
): (offset: number) => Float32Array {
  const means = new Float32Array(length);
  let keptOffset = -1;
  return (offset) => {
    if (offset !== keptOffset) compute(means.fill(0), offset);
    keptOffset = offset;
    return means;
  };
}

/** Adds to each run of `means` the lines or planes that overlap it along `axis`. */
function addOverlapping(
  means: Float32Array,
  axis: AxisOverlaps,
  start: number,
  partAt: (offset: number) => Float32Array,
): void {
  for (let index = 0; index < axis.first.length - 1; index++) {
    for (let overlap = axis.first[index]; overlap < axis.first[index + 1]; overlap++) {
      const part = partAt(start + axis.offsets[overlap]);
      const weight = axis.weights[overlap];
      for (let from = 0, to = index * part.length; from < part.length; from++) means[to++] += weight * part[from];
    }
  }
}

/** One axis at a time, so that each source voxel is read and converted once. */
function averageAligned(
  data: VoxelArray,
  [x, y, z]: AxisOverlaps[],
  convert: (value: number) => number,
  result: Float32Array,
): void {
  const { first, offsets, weights } = x;
  const lineAt = lastKept(first.length - 1, (means, start) => {
    let [lastValue, converted] = [Number.NaN, 0];
    for (let index = 0; index < means.length; index++) {
      let mean = 0;
      for (let overlap = first[index], end = first[index + 1]; overlap < end; overlap++) {
        const value = data[start + offsets[overlap]];
        if (value !== lastValue) converted = convert(value);
        lastValue = value;
        mean += weights[overlap] * converted;
      }
      means[index] = mean;
    }
  });
  const planeAt = lastKept((first.length - 1) * (y.first.length - 1), (means, start) =>
    addOverlapping(means, y, start, lineAt),
  );
  addOverlapping(result, z, 0, planeAt);
}

/** Source values that line up with the target from `firstTarget` on. Where `isSampled`, NaN marks the source's outside. */
interface AlignedPart {
  data: VoxelArray;
  overlaps: AxisOverlaps[];
  firstTarget: number;
  isSampled: boolean;
}

/** The source itself, or where the grids are oblique, fine samples of it for each target slice. */
function* alignedParts(source: Volume<VoxelArray>, target: Grid): Generator<AlignedPart> {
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

/** Fills a row of the target, whose first voxel lies at `start` in the source's indices, and each next one `step` on. */
type RowSampler = (source: Volume<VoxelArray>, row: Float32Array, start: Vec3, step: Vec3, outside: number) => void;

/** By rows, because the engine makes a small function fast much sooner than a long loop. */
function sampleRows(source: Volume<VoxelArray>, target: Grid, sampleRow: RowSampler, outside: number): Volume {
  const toSource = targetToSource(source, target);
  const step = vec3((axis) => toSource[axis][0]);
  const { shape, affine, data } = source;
  const result = emptyVolume(target);
  const [width, height, depth] = target.shape;
  for (let line = 0; line < height * depth; line++) {
    const start = transformPoint(toSource, [0, line % height, Math.floor(line / height)]);
    sampleRow({ shape, affine, data }, result.data.subarray(line * width, (line + 1) * width), start, step, outside);
  }
  return result;
}

const nearestRow: RowSampler = ({ shape, data }, row, start, step, outside) => {
  const nx = shape[0] | 0;
  const ny = shape[1] | 0;
  const nz = shape[2] | 0;
  for (let i = 0; i < row.length; i++) {
    const x = start[0] + step[0] * i + 0.5;
    const y = start[1] + step[1] * i + 0.5;
    const z = start[2] + step[2] * i + 0.5;
    const isInside = x >= 0 && y >= 0 && z >= 0 && x < nx && y < ny && z < nz;
    row[i] = isInside ? data[(x | 0) + nx * ((y | 0) + ny * (z | 0))] : outside;
  }
};

/** The value of the source voxel that holds each target voxel's centre. */
export function sampleNearest(source: Volume<VoxelArray>, target: Grid, outside: number = 0): Volume {
  return sampleRows(source, target, nearestRow, outside);
}

/**
 * The mean of `convert(value)` over each target voxel, counting space outside the source as zero.
 * It conserves totals and never overshoots, which interpolation does not promise.
 */
export function averageOnto(
  source: Volume<VoxelArray>,
  target: Grid,
  convert: (value: number) => number = (value) => value,
): Volume {
  const result = emptyVolume(target);
  const convertInside = (value: number): number => (Number.isNaN(value) ? 0 : convert(value));
  for (const { data, overlaps, firstTarget, isSampled } of alignedParts(source, target))
    averageAligned(data, overlaps, isSampled ? convertInside : convert, result.data.subarray(firstTarget));
  return result;
}

/** The fraction of each target voxel that each label fills, for the labels other than 0 that reach the target. */
export function labelFractions(labels: Volume<VoxelArray>, target: Grid): Map<number, Float32Array> {
  const fractions = new Map<number, Float32Array>();
  depositLabels(labels, target, (index, label, fraction) => {
    let data = fractions.get(label);
    if (!data) {
      data = new Float32Array(voxelCount(target));
      fractions.set(label, data);
    }
    data[index] += fraction;
  });
  return fractions;
}

function along(data: VoxelArray, start: number, step: number, share: number): number {
  return data[start] + share * (data[start + step] - data[start]);
}

/** Trilinear interpolation at a place in a volume's indices, which must lie within its outer faces. */
export function linearAt(data: VoxelArray, shape: Vec3, x: number, y: number, z: number): number {
  const nx = shape[0] | 0;
  const ny = shape[1] | 0;
  const at = (x | 0) + nx * ((y | 0) + ny * (z | 0));
  const dx = x > 0 && x < nx - 1 ? 1 : 0;
  const dy = y > 0 && y < ny - 1 ? nx : 0;
  const dz = z > 0 && z < shape[2] - 1 ? nx * ny : 0;
  const fx = x - (x | 0);
  const fy = y - (y | 0);
  const fz = z - (z | 0);
  const near = (1 - fy) * along(data, at, dx, fx) + fy * along(data, at + dy, dx, fx);
  const far = (1 - fy) * along(data, at + dz, dx, fx) + fy * along(data, at + dz + dy, dx, fx);
  return (1 - fz) * near + fz * far;
}

const linearRow: RowSampler = ({ shape, data }, row, start, step) => {
  for (let i = 0; i < row.length; i++) {
    const x = start[0] + step[0] * i;
    const y = start[1] + step[1] * i;
    const z = start[2] + step[2] * i;
    if (x < -0.5 || y < -0.5 || z < -0.5 || x > shape[0] - 0.5 || y > shape[1] - 0.5 || z > shape[2] - 0.5) continue;
    row[i] = linearAt(data, shape, x, y, z);
  }
};

/** Trilinear interpolation at each target voxel's centre. Edge voxels extend to their outer faces; beyond is zero. */
export function sampleLinear(source: Volume<VoxelArray>, target: Grid): Volume {
  return sampleRows(source, target, linearRow, 0);
}

/** Voxels of a grid, each with a weight. A voxel may be listed more than once. */
export interface WeightedVoxels {
  voxels: Int32Array;
  weights: Float32Array;
}

/** As `labelFractions`, but listing only the voxels that each label reaches, which suits an atlas of many labels. */
export function labelVoxels(labels: Volume<VoxelArray>, target: Grid): Map<number, WeightedVoxels> {
  const lists = new Map<number, { voxels: number[]; weights: number[] }>();
  depositLabels(labels, target, (index, label, fraction) => {
    let list = lists.get(label);
    if (!list) {
      list = { voxels: [], weights: [] };
      lists.set(label, list);
    }
    list.voxels.push(index);
    list.weights.push(fraction);
  });
  return new Map(
    Array.from(lists, ([label, { voxels, weights }]) => [
      label,
      { voxels: new Int32Array(voxels), weights: new Float32Array(weights) },
    ]),
  );
}
