// From region curves and an input function to the brain's results.
import type { Curve } from "../core/curve.ts";
import type { Volume } from "../core/grid.ts";
import type { BrainCorrector } from "./brain-gtm.ts";
import { fitModel } from "./brain-model.ts";
import type { FrameSource } from "./frame-source.ts";
import { patlakMap, scaleVolume } from "./ki-map.ts";
import type { BloodInput } from "./kinetics/compartments.ts";
import { patlakWeights } from "./kinetics/patlak.ts";
import type { Region } from "./regions.ts";
import type { BrainImages, RegionResult } from "./results.ts";
import type { PetSettings } from "./settings.ts";
import { cmrglcPerKi, regionResults } from "./uptake.ts";

export interface Brain {
  source: FrameSource;
  earlyImage: Volume;
  regions: Region[];
  corrector?: BrainCorrector;
  /** The regions' curves, and then those of the corrector's surroundings. */
  curves: number[][];
}

/** Corrects the curves for partial volume if asked, and fits the model by region and by voxel. */
export async function quantifyBrain(
  { source, earlyImage, regions, corrector, curves: measured }: Brain,
  inputs: { image: Required<BloodInput>; arterial?: Curve },
  settings: PetSettings,
  threads?: number,
): Promise<{ regions: RegionResult[]; images: BrainImages; warnings: string[] }> {
  const { curves, warnings } = corrector?.correct(measured) ?? { curves: measured, warnings: [] };
  const factor = cmrglcPerKi(settings);
  const withCmrglc = (ki?: Volume): BrainImages => ({ ki, cmrglc: ki && factor ? scaleVolume(ki, factor) : undefined });
  if (settings.fit) {
    const { maps, fits, ...found } = await fitModel(
      { regions, measured, curves },
      {
        image: inputs.image,
        arterial: inputs.arterial && { plasma: inputs.arterial, wholeBlood: inputs.image.wholeBlood },
      },
      { source, earlyImage },
      { ...settings.fit, cmrglcPerKi: factor, threads },
    );
    const { ki, ...otherMaps } = maps;
    return {
      regions: found.regions,
      images: { ...withCmrglc(ki), otherMaps, fits },
      warnings: [...warnings, ...found.warnings],
    };
  }
  const { scan } = source;
  const lines = (of: number[][]): RegionResult[] =>
    regionResults(regions, of, { ...inputs, image: inputs.image.plasma }, scan, settings);
  const before = corrector && lines(measured).map(({ ki, cmrglc }) => ({ ki, cmrglc }));
  const patlak = patlakWeights(inputs.image.plasma, scan, settings);
  return {
    regions: lines(curves).map((region, index) => ({ ...region, uncorrected: before?.[index] })),
    images: { ...withCmrglc(await patlakMap(source, patlak)), patlak },
    warnings,
  };
}
