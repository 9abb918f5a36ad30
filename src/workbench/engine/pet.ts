import { transfer } from "comlink";
import { smoothVolume } from "../../compute/smooth.ts";
import { InputError } from "../../core/errors.ts";
import type { Volume } from "../../core/grid.ts";
import type { RunOptions } from "../../core/progress.ts";
import type { PetScan } from "../../formats/image-facts.ts";
import { encodeNiftiGz } from "../../formats/nifti.ts";
import { pickedMask, segmentFirstPass } from "../../jobs/pet-picked-regions.ts";
import { openPet, type PetFlags, quantifyPetFiles } from "../../jobs/pet-quantify.ts";
import type { PetQuantification } from "../../pet/results.ts";
import { petFiles } from "../../report/pet-files.ts";
import { inputCharts, mainMap, regionPlots } from "../../report/pet-report.ts";
import { petRegionTable, petSummary } from "../../report/pet-summary.ts";
import { type Analysis, itemUsedAs } from "../analysis/analysis.ts";
import { STAGE_KEYS } from "../analysis/stages.ts";
import { commandArguments, type Made, typedFiles } from "./arguments.ts";
import { gzipAside } from "./aside.ts";
import type { DroppedFiles } from "./blob-files.ts";
import { brightLevel, displayGrid, spacingMm } from "./display.ts";
import { activityPicture, type PetFrames, type Picture, picturing } from "./pet-pictures.ts";
import { stage } from "./stage.ts";

const MASK_FILE = "workbench-carotids.nii.gz";
const SMOOTHING_MM = 4;
const CHART_SIZE = { width: 352, height: 150 };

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
  /** Quick after `estimate`, which reads them anyway. */
  frames(analysis: Analysis): Promise<PetFrames>;
  estimate(analysis: Analysis): Promise<PetView>;
  /** LMA's regions, cut at any number without segmenting again. */
  regions(analysis: Analysis, count: number): Promise<Volume<Int32Array>>;
  results(analysis: Analysis): Promise<Made>;
}

export function petEngine(files: DroppedFiles, onProgress: RunOptions["onProgress"]): PetEngine {
  const pictured = stage(
    STAGE_KEYS.frames,
    async (): Promise<{ pictures: Picture[]; scan?: PetScan; isSent?: true }> => ({ pictures: [] }),
  );

  const segmented = stage(STAGE_KEYS.regions, async (analysis) => {
    const { path, flags, inputs } = commandArguments<PetFlags>(files, analysis);
    return segmentFirstPass(await openPet(path, flags, inputs), flags);
  });

  async function madeFiles(analysis: Analysis): Promise<Made> {
    const [typed, { pickedRegions }] = [typedFiles(analysis), analysis];
    if (!pickedRegions) return typed;
    // Without samples the fit would take the mask for the vessel's true size.
    if (!analysis.pastedBlood && !itemUsedAs(analysis, "blood")) {
      throw new InputError("Picked regions are wider than the carotids, so they need --blood.");
    }
    const mask = pickedMask((await segmented(analysis)).labels(pickedRegions.count), pickedRegions.pointsMm);
    return {
      options: { ...typed.options, "vessel-mask": MASK_FILE },
      files: { ...typed.files, [MASK_FILE]: await encodeNiftiGz(mask) },
    };
  }

  const quantified = stage(STAGE_KEYS.results, async (analysis) => {
    const made = await madeFiles(analysis);
    const { path, flags, inputs } = commandArguments<PetFlags>(files, analysis, made);
    const seen = await pictured(analysis);
    const watch = (scan: PetScan): PetScan => {
      seen.scan = scan;
      return seen.isSent ? scan : picturing(scan, seen.pictures);
    };
    return { made, inputs, quantification: await quantifyPetFiles(path, flags, inputs, onProgress, watch) };
  });

  return {
    async frames(analysis) {
      const { path, flags, inputs } = commandArguments<PetFlags>(files, analysis);
      const seen = await pictured(analysis);
      const scan = seen.scan ?? (await openPet(path, flags, inputs));
      const { frameStartSeconds, frameDurationSeconds } = scan;
      const count = frameStartSeconds.length;
      if (seen.pictures.length < count)
        for await (const _ of picturing(scan, seen.pictures).frames())
          onProgress?.("Reading the scan", seen.pictures.length / count);
      const frames = seen.pictures.splice(0);
      seen.isSent = true;
      const buffers = frames.map(({ volume }) => volume.data.buffer as ArrayBuffer);
      const field = displayGrid(scan, spacingMm(frames[0].volume), Number.POSITIVE_INFINITY);
      return transfer({ frameStartSeconds, frameDurationSeconds, field, frames }, buffers);
    },

    async estimate(analysis) {
      const { quantification } = await quantified(analysis);
      const { results, carotids, veins, headCentreMm, earlyImage } = quantification;
      const { name, unit, volume } = mainMap(quantification);
      const { columns, rows } = petRegionTable(results);
      // The panel is narrow.
      const isShown = (_: string, column: number): boolean => !columns[column].startsWith("Volume");
      const early = await smoothVolume(earlyImage, [SMOOTHING_MM, SMOOTHING_MM, SMOOTHING_MM]);
      return {
        results,
        carotids,
        veins,
        headCentreMm,
        bolus: activityPicture("First pass", early),
        map: { title: name, unit, volume, highest: brightLevel(volume.data, 0.997) },
        summary: petSummary(results),
        table: { columns: columns.filter(isShown), rows: rows.map((row) => row.filter(isShown)) },
        inputCharts: inputCharts(results, CHART_SIZE).text,
        regionPlots: regionPlots(quantification).text,
      };
    },

    regions: async (analysis, count) => (await segmented(analysis)).labels(count),

    async results(analysis) {
      const { made, inputs, quantification } = await quantified(analysis);
      quantification.results.provenance.inputs = await inputs.checksumsForExport();
      return { options: made.options, files: { ...(await petFiles(quantification, gzipAside)), ...made.files } };
    },
  };
}
