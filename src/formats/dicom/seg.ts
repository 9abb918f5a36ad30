import { min, pairs } from "d3-array";
import { InputError } from "../../core/errors.ts";
import { affineFromAxes, distanceMm, vec3 } from "../../core/grid.ts";
import { dot } from "../../core/small-matrix.ts";
import { findRuns, type Labels, mergeSegments, type Segment } from "../segments.ts";
import { checkGrid } from "../voxels.ts";
import type { DicomFile } from "./file.ts";
import { holdsPlainBits, readBitRuns, readFrame } from "./pixels.ts";
import { listSlices, normalOf, requireSamePlanes, type Slice, scaled, slicesByPlace } from "./slices.ts";

/** Whether every depth is a whole number of steps from the first, within a tenth of one. */
export function fitsSpacing(depthsMm: number[], spacingMm: number): boolean {
  const steps = depthsMm.map((depthMm) => (depthMm - depthsMm[0]) / spacingMm);
  return steps.every((step) => Math.abs(step - Math.round(step)) < 0.1);
}

/** Empty slices are left out of the file, so the smallest gap is the spacing only if it is about one slice thick. */
function sliceSpacingMm(name: string, { spacingMm, thicknessMm }: Slice, depthsMm: number[]): number {
  const gapMm = min(pairs(depthsMm, (low, high) => high - low));
  const candidates = [
    spacingMm && Math.abs(spacingMm),
    gapMm && gapMm < 1.9 * (thicknessMm ?? gapMm) ? gapMm : undefined,
    thicknessMm,
  ];
  const spacing = candidates.find((candidate) => candidate && candidate > 0 && fitsSpacing(depthsMm, candidate));
  if (spacing) return spacing;
  throw new InputError(`The slices in ${name} do not lie on an even grid.`);
}

/** A DICOM segmentation: binary, fractional or a label map. */
export async function readDicomSeg(file: DicomFile): Promise<Labels> {
  const { header } = file;
  const name = header.fileName;
  const slices = listSlices(file);
  requireSamePlanes(name, slices);
  const places = slicesByPlace(slices);
  const [[first]] = places;
  const normal = normalOf(first);
  const depthsMm = places.map(([{ positionMm }]) => dot(positionMm, normal) - dot(first.positionMm, normal));
  const spacingMm = sliceSpacingMm(name, first, depthsMm);
  const { columns, rows } = first.pixels;
  const grid = checkGrid(name, {
    shape: [columns, rows, Math.round(depthsMm[depthsMm.length - 1] / spacingMm) + 1],
    affine: affineFromAxes([...first.stepsMm, scaled(normal, spacingMm)], first.positionMm),
  });
  const segments = new Map<number | undefined, Segment>();
  for (const item of header.items("SegmentSequence")) {
    const [label] = item.required("SegmentNumber", 1);
    if (label !== 0) segments.set(label, { label, name: item.text("SegmentLabel"), runs: [] });
  }
  const type = header.text("SegmentationType");
  const lowest = type === "FRACTIONAL" ? (header.number("MaximumFractionalValue") ?? 255) / 2 : 0;
  for (const [place, atPlace] of places.entries()) {
    const expectedMm = vec3((axis) => first.positionMm[axis] + depthsMm[place] * normal[axis]);
    for (const { pixels, frame, segment, positionMm } of atPlace) {
      if (distanceMm(positionMm, expectedMm) > 0.5)
        throw new InputError(`The slices in ${name} do not lie above one another.`);
      if (type !== "LABELMAP" && !segments.has(segment))
        throw new InputError(`A frame in ${name} belongs to no segment.`);
      const runsOf = (value: number): number[] | undefined =>
        value >= lowest ? segments.get(type === "LABELMAP" ? value : segment)?.runs : undefined;
      const firstVoxel = Math.round(depthsMm[place] / spacingMm) * columns * rows;
      if (holdsPlainBits(pixels)) await readBitRuns(pixels, frame, firstVoxel, runsOf(1) ?? []);
      else findRuns(await readFrame(pixels, frame), firstVoxel, runsOf);
    }
  }
  const labels = mergeSegments(name, grid, [...segments.values()]);
  if (lowest > 0)
    labels.warnings.push("The segmentation is fractional. Voxels that are at least half inside count as inside.");
  return labels;
}
