import { range } from "d3-array";
import type { SharedFloats, SharedInts, Workspace } from "../../compute/workspace.ts";
import type { Camera } from "../../core/camera.ts";
import { InputError } from "../../core/errors.ts";
import { FWHM_PER_SIGMA } from "../../core/units.ts";
import { ENERGY_STEPS, LOWEST_KEV, STEPS_PER_KEV } from "./materials.ts";

/** Lower and upper limits. One window may sum several ranges. */
export type WindowKeV = [number, number][];

export const DEFAULT_CRYSTAL_MM: number = 9.525;
export const DEFAULT_ENERGY_RESOLUTION_PERCENT: number = 10;
const RESOLUTION_STATED_AT_KEV = 140.5;
/** Glass that stands for the light guide and the photomultipliers. */
const BACKING_MM = 50;
/** A response that does not widen with distance is given this slope, which adds 0.4 mm of σ in 400 mm. */
const LEAST_SIGMA_SLOPE = 0.001;
const CORE_SIGMAS = 4.5;
/** In hole diameters per hole length. No straight path clears the lead beyond 1.155. */
const CORE_SLOPE = 1.5;

export interface Head {
  /** A `Head` record. */
  record: SharedInts;
  /** Photons that arrive within this slope of the holes make up the core of the response. */
  coreSlope: number;
  /** Whether any photon can arrive from outside the core. */
  hasTail: boolean;
  intrinsicSigmaMm: number;
  /** The σ of a measured energy is this times its square root. */
  energySigmaAtOneKeV: number;
}

/** A measured `psf` comes before the collimator's dimensions, as in the analytic projector. */
export function createHead(workspace: Workspace, camera: Camera, isIdeal: boolean): Head {
  const {
    psf,
    collimator,
    crystalThicknessMm = DEFAULT_CRYSTAL_MM,
    energyResolutionPercent = DEFAULT_ENERGY_RESOLUTION_PERCENT,
  } = camera;
  const crystal = { crystalMm: crystalThicknessMm, backingMm: isIdeal ? 0 : BACKING_MM };
  const energySigmaAtOneKeV = ((energyResolutionPercent / 100) * Math.sqrt(RESOLUTION_STATED_AT_KEV)) / FWHM_PER_SIGMA;
  if (psf) {
    const gaussianSlope = Math.max(psf.sigmaSlope, LEAST_SIGMA_SLOPE);
    const record = workspace.records("Head", {
      lengthMm: psf.sigmaAtFaceMm / gaussianSlope,
      holeMm: 0,
      pitchMm: 0,
      gaussianSlope,
      ...crystal,
    });
    return { record, coreSlope: CORE_SIGMAS * gaussianSlope, hasTail: false, intrinsicSigmaMm: 0, energySigmaAtOneKeV };
  }
  if (!collimator) throw new InputError("Monte Carlo needs a camera with a collimator or a psf: give --camera.");
  const { holeLengthMm: lengthMm, holeDiameterMm: holeMm, septalThicknessMm } = collimator;
  return {
    record: workspace.records("Head", {
      lengthMm,
      holeMm,
      pitchMm: holeMm + septalThicknessMm,
      gaussianSlope: 0,
      ...crystal,
    }),
    coreSlope: (CORE_SLOPE * holeMm) / lengthMm,
    hasTail: !isIdeal,
    intrinsicSigmaMm: (camera.intrinsicFwhmMm ?? 0) / FWHM_PER_SIGMA,
    energySigmaAtOneKeV,
  };
}

const SIGMAS_TO_FOLLOW = 3.5;

/** Fewer than 3 in 10,000 photons of this energy are blurred up into a window. */
export function cutoffKeV({ energySigmaAtOneKeV }: Head, windows: WindowKeV[]): number {
  const lowestKeV = Math.min(...windows.flat(2));
  return Math.max(LOWEST_KEV, lowestKeV - SIGMAS_TO_FOLLOW * energySigmaAtOneKeV * Math.sqrt(lowestKeV));
}

/** Simpson's rule, good to 1e-6. */
function normalProbability(fromSigmas: number, toSigmas: number): number {
  const [low, high] = [Math.max(-6, fromSigmas), Math.min(6, toSigmas)];
  const intervals = 64;
  let total = 0;
  for (let node = 0; node <= intervals && low < high; node++) {
    const weight = node % intervals === 0 ? 1 : 2 + 2 * (node % 2);
    total += weight * Math.exp(-((low + ((high - low) * node) / intervals) ** 2) / 2);
  }
  return (total * Math.max(0, high - low)) / (3 * intervals * Math.sqrt(2 * Math.PI));
}

/** Per window and energy step: the chance that such a deposit in the crystal is counted. */
export function windowAcceptance(
  workspace: Workspace,
  { energySigmaAtOneKeV }: Head,
  windows: WindowKeV[],
): SharedFloats {
  const acceptance = workspace.floats(windows.length * ENERGY_STEPS);
  for (const [window, rangesKeV] of windows.entries()) {
    for (const step of range(1, ENERGY_STEPS)) {
      const keV = step / STEPS_PER_KEV;
      const sigma = energySigmaAtOneKeV * Math.sqrt(keV);
      for (const [low, high] of rangesKeV) {
        acceptance[window * ENERGY_STEPS + step] += normalProbability((low - keV) / sigma, (high - keV) / sigma);
      }
    }
  }
  return acceptance;
}
