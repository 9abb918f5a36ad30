import { group, pairs, sort } from "d3-array";
import { InputError } from "../../core/errors.ts";
import { affineFromAxes, distanceMm, type Grid, type Vec3, vec3 } from "../../core/grid.ts";
import { dot } from "../../core/small-matrix.ts";
import { checkGrid } from "../voxels.ts";
import type { Attributes } from "./attributes.ts";
import type { DicomFile } from "./file.ts";
import { locatePixels, type Pixels, type Scaling, valueScaling } from "./pixels.ts";
import type { Keyword } from "./tags.ts";
import { acquisitionSeconds } from "./tracer.ts";
import { vendorOf } from "./vendor.ts";

/** Positions are rounded in files. Slices closer than this are in the same place. */
const SAME_PLACE_MM = 0.02;
/** How far a slice may lie from its place on an even grid, as a fraction of the spacing. */
const UNEVENNESS = 0.06;

/** One plane of pixels, from a file of its own or from a multi-frame one. */
export interface Slice extends Scaling {
  pixels: Pixels;
  frame: number;
  positionMm: Vec3;
  /** From one column to the next, and from one row to the next. */
  stepsMm: [Vec3, Vec3];
  /** From the header. Positions overrule both. */
  spacingMm?: number;
  thicknessMm?: number;
  startSeconds?: number;
  durationSeconds?: number;
  frameReferenceSeconds?: number;
  segment?: number;
  philipsActivityScale?: number;
  philipsSuvScale?: number;
}

export function cross(a: Vec3, b: Vec3): Vec3 {
  return vec3((axis) => a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3]);
}

export function scaled(vector: Vec3, factor: number): Vec3 {
  return vec3((axis) => vector[axis] * factor);
}

export function normalOf({ stepsMm }: Pick<Slice, "stepsMm">): Vec3 {
  const normal = cross(...stepsMm);
  return scaled(normal, 1 / Math.hypot(...normal));
}

function seconds(milliseconds: number | undefined): number | undefined {
  return milliseconds === undefined ? undefined : milliseconds / 1000;
}

/** `holder` gives the data set that holds a functional group's attributes. */
function describeSlice(
  header: Attributes,
  holder: (group: Keyword) => Attributes,
  pixels: Pixels,
  frame: number,
): Slice {
  const [measures, content] = [holder("PixelMeasuresSequence"), holder("FrameContentSequence")];
  const directions = holder("PlaneOrientationSequence").required("ImageOrientationPatient", 6);
  const [rowMm, columnMm] = measures.required("PixelSpacing", 2);
  const position = holder("PlanePositionSequence").required("ImagePositionPatient", 3);
  const isPhilips = vendorOf(header) === "philips";
  return {
    pixels,
    frame,
    positionMm: vec3((axis) => position[axis]),
    stepsMm: [vec3((axis) => directions[axis] * columnMm), vec3((axis) => directions[3 + axis] * rowMm)],
    spacingMm: measures.number("SpacingBetweenSlices") || undefined,
    thicknessMm: measures.number("SliceThickness") || undefined,
    ...valueScaling(holder("PixelValueTransformationSequence"), holder("RealWorldValueMappingSequence")),
    startSeconds: content.dateTime("FrameAcquisitionDateTime") ?? acquisitionSeconds(header),
    durationSeconds: seconds(content.number("FrameAcquisitionDuration") ?? header.number("ActualFrameDuration")),
    frameReferenceSeconds: seconds(header.number("FrameReferenceTime")),
    segment: holder("SegmentIdentificationSequence").number("ReferencedSegmentNumber"),
    philipsActivityScale: isPhilips ? header.number("PhilipsActivityScale") : undefined,
    philipsSuvScale: isPhilips ? header.number("PhilipsSuvScale") : undefined,
  };
}

/** A reconstructed NM volume places its first slice only. A negative spacing stacks the rest against the normal. */
function nmSlices(header: Attributes, first: Slice): Slice[] {
  const spacingMm = first.spacingMm ?? header.required("SliceThickness", 1)[0];
  const normal = normalOf(first);
  const numbers = header.numbers("SliceVector");
  return Array.from({ length: first.pixels.frameCount }, (_, frame) => ({
    ...first,
    frame,
    positionMm: vec3((axis) => first.positionMm[axis] + ((numbers[frame] ?? frame + 1) - 1) * spacingMm * normal[axis]),
  }));
}

/** The slices of a classic, an enhanced or a reconstructed NM file. */
export function listSlices(file: DicomFile): Slice[] {
  const { header } = file;
  const pixels = locatePixels(file);
  const perFrame = header.items("PerFrameFunctionalGroupsSequence");
  const shared = header.item("SharedFunctionalGroupsSequence");
  const detector = header.item("DetectorInformationSequence");
  const holderFor = (frame: number) => (group: Keyword) =>
    perFrame[frame]?.item(group) ??
    shared?.item(group) ??
    header.item(group) ??
    (group.startsWith("Plane") && detector?.element("ImagePositionPatient") ? detector : header);
  if (perFrame.length === pixels.frameCount)
    return perFrame.map((_, frame) => describeSlice(header, holderFor(frame), pixels, frame));
  const first = describeSlice(header, holderFor(0), pixels, 0);
  if (pixels.frameCount === 1) return [first];
  if (header.text("Modality") === "NM") return nmSlices(header, first);
  throw new InputError(`${header.fileName} does not say where each of its ${pixels.frameCount} frames lies.`);
}

export function requireSamePlanes(name: string, slices: Slice[]): void {
  const [{ pixels, stepsMm }] = slices;
  const differs = (slice: Slice): boolean =>
    slice.pixels.rows !== pixels.rows ||
    slice.pixels.columns !== pixels.columns ||
    slice.stepsMm.some((step, axis) => !(distanceMm(step, stepsMm[axis]) < 1e-3));
  if (slices.some(differs)) throw new InputError(`The slices in ${name} differ in size or direction.`);
}

/** Slices by their place along the normal, lowest first. Each place holds one slice for each time that it was imaged. */
export function slicesByPlace(slices: Slice[]): Slice[][] {
  const normal = normalOf(slices[0]);
  const byDepth = sort(
    group(slices, ({ positionMm }) => dot(positionMm, normal)),
    ([depthMm]) => depthMm,
  );
  const places: Slice[][] = [];
  for (const [index, [depthMm, atDepth]] of byDepth.entries()) {
    if (index > 0 && depthMm - byDepth[index - 1][0] < SAME_PLACE_MM)
      places.push([...(places.pop() as Slice[]), ...atDepth]);
    else places.push(atDepth);
  }
  return places;
}

/** The grid of slices in order. The step comes from their positions, so a tilted gantry gives a sheared grid. */
export function stackGrid(name: string, stack: Slice[]): Grid {
  const [first, last] = [stack[0], stack[stack.length - 1]];
  const stepMm =
    stack.length > 1
      ? vec3((axis) => (last.positionMm[axis] - first.positionMm[axis]) / (stack.length - 1))
      : scaled(normalOf(first), first.thicknessMm ?? first.spacingMm ?? 1);
  const isInPlace = ({ positionMm }: Slice, index: number): boolean =>
    distanceMm(
      positionMm,
      vec3((axis) => first.positionMm[axis] + index * stepMm[axis]),
    ) <=
    UNEVENNESS * Math.hypot(...stepMm);
  const grid = checkGrid(name, {
    shape: [first.pixels.columns, first.pixels.rows, stack.length],
    affine: affineFromAxes([...first.stepsMm, stepMm], first.positionMm),
  });
  if (stack.every(isInPlace)) return grid;
  const gaps = sort(pairs(stack, (a, b) => distanceMm(a.positionMm, b.positionMm))).map((gapMm) => gapMm.toFixed(2));
  throw new InputError(
    `The slices in ${name} lie from ${gaps[0]} to ${gaps.at(-1)} mm apart. Some are missing, or the series is uneven.`,
  );
}
