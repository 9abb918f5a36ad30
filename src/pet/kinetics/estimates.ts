import type { CompartmentModel } from "../../core/kinetic-models.ts";
import type { RateConstants } from "./compartments.ts";
import type { FrameSampling } from "./input-curve.ts";

/** Each model gives some of these. */
export interface Estimates {
  /** Net influx, mL/cm³/min. */
  ki?: number;
  /** Total volume of distribution, mL/cm³. */
  vt?: number;
  /** mL/cm³/min. */
  k1?: number;
  /** These three are in 1/min. */
  k2?: number;
  k3?: number;
  k4?: number;
  /** Of Patlak's line in mL/cm³, or of Logan's in minutes. */
  intercept?: number;
  vb?: number;
  delaySeconds?: number;
}

export type EstimateName = keyof Estimates;
export type RateName = keyof RateConstants;

export const ESTIMATE_LABELS: Record<EstimateName, { symbol: string; unit?: string }> = {
  ki: { symbol: "Ki", unit: "mL/cm³/min" },
  vt: { symbol: "VT", unit: "mL/cm³" },
  k1: { symbol: "K1", unit: "mL/cm³/min" },
  k2: { symbol: "k2", unit: "1/min" },
  k3: { symbol: "k3", unit: "1/min" },
  k4: { symbol: "k4", unit: "1/min" },
  intercept: { symbol: "Intercept" },
  vb: { symbol: "vB" },
  delaySeconds: { symbol: "Delay", unit: "s" },
};

export interface FitOptions {
  /** The fraction of the region that is blood. Default: "fit" for compartment models, 0 for Patlak and Logan. */
  vb?: number | "fit";
  /** A positive delay moves the input later. Default: "fit" for compartment models, 0 for Patlak and Logan. */
  delaySeconds?: number | "fit";
  /** Patlak and Logan use the frames whose middle is at or after this time. Default: 15. */
  tStarMinutes?: number | "auto";
  /** One for each frame, in proportion to 1/variance. Patlak's and Logan's lines are unweighted. Default: equal. */
  weights?: number[];
  /** Default: "middle". */
  sampling?: FrameSampling;
  /** How many starting points a compartment fit is refined from. Default: 4. */
  starts?: number;
  /** Default: 5 for K1 and k2, 1 for k3 and k4. */
  upperBounds?: Partial<RateConstants>;
}

export interface CurveFit extends Estimates {
  /** Of what was fitted, and of what follows from that. None where the data cannot give one. */
  standardErrors: Estimates;
  /** The estimates that ended on a bound. */
  atBound: EstimateName[];
  converged: boolean;
  /** How many frames had a say in the fit. */
  frameCount: number;
  /** Compartment models: n·ln(weighted sum of squares / n) + 2p. On one curve, the lower model is the better. */
  aic?: number;
  weightedSumOfSquares?: number;
  /** Compartment models: the model in each frame. */
  fitted?: number[];
  /** Patlak and Logan. */
  tStarMinutes?: number;
  /** The share by which the line's slope is off because the plot still bends, as a two-tissue fit judges it. */
  slopeBias?: number;
  /** Patlak and Logan: a point for each frame, and the first that the line was fitted to. */
  plot?: { x: number[]; y: number[]; firstFrame: number };
}

export const MODEL_RATES: Record<CompartmentModel, RateName[]> = {
  "1tcm": ["k1", "k2"],
  "2tcm": ["k1", "k2", "k3", "k4"],
  "2tcm-irreversible": ["k1", "k2", "k3"],
};

/** Ki = K₁k₃/(k₂ + k₃) with two tissues, and VT = K₁/k₂·(1 + k₃/k₄) where nothing is trapped for good. */
export function macroParameters({ k1, k2, k3, k4 }: RateConstants): Pick<Estimates, "ki" | "vt"> {
  if (k3 === undefined) return { vt: k1 / k2 };
  const ki = (k1 * k3) / (k2 + k3);
  return k4 === undefined ? { ki } : { ki, vt: (k1 / k2) * (1 + k3 / k4) };
}
