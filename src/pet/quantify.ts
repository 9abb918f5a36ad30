import { mean } from "d3-array";
import type { BloodSamples } from "../core/blood.ts";
import { type DynamicScan, frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { type Volume, type VoxelArray, voxelVolumeMl } from "../core/grid.ts";
import type { RunOptions } from "../core/progress.ts";
import { resultsHeader } from "../core/results.ts";
import { arterialReference, compareWithArterial } from "./arterial-reference.ts";
import { modelBlood, parentFractionsAt, plasmaInput } from "./blood-model.ts";
import { readBolus } from "./bolus.ts";
import { checkTiming } from "./carotids/checks.ts";
import { locateVessels } from "./carotids/locate.ts";
import { prepareCorrection } from "./correction.ts";
import { checkGaps, studyWarnings } from "./coverage.ts";
import { bloodAtInjection, scanAtInjection } from "./decay.ts";
import { FrameSource } from "./frame-source.ts";
import { patlakMap, scaleVolume } from "./ki-map.ts";
import { firstFrameFrom, patlakWeights } from "./kinetics/patlak.ts";
import { readRegionCurves } from "./region-curves.ts";
import { placeRegions } from "./regions.ts";
import type { PetQuantification, PetResults } from "./results.ts";
import { meanImage } from "./segmentation/foreground.ts";
import { type PetChoices, resolveSettings } from "./settings.ts";
import { cmrglcPerKi, regionResults } from "./uptake.ts";

export interface QuantifyPetOptions extends PetChoices, RunOptions {
  /** Late samples, or a full arterial curve, which then also serves as the reference. */
  blood?: BloodSamples;
  /** Regions to report, on any grid. */
  labels?: Volume<VoxelArray>;
  labelNames?: Map<number, string>;
  /** The carotids, on any grid, in place of those that the segmentation finds. */
  vesselMask?: Volume<VoxelArray>;
}

/** From a dynamic brain scan to its input function, and to Ki and CMRglc in each region and voxel. */
export async function quantifyPet(given: DynamicScan, options: QuantifyPetOptions = {}): Promise<PetQuantification> {
  const { onProgress, threads, vesselMask } = options;
  const settings = resolveSettings(given, options);
  const scan = scanAtInjection(given, settings.radionuclide);
  const samples = bloodAtInjection(options.blood ?? {}, scan.timeZeroSeconds ?? 0, settings);
  const blood = modelBlood(samples, settings);
  const arterial = arterialReference(samples, blood, scan);
  const correct = prepareCorrection(blood.wholeBlood, scan, settings);
  const atlas = options.labels ? placeRegions(options.labels, options.labelNames, scan) : { regions: [], warnings: [] };
  const source = new FrameSource(scan);
  try {
    onProgress?.("Finding the carotids", 0);
    const bolus = await readBolus(source);
    const bolusFrames = checkGaps(scan, bolus);
    const vessels = await locateVessels(bolus, scan, { ...settings, vesselMask, threads });

    const [carotid, tissue, vein, ...regionCurves] = await readRegionCurves(
      source,
      [vessels.carotidVoxels, vessels.tissueVoxels, vessels.veinVoxels, ...atlas.regions],
      firstFrameFrom(scan, settings.tStarMinutes),
      (fraction) => onProgress?.("Reading frames", fraction),
    );
    const curves = { carotid, tissue, vein: vessels.veinVoxels.voxels.length > 0 ? vein : undefined };
    const timing = checkTiming(curves, scan, bolusFrames, vesselMask !== undefined);
    const { wholeBlood: corrected, warnings: fitWarnings, ...fit } = correct(curves);
    const wholeBlood = corrected.map((value) => Math.max(value, 0));
    const input = plasmaInput({ timesSeconds: frameMiddleSeconds(scan), values: wholeBlood }, blood);

    const weights = patlakWeights(input, scan, settings);
    const ki = await patlakMap(source, weights);

    const warnings = [
      studyWarnings(scan, options.blood, blood, settings),
      ...[scan, blood, arterial, atlas, vessels, timing].map((step) => step.warnings),
      fitWarnings,
    ].flat();
    const { plasmaRatioSource } = blood;
    const used = {
      ...settings,
      plasmaRatio: mean(blood.plasmaRatio.values),
      plasmaRatioSource,
      isVesselMaskGiven: vesselMask !== undefined,
    };
    const results: PetResults = {
      ...resultsHeader(used, warnings),
      frameStartSeconds: scan.frameStartSeconds,
      frameDurationSeconds: scan.frameDurationSeconds,
      input: {
        frameMeans: input.values,
        wholeBloodFrameMeans: wholeBlood,
        parentFractions: parentFractionsAt(blood, input.timesSeconds),
        ...fit,
        samples: blood.wholeBlood,
      },
      arterial: arterial.input && compareWithArterial(input.values, arterial.input, scan),
      bolus: { startSeconds: bolus.frameStartSeconds[0], endSeconds: frameEndSeconds(bolus)[bolus.frames.length - 1] },
      carotids: {
        volumeMl: vessels.carotidVoxels.voxels.length * voxelVolumeMl(scan),
        leadSeconds: timing.leadSeconds,
        frameMeans: carotid,
        tissueFrameMeans: tissue,
      },
      veins: { volumeMl: vessels.veinVoxels.voxels.length * voxelVolumeMl(scan), frameMeans: curves.vein },
      regions: regionResults(atlas.regions, regionCurves, { image: input, arterial: arterial.input }, scan, settings),
    };
    const factor = cmrglcPerKi(settings);
    const { carotids, veins, headCentreMm } = vessels;
    return {
      results,
      carotids,
      veins,
      ki,
      cmrglc: factor ? scaleVolume(ki, factor) : undefined,
      earlyImage: meanImage(bolus),
      headCentreMm,
      patlak: weights,
    };
  } finally {
    await source.close();
  }
}
