import { InputError, requireInRange, requireIntegerInRange } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";

/** 512 × 512 pixels, 256 views and four windows fit. */
const MOST_PROJECTION_PIXELS = 2 ** 28;

/** Refuses a header's sizes before anything is allocated for them. Returns the number of pixels. */
export function checkProjectionSizes(
  name: string,
  { bins, rows, views, windows }: Record<"bins" | "rows" | "views" | "windows", number>,
): number {
  const pixels =
    requireIntegerInRange(`The number of columns in ${name}`, bins, 1, 2048) *
    requireIntegerInRange(`The number of rows in ${name}`, rows, 1, 2048) *
    requireIntegerInRange(`The number of views in ${name}`, views, 1, 4096) *
    requireIntegerInRange(`The number of energy windows in ${name}`, windows, 1, 256);
  return requireInRange(`The number of pixels in ${name}`, pixels, 1, MOST_PROJECTION_PIXELS);
}

/** Into [0, 360), without the rounding noise of repeated steps. */
export function normalAngleDeg(angleDeg: number): number {
  return Number((((angleDeg % 360) + 360) % 360).toFixed(9)) % 360;
}

/** The shorter way round, counter-clockwise positive. */
export function signedTurnDeg(fromDeg: number, toDeg: number): number {
  return normalAngleDeg(toDeg - fromDeg + 180) - 180;
}

/** Drops the fields that a file does not state. */
export function withoutAbsent<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}

/** The checks that every reader of projections ends with. */
export function checkScan(name: string, scan: ProjectionScan): ProjectionScan {
  const { binMm, rowMm, anglesDeg, radiiMm, centreMm } = scan.geometry;
  for (const pixelMm of [binMm, rowMm]) requireInRange(`The pixel size in ${name}, in mm,`, pixelMm, 0.1, 50);
  for (const radiusMm of radiiMm ?? []) requireInRange(`The orbit's radius in ${name}, in mm,`, radiusMm, 40, 1000);
  for (const [what, values] of Object.entries({
    radii: radiiMm,
    "view times": scan.viewStartSeconds,
    "head numbers": scan.viewHeads,
  })) {
    if (values && values.length !== anglesDeg.length) {
      throw new InputError(`${name} has ${values.length} ${what} for ${anglesDeg.length} views.`);
    }
  }
  if (centreMm.length !== 3 || ![...anglesDeg, ...centreMm].every(Number.isFinite)) {
    throw new InputError(`${name} has no usable angles or position.`);
  }
  if (scan.secondsPerView !== undefined)
    requireInRange(`The time per view in ${name}, in s,`, scan.secondsPerView, 1e-3, 1e6);
  for (const { rangesKeV, counts } of scan.windows) {
    for (const [lower, upper] of rangesKeV) {
      if (!(lower >= 0 && upper > lower))
        throw new InputError(`${name} has an energy window from ${lower} to ${upper} keV.`);
    }
    for (let pixel = 0; pixel < counts.length; pixel++) {
      if (!(counts[pixel] >= 0 && counts[pixel] < 1e15)) {
        throw new InputError(
          `${name} holds the value ${counts[pixel]}, which is no count. Check its number format and byte order.`,
        );
      }
    }
  }
  return withoutAbsent({ ...scan, geometry: withoutAbsent(scan.geometry) });
}
