import { smoothVolume } from "../../compute/smooth.ts";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import type { Volume } from "../../core/grid.ts";
import type { RunOptions } from "../../core/progress.ts";
import { averageOnto } from "../../core/resample.ts";
import { openPet, type PetFlags, quantifyPetFiles } from "../../jobs/pet-quantify.ts";
import type { PetQuantification } from "../../pet/results.ts";
import { petFiles } from "../../report/pet-files.ts";
import { inputCharts, mainMap, regionPlots } from "../../report/pet-report.ts";
import { petRegionTable, petSummary } from "../../report/pet-summary.ts";
import type { Analysis } from "../analysis/analysis.ts";
import { STAGE_KEYS } from "../analysis/stages.ts";
import { commandArguments, type Made } from "./arguments.ts";
import { brightLevel, displayGrid, spacingMm } from "./display.ts";
import type { DroppedFiles } from "./dropped.ts";
import { stage } from "./stage.ts";

const MOST_VOXELS = { inAFrame: 1.5e6, inAllFrames: 60e6 };
const BQ_PER_KBQ = 1000;
const SMOOTHING_MM = 4;
const CHART_SIZE = { width: 352, height: 150 };

export interface Picture {
  title: string;
  unit: string;
  volume: Volume;
  /** The top of its colour scale at first. */
  highest: number;
}

export interface PetFrames extends FrameTimes {
  frames: Picture[];
}

export interface PetView extends Pick<PetQuantification, "results" | "carotids" | "veins" | "headCentreMm"> {
  bolus: Picture;
  map: Picture;
  summary: string[];
  table: { columns: string[]; rows: string[][] };
  /** SVG and HTML. */
  inputCharts: string;
  regionPlots: string;
}

export interface PetEngine {
  frames(analysis: Analysis): Promise<PetFrames>;
  estimate(analysis: Analysis): Promise<PetView>;
  /** LMA's regions, cut at any number without segmenting again. */
  regions(analysis: Analysis, count: number): Promise<Volume<Int32Array> | undefined>;
  results(analysis: Analysis): Promise<Made>;
}

function activityPicture(title: string, volume: Volume): Picture {
  const data = volume.data.map((value) => value / BQ_PER_KBQ);
  return { title, unit: "kBq/mL", volume: { ...volume, data }, highest: brightLevel(data, 0.9995) };
}

export function petEngine(files: DroppedFiles, onProgress: RunOptions["onProgress"]): PetEngine {
  const quantified = stage(STAGE_KEYS.results, (analysis) => {
    const { path, flags, inputs } = commandArguments<PetFlags>(files, analysis);
    return quantifyPetFiles(path, flags, inputs, onProgress);
  });

  return {
    async frames(analysis) {
      const { path, flags, inputs } = commandArguments<PetFlags>(files, analysis);
      const scan = await openPet(path, flags, inputs);
      const { shape, affine, frameStartSeconds, frameDurationSeconds } = scan;
      const count = frameStartSeconds.length;
      const grid = displayGrid(scan, spacingMm(scan), Math.min(MOST_VOXELS.inAFrame, MOST_VOXELS.inAllFrames / count));
      const frames: Picture[] = [];
      for await (const data of scan.frames()) {
        onProgress?.("Reading the scan", frames.length / count);
        const volume = averageOnto({ shape, affine, data }, grid, (value) => value || 0);
        frames.push(activityPicture(`Frame ${frames.length + 1}`, volume));
      }
      return { frameStartSeconds, frameDurationSeconds, frames };
    },

    async estimate(analysis) {
      const quantification = await quantified(analysis);
      const { results, carotids, veins, headCentreMm, earlyImage } = quantification;
      const { name, unit, volume } = mainMap(quantification);
      const early = await smoothVolume(earlyImage, [SMOOTHING_MM, SMOOTHING_MM, SMOOTHING_MM]);
      return {
        results,
        carotids,
        veins,
        headCentreMm,
        bolus: activityPicture("First pass", early),
        map: { title: name, unit, volume, highest: brightLevel(volume.data, 0.997) },
        summary: petSummary(results),
        table: petRegionTable(results),
        inputCharts: inputCharts(results, CHART_SIZE).text,
        regionPlots: regionPlots(quantification).text,
      };
    },

    regions: async (analysis, count) => (await quantified(analysis)).lmaRegions?.(count),
    results: async (analysis) => ({ files: await petFiles(await quantified(analysis)), options: {} }),
  };
}
