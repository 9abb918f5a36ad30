import { range } from "d3-array";
import type { EnergyWindow, ProjectionScan } from "../../core/projections.ts";
import { RADIANS_PER_DEGREE } from "../../core/units.ts";
import { parseIsoTime } from "../local-time.ts";
import { signedTurnDeg, withoutAbsent } from "../scan-checks.ts";
import { type Dataset, decimal, encodeDicom, pixelAttributes, seriesAttributes, tracerAttributes } from "./write.ts";

const VECTOR_TAGS = [0x00540010, 0x00540020, 0x00540050, 0x00540090];
const ANGLE_TOLERANCE_DEG = 1e-6;

/** Views that one head takes at a constant step. */
interface Run {
  views: number[];
  stepDeg: number;
}

function evenRuns({ geometry: { anglesDeg }, viewHeads }: ProjectionScan): Run[] {
  const runs: Run[] = [];
  for (const [view, angleDeg] of anglesDeg.entries()) {
    const [run, stepDeg] = [runs[runs.length - 1], signedTurnDeg(anglesDeg[view - 1], angleDeg)];
    const continues =
      run &&
      viewHeads?.[view] === viewHeads?.[view - 1] &&
      stepDeg !== 0 &&
      (run.views.length === 1 || Math.abs(stepDeg - run.stepDeg) < ANGLE_TOLERANCE_DEG);
    if (continues) runs[runs.length - 1] = { views: [...run.views, view], stepDeg };
    else runs.push({ views: [view], stepDeg: 360 });
  }
  return runs;
}

function radii({ geometry: { radiiMm } }: ProjectionScan, { views }: Run): string[] | undefined {
  return radiiMm && views.map((view) => decimal(radiiMm[view]));
}

function detectorItem({ geometry }: ProjectionScan, { views }: Run): Dataset {
  const { bins, rows, binMm, rowMm, centreMm, anglesDeg } = geometry;
  const angle = anglesDeg[views[0]] * RADIANS_PER_DEGREE;
  const along = [-Math.cos(angle), Math.sin(angle), 0];
  const firstPixel = along.map(
    (part, axis) => centreMm[axis] - (part * (bins - 1) * binMm - (axis === 2 ? (rows - 1) * rowMm : 0)) / 2,
  );
  return {
    CollimatorType: "PARA",
    StartAngle: decimal(anglesDeg[views[0]]),
    ImagePositionPatient: firstPixel.map(decimal),
    ImageOrientationPatient: [...along, 0, 0, -1].map(decimal),
  };
}

function rotationItem({ geometry, secondsPerView }: ProjectionScan, { views, stepDeg }: Run): Dataset {
  return {
    StartAngle: decimal(geometry.anglesDeg[views[0]]),
    AngularStep: decimal(Math.abs(stepDeg)),
    RotationDirection: stepDeg < 0 ? "CW" : "CC",
    ScanArc: decimal(Math.abs(stepDeg) * views.length),
    ActualFrameDuration: secondsPerView && Math.round(1000 * secondsPerView),
    NumberOfFramesInRotation: views.length,
  };
}

function windowItem({ rangesKeV }: EnergyWindow): Dataset {
  const ranges = rangesKeV.map(([lower, upper]) => ({
    EnergyWindowLowerLimit: decimal(lower),
    EnergyWindowUpperLimit: decimal(upper),
  }));
  return ranges.length > 0 ? { EnergyWindowRangeSequence: ranges } : { EnergyWindowName: "" };
}

/** One NM file. Heads that sweep alike become detectors; any other pattern becomes the rotations of one detector. */
export function encodeDicomProjections(scan: ProjectionScan): Uint8Array<ArrayBuffer> {
  const { geometry, windows } = scan;
  const runs = evenRuns(scan);
  const areHeads =
    runs.length === new Set(scan.viewHeads).size &&
    runs.every(
      ({ views, stepDeg }) =>
        views.length === runs[0].views.length && Math.abs(stepDeg - runs[0].stepDeg) < ANGLE_TOLERANCE_DEG,
    );
  const items = (item: typeof detectorItem, isPerRun: boolean): Dataset[] =>
    isPerRun
      ? runs.map((run) => withoutAbsent({ ...item(scan, run), RadialPosition: radii(scan, run) }))
      : [withoutAbsent(item(scan, runs[0]))];
  const perView = (value: (run: number, view: number) => number): number[] =>
    windows.flatMap(() => runs.flatMap(({ views }, run) => range(views.length).map((view) => value(run, view) + 1)));
  const counts = new Float32Array(windows.length * windows[0].counts.length);
  for (const [index, window] of windows.entries()) counts.set(window.counts, index * window.counts.length);
  return encodeDicom({
    ...seriesAttributes("NM", scan, parseIsoTime(scan.startTime)),
    ...tracerAttributes(scan, 1),
    ...pixelAttributes(counts),
    ImageType: ["DERIVED", "PRIMARY", "TOMO", "EMISSION"],
    CorrectedImage: [scan.isDecayCorrected ? "DECY" : [], scan.isDeadTimeCorrected ? "DTIM" : []].flat(),
    Rows: geometry.rows,
    Columns: geometry.bins,
    PixelSpacing: [geometry.rowMm, geometry.binMm].map(decimal),
    NumberOfFrames: windows.length * geometry.anglesDeg.length,
    FrameIncrementPointer: VECTOR_TAGS,
    EnergyWindowVector: windows.flatMap((_, window) => geometry.anglesDeg.map(() => window + 1)),
    DetectorVector: perView((run) => (areHeads ? run : 0)),
    RotationVector: perView((run) => (areHeads ? 0 : run)),
    AngularViewVector: perView((_, view) => view),
    NumberOfEnergyWindows: windows.length,
    EnergyWindowInformationSequence: windows.map(windowItem),
    NumberOfDetectors: areHeads ? runs.length : 1,
    DetectorInformationSequence: items(detectorItem, areHeads),
    NumberOfRotations: areHeads ? 1 : runs.length,
    RotationInformationSequence: items(rotationItem, !areHeads),
  });
}
