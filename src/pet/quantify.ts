import { mean } from "d3-array";
import type { BloodSamples } from "../core/blood.ts";
import { type DynamicScan, frameEndSeconds } from "../core/dynamic-scan.ts";
import { type Grid, type Volume, type VoxelArray, voxelVolumeMl } from "../core/grid.ts";
import type { RunOptions } from "../core/progress.ts";
import { resultsHeader } from "../core/results.ts";
import { arterialReference, compareWithArterial } from "./arterial-reference.ts";
import { modelBlood, plasmaInput } from "./blood-model.ts";
import { readBolus } from "./bolus.ts";
import { quantifyBrain } from "./brain.ts";
import { type BrainCorrector, prepareGtm } from "./brain-gtm.ts";
import { checkTiming } from "./carotids/checks.ts";
import { locateVessels } from "./carotids/locate.ts";
import { cutOut, patchAround } from "./carotids/patch.ts";
import { prepareCorrection } from "./correction.ts";
import { checkGaps, studyWarnings } from "./coverage.ts";
import { bloodAtInjection, scanAtInjection } from "./decay.ts";
import { describeCarotids, describeInput } from "./describe-input.ts";
import { FrameSource } from "./frame-source.ts";
import { calibrateBlood } from "./kinetics/blood-input.ts";
import { firstFrameFrom } from "./kinetics/patlak.ts";
import { prepareLabelCheck } from "./label-check.ts";
import { correctMotion } from "./motion/correct.ts";
import { readRegionCurves } from "./region-curves.ts";
import { placeRegions, type Region } from "./regions.ts";
import type { PetQuantification, PetResults } from "./results.ts";
import { meanImage } from "./segmentation/foreground.ts";
import { fwhmAlongGrid, type PetChoices, type PetSettings, resolveSettings } from "./settings.ts";
import { withInputError } from "./uptake.ts";

export interface QuantifyPetOptions extends PetChoices, RunOptions {
  /** Late samples, or a full arterial curve, which then also serves as the reference. */
  blood?: BloodSamples;
  /** Regions to report, on any grid. */
  labels?: Volume<VoxelArray>;
  labelNames?: Map<number, string>;
  /** Only warns of labels that do not fit the uptake. Default: false, which refuses them. */
  assumeAligned?: boolean;
  /** The carotids, on any grid, in place of those that the segmentation finds. */
  vesselMask?: Volume<VoxelArray>;
}

export const READING_STEP: string = "Reading frames";

async function prepareAtlas(
  grid: Grid,
  { labels, labelNames, threads }: QuantifyPetOptions,
  { brainCorrection, fwhmMm }: PetSettings,
): Promise<{ regions: Region[]; warnings: string[]; corrector?: BrainCorrector }> {
  const atlas = labels ? placeRegions(labels, labelNames, grid) : { regions: [], warnings: [] };
  if (brainCorrection !== "gtm") return atlas;
  return { ...atlas, corrector: await prepareGtm(atlas.regions, grid, fwhmAlongGrid(grid, fwhmMm), threads) };
}

/** From a dynamic brain scan to its input function, and to Ki and CMRglc in each region and voxel. */
export async function quantifyPet(given: DynamicScan, options: QuantifyPetOptions = {}): Promise<PetQuantification> {
  const { onProgress, threads, vesselMask } = options;
  const settings = resolveSettings(given, options);
  const scan = scanAtInjection(given, settings.radionuclide);
  const samples = bloodAtInjection(
    calibrateBlood(options.blood ?? {}, settings.calibration),
    scan.timeZeroSeconds ?? 0,
    settings,
  );
  const blood = modelBlood(samples, settings);
  const arterial = arterialReference(samples, blood, scan);
  const correct = prepareCorrection(blood.wholeBlood, scan, settings, vesselMask);
  const steadied = correctMotion(scan, { ...settings, threads });
  const source = new FrameSource(steadied.scan);
  try {
    onProgress?.("Finding the carotids", 0);
    // The scan is being unpacked while the labels are placed.
    const [bolus, atlas] = await Promise.all([readBolus(source), prepareAtlas(scan, options, settings)]);
    const { corrector } = atlas;
    const bolusFrames = checkGaps(scan, bolus);
    const vessels = await locateVessels(bolus, scan, { ...settings, vesselMask, threads });
    const patch = patchAround(scan, vessels.carotidVoxels.voxels);
    const labelCheck = prepareLabelCheck(atlas.regions, scan);

    const [carotid, tissue, vein, ...regionCurves] = await readRegionCurves(
      source,
      [
        vessels.carotidVoxels,
        vessels.tissueVoxels,
        vessels.veinVoxels,
        ...atlas.regions,
        ...(corrector?.surroundings ?? []),
      ],
      settings.fit ? 0 : firstFrameFrom(scan, settings.tStarMinutes),
      (values, fraction) => {
        labelCheck.addFrame(values, patch.frames.length);
        patch.frames.push(cutOut(values, scan, patch.box));
        onProgress?.(READING_STEP, fraction);
      },
    );
    atlas.warnings.push(...(await labelCheck.warnings(options.assumeAligned)));
    const curves = { carotid, tissue, vein: vessels.veinVoxels.voxels.length > 0 ? vein : undefined };
    const timing = checkTiming(curves, scan, bolusFrames, vesselMask !== undefined);
    const corrected = await correct(vessels, patch, curves);
    // The maps need the memory.
    patch.frames = [];
    const input = plasmaInput(corrected.curve, blood);
    const described = describeInput(corrected, blood, scan);

    const earlyImage = meanImage(bolus);
    const brain = await quantifyBrain(
      { source, earlyImage, regions: atlas.regions, corrector, curves: regionCurves },
      { image: { plasma: input, wholeBlood: corrected.curve }, arterial: arterial.input },
      settings,
      threads,
    );
    const movement = steadied.findings();

    const warnings = [
      studyWarnings(scan, options.blood, blood, settings),
      ...[scan, blood, arterial, atlas, movement, vessels, timing, corrected, brain].map((step) => step.warnings),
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
      input: described,
      arterial: arterial.input && compareWithArterial(described.frameMeans, arterial.input, scan),
      bolus: { startSeconds: bolus.frameStartSeconds[0], endSeconds: frameEndSeconds(bolus)[bolus.frames.length - 1] },
      carotids: {
        ...describeCarotids(corrected, vessels.headCentreMm[0], settings.lowerBoundMm),
        leadSeconds: timing.leadSeconds,
        tissueFrameMeans: tissue,
      },
      veins: { volumeMl: vessels.veinVoxels.voxels.length * voxelVolumeMl(scan), frameMeans: curves.vein },
      motion: movement.motion,
      regions: withInputError(brain.regions, corrected.kiError),
    };
    const { veins, headCentreMm } = vessels;
    return { results, carotids: corrected.carotids, veins, ...brain.images, earlyImage, headCentreMm };
  } finally {
    await source.close();
  }
}
