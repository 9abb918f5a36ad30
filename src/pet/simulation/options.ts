import { cumsum } from "d3-array";
import { type FrameTimes, frameEndSeconds } from "../../core/dynamic-scan.ts";
import { InputError, requireInRange, requireIntegerInRange } from "../../core/errors.ts";
import type { RunOptions } from "../../core/progress.ts";
import type { RigidMove } from "../../core/rigid.ts";
import { ECAT_HR_PLUS, ECAT_HR_PLUS_FWHM_MM, type PetScanner, planeCount, withImageFwhm } from "./scanner.ts";

/** The head moves once, and stays there. */
export interface HeadMovement extends RigidMove {
  atSeconds: number;
}

export interface PetSimulationSettings {
  /** Draws the head's size and pose, the vessels' paths, the kinetics and the noise. Default: 1. */
  seed: number;
  /** "full" is the paper's scanner and grid. "small" has 96 views, three segments and a 128 matrix. Default: "full". */
  size: "full" | "small";
  /** Pixels across 258.56 mm. Default: 256, or 128 when small. */
  matrix: number;
  /** Planes over the scanner's 155 mm. Odd. Default: 63. */
  slices: number;
  /** Default: 5. */
  carotidDiameterMm: number;
  /** When tracer first reaches the carotids. Default: 15. */
  bolusArrivalSeconds: number;
  /** The image's transaxial resolution near the axis. Default: 6.8, the ECAT HR+'s. */
  fwhmMm: number;
  /** Multiplies the counts. Default: 1. */
  countLevel: number;
  /** Leaves noise out of the image and the blood samples. Default: false. */
  noiseFree: boolean;
  /** Plasma over whole blood. Default: 1.1. */
  plasmaRatio: number;
  /** When venous blood is drawn. Default: 20, 30, 45 and 60. */
  sampleMinutes: number[];
  /** Reads the kinetics at the middle of each frame, as the paper does, where a scanner averages. Default: false. */
  pointSamples: boolean;
  movement?: HeadMovement;
}

export type PetSimulationOptions = Partial<PetSimulationSettings> & RunOptions;

const FRAME_SECONDS = [...Array<number>(12).fill(10), 20, 20, 150, 150, 300, 300, 300, 420, 1200, 300, 600, 300];

/** The 24 frames of the paper's clinical studies, from the injection on. */
export const PAPER_FRAMES: FrameTimes = {
  frameStartSeconds: [...cumsum([0, ...FRAME_SECONDS.slice(0, -1)])],
  frameDurationSeconds: FRAME_SECONDS,
};
export const SCAN_SECONDS: number = Math.max(...frameEndSeconds(PAPER_FRAMES));
/** Blood may be drawn a little after the scan. */
export const LAST_SAMPLE_MINUTES: number = 90;

const SIZES = {
  full: { matrix: 256, views: 144, obliqueSegments: 2, phantomVoxelMm: 1.125 },
  small: { matrix: 128, views: 96, obliqueSegments: 1, phantomVoxelMm: 2.25 },
};

function checkMovement({ atSeconds, shiftMm, rotationDegrees }: HeadMovement): void {
  requireInRange("The time of the movement in seconds", atSeconds, 0, SCAN_SECONDS);
  for (const axis of [0, 1, 2]) {
    // Any further and the head could leave the field of view.
    requireInRange("The movement's shift in mm", shiftMm[axis], -15, 15);
    requireInRange("The movement's rotation in degrees", rotationDegrees[axis], -15, 15);
  }
}

export function simulationSettings(options: PetSimulationOptions): PetSimulationSettings {
  const { size = "full", slices = planeCount(ECAT_HR_PLUS), sampleMinutes = [20, 30, 45, 60], movement } = options;
  if (!Object.hasOwn(SIZES, size)) throw new InputError(`The size is "${size}", but must be "full" or "small".`);
  if (requireIntegerInRange("The number of slices", slices, 47, 127) % 2 === 0) {
    throw new InputError(`The number of slices is ${slices}, but must be odd: n rings make 2n − 1 planes.`);
  }
  requireInRange("The number of blood samples", sampleMinutes.length, 1, 1000);
  for (const minutes of sampleMinutes) requireInRange("A sample time in minutes", minutes, 0, LAST_SAMPLE_MINUTES);
  if (movement) checkMovement(movement);
  return {
    seed: requireIntegerInRange("The seed", options.seed ?? 1, 0, 2 ** 31 - 1),
    size,
    matrix: requireIntegerInRange("The matrix size", options.matrix ?? SIZES[size].matrix, 48, 400),
    slices,
    carotidDiameterMm: requireInRange("The carotid diameter in mm", options.carotidDiameterMm ?? 5, 2, 12),
    bolusArrivalSeconds: requireInRange("The bolus arrival in seconds", options.bolusArrivalSeconds ?? 15, 0, 180),
    fwhmMm: requireInRange("The image FWHM in mm", options.fwhmMm ?? ECAT_HR_PLUS_FWHM_MM, 3, 10),
    countLevel: requireInRange("The count level", options.countLevel ?? 1, 0.001, 1000),
    noiseFree: options.noiseFree ?? false,
    plasmaRatio: requireInRange("The plasma ratio", options.plasmaRatio ?? 1.1, 0.5, 2),
    sampleMinutes: [...new Set(sampleMinutes)].sort((a, b) => a - b),
    pointSamples: options.pointSamples ?? false,
    movement,
  };
}

export function scannerFor({ size, slices, fwhmMm }: PetSimulationSettings): PetScanner {
  const { views, obliqueSegments } = SIZES[size];
  const rings = (slices + 1) / 2;
  const ringSpacingMm = (ECAT_HR_PLUS.ringSpacingMm * ECAT_HR_PLUS.rings) / rings;
  return withImageFwhm({ ...ECAT_HR_PLUS, views, obliqueSegments, rings, ringSpacingMm }, fwhmMm);
}

export function phantomVoxelMm(settings: PetSimulationSettings): number {
  return Math.min(SIZES[settings.size].phantomVoxelMm, scannerFor(settings).binMm);
}
