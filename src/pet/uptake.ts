import { range, sum } from "d3-array";
import type { Curve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import { type PatlakWeights, patlak, patlakWeights } from "./kinetics/patlak.ts";
import type { Region } from "./regions.ts";
import type { RegionResult, Uptake } from "./results.ts";
import { isFdg, type PetSettings } from "./settings.ts";

/** CMRglc = 100·Ki·glucose/LC, in µmol/100 cm³/min. Undefined without glucose, or for another tracer. */
export function cmrglcPerKi({ tracer, glucoseMmolPerL, lumpedConstant }: PetSettings): number | undefined {
  return isFdg(tracer) && glucoseMmolPerL ? (100 * glucoseMmolPerL) / lumpedConstant : undefined;
}

/** The standard error of Patlak's slope, from the points' scatter about the line. */
function slopeError(curve: number[], weights: PatlakWeights): number {
  const { ki, intercept } = patlak(curve, weights);
  const { plasma, normalisedMinutes, firstFrame } = weights;
  const frames = range(firstFrame, curve.length);
  const squares = sum(
    frames,
    (frame) => (curve[frame] / plasma[frame] - intercept - ki * normalisedMinutes[frame]) ** 2,
  );
  return Math.sqrt((squares / (frames.length - 2)) * sum(frames, (frame) => (weights.ki[frame] * plasma[frame]) ** 2));
}

/** Adds the input's error, a share that is the same everywhere, to each region's own. */
export function withInputError(regions: RegionResult[], kiError: number = 0): RegionResult[] {
  return regions.map((region) => {
    const { ki, cmrglc, standardErrors } = region;
    if (ki === undefined || standardErrors?.ki === undefined) return region;
    const error = Math.hypot(standardErrors.ki, kiError * ki);
    return { ...region, standardErrors: { ...standardErrors, ki: error, cmrglc: cmrglc && (cmrglc * error) / ki } };
  });
}

/** Patlak's line for each region's curve, with the image-derived input and with the arterial one. */
export function regionResults(
  regions: Region[],
  curves: number[][],
  inputs: { image: Curve; arterial?: Curve },
  times: FrameTimes,
  settings: PetSettings,
): RegionResult[] {
  const factor = cmrglcPerKi(settings);
  const uptakes = (input: Curve): Uptake[] => {
    const weights = patlakWeights(input, times, settings);
    return curves.map((curve) => {
      const { ki, intercept } = patlak(curve, weights);
      return { ki, cmrglc: factor && factor * ki, intercept, standardErrors: { ki: slopeError(curve, weights) } };
    });
  };
  const [image, arterial] = [uptakes(inputs.image), inputs.arterial && uptakes(inputs.arterial)];
  return regions.map(({ label, name, volumeMl }, index) => ({
    label,
    name,
    volumeMl,
    ...image[index],
    arterial: arterial?.[index],
    frameMeans: curves[index],
  }));
}
