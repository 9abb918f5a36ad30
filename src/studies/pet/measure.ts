// Simulates one head and takes from it everything that the paper's results need.
import { range } from "d3-array";
import { type Curve, interpolate } from "../../core/curve.ts";
import { frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import type { WeightedVoxels } from "../../core/label-fractions.ts";
import type { RunOptions } from "../../core/progress.ts";
import { regionMean } from "../../core/region-mean.ts";
import { surroundingTissue } from "../../pet/carotids/surroundings.ts";
import { solveChen } from "../../pet/chen.ts";
import { integralsAt } from "../../pet/kinetics/input-curve.ts";
import { patlak, patlakWeights } from "../../pet/kinetics/patlak.ts";
import { quantifyPet } from "../../pet/quantify.ts";
import { maskVoxels } from "../../pet/region-curves.ts";
import { type DynamicImage, extractForeground } from "../../pet/segmentation/foreground.ts";
import { PAPER_FRAMES, type PetSimulationOptions, SCAN_SECONDS } from "../../pet/simulation/options.ts";
import { type PetStudy, simulatePetStudy } from "../../pet/simulation/simulate.ts";
import type { StudyContext } from "../study.ts";
import {
  ARTERIAL_SAMPLE_SECONDS,
  type DiameterMm,
  EARLY_FRAME_COUNT,
  FWHM_MM,
  petDesign,
  SURROGATES_FROM_SECONDS,
  UNUSED_REGIONS,
} from "./design.ts";
import { type ClusterScores, clusterScores, lmaOutline, overlapScore, thresholdOutlines } from "./outlines.ts";

/** An input function in Bq/mL, with its area in Bq/mL·min, and the CMRglc that it gives each region. */
export interface MeasuredInput {
  curve: Curve;
  area: number;
  cmrglc: number[];
}

/** `curve` has a value for each frame. */
export interface OutlineResult extends MeasuredInput {
  q: number;
  /** Over the true carotids' volume. */
  volumeRatio: number;
  raw: number[];
}

export interface HeadResult {
  /** The true curve of a phantom, or a subject's arterial samples. */
  reference: MeasuredInput;
  /** The true input as the frames see it. */
  trueFrameValues: number[];
  lma: OutlineResult & { seconds: number; pairQ: number };
  thresholds: OutlineResult[];
  /** `pet quantify` with its default settings. */
  product: OutlineResult;
  /** For phantoms. */
  clusters?: ClusterScores;
}

const MIDDLE_SECONDS = frameMiddleSeconds(PAPER_FRAMES);
const byFrame = (values: number[]): Curve => ({ timesSeconds: MIDDLE_SECONDS, values });
const sampled = (curve: Curve, timesSeconds: number[]): Curve => ({
  timesSeconds,
  values: timesSeconds.map((seconds) => interpolate(curve, seconds)),
});
const unweighted = (voxels: Int32Array): WeightedVoxels => ({
  voxels,
  weights: new Float32Array(voxels.length).fill(1),
});

async function earlyFrames({ scan }: PetStudy): Promise<DynamicImage> {
  const frames = [];
  for await (const frame of scan.frames()) if (frames.push(frame) === EARLY_FRAME_COUNT) break;
  return { ...scan, frames, frameDurationSeconds: scan.frameDurationSeconds.slice(0, EARLY_FRAME_COUNT) };
}

/** The curve of each outline, and last that of the tissue around them all. */
async function curvesOf({ scan, truth }: PetStudy, outlines: Int32Array[]): Promise<number[][]> {
  const all = Int32Array.from(new Set(outlines.flatMap((voxels) => [...voxels])));
  const sets = [...outlines.map(unweighted), surroundingTissue(scan, all, maskVoxels(truth.veins).voxels, FWHM_MM)];
  const curves = sets.map((): number[] => []);
  for await (const frame of scan.frames())
    for (const [index, set] of sets.entries()) curves[index].push(regionMean(frame, set));
  return curves;
}

/** `clusterRuns` is given for a phantom, whose frames are point samples and whose blood surrogates are exact. */
async function measureHead(
  options: PetSimulationOptions,
  clusterRuns: number | undefined,
  { threads, onProgress }: RunOptions,
): Promise<HeadResult> {
  const isPhantom = clusterRuns !== undefined;
  const study = await simulatePetStudy({ ...options, plasmaRatio: 1, pointSamples: isPhantom, threads });
  const { scan, truth } = study;
  const { plasma } = truth.arterialBlood;
  const samples = isPhantom
    ? sampled(
        plasma,
        MIDDLE_SECONDS.filter((seconds) => seconds >= SURROGATES_FROM_SECONDS),
      )
    : study.venousBlood.plasma;
  const trueVoxels = maskVoxels(truth.carotids).voxels;

  onProgress?.("Segmenting", 0.2);
  const early = await earlyFrames(study);
  const {
    voxels: lmaVoxels,
    seconds,
    pairQ,
  } = lmaOutline(await extractForeground(early, { fwhmMm: FWHM_MM, threads }), trueVoxels);
  const outlines = [lmaVoxels, ...(await thresholdOutlines(early, truth, threads))];
  const curves = await curvesOf(study, outlines);

  onProgress?.("Quantifying", 0.4);
  const { results, carotids } = await quantifyPet(scan, {
    blood: { unit: "Bq/mL", plasma: samples, wholeBlood: samples },
    labels: study.regions,
    labelNames: study.regionNames,
    glucoseMmolPerL: truth.glucoseMmolPerL,
    threads,
  });
  const regions = results.regions.filter(({ name }) => !(isPhantom && UNUSED_REGIONS.test(name)));
  const measure = (curve: Curve): MeasuredInput => {
    const line = patlakWeights(curve, scan, { tStarMinutes: truth.tStarMinutes });
    const cmrglc = regions.map(
      ({ frameMeans }) => (100 * patlak(frameMeans, line).ki * truth.glucoseMmolPerL) / truth.lumpedConstant,
    );
    return { curve, area: integralsAt(curve, [SCAN_SECONDS])[0], cmrglc };
  };
  const score = (voxels: Int32Array): Pick<OutlineResult, "q" | "volumeRatio"> => ({
    q: overlapScore(voxels, truth.carotids, trueVoxels.length),
    volumeRatio: voxels.length / trueVoxels.length,
  });
  const [lma, ...thresholds] = range(outlines.length).map((index): OutlineResult => {
    const { wholeBlood } = solveChen(
      { carotid: curves[index], tissue: curves[outlines.length] },
      scan,
      samples,
      truth.tStarMinutes,
    );
    return { ...measure(byFrame(wholeBlood)), ...score(outlines[index]), raw: curves[index] };
  });

  onProgress?.("Clustering", 0.5);
  return {
    reference: measure(sampled(plasma, isPhantom ? MIDDLE_SECONDS : ARTERIAL_SAMPLE_SECONDS)),
    trueFrameValues: truth.plasmaFrameMeans,
    lma: { ...lma, seconds, pairQ },
    thresholds,
    product: {
      ...measure(byFrame(results.input.frameMeans)),
      cmrglc: regions.map(({ cmrglc }) => cmrglc ?? Number.NaN),
      ...score(maskVoxels(carotids).voxels),
      raw: results.carotids.frameMeans,
    },
    clusters: isPhantom ? await clusterScores(early, truth.carotids, clusterRuns, threads) : undefined,
  };
}

export async function phantoms({ isQuick, step }: StudyContext, carotidDiameterMm: DiameterMm): Promise<HeadResult[]> {
  const { scanner, phantomSeeds, runs } = petDesign(isQuick);
  const heads = [];
  for (const seed of phantomSeeds) {
    const options = { ...scanner, seed, carotidDiameterMm };
    heads.push(
      await step(`${carotidDiameterMm} mm phantom ${seed}`, options, (run) => measureHead(options, runs, run)),
    );
  }
  return heads;
}

export async function subjects({ isQuick, step }: StudyContext): Promise<HeadResult[]> {
  const design = petDesign(isQuick);
  const heads = [];
  for (const [index, subject] of design.subjects.entries()) {
    const options = { ...design.scanner, ...subject };
    heads.push(await step(`simulated subject ${index + 1}`, options, (run) => measureHead(options, undefined, run)));
  }
  return heads;
}
