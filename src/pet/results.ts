import type { Curve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import type { Vec3, Volume } from "../core/grid.ts";
import type { ResultsHeader } from "../core/results.ts";
import type { ArterialComparison } from "./arterial-reference.ts";
import type { BloodModel } from "./blood-model.ts";
import type { Mask } from "./carotids/find-vessels.ts";
import type { CurveFit } from "./kinetics/estimates.ts";
import type { RegionFits } from "./kinetics/fit-regions.ts";
import type { KineticMaps } from "./kinetics/maps.ts";
import type { PatlakWeights } from "./kinetics/patlak.ts";
import type { HeadMotion } from "./motion/correct.ts";
import type { PetSettings } from "./settings.ts";

/** Patlak's `ki` and `intercept`, or else what the chosen model gives, as in `pet fit`. */
export interface Uptake extends Partial<CurveFit> {
  /** µmol/100 cm³/min. Only for FDG with a glucose value, and a model that has a Ki. */
  cmrglc?: number;
  /** With the image-derived input, those of Ki and CMRglc include the input's. */
  standardErrors?: CurveFit["standardErrors"] & { cmrglc?: number };
}

export interface RegionResult extends Uptake {
  label: number;
  name: string;
  volumeMl: number;
  /** The same with the arterial curve as the input, where one was given. */
  arterial?: Uptake;
  /** The same before the partial-volume correction. Where it is absent, the region is not corrected. */
  uncorrected?: Uptake;
  frameMeans: number[];
}

export interface CarotidSide {
  side: "left" | "right";
  diameterMm: number;
  lengthMm: number;
  /** Upwards, in patient coordinates. */
  centreLineMm: Vec3[];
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
    /** From the model. They include the doubt about the vessels' size, which moves all frames together. */
    standardErrors?: number[];
    wholeBloodFrameMeans: number[];
    /** What the model's templates read in each frame, before its curve is fitted. */
    wholeBloodReadings?: number[];
    /** The input that Ki rests on, linear between these times. Only a tracer with metabolites has fractions. */
    curve: { timesSeconds: number[]; wholeBlood: number[]; parentPlasma: number[]; parentFractions?: number[] };
    /** Chen's r and s. */
    recovery?: number;
    spillIn?: number;
    /** The standard error that the input gives every Ki, as a share of it. */
    kiError?: number;
    /** The whole-blood samples, measured or derived from plasma. */
    samples?: Curve;
  };
  /** Where the blood table is a full arterial curve. */
  arterial?: ArterialComparison;
  bolus: { startSeconds: number; endSeconds: number };
  carotids: {
    volumeMl: number;
    /** Where they were traced. */
    sides?: CarotidSide[];
    /** The resolution at the carotids, along the patient's axes. */
    fittedFwhmMm?: Vec3;
    /** How much earlier they fill than the veins. */
    leadSeconds?: number;
    frameMeans: number[];
    tissueFrameMeans: number[];
  };
  veins: { volumeMl: number; frameMeans?: number[] };
  motion: HeadMotion;
  regions: RegionResult[];
}

/** Maps are never corrected for partial volume. */
export interface BrainImages {
  /** Where the model has one. */
  ki?: Volume;
  cmrglc?: Volume;
  /** For a plain Patlak line. */
  patlak?: PatlakWeights;
  /** For any other fit. */
  otherMaps?: KineticMaps;
  fits?: RegionFits;
}

export interface PetQuantification extends BrainImages {
  results: PetResults;
  carotids: Mask;
  veins: Mask;
  /** The mean of the bolus frames, on voxels of about 2 mm. */
  earlyImage: Volume;
  headCentreMm: Vec3;
}
