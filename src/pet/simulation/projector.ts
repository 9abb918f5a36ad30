import { max, range } from "d3-array";
import { type SharedFloats, type Workspace, withWorkspace } from "../../compute/workspace.ts";
import { affineFromAxes, type Grid, transformPoint, type Vec3, type Volume, voxelSizeMm } from "../../core/grid.ts";
import { type PsfSampling, psfTaps } from "./psf.ts";
import {
  fieldRadiusMm,
  type PetScanner,
  planeCount,
  planeSpacingMm,
  sinogramLayout,
  sinogramShapeRecord,
  wholeVectors,
} from "./scanner.ts";

/** Activity within a slab takes the oblique lines' height at the slab's middle: at most 0.6 mm off on the HR+. */
const SLAB_MM = 11;
/** A PSF narrower than this, relative to the HR+'s and per mm of plane spacing, would miss activity between planes. */
const LEAST_AXIAL_SCALE_PER_MM = 0.25;

/** The PSF of every bin, padded to one length. */
function binTaps(scanner: PetScanner, sampling: PsfSampling, gain: number): { taps: number[]; radius: number } {
  const rows = range(scanner.bins).map((bin) => psfTaps(Math.abs(bin - scanner.bins / 2) * scanner.binMm, sampling));
  const length = max(rows, (row) => row.length) as number;
  return { taps: rows.flatMap((row) => range(length).map((tap) => gain * (row[tap] ?? 0))), radius: length - 1 };
}

function axialPsf(scanner: PetScanner): { taps: number[]; radius: number } {
  const stepMm = planeSpacingMm(scanner) / 2;
  const scale = Math.max(scanner.psfScale, LEAST_AXIAL_SCALE_PER_MM * planeSpacingMm(scanner));
  return binTaps(scanner, { scale, stepMm, spentVarianceMm2: stepMm ** 2 / 12 }, 1);
}

/**
 * The grid that the projector takes: z first, in half planes, far enough past the end planes to fill their PSF.
 * It covers the given x and y with square voxels, which should be no wider than a bin.
 */
export function objectGrid(scanner: PetScanner, voxelMm: number, bounds: { lowMm: Vec3; highMm: Vec3 }): Grid {
  const stepMm = planeSpacingMm(scanner) / 2;
  const { radius } = axialPsf(scanner);
  const depth = 2 * wholeVectors(planeCount(scanner)) + wholeVectors(2 * radius);
  const [[firstX, countX], [firstY, countY]] = [0, 1].map((axis) => {
    const first = Math.floor(bounds.lowMm[axis] / voxelMm);
    return [first, Math.ceil(bounds.highMm[axis] / voxelMm) - first + 1];
  });
  const axes: Vec3[] = [
    [0, 0, stepMm],
    [voxelMm, 0, 0],
    [0, voxelMm, 0],
  ];
  const originMm: Vec3 = [firstX * voxelMm, firstY * voxelMm, -(planeCount(scanner) - 1 + radius) * stepMm];
  return { shape: [depth, countX, countY], affine: affineFromAxes(axes, originMm) };
}

/** The columns along z that hold anything and that every view sees. */
function occupiedColumns(scanner: PetScanner, { shape, affine, data }: Volume): { indices: number[]; mm: number[] } {
  const [depth, countX, countY] = shape;
  const columns = { indices: [] as number[], mm: [] as number[] };
  for (let column = 0; column < countX * countY; column++) {
    let z = 0;
    while (z < depth && data[column * depth + z] === 0) z++;
    const [x, y] = transformPoint(affine, [0, column % countX, Math.floor(column / countX)]);
    if (z === depth || Math.hypot(x, y) > fieldRadiusMm(scanner) - scanner.binMm) continue;
    columns.indices.push(column);
    columns.mm.push(x, y);
  }
  return columns;
}

/**
 * Line integrals (value·mm) of a volume on an `objectGrid`, blurred by the PSF and summed over each sinogram's ring
 * pairs. The result belongs to `owner`.
 */
export async function projectPet(owner: Workspace, scanner: PetScanner, object: Volume): Promise<SharedFloats> {
  const { segments, length } = sinogramLayout(scanner);
  const sinogram = owner.floats(length);
  const [depth] = object.shape;
  const [stepZMm, voxelMm] = voxelSizeMm(object);
  const stepMm = scanner.binMm / 2;
  // A voxel's mean is a box blur, and sharing it between two rows is a triangle.
  const spentVarianceMm2 = voxelMm ** 2 / 12 + stepMm ** 2 / 6;
  const radial = binTaps(scanner, { scale: scanner.psfScale, stepMm, spentVarianceMm2 }, voxelMm ** 2 / stepMm);
  const axial = axialPsf(scanner);
  const columns = occupiedColumns(scanner, object);
  const slabCount = 2 * Math.ceil(fieldRadiusMm(scanner) / SLAB_MM) + 1;
  const steepest = max(segments, (segment) => segment.slope) as number;
  const margin = wholeVectors((steepest * slabCount * SLAB_MM) / 2 / stepZMm + 2);
  const slabFloats = margin + 2 * scanner.bins * (depth + margin);
  const sumFloats = (2 * scanner.bins + 2 * radial.radius + 1) * segments.length * depth;
  const scratchLength = wholeVectors(slabFloats + sumFloats + slabCount + columns.indices.length);
  await withWorkspace(owner.threads, (workspace) => {
    const job = workspace.records("PetProjection", {
      shape: sinogramShapeRecord(workspace, scanner),
      object: workspace.floats(object.data),
      depth,
      firstPlaneDepth: axial.radius,
      columnIndices: workspace.ints(columns.indices),
      columnsMm: workspace.floats(columns.mm),
      columnCount: columns.indices.length,
      slabCount,
      slabMm: SLAB_MM,
      margin,
      radialTaps: workspace.floats(radial.taps),
      radialRadius: radial.radius,
      axialTaps: workspace.floats(axial.taps),
      axialRadius: axial.radius,
      sinogram,
      scratch: workspace.floats(workspace.threads * scratchLength),
      scratchLength,
    });
    return workspace.run("projectPetView", scanner.views, job);
  });
  return sinogram;
}

/** Sets `target` to the weighted sum of the sinograms. */
export function mixSinograms(
  { threads }: Workspace,
  scanner: PetScanner,
  terms: { sinogram: SharedFloats; weight: number }[],
  target: SharedFloats,
): Promise<void> {
  return withWorkspace(threads, (workspace) => {
    const used = terms.filter(({ weight }) => weight !== 0);
    const addresses = workspace.ints(used.map(({ sinogram }) => sinogram.byteOffset));
    const weights = workspace.floats(used.map(({ weight }) => weight));
    const viewLength = target.length / scanner.views;
    return workspace.run("mixPetView", scanner.views, target, addresses, weights, used.length, viewLength);
  });
}
