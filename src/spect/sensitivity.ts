import { cross, sum } from "d3-array";
import { total } from "../core/arrays.ts";
import type { Camera } from "../core/camera.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { type Volume, vec3, voxelVolumeMl } from "../core/grid.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { decayFactor, halfLifeSeconds } from "../core/radionuclides.ts";
import { SECONDS_PER_HOUR } from "../core/units.ts";
import { checkCamera } from "../formats/camera-file.ts";
import { hoursBetween, requireIsoTime } from "../formats/local-time.ts";
import { type Sphere, sphereFractions, sphereVolumeMl } from "../phantoms/sphere.ts";
import { reconstructSpect } from "./reconstruct.ts";
import type { ReconstructOptions, SpectStudy } from "./study.ts";

/** What the dose calibrator found. */
export interface Assay {
  /** In the whole source, less what stayed in the syringe. */
  activityMBq: number;
  /** On the scanner's clock, as YYYY-MM-DDThh:mm. Give this or `hoursBeforeScan`. */
  time?: string;
  /** From the assay to the start of the scan. Negative for an assay after it. */
  hoursBeforeScan?: number;
  /** For a uniform phantom, which may then be longer than the field of view: its volume, and a sphere well inside. */
  uniform?: { volumeMl: number; sphere: Sphere };
}

export interface CameraCalibration {
  /** The study's camera with its sensitivity, ready to be saved as a camera file. */
  camera: Camera;
  activityAtScanMBq: number;
  warnings: string[];
}

/** A source is cut off where an end slice holds this share of what the fullest does. */
const END_SLICE_TO_REFUSE = 0.1;
const MOST_HALF_LIVES = 10;
/** How far each of the sphere's six sides may differ from its mean. */
const UNEVENNESS_TO_REFUSE = 0.1;

function hoursSinceAssay({ startTime }: ProjectionScan, { time, hoursBeforeScan }: Assay): number {
  if (hoursBeforeScan !== undefined) return hoursBeforeScan;
  if (time === undefined) {
    throw new InputError(
      "Say when the activity was measured, with --assay-time or --hours-since-assay (0 if it refers to the scan's start).",
    );
  }
  const hours = hoursBetween(requireIsoTime("--assay-time", time), startTime);
  if (hours === undefined) throw new InputError("The scan does not state when it began: give --hours-since-assay.");
  return hours;
}

/** The counts that the whole source would give in one view, in air. */
function countsInImage(image: Volume, [firstRow, lastRow]: [number, number]): number {
  const sliceLength = image.shape[0] * image.shape[1];
  const byRow = Array.from({ length: image.shape[2] }, (_, slice) =>
    total(image.data.subarray(slice * sliceLength, (slice + 1) * sliceLength)),
  ).reverse();
  if (Math.max(byRow[firstRow], byRow[lastRow]) > END_SLICE_TO_REFUSE * Math.max(...byRow)) {
    throw new InputError(
      "The source reaches the end of the field of view, so part of its activity was not seen. For a uniform phantom, give --volume-ml and a --sphere well inside it.",
    );
  }
  return sum(byRow) * voxelVolumeMl(image);
}

function countsFromSphere(image: Volume, { volumeMl, sphere }: NonNullable<Assay["uniform"]>): number {
  requireInRange("--volume-ml", volumeMl, 100, 100_000);
  requireInRange("The sphere's diameter in mm", sphere.diameterMm, 20, 400);
  const meanIn = (part: Sphere): number =>
    (sum(sphereFractions(image, part), (fraction, index) => fraction * image.data[index]) * voxelVolumeMl(image)) /
    sphereVolumeMl(part);
  const whole = meanIn(sphere);
  const sides = cross([0, 1, 2], [-0.25, 0.25], (along, offset) => ({
    centreMm: vec3((axis) => sphere.centreMm[axis] + (axis === along ? offset * sphere.diameterMm : 0)),
    diameterMm: sphere.diameterMm / 2,
  }));
  if (!sides.every((side) => Math.abs(meanIn(side) / whole - 1) < UNEVENNESS_TO_REFUSE))
    throw new InputError("The image is not uniform in the sphere. It must lie well inside the phantom and the scan.");
  return whole * volumeMl;
}

/**
 * Measures one head's sensitivity from a scan of known activity. The scan goes through the same reconstruction as a
 * patient's, so give the options that patients will get: what the corrections leave then largely cancels.
 */
export async function calibrateCamera(
  study: SpectStudy,
  assay: Assay,
  options: Omit<ReconstructOptions, "decayTo"> = {},
): Promise<CameraCalibration> {
  const { radionuclide, secondsPerView } = study.scan;
  if (!radionuclide) throw new InputError("A sensitivity belongs to one radionuclide: give --radionuclide.");
  if (!secondsPerView) throw new InputError("The projections do not state the time per view: give --seconds-per-view.");
  const halfLife = halfLifeSeconds(radionuclide);
  const mostHours = Math.round((MOST_HALF_LIVES * halfLife) / SECONDS_PER_HOUR);
  const hours = requireInRange(
    "The time from assay to scan, in hours,",
    hoursSinceAssay(study.scan, assay),
    -mostHours,
    mostHours,
  );
  const activityAtScanMBq =
    requireInRange("--activity-mbq", assay.activityMBq, 0.01, 50_000) * decayFactor(halfLife, hours * SECONDS_PER_HOUR);

  const { sensitivityCpsPerMBq: earlier, calibratedWith: _, ...uncalibrated } = study.camera ?? {};
  const { image, settings, warnings } = await reconstructSpect(
    { ...study, camera: uncalibrated },
    { ...options, decayTo: "scan" },
  );
  const { photopeakKeV, windowKeV, scatter } = settings;
  if (!photopeakKeV) throw new InputError("A sensitivity belongs to one photopeak: give --window KEV.");
  const counts = assay.uniform ? countsFromSphere(image, assay.uniform) : countsInImage(image, settings.rows);
  const sensitivityCpsPerMBq = Number((counts / secondsPerView / activityAtScanMBq).toPrecision(5));
  if (earlier && uncalibrated.photopeakKeV === photopeakKeV && Math.abs(sensitivityCpsPerMBq / earlier - 1) > 0.1) {
    warnings.push(`The camera's sensitivity was ${formatNumber(earlier)} cps/MBq. Check the activity and its time.`);
  }
  const calibratedWith = { radionuclide, windowKeV, scatter };
  const camera = checkCamera(
    { ...uncalibrated, photopeakKeV, sensitivityCpsPerMBq, calibratedWith },
    "The calibration",
  );
  return { camera, activityAtScanMBq, warnings };
}
