import { InputError, requireInRange } from "../core/errors.ts";
import type { Vec3 } from "../core/grid.ts";
import { type ProjectionScan, UNPLACED_WARNING } from "../core/projections.ts";
import { requireRadionuclide } from "../core/radionuclides.ts";
import { formatIsoTime, hoursBetween, parseIsoTime, requireIsoTime } from "../formats/local-time.ts";

/** What a file lacks, as anonymised ones do, or has wrong. Each overrules the file. */
export interface StatedFacts {
  /** In mm: one for all views, or one for each, head by head. */
  radius?: number[];
  /** The point on the rotation axis at the middle of the detector, in patient LPS. */
  centre?: Vec3;
  /** In keV, for a scan with one window. */
  windowLimits?: [number, number];
  secondsPerView?: number;
  radionuclide?: string;
  /** On the scanner's clock, such as 2025-01-31T14:05. With several beds, the start of the earliest. */
  scanTime?: string;
  injectionTime?: string;
  injectedMbq?: number;
  weightKg?: number;
}

function statedRadiiMm(radiiMm: number[], views: number): number[] {
  if (radiiMm.length !== 1 && radiiMm.length !== views)
    throw new InputError(`--radius lists ${radiiMm.length} values, but needs one, or one for each of ${views} views.`);
  return Array.from({ length: views }, (_, view) =>
    requireInRange("--radius, in mm,", radiiMm[view] ?? radiiMm[0], 40, 1000),
  );
}

/** Heads acquire together, each taking its views in turn. */
function viewStarts(scan: ProjectionScan, secondsPerView: number): number[] | undefined {
  const { viewStartSeconds, viewHeads, secondsPerView: inFile } = scan;
  if (viewStartSeconds && inFile) return viewStartSeconds.map((start) => (start * secondsPerView) / inFile);
  return viewStartSeconds ?? viewHeads?.map((head, view) => (view - viewHeads.indexOf(head)) * secondsPerView);
}

function withStatedGeometry(scan: ProjectionScan, { radius, centre, windowLimits }: StatedFacts): ProjectionScan {
  const { geometry, windows } = scan;
  if (windowLimits && windows.length > 1) throw new InputError("--window-limits is for a scan with one energy window.");
  return {
    ...scan,
    geometry: {
      ...geometry,
      radiiMm: radius ? statedRadiiMm(radius, geometry.anglesDeg.length) : geometry.radiiMm,
      centreMm: centre ?? geometry.centreMm,
    },
    windows: windowLimits ? [{ ...windows[0], rangesKeV: [windowLimits] }] : windows,
    warnings: scan.warnings.filter((warning) => !centre || warning !== UNPLACED_WARNING),
  };
}

function withStatedTracer(scan: ProjectionScan, stated: StatedFacts): ProjectionScan {
  const { secondsPerView, radionuclide, injectionTime, injectedMbq, weightKg } = stated;
  return {
    ...scan,
    ...(secondsPerView !== undefined && {
      secondsPerView: requireInRange("--seconds-per-view", secondsPerView, 0.001, 3600),
      viewStartSeconds: viewStarts(scan, secondsPerView),
    }),
    ...(radionuclide !== undefined && { radionuclide: requireRadionuclide(radionuclide) }),
    ...(injectionTime !== undefined && { injectionTime: requireIsoTime("--injection-time", injectionTime) }),
    ...(injectedMbq !== undefined && { injectedMBq: requireInRange("--injected-mbq", injectedMbq, 0.01, 50_000) }),
    ...(weightKg !== undefined && { weightKg: requireInRange("--weight-kg", weightKg, 0.01, 400) }),
  };
}

/** Beds keep the gaps between their starts. Where those are unknown too, the time goes to the first bed alone. */
function withScanTime(beds: ProjectionScan[], scanTime: string): ProjectionScan[] {
  const stated = parseIsoTime(requireIsoTime("--scan-time", scanTime)) as number;
  const starts = beds.flatMap(({ startTime }) => parseIsoTime(startTime) ?? []);
  const delays = starts.length === beds.length ? starts.map((start) => start - Math.min(...starts)) : [0];
  return beds.map((scan, bed) => ({
    ...scan,
    startTime: bed < delays.length ? formatIsoTime(stated + delays[bed]) : undefined,
  }));
}

/** The beds of one study, with what the user states in place of what their files say. */
export function withStatedFacts(beds: ProjectionScan[], stated: StatedFacts): ProjectionScan[] {
  if (stated.centre && beds.length > 1) throw new InputError("--centre is for a scan with one bed position.");
  const timed = stated.scanTime === undefined ? beds : withScanTime(beds, stated.scanTime);
  return timed.map((bed) => {
    const scan = withStatedTracer(withStatedGeometry(bed, stated), stated);
    const isTimeStated = stated.scanTime !== undefined || stated.injectionTime !== undefined;
    if (isTimeStated && (hoursBetween(scan.injectionTime, scan.startTime) ?? 0) < 0)
      throw new InputError(
        `The scan, at ${scan.startTime}, would start before the injection, at ${scan.injectionTime}.`,
      );
    return scan;
  });
}
