// What `pet quantify` does in place of its plain Patlak line when another model, or an option of `pet fit`, is asked for.
import { range, sum } from "d3-array";
import { type FrameTimes, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import type { Volume } from "../core/grid.ts";
import { isGraphical, type KineticModel } from "../core/kinetic-models.ts";
import { sampleNearest } from "../core/resample.ts";
import { SECONDS_PER_MINUTE } from "../core/units.ts";
import type { FrameSource } from "./frame-source.ts";
import type { BloodInput } from "./kinetics/compartments.ts";
import type { CurveFit, FitOptions } from "./kinetics/estimates.ts";
import { type FitSettings, fitCurve, fitSettings } from "./kinetics/fit-curve.ts";
import { fitWarnings, type RegionFits } from "./kinetics/fit-regions.ts";
import { type KineticMaps, kineticMaps } from "./kinetics/maps.ts";
import { DEFAULT_T_STAR_MINUTES, FEWEST_LINE_FRAMES } from "./kinetics/patlak.ts";
import { headMask } from "./motion/head-voxels.ts";
import { maskVoxels, readRegionCurves } from "./region-curves.ts";
import type { Region } from "./regions.ts";
import type { RegionResult, Uptake } from "./results.ts";

export interface ModelChoices extends Omit<FitOptions, "weights"> {
  /** Default: "patlak". */
  model?: KineticModel;
  /** Default: "duration". */
  weighting?: "equal" | "duration";
}

export type ModelSettings = FitSettings & Required<Pick<ModelChoices, "model" | "weighting">>;

export interface BrainCurves {
  regions: Region[];
  /** As measured, and as fitted: they differ after a partial-volume correction. */
  measured: number[][];
  curves: number[][];
}

export interface ModelFit {
  regions: RegionResult[];
  maps: KineticMaps;
  /** The same fits, as the report of `pet fit` shows them. */
  fits: RegionFits;
  warnings: string[];
}

/** Undefined for a plain Patlak line. */
export function modelSettings(choices: ModelChoices): ModelSettings | undefined {
  const { model = "patlak", weighting = "duration", vb, delaySeconds, sampling, tStarMinutes } = choices;
  const settings = { model, weighting, ...fitSettings(model, { ...choices, sampling: sampling ?? "mean" }) };
  if (weighting !== "duration" && weighting !== "equal")
    throw new InputError('The weighting must be "duration" or "equal".');
  return model === "patlak" && !vb && !delaySeconds && !sampling && tStarMinutes !== "auto" ? undefined : settings;
}

/** The t* at which the input function is judged. A short scan lowers it, unless the fit itself needs it. */
export function inputTStarMinutes(times: FrameTimes, { model = "patlak", tStarMinutes }: ModelChoices): number {
  if (typeof tStarMinutes === "number") return tStarMinutes;
  if (isGraphical(model) && tStarMinutes !== "auto") return DEFAULT_T_STAR_MINUTES;
  const latestMinutes = (frameMiddleSeconds(times).at(-FEWEST_LINE_FRAMES) ?? 0) / SECONDS_PER_MINUTE;
  return Math.min(DEFAULT_T_STAR_MINUTES, latestMinutes);
}

/** The mean over the regions, or over the head where there are none. */
async function wholeCurve(
  { regions, measured }: BrainCurves,
  source: FrameSource,
  mask: Volume<Uint8Array>,
): Promise<number[]> {
  if (regions.length === 0) return (await readRegionCurves(source, [maskVoxels(mask)], 0, () => {}))[0];
  const volumeMl = sum(regions, (region) => region.volumeMl);
  return range(measured[0].length).map(
    (frame) => sum(regions, (region, index) => region.volumeMl * measured[index][frame]) / volumeMl,
  );
}

/** Fits the model to each region and to each voxel of the head. The voxels share one delay and one t*. */
export async function fitModel(
  brain: BrainCurves,
  inputs: { image: Required<BloodInput>; arterial?: BloodInput },
  { source, earlyImage }: { source: FrameSource; earlyImage: Volume },
  settings: ModelSettings & { cmrglcPerKi?: number; threads?: number },
): Promise<ModelFit> {
  const { scan } = source;
  const { model, cmrglcPerKi, threads } = settings;
  const weights = scan.frameDurationSeconds.map((seconds) => (settings.weighting === "duration" ? seconds : 1));
  const fitTo = (curve: number[], input: BloodInput): CurveFit =>
    fitCurve(curve, input, scan, model, { ...settings, weights });
  const withCmrglc = <Fit extends Uptake>(found: Fit): Fit => ({
    ...found,
    cmrglc: cmrglcPerKi && found.ki !== undefined ? cmrglcPerKi * found.ki : undefined,
  });
  const outcome = (curve: number[], input: BloodInput): Uptake => {
    const { ki, vt } = fitTo(curve, input);
    return withCmrglc({ ki, vt });
  };
  const fits = brain.regions.map(({ name }, index) => ({
    name,
    ...fitTo(brain.curves[index], inputs.image),
    measured: brain.curves[index],
  }));
  const regions = fits.map(({ measured, ...found }, index): RegionResult => {
    const { label, volumeMl } = brain.regions[index];
    const arterial = inputs.arterial && outcome(measured, inputs.arterial);
    const uncorrected = brain.curves === brain.measured ? undefined : outcome(brain.measured[index], inputs.image);
    return { label, volumeMl, ...withCmrglc(found), arterial, uncorrected, frameMeans: measured };
  });

  const mask = { ...scan, data: new Uint8Array(sampleNearest(await headMask(earlyImage), scan).data) };
  const { vb, delaySeconds, tStarMinutes } = settings;
  const isShared = delaySeconds === "fit" || (isGraphical(model) && (vb === "fit" || tStarMinutes === "auto"));
  const shared = isShared
    ? fitTo(await wholeCurve(brain, source, mask), inputs.image)
    : ({ vb, delaySeconds, tStarMinutes } as Partial<CurveFit>);
  const maps = await kineticMaps(source, inputs.image, model, {
    ...{ mask: mask.data, weights, threads, sampling: settings.sampling },
    delaySeconds: shared.delaySeconds,
    ...(isGraphical(model) ? { vb: shared.vb, tStarMinutes: shared.tStarMinutes } : { vb }),
  });
  const { frameStartSeconds, frameDurationSeconds } = scan;
  return {
    regions,
    maps,
    fits: {
      model,
      unit: "Bq/mL",
      regions: fits,
      weights,
      input: inputs.image,
      frameStartSeconds,
      frameDurationSeconds,
    },
    warnings: fitWarnings(fits, model),
  };
}
