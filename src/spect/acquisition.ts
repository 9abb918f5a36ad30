import { mean, sum } from "d3-array";
import { total } from "../core/arrays.ts";
import { attenuationPerCm, PHOTOPEAK_RANGE_KEV } from "../core/attenuation-coefficients.ts";
import type { Camera } from "../core/camera.ts";
import { InputError, requireInRange, requireIntegerInRange } from "../core/errors.ts";
import { type Grid, translateGrid, type Vec3, type Volume, type VoxelArray } from "../core/grid.ts";
import type { EnergyWindow, ProjectionGeometry, ProjectionScan } from "../core/projections.ts";
import { isInOtherFrame } from "../formats/frame-of-reference.ts";
import {
  attenuationConverter,
  attenuationOnGrid,
  attenuationSource,
  coveredSlices,
  USUAL_PHOTOPEAK_KEV,
} from "./attenuation.ts";
import { type Calibration, calibrate, checkCalibratedScatter } from "./calibration.ts";
import { checkCountScale } from "./count-scale.ts";
import { chooseWindows, describeWindow, holdsEnergy } from "./energy-windows.ts";
import { guardedGrid, imageGrid } from "./layout.ts";
import { cropCounts, cropGeometry, findLiveRows, rowTotals } from "./live-rows.ts";
import { type MonteCarloSettings, monteCarloSettings } from "./monte-carlo/settings.ts";
import { warnOfTissueBehindFace } from "./orbit-check.ts";
import { cameraResponse, type Response } from "./response.ts";
import { chooseScatterMethod, windowScatter } from "./scatter-windows.ts";
import type { ReconstructOptions, ScatterMethod, SpectStudy } from "./study.ts";

/** A study with every choice made and checked, cut to the detector's live rows. */
export interface Acquisition {
  scan: ProjectionScan;
  camera: Camera;
  geometry: ProjectionGeometry;
  /** The grid of the whole matrix, dead rows included. */
  outputGrid: Grid;
  rows: [number, number];
  peak: EnergyWindow;
  photopeakKeV?: number;
  waterPerCm: number;
  /** Absent where the camera describes none. */
  response?: Response;
  calibration: Calibration;
  scatter: ScatterMethod;
  windowScatter?: Float32Array;
  monteCarlo?: MonteCarloSettings;
  /** The CT or µ map as given, and its conversion to µ in 1/cm. */
  anatomy?: Volume<VoxelArray>;
  toMu: (value: number) => number;
  /** In 1/cm, on the guarded grid. */
  mu: Volume;
  warnings: string[];
}

const UNCOVERED_COUNTS_TO_WARN = 0.02;

/** Applies the camera's angle convention, and insists on radii where the response needs them. */
function resolveGeometry({ geometry, angleZero }: ProjectionScan, camera: Camera): ProjectionGeometry {
  if (!geometry.radiiMm && (camera.psf || camera.collimator)) {
    throw new InputError(
      "The projections do not state the orbit's radius, which sets the resolution: give --radius MM.",
    );
  }
  const turnDeg = angleZero && camera.angleZero && angleZero !== camera.angleZero ? 180 : 0;
  return {
    ...geometry,
    anglesDeg: geometry.anglesDeg.map((angle) => (angle + turnDeg) % 360),
    radiiMm: geometry.radiiMm ?? geometry.anglesDeg.map(() => geometry.bins * geometry.binMm),
  };
}

/** The energy that the window is taken to record, and the camera as it applies there. */
function resolvePhotopeak(
  peak: EnergyWindow,
  camera: Camera,
  windowKeV: number | undefined,
  warnings: string[],
): { camera: Camera; photopeakKeV?: number } {
  if (peak.rangesKeV.length > 1)
    warnings.push(
      `The window sums several ranges (${describeWindow(peak)}), but attenuation is modelled at one energy.`,
    );
  const asked = windowKeV ?? camera.photopeakKeV;
  const range = peak.rangesKeV.find(([low, high]) => asked === undefined || (asked >= low && asked <= high));
  const stated = camera.photopeakKeV;
  if (stated && (range ? holdsEnergy(peak, stated) : Math.abs(stated / (asked as number) - 1) < 0.1))
    return { camera, photopeakKeV: stated };
  const photopeakKeV = range ? mean(range) : asked;
  if (photopeakKeV !== undefined) requireInRange("The photopeak's energy in keV", photopeakKeV, ...PHOTOPEAK_RANGE_KEV);
  if (!stated || !camera.sensitivityCpsPerMBq) return { camera, photopeakKeV };
  warnings.push(`The camera's sensitivity belongs to ${stated} keV, not to this window, so results are in counts.`);
  return { camera: { ...camera, sensitivityCpsPerMBq: undefined }, photopeakKeV };
}

function checkRows([first, last]: [number, number], rows: number): [number, number] {
  requireIntegerInRange("The first of --rows", first, 0, rows - 1);
  return [first, requireIntegerInRange("The last of --rows", last, first, rows - 1)];
}

function warnOfUncoveredRows({ anatomy, geometry, peak, warnings }: Acquisition): void {
  if (!anatomy) return;
  const { first, end } = coveredSlices(anatomy, imageGrid(geometry));
  const totals = rowTotals(geometry, peak.counts).reverse();
  if (1 - sum(totals.slice(first, end)) / sum(totals) > UNCOVERED_COUNTS_TO_WARN) {
    const missingMm = Math.round((geometry.rows - (end - first)) * geometry.rowMm);
    warnings.push(
      `The CT misses ${missingMm} mm of the scan's length. Its end slices stand in there, so that part of the image is not quantitative.`,
    );
  }
}

export async function prepareAcquisition(study: SpectStudy, options: ReconstructOptions): Promise<Acquisition> {
  const { scan, attenuation } = study;
  if (!attenuation)
    throw new InputError('Give an attenuation map or a CT, or say outright that attenuation is "none".');
  const warnings = [...scan.warnings];
  const windows = chooseWindows(scan.windows, options.windowKeV ?? study.camera?.photopeakKeV);
  if (!(total(windows.peak.counts) > 0)) throw new InputError("The photopeak window holds no counts.");
  checkCountScale(windows.peak.counts, scan.secondsPerView, warnings);
  const { camera, photopeakKeV } = resolvePhotopeak(windows.peak, study.camera ?? {}, options.windowKeV, warnings);
  const scatter = chooseScatterMethod(windows, scan.isScatterFree ?? false, options);
  const calibration = calibrate(scan, windows.peak, camera, options, warnings);
  checkCalibratedScatter(camera, scan, scatter, warnings);
  const whole = resolveGeometry(scan, camera);

  const anatomy = attenuationSource(attenuation);
  warnings.push(...(anatomy?.warnings ?? []));
  if (isInOtherFrame(anatomy, [scan])) {
    warnings.push("The CT has another DICOM frame of reference than the projections. Check that the two are aligned.");
  }
  const toMu = attenuationConverter(attenuation, photopeakKeV, warnings);
  const wholeMu = attenuationOnGrid(anatomy, toMu, guardedGrid(whole));
  const rows = options.rows ? checkRows(options.rows, whole.rows) : findLiveRows(whole, windows.peak.counts, wholeMu);
  const geometry = cropGeometry(whole, rows);
  const [peak, lower, upper] = [windows.peak, windows.lower, windows.upper].map(
    (window) => window && { ...window, counts: cropCounts(whole, window.counts, rows) },
  ) as EnergyWindow[];
  const sliceLength = whole.bins ** 2;
  const liveMu = wholeMu.data.subarray(
    (whole.rows - 1 - rows[1]) * sliceLength,
    wholeMu.data.length - rows[0] * sliceLength,
  );

  const acquisition: Acquisition = {
    scan,
    camera,
    geometry,
    outputGrid: imageGrid(whole),
    rows,
    peak,
    photopeakKeV,
    waterPerCm: attenuationPerCm("water", photopeakKeV ?? USUAL_PHOTOPEAK_KEV),
    response: cameraResponse(camera, photopeakKeV),
    calibration,
    scatter,
    windowScatter: await windowScatter(geometry, { peak, lower, upper }, scatter, options),
    monteCarlo:
      scatter === "monte-carlo"
        ? monteCarloSettings(
            { ...peak, photopeakKeV, radionuclide: scan.radionuclide, hasBody: Boolean(anatomy) },
            options,
            warnings,
          )
        : undefined,
    anatomy,
    toMu,
    mu: { ...guardedGrid(geometry), data: liveMu },
    warnings,
  };
  warnOfUncoveredRows(acquisition);
  if (acquisition.response) warnOfTissueBehindFace(acquisition);
  else warnings.push("No camera describes the collimator, so its blur is not modelled.");
  return acquisition;
}

/** With the CT or µ map moved by `shiftMm`. */
export function withAnatomyMoved(acquisition: Acquisition, shiftMm: Vec3): Acquisition {
  const anatomy = acquisition.anatomy && translateGrid(acquisition.anatomy, shiftMm);
  return { ...acquisition, anatomy, mu: attenuationOnGrid(anatomy, acquisition.toMu, acquisition.mu) };
}
