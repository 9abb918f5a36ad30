import { groups, sort, sum } from "d3-array";
import { InputError } from "../../core/errors.ts";
import type { VoxelArray } from "../../core/grid.ts";
import { type EnergyWindow, type ProjectionScan, UNPLACED_WARNING } from "../../core/projections.ts";
import { halfLifeSeconds } from "../../core/radionuclides.ts";
import { SECONDS_PER_HOUR } from "../../core/units.ts";
import { formatIsoTime } from "../local-time.ts";
import { checkProjectionSizes, checkScan, normalAngleDeg } from "../scan-checks.ts";
import type { Attributes } from "./attributes.ts";
import type { DicomFile } from "./file.ts";
import {
  type HeadOrientation,
  headOrientation,
  intoCtFrame,
  type Sweep,
  sweepCentreMm,
  sweepRadiiMm,
  sweepStartDeg,
  sweepStepDeg,
} from "./nm-geometry.ts";
import { locatePixels, type Pixels, readFrame, type Scaling, valueScaling } from "./pixels.ts";
import {
  acquisitionSeconds,
  datedInjectionSeconds,
  injectedMBq,
  radionuclideOf,
  undatedInjectionSeconds,
  weightKg,
} from "./tracer.ts";
import { vendorOf } from "./vendor.ts";

/** GE merges the heads of these cameras into one detector, the second head's views after the first's. */
const GE_DUAL_HEAD = /tandem|discovery|infinia|optima|millennium|\b8[3-7]0\b/i;
/** With a longer half-life the scan may be days after the injection, so a time of day does not date it. */
const SAME_DAY_HALF_LIFE_SECONDS = 7 * SECONDS_PER_HOUR;

/** A frame's place in the acquisition, each counted from 0. */
interface Frame {
  index: number;
  window: number;
  head: number;
  turn: number;
  view: number;
}

interface View {
  angleDeg: number;
  radiusMm?: number;
  head: number;
  startSeconds: number;
  orientation: HeadOrientation;
}

function requireProjections(header: Attributes): void {
  const [modality, type] = [header.text("Modality"), header.texts("ImageType")[2]];
  const refuse = (what: string): never => {
    throw new InputError(`${header.fileName} is ${what}.`);
  };
  if (modality !== "NM") refuse(`a DICOM ${modality ?? "file of no modality"}, not SPECT projections`);
  if (type?.startsWith("RECON")) refuse("a reconstructed SPECT image. Export the raw projections (image type TOMO)");
  if (type === "GATED TOMO") refuse("a gated acquisition. Export its ungated sum (image type TOMO)");
  if (type !== "TOMO") refuse(`a planar image (${type ?? "no image type"}), not SPECT projections (image type TOMO)`);
  if (/starguide|veriton/i.test(header.text("ManufacturerModelName") ?? "")) {
    refuse("from a ring camera with swivelling detectors, which cannot be modelled");
  }
  for (const detector of header.items("DetectorInformationSequence")) {
    const collimator = detector.text("CollimatorType") ?? "PARA";
    if (!/^(PARA|UNKN|NONE)$/.test(collimator))
      refuse(`from a ${collimator} collimator, and only parallel holes are modelled`);
  }
}

function listFrames(header: Attributes, frameCount: number): Frame[] {
  const [windows, heads, turns] = (["EnergyWindowVector", "DetectorVector", "RotationVector"] as const).map((vector) =>
    header.element(vector) ? header.required(vector, frameCount) : Array(frameCount).fill(1),
  );
  const frames = header.required("AngularViewVector", frameCount).map((view, index) => ({
    index,
    window: windows[index] - 1,
    head: heads[index] - 1,
    turn: turns[index] - 1,
    view: view - 1,
  }));
  return frames.sort((a, b) => a.window - b.window || a.head - b.head || a.turn - b.turn || a.view - b.view);
}

/** One head's sweeps, in order. `frames` are that head's, in one window. */
function sweepsOf(header: Attributes, frames: Frame[]): Sweep[] {
  const [{ head }] = frames;
  const [detectors, rotations] = [
    header.items("DetectorInformationSequence"),
    header.items("RotationInformationSequence"),
  ];
  const turns = groups(frames, ({ turn }) => turn);
  // Mediso gives each head a rotation item of its own.
  const isPerHead = turns.length === 1 && rotations.length === detectors.length;
  const rotationOf = (turn: number): Attributes => rotations[isPerHead ? head : turn];
  const detector = detectors[head];
  return turns.map(([turn, views]) => {
    if (!detector || !rotationOf(turn) || views.some(({ view }, place) => view !== place)) {
      throw new InputError(
        `${header.fileName} numbers its heads, rotations or views in a way that its header does not describe.`,
      );
    }
    return {
      detector,
      rotation: rotationOf(turn),
      firstRotation: rotationOf(turns[0][0]),
      head,
      viewCount: views.length,
    };
  });
}

function requireOwnStartAngles(header: Attributes, sweeps: Sweep[][]): void {
  if (new Set(sweeps.map(([first]) => normalAngleDeg(sweepStartDeg(first)))).size === sweeps.length) return;
  throw new InputError(
    `${header.fileName} has several heads but no StartAngle of its own for each, so its views cannot be placed.`,
  );
}

function secondsPerView(rotations: Attributes[]): number | undefined {
  const durations = new Set(rotations.map((rotation) => rotation.number("ActualFrameDuration")));
  if (durations.size > 1)
    throw new InputError(`The rotations in ${rotations[0].fileName} differ in their time per view.`);
  return ([...durations][0] ?? 0) / 1000 || undefined;
}

function listViews(header: Attributes, sweeps: Sweep[], viewSeconds: number): View[] {
  const isMerged =
    vendorOf(header) === "ge" &&
    header.items("DetectorInformationSequence").length === 1 &&
    GE_DUAL_HEAD.test(header.text("ManufacturerModelName") ?? "");
  const orientation = headOrientation(sweeps[0].detector, sweepStartDeg(sweeps[0]));
  return sweeps.flatMap((sweep, turn) => {
    const [startDeg, stepDeg, radiiMm] = [sweepStartDeg(sweep), sweepStepDeg(sweep), sweepRadiiMm(header, sweep)];
    const heads = isMerged && sweep.viewCount % 2 === 0 ? 2 : 1;
    const stops = sweep.viewCount / heads;
    const earlierStops = sum(sweeps.slice(0, turn), ({ viewCount }) => viewCount) / heads;
    return Array.from({ length: sweep.viewCount }, (_, view) => ({
      angleDeg: startDeg + view * stepDeg,
      radiusMm: radiiMm?.[view],
      head: sweep.head + Math.floor(view / stops),
      startSeconds: (earlierStops + (view % stops)) * viewSeconds,
      orientation,
    }));
  });
}

function copyView(
  stored: VoxelArray,
  counts: Float32Array,
  bins: number,
  { isMirrored, isUpsideDown }: HeadOrientation,
  { slope, intercept }: Scaling,
): void {
  const rows = stored.length / bins;
  for (let row = 0; row < rows; row++) {
    const from = bins * (isUpsideDown ? rows - 1 - row : row);
    for (let bin = 0; bin < bins; bin++) {
      counts[row * bins + bin] = slope * stored[from + (isMirrored ? bins - 1 - bin : bin)] + intercept;
    }
  }
}

async function readWindow(header: Attributes, pixels: Pixels, frames: Frame[], views: View[]): Promise<EnergyWindow> {
  const [perView, scaling] = [
    pixels.rows * pixels.columns,
    valueScaling(header, header.item("RealWorldValueMappingSequence")),
  ];
  const counts = new Float32Array(views.length * perView);
  for (const [view, { index }] of frames.entries()) {
    copyView(
      await readFrame(pixels, index),
      counts.subarray(view * perView),
      pixels.columns,
      views[view].orientation,
      scaling,
    );
  }
  const ranges =
    header.items("EnergyWindowInformationSequence")[frames[0].window]?.items("EnergyWindowRangeSequence") ?? [];
  const rangesKeV = ranges
    .map((range): [number, number] => [
      range.number("EnergyWindowLowerLimit") ?? 0,
      range.number("EnergyWindowUpperLimit") ?? 0,
    ])
    .filter(([, upper]) => upper !== 0);
  return { rangesKeV, counts };
}

function studyFacts(header: Attributes): Partial<ProjectionScan> {
  const [start, radionuclide] = [acquisitionSeconds(header), radionuclideOf(header)];
  const isSameDay = start !== undefined && radionuclide && halfLifeSeconds(radionuclide) < SAME_DAY_HALF_LIFE_SECONDS;
  return {
    startTime: formatIsoTime(start),
    radionuclide,
    isDeadTimeCorrected: header.texts("CorrectedImage").includes("DTIM") || undefined,
    isDecayCorrected: header.texts("CorrectedImage").includes("DECY") || undefined,
    injectedMBq: injectedMBq(header),
    injectionTime: formatIsoTime(
      datedInjectionSeconds(header) ?? (isSameDay ? undatedInjectionSeconds(header, start) : undefined),
    ),
    weightKg: weightKg(header),
    frameOfReferenceUid: header.text("FrameOfReferenceUID"),
  };
}

function geometryDoubts(header: Attributes, views: View[], hasPosition: boolean): string[] {
  const isOffCentre =
    !header.texts("CorrectedImage").includes("COR") &&
    header.items("DetectorInformationSequence").some((detector) => detector.number("CenterOfRotationOffset"));
  return [
    !hasPosition && UNPLACED_WARNING,
    views.some(({ orientation }) => orientation.isMirrored) &&
      "The file says that views are stored mirrored, so they were flipped.",
    views.some(({ orientation }) => !orientation.isUnderstood) &&
      "A head's stated orientation does not fit its start angle. The angle is used.",
    isOffCentre && "The file gives a centre-of-rotation offset, which is not applied.",
  ].filter((doubt) => doubt !== false);
}

function valueDoubts(header: Attributes): string[] {
  const { slope, intercept } = valueScaling(header, header.item("RealWorldValueMappingSequence"));
  const corrections = header.texts("CorrectedImage").filter((code) => code === "SCAT" || code === "ATTN");
  return [
    (slope !== 1 || intercept !== 0) &&
      `The projections are rescaled (slope ${slope}, intercept ${intercept}), so they may not be counts.`,
    corrections.length > 0 &&
      `The projections say that they are already corrected (${corrections.join(", ")}). Do not correct them twice.`,
  ].filter((doubt) => doubt !== false);
}

/** DICOM NM projections from any number of heads, windows and rotations. Views come head by head. */
export async function readDicomProjections(file: DicomFile): Promise<ProjectionScan> {
  const { header } = file;
  requireProjections(header);
  const pixels = locatePixels(file);
  const { rows, columns: bins } = pixels;
  const byWindow = groups(listFrames(header, pixels.frameCount), ({ window }) => window).map(([, frames]) => frames);
  checkProjectionSizes(header.fileName, { bins, rows, views: byWindow[0].length, windows: byWindow.length });
  if (new Set(byWindow.map((frames) => frames.map(({ head, turn, view }) => [head, turn, view]).join())).size > 1) {
    throw new InputError(`The energy windows in ${header.fileName} do not hold the same views.`);
  }
  const rotations = header.items("RotationInformationSequence");
  const traverses = sort(rotations.flatMap((rotation) => rotation.numbers("TableTraverse")));
  if (traverses[traverses.length - 1] - traverses[0] > 1) {
    throw new InputError(
      `${header.fileName} holds several bed positions but places only one. Export each bed by itself.`,
    );
  }
  const viewSeconds = secondsPerView(rotations);
  const sweeps = groups(byWindow[0], ({ head }) => head).map(([, frames]) => sweepsOf(header, frames));
  requireOwnStartAngles(header, sweeps);
  const views = sweeps.flatMap((ofHead) => listViews(header, ofHead, viewSeconds ?? 0));
  const [rowMm, binMm] = header.required("PixelSpacing", 2);
  const statedCentreMm = sweepCentreMm(header, sweeps[0][0], ((bins - 1) / 2) * binMm, ((rows - 1) / 2) * rowMm);
  const { centreMm, turnDeg } = intoCtFrame(header, statedCentreMm ?? [0, 0, 0]);
  const doubts = geometryDoubts(header, views, statedCentreMm !== undefined);
  const windows = [];
  for (const frames of byWindow) windows.push(await readWindow(header, pixels, frames, views));
  const radiiMm = views.flatMap(({ radiusMm }) => radiusMm ?? []);
  return checkScan(header.fileName, {
    geometry: {
      bins,
      rows,
      binMm,
      rowMm,
      anglesDeg: views.map(({ angleDeg }) => normalAngleDeg(angleDeg + turnDeg)),
      radiiMm: radiiMm.length > 0 ? radiiMm : undefined,
      centreMm,
    },
    windows,
    secondsPerView: viewSeconds,
    viewStartSeconds: viewSeconds ? views.map(({ startSeconds }) => startSeconds) : undefined,
    viewHeads: views.map(({ head }) => head),
    ...studyFacts(header),
    isGeometryUnchecked: doubts.length > 0 || !["ge", "unspill"].includes(vendorOf(header)) || undefined,
    warnings: [...doubts, ...valueDoubts(header)],
  });
}
