import type { Curve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import type { Vec3, Volume } from "../core/grid.ts";
import type { ResultsHeader } from "../core/results.ts";
import type { ArterialComparison } from "./arterial-reference.ts";
import type { BloodModel } from "./blood-model.ts";
import type { Mask } from "./carotids/find-vessels.ts";
import type { PatlakWeights } from "./kinetics/patlak.ts";
import type { PetSettings } from "./settings.ts";

export interface Uptake {
  /** mL/cm³/min. */
  ki: number;
  /** µmol/100 cm³/min. Only for FDG with a glucose value. */
  cmrglc?: number;
  /** Of Patlak's line, mL/cm³. */
  intercept: number;
}

export interface RegionResult extends Uptake {
  label: number;
  name: string;
  volumeMl: number;
  /** The same with the arterial curve as the input, where one was given. */
  arterial?: Uptake;
  frameMeans: number[];
}

/** Activities are Bq/mL, corrected for decay to the injection, from which all times count. */
export interface PetResults
  extends ResultsHeader<
      PetSettings & { plasmaRatioSource: BloodModel["plasmaRatioSource"]; isVesselMaskGiven: boolean }
    >,
    FrameTimes {
  input: {
    /** The corrected input: unchanged tracer in plasma. */
    frameMeans: number[];
    wholeBloodFrameMeans: number[];
    /** In each frame, for a tracer with metabolites. */
    parentFractions?: number[];
    /** Chen's r and s, and the standard error that they give every Ki, as a share of it. */
    recovery?: number;
    spillIn?: number;
    kiError?: number;
    /** The whole-blood samples, measured or derived from plasma. */
    samples?: Curve;
  };
  /** Where the blood table is a full arterial curve. */
  arterial?: ArterialComparison;
  bolus: { startSeconds: number; endSeconds: number };
  /** `leadSeconds` is how much earlier the carotids fill than the veins. */
  carotids: { volumeMl: number; leadSeconds?: number; frameMeans: number[]; tissueFrameMeans: number[] };
  veins: { volumeMl: number; frameMeans?: number[] };
  regions: RegionResult[];
}

export interface PetQuantification {
  results: PetResults;
  carotids: Mask;
  veins: Mask;
  ki: Volume;
  cmrglc?: Volume;
  /** The mean of the bolus frames, on voxels of about 2 mm. */
  earlyImage: Volume;
  headCentreMm: Vec3;
  patlak: PatlakWeights;
}
