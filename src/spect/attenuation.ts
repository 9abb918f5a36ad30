import { quantile } from "d3-array";
import { attenuationPerCm } from "../core/attenuation-coefficients.ts";
import { averageOnto } from "../core/average.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import {
  boundsMm,
  emptyVolume,
  type Grid,
  transformPoint,
  type Volume,
  type VoxelArray,
  voxelSizeMm,
} from "../core/grid.ts";
import type { PatientImage } from "../formats/image-facts.ts";
import type { Attenuation } from "./study.ts";

/** Cortical bone reads about 1340 HU at 120 kVp, as it would in a beam of this one energy. */
const CT_ENERGY_AT_120_KVP_KEV = 76.5;
/** An empirical power law for how that energy follows the tube voltage. */
const CT_ENERGY_EXPONENT = 0.6;
/** Noise in air, once clipped at zero, would add up to a haze that attenuates. */
const AIR_BELOW_HU = -975;
/** Used for the range check where the photopeak is unknown. */
export const USUAL_PHOTOPEAK_KEV: number = 140.5;
const USUAL_KVP = 120;
/** Tissue over water. Broad-beam values (0.78) and acrylic (1.13) pass; a PET map (0.62 for Tc-99m, 0.71 for Lu-177) does not. */
const TISSUE_OVER_WATER = { atPhotopeak: [0.75, 1.33], atUnknownEnergy: [0.25, 3] };
const SAMPLE_COUNT = 20_000;

/** Bilinear: air to water up to 0 HU, and water to bone above. Padding below air counts as air. */
export function hounsfieldToMu(photopeakKeV: number, kVp: number = USUAL_KVP): (hounsfield: number) => number {
  const ctKeV = CT_ENERGY_AT_120_KVP_KEV * (requireInRange("The CT's kVp", kVp, 60, 160) / 120) ** CT_ENERGY_EXPONENT;
  const boneHounsfield = 1000 * (attenuationPerCm("bone", ctKeV) / attenuationPerCm("water", ctKeV) - 1);
  const water = attenuationPerCm("water", photopeakKeV);
  const boneSlope = (attenuationPerCm("bone", photopeakKeV) - water) / boneHounsfield;
  return (hounsfield) =>
    hounsfield > 0 ? water + boneSlope * hounsfield : hounsfield > AIR_BELOW_HU ? water * (1 + hounsfield / 1000) : 0;
}

/** Steps by the golden ratio, which falls in with no row length. */
function sampleOf(data: VoxelArray): number[] {
  return Array.from(
    { length: SAMPLE_COUNT },
    (_, index) => data[Math.floor((((index * (Math.sqrt(5) - 1)) / 2) % 1) * data.length)],
  );
}

function checkHounsfield(ct: Volume<VoxelArray>): void {
  const sample = sampleOf(ct.data);
  if (!sample.some((value) => value < -500)) {
    throw new InputError(
      "The CT holds no air near −1000 HU, so it is not in Hounsfield units. Give an attenuation map with --mu.",
    );
  }
}

function checkMu(mu: Volume<VoxelArray>, photopeakKeV: number | undefined, warnings: string[]): void {
  const sample = sampleOf(mu.data);
  if (sample.some((value) => value < -10))
    throw new InputError("The attenuation map holds large negative values. If it is a CT, give it with --ct.");
  const dense =
    quantile(
      sample.filter((value) => value > 0),
      0.98,
    ) ?? 0;
  const typical =
    quantile(
      sample.filter((value) => value > dense / 3),
      0.6,
    ) ?? 0;
  const water = attenuationPerCm("water", photopeakKeV ?? USUAL_PHOTOPEAK_KEV);
  const comparison = `Tissue in the attenuation map is about ${formatNumber(typical)}, where water is ${formatNumber(water)}/cm`;
  const [lowest, highest] = photopeakKeV ? TISSUE_OVER_WATER.atPhotopeak : TISSUE_OVER_WATER.atUnknownEnergy;
  if (typical < lowest * water || typical > highest * water)
    throw new InputError(`${comparison}. The map must be in 1/cm at the photopeak.`);
  if (photopeakKeV && Math.abs(typical / water - 1) > 0.1)
    warnings.push(`${comparison} at ${photopeakKeV} keV. Was it made for another energy?`);
}

export function attenuationSource(attenuation: Attenuation): PatientImage | undefined {
  if (attenuation === "none") return undefined;
  return "mu" in attenuation ? attenuation.mu : attenuation.ct;
}

/** In kVp. Undefined where there is no CT. */
export function tubeVoltage(attenuation: Attenuation): number | undefined {
  if (attenuation === "none" || !("ct" in attenuation)) return undefined;
  return attenuation.kVp ?? attenuation.ct.kVp ?? USUAL_KVP;
}

/** The slices of `grid` that lie wholly within the source's length, from `first` up to `end`. */
export function coveredSlices(source: Grid, grid: Grid): { first: number; end: number } {
  const { lowMm, highMm } = boundsMm(source);
  const [startMm, sliceMm] = [transformPoint(grid.affine, [0, 0, -0.5])[2], voxelSizeMm(grid)[2]];
  const tolerance = 0.01;
  return {
    first: Math.max(0, Math.ceil((lowMm[2] - startMm) / sliceMm - tolerance)),
    end: Math.min(grid.shape[2], Math.floor((highMm[2] - startMm) / sliceMm + tolerance)),
  };
}

/** Checks that the values can be what they are said to be, and returns their conversion to µ in 1/cm. */
export function attenuationConverter(
  attenuation: Attenuation,
  photopeakKeV: number | undefined,
  warnings: string[],
): (value: number) => number {
  if (attenuation === "none") {
    warnings.push("Attenuation is not corrected. In a patient, results read far too low: about 70% in a thorax.");
    return () => 0;
  }
  if ("mu" in attenuation) {
    checkMu(attenuation.mu, photopeakKeV, warnings);
    return (mu) => Math.max(0, mu) || 0;
  }
  if (!photopeakKeV)
    throw new InputError(
      "A CT can be turned into attenuation only at a known energy: give --window KEV or the camera's photopeakKeV.",
    );
  checkHounsfield(attenuation.ct);
  return hounsfieldToMu(photopeakKeV, tubeVoltage(attenuation));
}

/** µ in 1/cm on `grid`. Past the source's ends its last whole slice is repeated, which is nearer the truth than air. */
export function attenuationOnGrid(
  source: Volume<VoxelArray> | undefined,
  toMu: (value: number) => number,
  grid: Grid,
): Volume {
  if (!source) return emptyVolume(grid);
  const { first, end } = coveredSlices(source, grid);
  const mu = averageOnto(source, grid, toMu);
  if (end <= first || !mu.data.some((value) => value > 0)) {
    throw new InputError(
      "The CT or attenuation map has no tissue in the SPECT field of view. Both must be in the same patient coordinates.",
    );
  }
  const sliceLength = grid.shape[0] * grid.shape[1];
  for (let slice = 0; slice < grid.shape[2]; slice++) {
    const nearest = Math.min(end - 1, Math.max(first, slice));
    if (nearest !== slice) mu.data.copyWithin(slice * sliceLength, nearest * sliceLength, (nearest + 1) * sliceLength);
  }
  return mu;
}
