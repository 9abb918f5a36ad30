// With its exponential rates fixed, a compartment model is linear in its amplitudes and in vB. Trying a grid of rates
// therefore searches the whole model: coarsely for the starts of a regional fit, finely for a voxel map.

import type { CompartmentModel } from "../../core/kinetic-models.ts";
import { dot } from "../../core/small-matrix.ts";
import type { BloodInput, RateConstants } from "./compartments.ts";
import type { FrameReader } from "./input-curve.ts";

export const HIGHEST_VB: number = 0.6;

export interface BasisFunction {
  ratePerMin: number;
  /** The input convolved with exp(−rate·t), weighted, clear of the blood term where vB is fitted, and of unit length. */
  shape: number[];
  /** Its length before that scaling. */
  length: number;
  /** How much of the blood term was taken out of it. */
  bloodShare: number;
}

/** One or two basis functions, by index. A lone function has `slow` equal to `fast` and an `inverseSine` of zero. */
export interface Candidate {
  fast: number;
  slow: number;
  /** Of the angle between the two shapes. */
  cosine: number;
  inverseSine: number;
}

export interface Basis {
  model: CompartmentModel;
  functions: BasisFunction[];
  candidates: Candidate[];
  /** Weighted whole blood. */
  blood: number[];
  bloodSquared: number;
  vb: number | "fit";
}

export interface BasisOptions {
  /** Square roots of the frames' weights. */
  rootWeights: number[];
  vb: number | "fit";
  ratesPerMin: number[];
  /** Whether two rates, the faster first, are tried together. Default: always. */
  isPair?: (fast: number, slow: number) => boolean;
}

export function logSpaced(lowest: number, highest: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => lowest * (highest / lowest) ** (index / (count - 1)));
}

/** `ratesPerMin` must rise. The irreversible model adds a rate of zero, which is the slow half of all its pairs. */
export function makeBasis(
  model: CompartmentModel,
  { plasma, wholeBlood = plasma }: BloodInput,
  reader: FrameReader,
  { rootWeights, vb, ratesPerMin, isPair = () => true }: BasisOptions,
): Basis {
  const weigh = (values: number[]): number[] => values.map((value, frame) => value * rootWeights[frame]);
  const blood = weigh(reader.values(wholeBlood));
  const bloodSquared = dot(blood, blood) || 1;
  const convolve = reader.convolver(plasma);
  const functions = (model === "2tcm-irreversible" ? [0, ...ratesPerMin] : ratesPerMin).map((ratePerMin) => {
    const convolved = weigh(convolve(ratePerMin));
    const bloodShare = vb === "fit" ? dot(convolved, blood) / bloodSquared : 0;
    const rest = convolved.map((value, frame) => value - bloodShare * blood[frame]);
    const length = Math.sqrt(dot(rest, rest)) || 1;
    return { ratePerMin, shape: rest.map((value) => value / length), length, bloodShare };
  });
  const candidates: Candidate[] = [];
  for (let fast = 0; fast < functions.length; fast++) {
    candidates.push({ fast, slow: fast, cosine: 0, inverseSine: 0 });
    const slowCount = { "1tcm": 0, "2tcm": fast, "2tcm-irreversible": Math.min(fast, 1) }[model];
    for (let slow = 0; slow < slowCount; slow++) {
      if (!isPair(functions[fast].ratePerMin, functions[slow].ratePerMin)) continue;
      const cosine = dot(functions[fast].shape, functions[slow].shape);
      if (cosine < 1 - 1e-6) candidates.push({ fast, slow, cosine, inverseSine: 1 / Math.sqrt(1 - cosine * cosine) });
    }
  }
  return { model, functions, candidates, blood, bloodSquared, vb };
}

/**
 * Inverts `impulseResponse`. The coefficients are those of the candidate's two shapes, and `bloodProduct` is the weighted
 * curve's dot product with `basis.blood`.
 */
export function candidateParameters(
  basis: Basis,
  candidate: Candidate,
  fastCoefficient: number,
  slowCoefficient: number,
  bloodProduct: number,
): RateConstants & { vb: number } {
  const [fast, slow] = [basis.functions[candidate.fast], basis.functions[candidate.slow]];
  const [a, b] = [fastCoefficient / fast.length, slowCoefficient / slow.length];
  const fittedVb = bloodProduct / basis.bloodSquared - a * fast.bloodShare - b * slow.bloodShare;
  const vb = basis.vb === "fit" ? Math.min(Math.max(fittedVb, 0), HIGHEST_VB) : basis.vb;
  const k1 = (a + b) / (1 - vb);
  const k2 = a + b > 0 ? (a * fast.ratePerMin + b * slow.ratePerMin) / (a + b) : fast.ratePerMin;
  if (basis.model === "1tcm") return { k1, k2, vb };
  // Uptake without any washout is k₂ = 0 with any k₃, and then Ki = K₁.
  if (k2 === 0) return { k1, k2, k3: basis.functions[1].ratePerMin, vb };
  const k4 = (fast.ratePerMin * slow.ratePerMin) / k2;
  const k3 = b > 0 ? Math.max(0, fast.ratePerMin + slow.ratePerMin - k2 - k4) : 0;
  return basis.model === "2tcm" ? { k1, k2, k3, k4, vb } : { k1, k2, k3, vb };
}
