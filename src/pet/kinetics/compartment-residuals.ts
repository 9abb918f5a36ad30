import type { FrameTimes } from "../../core/dynamic-scan.ts";
import type { CompartmentModel } from "../../core/kinetic-models.ts";
import { differenceStep } from "../../core/least-squares.ts";
import { type BloodInput, type Exponential, impulseResponse, type RateConstants } from "./compartments.ts";
import { MODEL_RATES } from "./estimates.ts";
import { FrameReader, type FrameSampling } from "./input-curve.ts";

export type Parameters = RateConstants & { vb: number; delaySeconds: number };

/** One curve to fit, with every default filled in. */
export interface CompartmentProblem {
  model: CompartmentModel;
  tissue: number[];
  input: BloodInput;
  frames: FrameTimes;
  rootWeights: number[];
  vb: number | "fit";
  delaySeconds: number | "fit";
  sampling: FrameSampling;
}

const DELAY_STEP_SECONDS = 1e-3;

/** Adds scale·addend to `total`. */
function addScaled(total: number[], scale: number, addend: number[]): void {
  for (let frame = 0; frame < total.length; frame++) total[frame] += scale * addend[frame];
}

/** Weighted residuals and their derivatives, as functions of the values of the parameters in `names`. */
export class CompartmentResiduals {
  readonly names: (keyof Parameters)[];
  private readonly rateCount: number;
  /** The input at the latest delay. */
  private delayed?: { seconds: number; blood: number[]; convolve: (ratePerMin: number) => number[] };
  /** The derivatives are nearly always wanted where the residuals were last taken. */
  private latest?: { values: number[]; convolutions: number[][] };

  constructor(private readonly problem: CompartmentProblem) {
    const fitted = (["vb", "delaySeconds"] as const).filter((name) => problem[name] === "fit");
    this.names = [...MODEL_RATES[problem.model], ...fitted];
    this.rateCount = MODEL_RATES[problem.model].length;
  }

  unpack(values: number[]): Parameters {
    const { vb, delaySeconds } = this.problem;
    return {
      k1: values[0],
      k2: values[1],
      k3: this.rateCount > 2 ? values[2] : undefined,
      k4: this.rateCount > 3 ? values[3] : undefined,
      vb: vb === "fit" ? values[this.rateCount] : vb,
      delaySeconds: delaySeconds === "fit" ? values[values.length - 1] : delaySeconds,
    };
  }

  residuals(values: number[]): number[] {
    const parameters = this.unpack(values);
    const { blood } = this.inputAt(parameters.delaySeconds);
    const terms = impulseResponse(parameters);
    const convolutions = this.convolutionsAt(values, terms, parameters.delaySeconds);
    const misfit = this.problem.tissue.map((measured, frame) => parameters.vb * blood[frame] - measured);
    for (let term = 0; term < terms.length; term++) {
      addScaled(misfit, (1 - parameters.vb) * terms[term].amplitude, convolutions[term]);
    }
    return this.weigh(misfit);
  }

  /** By the chain rule through the exponentials, so each needs one more convolution however many rates there are. */
  jacobian(values: number[], residuals: number[]): number[][] {
    const parameters = this.unpack(values);
    const { blood, convolve } = this.inputAt(parameters.delaySeconds);
    const terms = impulseResponse(parameters);
    const convolutions = this.convolutionsAt(values, terms, parameters.delaySeconds);
    const rateEffects = terms.map(({ ratePerMin }, term) => {
      const effect = convolve(ratePerMin + differenceStep(ratePerMin));
      addScaled(effect, -1, convolutions[term]);
      return effect;
    });
    return this.names.map((name, index) => {
      const step = name === "delaySeconds" ? DELAY_STEP_SECONDS : differenceStep(values[index]);
      const movedValues = values.slice();
      movedValues[index] += step;
      if (name === "delaySeconds") {
        return this.residuals(movedValues).map((value, frame) => (value - residuals[frame]) / step);
      }
      const moved = this.unpack(movedValues);
      const movedTerms = impulseResponse(moved);
      const column = blood.slice().fill(0);
      addScaled(column, (moved.vb - parameters.vb) / step, blood);
      for (let term = 0; term < terms.length; term++) {
        const { amplitude, ratePerMin } = terms[term];
        const scaled = (1 - parameters.vb) * amplitude;
        const rateSteps = (movedTerms[term].ratePerMin - ratePerMin) / differenceStep(ratePerMin);
        addScaled(column, ((1 - moved.vb) * movedTerms[term].amplitude - scaled) / step, convolutions[term]);
        addScaled(column, (scaled * rateSteps) / step, rateEffects[term]);
      }
      return this.weigh(column);
    });
  }

  private weigh(byFrame: number[]): number[] {
    const { rootWeights } = this.problem;
    for (let frame = 0; frame < byFrame.length; frame++) byFrame[frame] *= rootWeights[frame];
    return byFrame;
  }

  private inputAt(seconds: number): NonNullable<CompartmentResiduals["delayed"]> {
    if (this.delayed?.seconds !== seconds) {
      const { input, frames, sampling } = this.problem;
      const reader = new FrameReader(frames, sampling, seconds);
      const blood = reader.values(input.wholeBlood ?? input.plasma);
      this.delayed = { seconds, blood, convolve: reader.convolver(input.plasma) };
    }
    return this.delayed;
  }

  private convolutionsAt(values: number[], terms: Exponential[], delaySeconds: number): number[][] {
    if (this.latest?.values !== values) {
      const { convolve } = this.inputAt(delaySeconds);
      this.latest = { values, convolutions: terms.map(({ ratePerMin }) => convolve(ratePerMin)) };
    }
    return this.latest.convolutions;
  }
}
