import { InputError } from "../../core/errors.ts";
import { type Affine, transformPoint, type Vec3, vec3 } from "../../core/grid.ts";
import { RADIANS_PER_DEGREE } from "../../core/units.ts";
import type { Attributes } from "./attributes.ts";
import { vendorOf } from "./vendor.ts";

/** Two directions agree when their cosine is above this: within about 8°. */
const ALIGNED = 0.99;

/** One head's pass through one rotation. */
export interface Sweep {
  detector: Attributes;
  rotation: Attributes;
  /** The first rotation that this head took part in. */
  firstRotation: Attributes;
  /** Counted from 0. */
  head: number;
  viewCount: number;
}

export function sweepStartDeg({ detector, rotation, firstRotation }: Sweep): number {
  const headDeg = detector.number("StartAngle");
  if (headDeg === undefined) return rotation.required("StartAngle", 1)[0];
  // A head's start angle is that of its first rotation; later ones turn all heads together.
  return headDeg + (rotation.number("StartAngle") ?? 0) - (firstRotation.number("StartAngle") ?? 0);
}

export function sweepStepDeg({ rotation }: Sweep): number {
  const direction = rotation.text("RotationDirection") ?? "";
  const [stepDeg] = rotation.required("AngularStep", 1);
  if (!/^(CW|CCW?)$/.test(direction) || stepDeg === 0) {
    throw new InputError(`${rotation.fileName} lacks a RotationDirection of CW or CC, or an AngularStep.`);
  }
  return (direction === "CW" ? -1 : 1) * Math.abs(stepDeg);
}

/** Undefined where the file has no radius, or only the 0 that some writers put in its place. */
export function sweepRadiiMm(header: Attributes, { detector, rotation, head, viewCount }: Sweep): number[] | undefined {
  const vendor = vendorOf(header);
  const lists = [detector.numbers("RadialPosition"), rotation.numbers("RadialPosition")];
  if (vendor === "mediso") lists.push(header.numbers("MedisoRadii"));
  const stated = lists.filter((list) => list.some(Boolean));
  const radii = stated.find((list) => list.length > 1) ?? stated[0];
  if (!radii) return undefined;
  // A list may run on through all heads.
  const allViews = viewCount * header.items("DetectorInformationSequence").length;
  const firstOfHead = (length: number): number => (length === allViews ? head * viewCount : 0);
  if (radii.length === viewCount || radii.length === allViews)
    return radii.slice(firstOfHead(radii.length)).slice(0, viewCount);
  if (radii.length > 1) throw new InputError(`${header.fileName} has ${radii.length} radii for ${viewCount} views.`);
  const offsets = (vendor === "ge" && header.item("GeDetectorSequence")?.numbers("GeViewOffsets")) || [];
  const hasOffsets = offsets.length === 3 * allViews;
  return Array.from(
    { length: viewCount },
    (_, view) => radii[0] + (hasOffsets ? offsets[3 * (firstOfHead(allViews) + view) + 2] : 0),
  );
}

export interface HeadOrientation {
  isMirrored: boolean;
  isUpsideDown: boolean;
  /** False where the stated directions do not fit the start angle either way. */
  isUnderstood: boolean;
}

/** Compares the directions that a head states for its first view with those that its start angle implies. */
export function headOrientation(detector: Attributes, startDeg: number): HeadOrientation {
  const [x, y, , , , z] = detector.numbers("ImageOrientationPatient");
  if (z === undefined) return { isMirrored: false, isUpsideDown: false, isUnderstood: true };
  const angle = startDeg * RADIANS_PER_DEGREE;
  const alongBins = -x * Math.cos(angle) + y * Math.sin(angle);
  return {
    isMirrored: alongBins < -ALIGNED,
    isUpsideDown: z > ALIGNED,
    isUnderstood: Math.abs(alongBins) > ALIGNED && Math.abs(z) > ALIGNED,
  };
}

/** Siemens states no x or y: its axis lies the table's height above the origin. */
function axisMm(header: Attributes, { detector, rotation }: Sweep, [x, y]: number[], halfWidthMm: number): number[] {
  const vendor = vendorOf(header);
  if (x === 0 && y === 0) return [0, vendor === "siemens" ? -(rotation.number("TableHeight") ?? 0) : 0];
  // GE gives the first voxel of the reconstruction grid. The standard asks for the first pixel of the first view.
  const fromCorner = [x + halfWidthMm, y + halfWidthMm];
  const [alongX, alongY] = detector.numbers("ImageOrientationPatient");
  if (vendor === "ge" || alongY === undefined) return fromCorner;
  const fromPixel = [x + halfWidthMm * alongX, y + halfWidthMm * alongY];
  return vendor !== "unspill" && Math.hypot(...fromCorner) < Math.hypot(...fromPixel) ? fromCorner : fromPixel;
}

/** Undefined where the file states no position. */
export function sweepCentreMm(
  header: Attributes,
  sweep: Sweep,
  halfWidthMm: number,
  halfHeightMm: number,
): Vec3 | undefined {
  const position = sweep.detector.numbers("ImagePositionPatient");
  if (position.length !== 3) return undefined;
  const [x, y] = axisMm(header, sweep, position, halfWidthMm);
  const rowsClimb = sweep.detector.numbers("ImageOrientationPatient")[5] > ALIGNED;
  return [x, y, position[2] + (rowsClimb ? halfHeightMm : -halfHeightMm)];
}

/** Siemens' calibration into the CT's frame, as far as a scan can follow it: the centre's shift and the turn about z. */
export function intoCtFrame(header: Attributes, centreMm: Vec3): { centreMm: Vec3; turnDeg: number } {
  const values = vendorOf(header) === "siemens" ? header.numbers("SiemensToCtMatrix") : [];
  const isNearIdentity = values.length === 16 && [0, 5, 10, 15].every((index) => Math.abs(values[index] - 1) < 0.01);
  if (!isNearIdentity) return { centreMm, turnDeg: 0 };
  const isByColumn = [12, 13, 14].some((index) => values[index] !== 0);
  const at = (row: number, column: number): number => values[isByColumn ? 4 * column + row : 4 * row + column];
  const matrix = [0, 1, 2].map((row) => [...vec3((column) => at(row, column)), at(row, 3)]) as unknown as Affine;
  // Angles run from y towards x, against the matrix's sense.
  return { centreMm: transformPoint(matrix, centreMm), turnDeg: -Math.atan2(at(1, 0), at(0, 0)) / RADIANS_PER_DEGREE };
}
