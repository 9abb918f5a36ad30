import { total } from "../core/arrays.ts";
import type { Camera } from "../core/camera.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import type { EnergyWindow, ProjectionScan } from "../core/projections.ts";
import { decayFactor, halfLifeSeconds, meanDecayFactor, requireRadionuclide } from "../core/radionuclides.ts";
import { SECONDS_PER_HOUR } from "../core/units.ts";
import { hoursBetween } from "../formats/local-time.ts";
import { describeWindow, windowWidthKeV } from "./energy-windows.ts";
import type { ReconstructOptions, ScatterMethod } from "./study.ts";

/** "counts/mL" are the counts that one millilitre would give in one view, in air. */
export type SpectUnit = "kBq/mL" | "counts/mL";

export interface Calibration {
  unit: SpectUnit;
  /** For each view, the counts that a millilitre of unit concentration gives in air. */
  countsPerMl: number[];
  /** The moment that concentrations refer to, where it is known. */
  referenceTime?: string;
  hoursSinceInjection?: number;
  /** SUV by body weight, in g/mL, per unit of concentration. */
  suvPerUnit?: number;
}

const DEAD_TIME_LOSS_TO_WARN = 0.2;
const WINDOW_CHANGE_TO_WARN = 0.05;

function hoursSinceInjection({ startTime, injectionTime }: ProjectionScan, stated?: number): number | undefined {
  if (stated !== undefined) return requireInRange("--hours-since-injection", stated, 0, 2000);
  const hours = hoursBetween(injectionTime, startTime);
  return hours !== undefined && hours >= 0 ? hours : undefined;
}

/** The fraction of activity left during each view, from the start of the scan, where the scan says enough. */
export function decayByView({ radionuclide, viewStartSeconds, secondsPerView }: ProjectionScan): number[] | undefined {
  if (!radionuclide || !secondsPerView) return undefined;
  return viewStartSeconds?.map((start) =>
    meanDecayFactor(halfLifeSeconds(radionuclide), start, start + secondsPerView),
  );
}

/** The decay that is still in the counts. */
function decayDuringScan(scan: ProjectionScan, warnings: string[]): number[] | undefined {
  if (!scan.radionuclide || scan.isDecayCorrected) return undefined;
  const decay = decayByView(scan);
  if (!decay) warnings.push("The scan does not say when each view was taken, so decay during it is not corrected.");
  return decay;
}

/** A sensitivity holds for one radionuclide and one window. */
function checkCalibratedWith(scan: ProjectionScan, peak: EnergyWindow, camera: Camera, warnings: string[]): void {
  if (!camera.sensitivityCpsPerMBq || !camera.calibratedWith) return;
  const { radionuclide, windowKeV } = camera.calibratedWith;
  if (scan.radionuclide && scan.radionuclide !== requireRadionuclide(radionuclide))
    throw new InputError(`The camera was calibrated for ${radionuclide}, but the scan is of ${scan.radionuclide}.`);
  const calibrated = { ...peak, rangesKeV: windowKeV };
  const [then, now] = [calibrated, peak].map(windowWidthKeV);
  if (then > 0 && now > 0 && Math.abs(now / then - 1) > WINDOW_CHANGE_TO_WARN) {
    warnings.push(
      `The camera was calibrated with a window of ${describeWindow(calibrated)}, but the scan has ${describeWindow(peak)}.`,
    );
  }
}

/** Scatter windows take away the photons that cross the septa, whereas Monte Carlo counts them in the sensitivity. */
export function checkCalibratedScatter(
  { sensitivityCpsPerMBq, calibratedWith }: Camera,
  { radionuclide }: ProjectionScan,
  scatter: ScatterMethod,
  warnings: string[],
): void {
  if (!sensitivityCpsPerMBq) return;
  const methods = [scatter, calibratedWith?.scatter];
  const hasWindows = methods.some((method) => method === "tew" || method === "dew");
  if (hasWindows && methods.includes("monte-carlo")) {
    warnings.push(
      `The camera's sensitivity belongs to --scatter ${calibratedWith?.scatter}, not ${scatter}. That can move results by a few percent, and for I-123 or I-131 by a third or more.`,
    );
  } else if (hasWindows && !calibratedWith?.scatter && (radionuclide === "I-123" || radionuclide === "I-131")) {
    warnings.push(
      `With ${radionuclide}, results read low by a third or more unless the sensitivity was also measured with --scatter ${scatter}. Get it from spect calibrate.`,
    );
  }
}

/** The fraction of events recorded in each view. A paralysable camera records m = n·exp(−nτ) of a true rate n. */
function liveFractions(scan: ProjectionScan, counts: Float32Array, deadTimeMicroseconds: number): number[] {
  const { secondsPerView, geometry } = scan;
  if (!secondsPerView)
    throw new InputError("Dead time cannot be corrected without the time per view: give --seconds-per-view.");
  const viewLength = counts.length / geometry.anglesDeg.length;
  // Dead time follows the rate that the camera met, from before the scanner scaled it up for decay.
  const toRecorded = scan.isDecayCorrected ? decayByView(scan) : undefined;
  return geometry.anglesDeg.map((_, view) => {
    const recorded = total(counts.subarray(view * viewLength, (view + 1) * viewLength)) * (toRecorded?.[view] ?? 1);
    const busy = (recorded / secondsPerView) * deadTimeMicroseconds * 1e-6;
    if (busy > 0.35)
      throw new InputError(
        "The count rate is at or past the most that this dead time allows. Check deadTimeMicroseconds.",
      );
    let live = 1;
    for (let step = 0; step < 60; step++) live = Math.exp(-busy / live);
    return live;
  });
}

/** Gathers all that scales activity into counts: sensitivity, time, decay and dead time. */
export function calibrate(
  scan: ProjectionScan,
  peak: EnergyWindow,
  camera: Camera,
  options: ReconstructOptions,
  warnings: string[],
): Calibration {
  const { sensitivityCpsPerMBq, deadTimeMicroseconds } = camera;
  if (sensitivityCpsPerMBq && !scan.secondsPerView) {
    throw new InputError(
      "The projections do not state the time per view, which the camera's sensitivity needs: give --seconds-per-view.",
    );
  }
  checkCalibratedWith(scan, peak, camera, warnings);
  const hours = hoursSinceInjection(scan, options.hoursSinceInjection);
  const leftAtScan =
    scan.radionuclide && hours !== undefined
      ? decayFactor(halfLifeSeconds(scan.radionuclide), hours * SECONDS_PER_HOUR)
      : undefined;
  const isToInjection = options.decayTo === "injection";
  if (isToInjection && leftAtScan === undefined) {
    throw new InputError(
      "Correcting to injection needs the radionuclide and the delay: give --radionuclide and --hours-since-injection.",
    );
  }
  const leftSinceReference = isToInjection ? (leftAtScan as number) : 1;
  const decay = decayDuringScan(scan, warnings);
  const live =
    deadTimeMicroseconds && !scan.isDeadTimeCorrected
      ? liveFractions(scan, peak.counts, deadTimeMicroseconds)
      : undefined;
  if (live && Math.min(...live) < 1 - DEAD_TIME_LOSS_TO_WARN) {
    warnings.push(
      `Dead time lost up to ${Math.round(100 * (1 - Math.min(...live)))}% of the counts, so results lean on the camera's constant.`,
    );
  }
  const perView = sensitivityCpsPerMBq ? (sensitivityCpsPerMBq * (scan.secondsPerView as number)) / 1000 : 1;

  let suvPerUnit: number | undefined;
  if (sensitivityCpsPerMBq && scan.injectedMBq && scan.weightKg) {
    if (leftAtScan) suvPerUnit = (scan.weightKg * leftSinceReference) / (scan.injectedMBq * leftAtScan);
    else
      warnings.push(
        "There is no SUV, because the dose cannot be decayed to the scan: give --radionuclide and --hours-since-injection.",
      );
  }
  return {
    unit: sensitivityCpsPerMBq ? "kBq/mL" : "counts/mL",
    countsPerMl: scan.geometry.anglesDeg.map(
      (_, view) => perView * leftSinceReference * (decay?.[view] ?? 1) * (live?.[view] ?? 1),
    ),
    referenceTime: isToInjection ? scan.injectionTime : scan.startTime,
    hoursSinceInjection: hours,
    suvPerUnit,
  };
}
