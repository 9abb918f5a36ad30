// The default correction: blood from blurred templates of the carotids, as one continuous curve.
import type { Curve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import type { Vec3 } from "../core/grid.ts";
import { fitTubes, type ResolutionPrior, type VesselShape } from "./carotids/fit-shape.ts";
import type { Scene } from "./carotids/scene.ts";
import { readStretches } from "./carotids/stretches.ts";
import type { Tube } from "./carotids/tube.ts";
import { CHECK_SAMPLES, checkMisfit, percent, relativeKi } from "./correction-checks.ts";
import { fitInput, type InputFit } from "./fit-input.ts";
import { frameMeans } from "./kinetics/input-curve.ts";
import { samplingAdvice } from "./late-samples.ts";
import { requireDecayCorrected } from "./sample-checks.ts";
import type { PetSettings } from "./settings.ts";

export interface ModelFit {
  /** The carotids at the size that the samples give them. */
  shape: VesselShape;
  curve: Curve;
  /** The curve's mean in each frame, and its standard error. */
  wholeBlood: number[];
  wholeBloodErrors: number[];
  /** What the templates read in each frame, before the curve is fitted. */
  wholeBloodReadings: number[];
  /** The standard error that the input gives every Ki, as a share of it. */
  kiError: number;
  warnings: string[];
}

/** The standard error of the logarithm of the carotids' cross-section, where nothing but the samples tells it. */
const UNKNOWN_AREA_ERROR = 1;
/** A given mask's diameter is taken to be this far off, as one standard error. */
const MASK_DIAMETER_ERROR_MM = 0.5;
const DIAMETER_MM = { least: 2, leastUsual: 3, mostUsual: 9.5, most: 13 };
/** A mask is worth a warning where the samples make the vessels wider or thinner by this much. */
const NOTED_DIAMETER_ERROR_MM = 1.5;
const NOTED_FWHM_ERROR_MM = 1.5;
const KI_ERROR = { doubtful: 0.05, refused: 0.25, refusedWithoutSamples: 0.5 };
const DOUBTFUL_PEAK_ERROR = 0.1;
const DOUBTFUL_IMAGE_MISFIT = 2;

const widened = (tubes: Tube[], gain: number): Tube[] =>
  tubes.map((tube) => ({ ...tube, radiusMm: Math.sqrt(gain) * tube.radiusMm }));

/** Traced tubes at about the size that the samples give them, with the paths and resolution that then fit best. */
export async function calibrateTubes(
  scene: Scene,
  traced: Tube[],
  samples: Curve,
  startMm: Vec3,
): Promise<VesselShape> {
  const first = await fitTubes(scene, traced, startMm, "radius", 1);
  const { gain } = fitInput(await readStretches(scene, first), scene, samples, UNKNOWN_AREA_ERROR);
  return fitTubes(scene, widened(first.tubes, gain), first.fwhmMm, "radius", 2);
}

function checkDiameter({ radiusMm }: VesselShape, { gain }: InputFit, isMaskGiven: boolean): string[] {
  const diameterMm = 2 * radiusMm * Math.sqrt(gain);
  const finding = `The blood samples make the carotids ${diameterMm.toFixed(1)} mm wide`;
  const { least, leastUsual, mostUsual, most } = DIAMETER_MM;
  if (!(diameterMm > least && diameterMm < most))
    throw new InputError(`${finding}, which cannot be right. ${CHECK_SAMPLES}`);
  if (diameterMm < leastUsual || diameterMm > mostUsual) return [`${finding}, which is unusual. ${CHECK_SAMPLES}`];
  if (!isMaskGiven || Math.abs(diameterMm - 2 * radiusMm) < NOTED_DIAMETER_ERROR_MM) return [];
  return [
    `${finding}, but the mask is ${(2 * radiusMm).toFixed(1)} mm wide. The samples are trusted. ${CHECK_SAMPLES}`,
  ];
}

function checkResolution(fittedMm: Vec3, { fwhmMm, isFwhmGiven }: ResolutionPrior): string[] {
  if (!isFwhmGiven || fittedMm.every((width, axis) => Math.abs(width - fwhmMm[axis]) < NOTED_FWHM_ERROR_MM)) return [];
  const widths = fittedMm.map((width) => width.toFixed(1)).join(" × ");
  return [`The carotids show a resolution of ${widths} mm, and not that of --fwhm. The input rests on what they show.`];
}

function checkKiError(kiError: number, hasSamples: boolean, times: FrameTimes): string[] {
  const message = hasSamples
    ? `The carotids and the blood samples fix Ki only to ±${percent(kiError)}. ${samplingAdvice(times)}`
    : `Without blood, Ki rests on the mask's width and is uncertain by ±${percent(kiError)}. One late sample would fix it.`;
  if (!(kiError <= (hasSamples ? KI_ERROR.refused : KI_ERROR.refusedWithoutSamples))) throw new InputError(message);
  return kiError > KI_ERROR.doubtful || !hasSamples ? [message] : [];
}

/** `samples` may be empty where `first` is a given mask. */
export async function correctByModel(
  scene: Scene,
  first: VesselShape,
  samples: Curve,
  settings: PetSettings & { isMaskGiven: boolean },
): Promise<ModelFit> {
  const { isMaskGiven, isBloodDecayStated, radionuclide } = settings;
  const readings = await readStretches(scene, first);
  const areaError = isMaskGiven ? MASK_DIAMETER_ERROR_MM / first.radiusMm : UNKNOWN_AREA_ERROR;
  const fitTo = (blood: Curve): InputFit => fitInput(readings, scene, blood, areaError);
  const fit = fitTo(samples);
  if (!isBloodDecayStated && radionuclide) requireDecayCorrected(samples, fit, fitTo, radionuclide);
  const hasSamples = samples.values.length > 0;
  const warnings = hasSamples ? [...checkMisfit(fit.sampleMisfit), ...checkDiameter(first, fit, isMaskGiven)] : [];
  const shape = first.tubes ? await fitTubes(scene, widened(first.tubes, fit.gain), first.fwhmMm, "radius", 0) : first;
  const wholeBlood = frameMeans(fit.wholeBlood, scene);
  const [kiError, ...wholeBloodErrors] = fit.errorsOf((curve) => {
    const means = frameMeans(curve, scene);
    return [relativeKi(wholeBlood, means, scene, settings.tStarMinutes), ...means];
  });
  warnings.push(...checkKiError(kiError, hasSamples, scene), ...checkResolution(shape.fwhmMm, settings));
  if (hasSamples && fit.gainError > DOUBTFUL_PEAK_ERROR) {
    warnings.push(
      `The samples fix the input's peak only to ±${percent(fit.gainError)}, as blood differs little from the tissue around it ` +
        "at their times. Rate constants suffer more than Ki. A sample soon after 10 min helps most.",
    );
  }
  if (fit.imageMisfit > DOUBTFUL_IMAGE_MISFIT) {
    warnings.push(
      "The fitted input follows the carotids poorly. Compare it with the readings in the report, and check for motion.",
    );
  }
  const wholeBloodReadings = readings.excess.map((value, frame) => value / fit.gain + readings.background[frame]);
  return { shape, curve: fit.wholeBlood, wholeBlood, wholeBloodErrors, wholeBloodReadings, kiError, warnings };
}
