import { type DynamicScan, frameEndSeconds } from "../core/dynamic-scan.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { type Grid, type Vec3, vec3, voxelCount } from "../core/grid.ts";
import { MG_PER_DL_PER_MMOL_PER_L, SECONDS_PER_DAY } from "../core/units.ts";
import { inputTStarMinutes, type ModelChoices, type ModelSettings, modelSettings } from "./brain-model.ts";
import { firstFrameFrom } from "./kinetics/patlak.ts";
import { CORRECTION_NAMES, type Correction, SEGMENTATION_NAMES, type Segmentation } from "./methods.ts";

export interface PetChoices extends ModelChoices {
  /** Default: "vessel". */
  segmentation?: Segmentation;
  /** Default: "model". */
  correction?: Correction;
  /** The resolution along the patient's x, y and z. Default: 6 mm, from which the vessel model finds its own. */
  fwhmMm?: Vec3;
  /** Carotids are taken only from above this patient z. Default: the lowest slice. */
  lowerBoundMm?: number;
  /** Without it there is no CMRglc. */
  glucoseMmolPerL?: number;
  /** Default: 0.65. */
  lumpedConstant?: number;
  /** Plasma over whole blood. Default: from the samples, or else 1.1 for FDG. */
  plasmaRatio?: number;
  /** The unchanged tracer's share of plasma activity, if constant. Default: from the samples, or else 1 for FDG. */
  parentFraction?: number;
  /** Default: what the scan says. */
  tracer?: string;
  radionuclide?: string;
  /** False where each sample is the activity at its own time. Default: true, as BIDS prescribes, unless the image belies it. */
  isBloodDecayCorrected?: boolean;
  /** Scanner over well counter, which multiplies the blood. Default: 1. */
  calibration?: number;
  /** False measures head motion, but leaves the frames as they are. Default: true. */
  isMotionCorrected?: boolean;
  /** Partial-volume correction of the regions. "gtm" needs `fwhmMm`. Default: "none". */
  brainCorrection?: "gtm" | "none";
}

type Defaulted =
  | "segmentation"
  | "correction"
  | "fwhmMm"
  | "isMotionCorrected"
  | "brainCorrection"
  | "lumpedConstant"
  | "tracer"
  | "isBloodDecayCorrected";
export type PetSettings = Omit<PetChoices, keyof ModelChoices> &
  Required<Pick<PetChoices, Defaulted>> & {
    tStarMinutes: number;
    isFwhmGiven: boolean;
    isBloodDecayStated: boolean;
    /** For any fit but a plain Patlak line. */
    fit?: ModelSettings;
  };

const FEWEST_FRAMES = 6;
const SCAN_SECONDS = { shortest: 150, longest: SECONDS_PER_DAY };
/** A long-axis scanner's 440 × 440 × 645 fits. */
const MOST_FRAME_VOXELS = 2 ** 27;
const DEFAULT_FWHM_MM = 6;
const DEFAULT_LUMPED_CONSTANT = 0.65;
const GLUCOSE_MMOL_PER_L = { lowest: 1, highest: 30 };

/** "[18F]FDG" and "Fluorodeoxyglucose" are; the galactose analogue FDGal and the transporter tracer Me-4FDG are not. */
export function isFdg(tracer: string): boolean {
  return /(?<!me4)fdg(?!al)|deoxy.*glucose/.test(tracer.toLowerCase().replace(/[^a-z0-9]/g, ""));
}

function requireDynamic(scan: DynamicScan): void {
  const frameCount = scan.frameStartSeconds.length;
  if (frameCount < FEWEST_FRAMES) {
    throw new InputError(
      `The scan has ${frameCount} frames. It must be dynamic from the injection on, with at least ${FEWEST_FRAMES}.`,
    );
  }
  const seconds = Math.max(...frameEndSeconds(scan)) - scan.frameStartSeconds[0];
  if (seconds < SCAN_SECONDS.shortest || seconds > SCAN_SECONDS.longest) {
    throw new InputError(
      `The scan lasts ${formatNumber(seconds)} s, which cannot be right. Frame times must be in seconds.`,
    );
  }
  requireInRange("The number of voxels in a frame", voxelCount(scan), 1, MOST_FRAME_VOXELS);
}

function requireOneOf<Name extends string>(what: string, name: Name, names: readonly Name[]): Name {
  if (!names.includes(name)) throw new InputError(`The ${what} is "${name}", but must be one of ${names.join(", ")}.`);
  return name;
}

function checkGlucose(glucose: number): void {
  if (glucose > GLUCOSE_MMOL_PER_L.highest) {
    const converted = (glucose / MG_PER_DL_PER_MMOL_PER_L).toFixed(2);
    throw new InputError(
      `A glucose of ${glucose} looks like mg/dL. Give it in mmol/L: ${glucose} mg/dL is ${converted}.`,
    );
  }
  requireInRange("The glucose in mmol/L", glucose, GLUCOSE_MMOL_PER_L.lowest, GLUCOSE_MMOL_PER_L.highest);
}

/** Fills in the defaults, and refuses what can be refused before any frame is read. */
export function resolveSettings(scan: DynamicScan, choices: PetChoices): PetSettings {
  const { glucoseMmolPerL, plasmaRatio, parentFraction, lowerBoundMm, tracer = scan.tracer } = choices;
  requireDynamic(scan);
  if (!tracer?.trim()) throw new InputError("The scan does not name its tracer. Give --tracer, such as --tracer FDG.");
  if (glucoseMmolPerL !== undefined) checkGlucose(glucoseMmolPerL);
  const tStarMinutes = requireInRange("t* in minutes", inputTStarMinutes(scan, choices), 1, 600);
  firstFrameFrom(scan, tStarMinutes);
  if (choices.brainCorrection === "gtm" && !choices.fwhmMm) {
    throw new InputError("--brain-correction gtm needs the image's resolution in the brain. Give --fwhm.");
  }
  return {
    segmentation: requireOneOf("segmentation", choices.segmentation ?? "vessel", SEGMENTATION_NAMES),
    correction: requireOneOf("correction", choices.correction ?? "model", CORRECTION_NAMES),
    fwhmMm: vec3((axis) => requireInRange("The FWHM in mm", choices.fwhmMm?.[axis] ?? DEFAULT_FWHM_MM, 1, 15)),
    isFwhmGiven: choices.fwhmMm !== undefined,
    lowerBoundMm,
    tStarMinutes,
    glucoseMmolPerL,
    lumpedConstant: requireInRange("The lumped constant", choices.lumpedConstant ?? DEFAULT_LUMPED_CONSTANT, 0.2, 2),
    plasmaRatio,
    parentFraction,
    tracer,
    radionuclide: choices.radionuclide ?? scan.radionuclide ?? (isFdg(tracer) ? "F-18" : undefined),
    isBloodDecayCorrected: choices.isBloodDecayCorrected ?? true,
    isBloodDecayStated: choices.isBloodDecayCorrected !== undefined,
    calibration: choices.calibration,
    isMotionCorrected: choices.isMotionCorrected ?? true,
    brainCorrection: requireOneOf("brain correction", choices.brainCorrection ?? "none", ["gtm", "none"]),
    fit: modelSettings(choices),
  };
}

/** A resolution given along the patient's axes, along a grid's own. */
export function fwhmAlongGrid({ affine }: Grid, fwhmMm: Vec3): Vec3 {
  return vec3((axis) => {
    const step = vec3((row) => affine[row][axis]);
    return Math.hypot(...step.map((length, row) => length * fwhmMm[row])) / Math.hypot(...step);
  });
}
