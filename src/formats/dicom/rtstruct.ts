import { extent, greatest, group, min, pairs, sort } from "d3-array";
import { InputError } from "../../core/errors.ts";
import { affineFromAxes, type Vec3, vec3 } from "../../core/grid.ts";
import { dot } from "../../core/small-matrix.ts";
import { type Labels, mergeSegments } from "../segments.ts";
import { checkGrid } from "../voxels.ts";
import type { Attributes } from "./attributes.ts";
import { fitsSpacing } from "./seg.ts";
import { cross, scaled } from "./slices.ts";

/** Contours are filled at this pixel size, or at the finest that keeps the volume within the budget. */
const FINEST_PIXEL_MM = 0.25;
const VOXEL_BUDGET = 2 ** 25;
/** Contours further apart than this are separate structures, not neighbouring slices. */
const THICKEST_SLICE_MM = 10.5;
const FLATNESS_MM = 0.2;
const FURTHEST_POINT_MM = 5000;

interface Outline<Contour> {
  label: number;
  name?: string;
  contours: Contour[];
}

/** A polygon in the plane's own axes. */
interface FlatContour {
  depthMm: number;
  points: [u: number, v: number][];
}

function readOutlines(header: Attributes): Outline<Vec3[]>[] {
  const names = new Map(
    header.items("StructureSetROISequence").map((roi) => [roi.number("ROINumber"), roi.text("ROIName")]),
  );
  const items = group(header.items("ROIContourSequence"), (roi) => roi.required("ReferencedROINumber", 1)[0]);
  // Label 0 means "outside", but some planning systems number an outline so.
  const spare = (greatest(items.keys()) ?? 0) + 1;
  return [...items].map(([number, rois]) => ({
    label: number || spare,
    name: names.get(number),
    contours: rois
      .flatMap((roi) => roi.items("ContourSequence"))
      .filter((contour) => contour.text("ContourGeometricType")?.startsWith("CLOSED"))
      .map((contour) => contour.numbers("ContourData"))
      .filter((numbers) => numbers.length >= 9)
      .map((numbers) => {
        if (numbers.length % 3 !== 0 || numbers.some((mm) => Math.abs(mm) > FURTHEST_POINT_MM)) {
          throw new InputError(`${header.fileName} has a damaged contour.`);
        }
        return Array.from({ length: numbers.length / 3 }, (_, point) => vec3((axis) => numbers[3 * point + axis]));
      }),
  }));
}

/** Along the polygon's normal, and twice its area long. */
function areaVector(points: Vec3[]): Vec3 {
  const parts = points.map((point, index) => cross(point, points[(index + 1) % points.length]));
  return vec3((axis) => parts.reduce((total, part) => total + part[axis], 0));
}

/** Two axes in the contours' plane and its normal. For axial contours these are x, y and z. */
function planeAxes(contours: Vec3[][]): [Vec3, Vec3, Vec3] {
  const unit = (vector: Vec3): Vec3 => scaled(vector, 1 / Math.hypot(...vector));
  const area = greatest(contours.map(areaVector), (vector) => Math.hypot(...vector)) as Vec3;
  const normal = unit(scaled(area, area[2] < 0 ? -1 : 1));
  const v = unit(cross(normal, Math.abs(normal[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0]));
  return [cross(v, normal), v, normal];
}

function flatten(name: string, points: Vec3[], [u, v, normal]: Vec3[]): FlatContour {
  const [low, high] = extent(points, (point) => dot(point, normal)) as [number, number];
  if (!(high - low < FLATNESS_MM)) throw new InputError(`The contours in ${name} do not lie in parallel planes.`);
  return { depthMm: (low + high) / 2, points: points.map((point) => [dot(point, u), dot(point, v)]) };
}

/** The smallest step within any one outline, refined over the whole stack because positions are rounded. */
function contourSpacingMm(outlines: Outline<FlatContour>[]): number | undefined {
  const gaps = outlines.flatMap(({ contours }) =>
    pairs(sort(contours.map(({ depthMm }) => depthMm)), (low, high) => high - low),
  );
  const gapMm = min(gaps.filter((gap) => gap > FLATNESS_MM && gap < THICKEST_SLICE_MM));
  const adjacent = gaps.filter((gap) => gapMm && Math.abs(gap / gapMm - 1) < 0.1);
  return gapMm && adjacent.reduce((total, gap) => total + gap, 0) / adjacent.length;
}

/** Runs of pixels whose centres are inside, by the even-odd rule, so that a contour inside another is a hole. */
function fillPlane(polygons: number[][][], firstVoxel: number, columns: number, runs: number[]): void {
  const crossings = new Map<number, number[]>();
  for (const points of polygons) {
    for (const [index, [x0, y0]] of points.entries()) {
      const [x1, y1] = points[(index + 1) % points.length];
      for (let row = Math.ceil(Math.min(y0, y1)); row < Math.max(y0, y1); row++) {
        const x = x0 + ((row - y0) * (x1 - x0)) / (y1 - y0);
        if (!crossings.get(row)?.push(x)) crossings.set(row, [x]);
      }
    }
  }
  for (const [row, xs] of crossings)
    for (const x of xs.sort((a, b) => a - b)) runs.push(firstVoxel + row * columns + Math.ceil(x));
}

/**
 * Fills a structure set's closed contours on a fine grid of its own, each one slice thick. `imageSpacingMm` is asked
 * only where no outline spans two slices.
 */
export function readRtStruct(header: Attributes, imageSpacingMm: () => number | undefined): Labels {
  const name = header.fileName;
  const read = readOutlines(header);
  if (read.every(({ contours }) => contours.length === 0)) throw new InputError(`${name} holds no closed contours.`);
  const axes = planeAxes(read.flatMap(({ contours }) => contours));
  const outlines = read.map((outline) => ({
    ...outline,
    contours: outline.contours.map((points) => flatten(name, points, axes)),
  }));
  const contours = outlines.flatMap((outline) => outline.contours);
  const depthsMm = sort(contours.map(({ depthMm }) => depthMm));
  const spacingMm = contourSpacingMm(outlines) ?? imageSpacingMm();
  if (!spacingMm)
    throw new InputError(
      `No outline in ${name} spans two slices, so their thickness is unknown. Put its CT in the same folder.`,
    );
  if (!fitsSpacing(depthsMm, spacingMm))
    throw new InputError(`The contours in ${name} are not evenly spaced. Export them as DICOM SEG or NIfTI.`);
  const [[left, right], [front, back]] = [0, 1].map(
    (axis) => extent(contours.flatMap(({ points }) => extent(points, (point) => point[axis]) as number[])) as number[],
  );
  const planeOf = (depthMm: number): number => Math.round((depthMm - depthsMm[0]) / spacingMm);
  const planes = planeOf(depthsMm[depthsMm.length - 1]) + 1;
  const pixelMm = Math.max(FINEST_PIXEL_MM, Math.sqrt(((right - left) * (back - front) * planes) / VOXEL_BUDGET));
  const cornerMm = [left + pixelMm / 2, front + pixelMm / 2, depthsMm[0]];
  const grid = checkGrid(name, {
    shape: [Math.ceil((right - left) / pixelMm) + 1, Math.ceil((back - front) / pixelMm) + 1, planes],
    affine: affineFromAxes(
      axes.map((axis, index) => scaled(axis, index < 2 ? pixelMm : spacingMm)),
      vec3((row) => axes.reduce((total, axis, index) => total + axis[row] * cornerMm[index], 0)),
    ),
  });
  const [columns, rows] = grid.shape;
  const segments = outlines.map((outline) => {
    const runs: number[] = [];
    for (const [plane, inPlane] of group(outline.contours, ({ depthMm }) => planeOf(depthMm))) {
      const polygons = inPlane.map(({ points }) =>
        points.map((point) => point.map((mm, axis) => (mm - cornerMm[axis]) / pixelMm)),
      );
      fillPlane(polygons, plane * columns * rows, columns, runs);
    }
    return { label: outline.label, name: outline.name, runs };
  });
  return mergeSegments(name, grid, segments);
}
