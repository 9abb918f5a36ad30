import { transfer } from "comlink";
import { averageOnto } from "../../core/average.ts";
import { InputError } from "../../core/errors.ts";
import type { Volume } from "../../core/grid.ts";
import type { RunOptions } from "../../core/progress.ts";
import type { ProjectionScan } from "../../core/projections.ts";
import { sampleLinear } from "../../core/resample.ts";
import { encodeLabels } from "../../formats/labels.ts";
import { fitChoices, outlineStudyPoints, type QuantifyArguments, readGivenLabels } from "../../jobs/spect-outlines.ts";
import { readBeds, reconstructOptions } from "../../jobs/spect-study.ts";
import { html } from "../../report/html.ts";
import { profileCharts, spectResultFiles } from "../../report/spect-report.ts";
import { attenuationSource } from "../../spect/attenuation.ts";
import { openSpectBeds } from "../../spect/beds.ts";
import { type Drawing, openDrawing } from "../../spect/drawing/draw.ts";
import { chooseWindows, describeWindow } from "../../spect/energy-windows.ts";
import type { SpectImage } from "../../spect/reconstruct.ts";
import { fitOfLabel, type SpectResults } from "../../spect/results.ts";
import type { Analysis } from "../analysis/analysis.ts";
import { STAGE_KEYS } from "../analysis/stages.ts";
import { commandArguments, type Made, typedFiles } from "./arguments.ts";
import type { DroppedFiles } from "./blob-files.ts";
import { displayGrid, occupiedGrid, spacingMm } from "./display.ts";
import { DroppedInputs } from "./dropped.ts";
import { stage } from "./stage.ts";

const LABELS_STEM = "workbench-labels";
const MOST_DISPLAY_VOXELS = 10e6;
const MOST_MIP_VOXELS = 1.5e6;
const AIR_HU = -1000;

export interface BedView {
  geometry: ProjectionScan["geometry"];
  counts: Float32Array;
  window: string;
}

export interface SpectView extends SpectImage {
  /** `image` and the CT or attenuation map, on one grid. */
  activity: Volume;
  anatomy?: Volume;
  /** `image` on cubic voxels. */
  turning: Volume;
  beds: BedView[];
}

export type DrawingView = Omit<Drawing, "outlines">;

export interface SpectEstimate {
  results: SpectResults;
  /** SVG, by label. */
  profiles: Map<number, string>;
}

export interface SpectEngine {
  view(analysis: Analysis): Promise<SpectView>;
  draw(analysis: Analysis): Promise<DrawingView>;
  estimate(analysis: Analysis): Promise<SpectEstimate>;
  results(analysis: Analysis): Promise<Made>;
  /** Frees its shared memory. */
  close(): void;
}

function addTo(values: Float32Array, amount: number): void {
  for (let voxel = 0; voxel < values.length; voxel++) values[voxel] += amount;
}

export function spectEngine(files: DroppedFiles, onProgress: RunOptions["onProgress"]): SpectEngine {
  const reconstructed = stage(
    STAGE_KEYS.reconstruction,
    async (analysis) => {
      const { path, flags, inputs } = commandArguments<QuantifyArguments>(files, analysis);
      onProgress?.("Reading the study", 0);
      const projections = await inputs.open(path, "projections");
      const beds = await readBeds(projections, flags, inputs);
      const options = reconstructOptions(flags, onProgress);
      return { projections, beds, inputs, options, opened: await openSpectBeds(beds, options) };
    },
    ({ opened }) => opened.close(),
  );

  const canvas = stage(STAGE_KEYS.givenOutlines, async (analysis) => {
    const { projections, beds, options } = await reconstructed(analysis);
    const { flags, inputs } = commandArguments<QuantifyArguments>(files, analysis);
    const base = flags.labels ? await readGivenLabels(projections, beds[0], flags, inputs) : undefined;
    const draw = openDrawing({ base, outlinePoint: (pointMm) => outlineStudyPoints(beds[0], [pointMm], options) });
    return { draw, inputs, warnings: base?.warnings ?? [] };
  });

  const drawn = stage(STAGE_KEYS.drawing, async (analysis) => {
    const { draw, warnings } = await canvas(analysis);
    const drawing = await draw(analysis.edits);
    return { ...drawing, warnings: [...warnings, ...drawing.warnings] };
  });

  const quantified = stage(STAGE_KEYS.results, async (analysis) => {
    const { outlines, warnings } = await drawn(analysis);
    if (!outlines) throw new InputError("Outline a lesion first.");
    const { flags } = commandArguments<QuantifyArguments>(files, analysis);
    const quantification = await (await reconstructed(analysis)).opened.quantify(outlines, fitChoices(flags));
    quantification.results.warnings.push(...warnings);
    return quantification;
  });

  return {
    close: reconstructed.forget,

    async view(analysis) {
      const { beds, opened, options } = await reconstructed(analysis);
      onProgress?.("Preparing the pictures", 0);
      const { image, unit, referenceTime, settings, warnings } = opened;
      const source = attenuationSource(beds[0].attenuation);
      const grid = displayGrid(occupiedGrid(image), spacingMm(source ?? image), MOST_DISPLAY_VOXELS);
      // Space outside a CT averages as zero, which must be air.
      const floor = settings.attenuation === "ct" ? AIR_HU : 0;
      const anatomy = source && averageOnto(source, grid, (value) => Math.max(value - floor, 0) || 0);
      if (anatomy) addTo(anatomy.data, floor);
      const bedViews = beds.map(({ scan: { geometry, windows }, camera }) => {
        const { peak } = chooseWindows(windows, options.windowKeV ?? camera?.photopeakKeV);
        return {
          geometry,
          counts: peak.counts,
          window: peak.rangesKeV.length > 0 ? describeWindow(peak) : "photopeak",
        };
      });
      const activity = sampleLinear(image, grid);
      const turning = sampleLinear(image, displayGrid(grid, [2, 2, 2], MOST_MIP_VOXELS));
      return transfer(
        { image, unit, referenceTime, settings, warnings, anatomy, activity, turning, beds: bedViews },
        [anatomy, activity, turning].flatMap((volume) => (volume?.data.buffer as ArrayBuffer) ?? []),
      );
    },

    async draw(analysis) {
      const { outlines: _, ...drawing } = await drawn(analysis);
      return drawing;
    },

    async estimate(analysis) {
      const { results, fits } = await quantified(analysis);
      const profiles = results.lesions.map(({ label }) => {
        const { voi, profiles } = fitOfLabel(fits, label);
        const own = profiles?.[voi.lesions.findIndex((lesion) => lesion.label === label)];
        return [label, html`${own && profileCharts(own, { width: 352, height: 140 })}`.text] as const;
      });
      return { results, profiles: new Map(profiles) };
    },

    async results(analysis) {
      const quantification = await quantified(analysis);
      const { provenance } = quantification.results;
      const labels = await encodeLabels((await drawn(analysis)).labelMap, LABELS_STEM);
      const typed = typedFiles(analysis);
      const options: Made["options"] = { ...typed.options, lesions: provenance.settings.lesions.join(",") };
      let { inputs } = await canvas(analysis);
      if (analysis.edits.length > 0) {
        options.labels = `${LABELS_STEM}.nii.gz`;
        inputs = new DroppedInputs({}, [], labels);
        await (await inputs.open(options.labels, "labels")).sibling(`${LABELS_STEM}.tsv`);
      }
      provenance.inputs = [
        ...(await (await reconstructed(analysis)).inputs.checksumsForExport()),
        ...(await inputs.checksumsForExport()),
      ];
      return { files: { ...(await spectResultFiles(quantification)), ...labels, ...typed.files }, options };
    },
  };
}
