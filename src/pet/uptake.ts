import type { Curve } from "../core/curve.ts";
import type { FrameTimes } from "../core/dynamic-scan.ts";
import { patlak, patlakWeights } from "./kinetics/patlak.ts";
import type { Region } from "./regions.ts";
import type { RegionResult, Uptake } from "./results.ts";
import { isFdg, type PetSettings } from "./settings.ts";

/** CMRglc = 100·Ki·glucose/LC, in µmol/100 cm³/min. Undefined without glucose, or for another tracer. */
export function cmrglcPerKi({ tracer, glucoseMmolPerL, lumpedConstant }: PetSettings): number | undefined {
  return isFdg(tracer) && glucoseMmolPerL ? (100 * glucoseMmolPerL) / lumpedConstant : undefined;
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
      return { ki, cmrglc: factor && factor * ki, intercept };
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
