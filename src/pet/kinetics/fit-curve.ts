import type { FrameTimes } from "../../core/dynamic-scan.ts";
import { InputError, requireInRange, requireIntegerInRange } from "../../core/errors.ts";
import { type CompartmentModel, isGraphical, KINETIC_MODELS, type KineticModel } from "../../core/kinetic-models.ts";
import { HIGHEST_VB } from "./basis.ts";
import { fitCompartments } from "./compartment-fit.ts";
import type { BloodInput } from "./compartments.ts";
import type { CurveFit, FitOptions } from "./estimates.ts";
import { automaticTStar, fitGraphical, requireScanFromInjection, slopeBias } from "./graphical-fit.ts";
import { DEFAULT_T_STAR_MINUTES } from "./patlak.ts";

/** With fewer, a two-tissue fit is too loose to judge a line by. */
const FEWEST_GUIDE_FRAMES = 12;

export type FitSettings = Required<Omit<FitOptions, "weights" | "upperBounds">> & Pick<FitOptions, "upperBounds">;

/** Fills in the defaults and refuses impossible values. */
export function fitSettings(model: KineticModel, options: FitOptions): FitSettings {
  if (!KINETIC_MODELS.includes(model)) throw new InputError(`The model must be one of ${KINETIC_MODELS.join(", ")}.`);
  const unlessGiven = isGraphical(model) ? 0 : "fit";
  const { vb = unlessGiven, delaySeconds = unlessGiven, tStarMinutes = DEFAULT_T_STAR_MINUTES } = options;
  const { sampling = "middle", starts = 4, upperBounds } = options;
  if (vb !== "fit") requireInRange("The blood volume, as a fraction,", vb, 0, HIGHEST_VB);
  if (delaySeconds !== "fit") requireInRange("The delay in seconds", delaySeconds, -600, 600);
  if (tStarMinutes !== "auto") requireInRange("t* in minutes", tStarMinutes, 0, 1e5);
  requireIntegerInRange("The number of starts", starts, 1, 100);
  for (const [name, bound] of Object.entries(upperBounds ?? {}))
    requireInRange(`The bound of ${name}`, bound, 1e-3, 100);
  return { vb, delaySeconds, tStarMinutes, sampling, starts, upperBounds };
}

/** Square roots of `weights`, which must suit the frames. */
export function rootsOf(weights: number[], frames: FrameTimes): number[] {
  const frameCount = frames.frameStartSeconds.length;
  if (weights.length !== frameCount)
    throw new InputError(`There are ${weights.length} weights for ${frameCount} frames.`);
  return weights.map((weight) => Math.sqrt(requireInRange("A frame's weight", weight, 0, 1e30)));
}

function fitCompleteCurve(
  tissue: number[],
  input: BloodInput,
  frames: FrameTimes,
  model: KineticModel,
  {
    rootWeights,
    starts,
    upperBounds,
    vb,
    delaySeconds,
    sampling,
    tStarMinutes,
  }: FitSettings & { rootWeights: number[] },
): CurveFit {
  if (model !== "patlak") requireScanFromInjection(frames);
  const compartments = (kind: CompartmentModel, fixed: Pick<FitOptions, "vb" | "delaySeconds"> = {}): CurveFit =>
    fitCompartments(
      { model: kind, tissue, input, frames, rootWeights, vb, delaySeconds, sampling, ...fixed },
      starts,
      upperBounds,
    );
  if (!isGraphical(model)) return compartments(model);
  if (vb !== "fit" && delaySeconds !== "fit" && tStarMinutes !== "auto") {
    const problem = { model, input, frames, vb, delaySeconds, sampling };
    const fit = fitGraphical(tissue, problem, tStarMinutes);
    const canJudge = model === "logan" && rootWeights.filter((weight) => weight > 0).length >= FEWEST_GUIDE_FRAMES;
    return canJudge
      ? { ...fit, slopeBias: slopeBias(compartments("2tcm", { vb: "fit" }), problem, tStarMinutes) }
      : fit;
  }
  // A line says nothing about the delay or the blood volume, so they come from the matching compartment model. Its vB
  // is free even where the line's is not, or the blood in the curve would pass for a delay.
  if (vb === "fit" || delaySeconds === "fit") requireScanFromInjection(frames);
  const guide = compartments(model === "patlak" ? "2tcm-irreversible" : "2tcm", { vb: "fit" });
  const borrowed = (["vb", "delaySeconds"] as const).filter((name) => ({ vb, delaySeconds })[name] === "fit");
  const problem = {
    ...{ model, input, frames, sampling },
    vb: vb === "fit" ? (guide.vb as number) : vb,
    delaySeconds: guide.delaySeconds as number,
  };
  const start = tStarMinutes === "auto" ? automaticTStar(guide, problem) : tStarMinutes;
  const fit = { ...fitGraphical(tissue, problem, start), slopeBias: slopeBias(guide, problem, start) };
  for (const name of borrowed) fit.standardErrors[name] = guide.standardErrors[name];
  return { ...fit, atBound: borrowed.filter((name) => guide.atBound.includes(name)) };
}

/**
 * Fits any of the models to one tissue curve, which has a value for each frame in the input's unit. A frame whose value
 * is NaN is left out, and has NaN in the fitted curve and the plot.
 */
export function fitCurve(
  tissue: ArrayLike<number>,
  input: BloodInput,
  frames: FrameTimes,
  model: KineticModel,
  options: FitOptions = {},
): CurveFit {
  const values = Array.from(tissue);
  if (values.length !== frames.frameStartSeconds.length) {
    throw new InputError(`The curve has ${values.length} values for ${frames.frameStartSeconds.length} frames.`);
  }
  const kept = values.map((_, frame) => frame).filter((frame) => Number.isFinite(values[frame]));
  const keep = (byFrame: number[]): number[] => kept.map((frame) => byFrame[frame]);
  const restore = (byKept: number[]): number[] => {
    let next = 0;
    return values.map((value) => (Number.isFinite(value) ? byKept[next++] : Number.NaN));
  };
  const { fitted, plot, ...fit } = fitCompleteCurve(
    keep(values),
    input,
    { frameStartSeconds: keep(frames.frameStartSeconds), frameDurationSeconds: keep(frames.frameDurationSeconds) },
    model,
    { ...fitSettings(model, options), rootWeights: keep(rootsOf(options.weights ?? values.map(() => 1), frames)) },
  );
  return {
    ...fit,
    ...(fitted && { fitted: restore(fitted) }),
    ...(plot && { plot: { x: restore(plot.x), y: restore(plot.y), firstFrame: kept[plot.firstFrame] } }),
  };
}
