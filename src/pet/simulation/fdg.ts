import { range } from "d3-array";
import { randomUniform } from "d3-random";
import { type Curve, mapCurve } from "../../core/curve.ts";
import type { Random } from "../../core/random.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { HEAD_STRUCTURES, type TissueClass } from "../../phantoms/head/structures.ts";
import { type RateConstants, tissueCurve } from "../kinetics/compartments.ts";
import { convolveAt, FrameReader, type FrameSampling } from "../kinetics/input-curve.ts";
import { LAST_SAMPLE_MINUTES, PAPER_FRAMES, type PetSimulationSettings } from "./options.ts";

/** One subject's FDG, in Bq/mL corrected for decay to the injection. */
export interface FdgKinetics {
  plasma: Curve;
  /** In the arteries. */
  wholeBlood: Curve;
  /** For each of `HEAD_STRUCTURES`. */
  tissues: (Required<Omit<RateConstants, "k4">> & { vb: number })[];
  sampling: FrameSampling;
  /** A value for each frame. */
  frameValues: { structures: number[][]; plasma: number[]; arteries: number[]; veins: number[] };
}

/** Feng's input: (A₁t − A₂ − A₃)·exp(−λ₁t) + A₂·exp(−λ₂t) + A₃·exp(−λ₃t), with t in minutes from its arrival. */
const FENG = { amplitudes: [851.1, 21.88, 20.81], ratesPerMin: [4.134, 0.1191, 0.0104] };
/** Gives a peak near 55 kBq/mL, for 140 MBq. */
const BQ_PER_ML_PER_FENG_UNIT = 550;
const TYPICAL_TISSUES: Record<TissueClass, FdgKinetics["tissues"][number]> = {
  grey: { k1: 0.102, k2: 0.13, k3: 0.062, vb: 0.05 },
  white: { k1: 0.054, k2: 0.109, k3: 0.045, vb: 0.025 },
  soft: { k1: 0.022, k2: 0.15, k3: 0.009, vb: 0.02 },
};
/** Parameters are drawn evenly within these fractions of their typical values. */
const SPREAD = { input: 0.15, tissueClass: 0.12, structure: 0.08 };
/** Blood reaches the sinuses after a delay and an exponential spread, 7 s in all. */
const TRANSIT_SECONDS = { delay: 5, dispersion: 2 };
/** Close enough that straight lines between them follow the bolus. */
const CURVE_SECONDS = [...range(0, 360), ...range(360, LAST_SAMPLE_MINUTES * SECONDS_PER_MINUTE + 1, 20)];

type Vary = (typical: number, spread: number) => number;

function plasmaInput(arrivalSeconds: number, vary: Vary): Curve {
  const [[a1, a2, a3], [rate1, rate2, rate3]] = [FENG.amplitudes, FENG.ratesPerMin].map((values) =>
    values.map((value) => vary(value, SPREAD.input)),
  );
  const values = CURVE_SECONDS.map((seconds) => {
    const t = (seconds - arrivalSeconds) / SECONDS_PER_MINUTE;
    if (t <= 0) return 0;
    const feng = (a1 * t - a2 - a3) * Math.exp(-rate1 * t) + a2 * Math.exp(-rate2 * t) + a3 * Math.exp(-rate3 * t);
    return BQ_PER_ML_PER_FENG_UNIT * feng;
  });
  return { timesSeconds: [...CURVE_SECONDS], values };
}

/**
 * Structures differ in K₁ and k₃, but those of a class share k₂ + k₃. All curves are then sums of the same six, and
 * six projections make every frame.
 */
function drawTissues(vary: Vary): FdgKinetics["tissues"] {
  const classes = new Map(
    Object.entries(TYPICAL_TISSUES).map(([name, { k1, k2, k3 }]) => [
      name,
      [k1, k2, k3].map((rate) => vary(rate, SPREAD.tissueClass)),
    ]),
  );
  return HEAD_STRUCTURES.map(({ tissue, uptake }) => {
    const [k1, k2, k3] = classes.get(tissue) as number[];
    const ownK3 = vary(k3, SPREAD.structure);
    const vb = TYPICAL_TISSUES[tissue].vb * uptake;
    return { k1: vary(k1 * uptake, SPREAD.structure), k2: k2 + k3 - ownK3, k3: ownK3, vb };
  });
}

function venousBlood(arterial: Curve): Curve {
  const ratePerMin = SECONDS_PER_MINUTE / TRANSIT_SECONDS.dispersion;
  const convolved = convolveAt(arterial, ratePerMin, arterial.timesSeconds);
  return {
    timesSeconds: arterial.timesSeconds.map((seconds) => seconds + TRANSIT_SECONDS.delay),
    values: convolved.map((value) => ratePerMin * value),
  };
}

export function fdgKinetics(settings: PetSimulationSettings, random: Random): FdgKinetics {
  const either = randomUniform.source(random)(-1, 1);
  const vary: Vary = (typical, spread) => typical * (1 + spread * either());
  const plasma = plasmaInput(settings.bolusArrivalSeconds, vary);
  const wholeBlood = mapCurve(plasma, (value) => value / settings.plasmaRatio);
  const tissues = drawTissues(vary);
  const sampling = settings.pointSamples ? "middle" : "mean";
  const reader = new FrameReader(PAPER_FRAMES, sampling);
  const frameValues = {
    structures: tissues.map((rates) =>
      tissueCurve(rates, { plasma, wholeBlood }, PAPER_FRAMES, { vb: rates.vb, sampling }),
    ),
    plasma: reader.values(plasma),
    arteries: reader.values(wholeBlood),
    veins: reader.values(venousBlood(wholeBlood)),
  };
  return { plasma, wholeBlood, tissues, sampling, frameValues };
}
