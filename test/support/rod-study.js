// A long rod of warm water, off the axis, with two hot balls. Its projections are closed forms, blurred by one Gaussian.
import { range, sum, transpose } from "d3-array";
import { voxelCentreMm } from "../../dist/core/grid.js";
import { centredGrid } from "../../dist/index.js";
import { drug, nmFile, numbered, slice } from "./dicom.js";

const [BINS, PIXEL_MM, VIEWS_PER_HEAD, SECONDS_PER_VIEW] = [32, 6, 12, 60];
const ROD = { x: 12, y: -18, radiusMm: 60, kBqPerMl: 20 };
const [MU_PER_MM, TC_99M_SECONDS] = [0.01537, 21624.12];
export const BALLS = [
  { name: "upper", centreMm: [30, -30, 45], radiusMm: 15, kBqPerMl: 200 },
  { name: "lower", centreMm: [-9, 3, -48], radiusMm: 15, kBqPerMl: 120 },
];
export const CAMERA = {
  psf: { sigmaSlope: 0, sigmaAtFaceMm: 4 },
  photopeakKeV: 140.5,
  sensitivityCpsPerMBq: 1000,
};

/** kBq/mL × mm along the ray at `across` from the axis and height `z`, as seen from the detector at `angle`. */
function raySum(angle, across, z) {
  const [sine, cosine] = [Math.sin(angle), Math.cos(angle)];
  const halfChord = (x, y, squaredRadius) =>
    Math.sqrt(Math.max(0, squaredRadius - (across + x * cosine - y * sine) ** 2));
  const exit = ROD.x * sine + ROD.y * cosine + halfChord(ROD.x, ROD.y, ROD.radiusMm ** 2);
  const seen = (x, y, squaredRadius) => {
    const half = halfChord(x, y, squaredRadius);
    return half && (2 * Math.sinh(MU_PER_MM * half) * Math.exp(MU_PER_MM * (x * sine + y * cosine - exit))) / MU_PER_MM;
  };
  let total = ROD.kBqPerMl * seen(ROD.x, ROD.y, ROD.radiusMm ** 2);
  for (const { centreMm, radiusMm, kBqPerMl } of BALLS)
    total += (kBqPerMl - ROD.kBqPerMl) * seen(centreMm[0], centreMm[1], radiusMm ** 2 - (z - centreMm[2]) ** 2);
  return total;
}

/** Rays lie a third of a pixel apart. These weights blur them and average them over a pixel. */
const REACH = 7;
const SPREAD = Array.from({ length: 2 * REACH + 1 }, (_, ray) =>
  sum([-1, 0, 1], (part) => Math.exp(-0.5 * (((ray - REACH + part) * PIXEL_MM) / 3 / CAMERA.psf.sigmaAtFaceMm) ** 2)),
);
const WEIGHTS = SPREAD.map((weight) => weight / sum(SPREAD));

function viewCounts(angleDeg, rows, topMm) {
  const blurred = (values, pixel) => sum(WEIGHTS, (weight, ray) => weight * values[3 * pixel + ray]);
  const lines = range(-REACH, 3 * rows + REACH).map((line) => {
    const rays = range(-REACH, 3 * BINS + REACH).map((ray) =>
      raySum((angleDeg * Math.PI) / 180, (ray / 3 - (BINS - 1) / 2) * PIXEL_MM, topMm - (line / 3) * PIXEL_MM),
    );
    return range(BINS).map((bin) => blurred(rays, bin));
  });
  const columns = transpose(lines);
  const perRaySum = PIXEL_MM ** 2 * 1e-6 * CAMERA.sensitivityCpsPerMBq * SECONDS_PER_VIEW;
  return range(rows).flatMap((row) => columns.map((column) => perRaySum * blurred(column, row)));
}

/** One bed from two heads, `hours` after 10:00, which is when the concentrations hold. */
export function rodProjections({ startDeg = 0, direction = "CC", rows = 28, zMm = 0, hours = 0, ...attributes } = {}) {
  const stepDeg = 180 / VIEWS_PER_HEAD;
  const topMm = zMm + ((rows - 1) / 2) * PIXEL_MM;
  const isDecayCorrected = attributes.CorrectedImage === "DECY";
  const views = range(2 * VIEWS_PER_HEAD).flatMap((view) => {
    const seconds = 3600 * hours + (isDecayCorrected ? 0 : ((view % VIEWS_PER_HEAD) + 0.5) * SECONDS_PER_VIEW);
    const angleDeg = startDeg + (direction === "CC" ? 1 : -1) * view * stepDeg;
    return viewCounts(angleDeg, rows, topMm).map((count) => Math.round(count * 2 ** (-seconds / TC_99M_SECONDS)));
  });
  const cornerMm = (-(BINS - 1) / 2) * PIXEL_MM;
  return nmFile({
    Manufacturer: "GE MEDICAL SYSTEMS",
    bins: BINS,
    rows,
    views: VIEWS_PER_HEAD,
    heads: [0, 180].map((turn) => ({
      StartAngle: (startDeg + turn) % 360,
      RadialPosition: 100,
      ImagePositionPatient: [cornerMm, cornerMm, topMm],
    })),
    windowsKeV: [[126, 154]],
    counts: Uint16Array.from(views),
    rotation: { AngularStep: stepDeg, RotationDirection: direction, ActualFrameDuration: 1000 * SECONDS_PER_VIEW },
    PixelSpacing: [PIXEL_MM, PIXEL_MM],
    AcquisitionDate: "20250131",
    AcquisitionTime: `${10 + hours}0000`,
    ...drug("Tc-99m"),
    ...attributes,
  });
}

function volumeOf(Type, grid, valueAt) {
  const data = new Type(grid.shape[0] * grid.shape[1] * grid.shape[2]);
  return { ...grid, data: data.map((_, voxel) => valueAt(voxelCentreMm(grid, voxel))) };
}

/** In HU, with the rod's edge voxels partly filled. */
export const ROD_CT = volumeOf(Int16Array, centredGrid([64, 64, 20], [3, 3, 12]), ([x, y]) => {
  const outsideMm = Math.hypot(x - ROD.x, y - ROD.y) - ROD.radiusMm;
  return Math.round(-1000 * Math.min(1, Math.max(0, outsideMm / 3 + 0.5)));
});

export function rodCtFiles(stem, attributes) {
  const { shape, affine, data } = ROD_CT;
  const files = Array.from({ length: shape[2] }, (_, z) =>
    slice(64, 64, data.subarray(z * 4096, (z + 1) * 4096), 0, {
      ImagePositionPatient: [affine[0][3], affine[1][3], affine[2][3] + z * affine[2][2]],
      PixelSpacing: [3, 3],
      ...attributes,
    }),
  );
  return numbered(files, stem);
}

export const BALL_LABELS = volumeOf(
  Uint8Array,
  centredGrid([56, 52, 100], [1.5, 1.5, 1.5], [9, -12, 0]),
  (point) =>
    1 +
    BALLS.findIndex(({ centreMm, radiusMm }) => Math.hypot(...point.map((mm, axis) => mm - centreMm[axis])) < radiusMm),
);

/** Each ball as circles 1.5 mm apart, by name. */
export const BALL_CONTOURS = Object.fromEntries(
  BALLS.map(({ name, centreMm: [x, y, z], radiusMm }) => [
    name,
    Array.from({ length: 20 }, (_, plane) => {
      const up = 1.5 * (plane - 9.5);
      const reach = Math.sqrt(radiusMm ** 2 - up ** 2);
      const turns = Array.from({ length: 72 }, (_, point) => (point * Math.PI) / 36);
      return turns.map((turn) => [x + reach * Math.cos(turn), y + reach * Math.sin(turn), z + up]);
    }),
  ]),
);
