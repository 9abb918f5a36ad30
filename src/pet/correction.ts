// From the first outline of the carotids and the frames around them to their final mask and the blood in them.
import { median } from "d3-array";
import type { Curve } from "../core/curve.ts";
import { type FrameTimes, frameEndSeconds, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import type { Volume, VoxelArray } from "../core/grid.ts";
import { regionMean } from "../core/region-mean.ts";
import { filterCurve } from "./blood-model.ts";
import type { CarotidCurves } from "./carotids/checks.ts";
import type { Mask } from "./carotids/find-vessels.ts";
import { fitMask, fitTubes, type VesselShape } from "./carotids/fit-shape.ts";
import { clearBelow, type LocatedVessels } from "./carotids/locate.ts";
import { cutOut, type Patch } from "./carotids/patch.ts";
import { describeScene, type Scene } from "./carotids/scene.ts";
import { tubeMask } from "./carotids/tube.ts";
import { type ChenFit, fitChen } from "./chen.ts";
import { lateSamples, valuesAt } from "./late-samples.ts";
import { calibrateTubes, correctByModel, type ModelFit } from "./model-correction.ts";
import { maskVoxels } from "./region-curves.ts";
import { checkScale } from "./sample-checks.ts";
import type { PetSettings } from "./settings.ts";

/** What a correction estimated on the way. */
export type CorrectionDetails = Partial<
  Pick<ChenFit, "recovery" | "spillIn" | "kiError"> & Pick<ModelFit, "wholeBloodErrors" | "wholeBloodReadings">
>;

export interface CorrectedBlood extends CorrectionDetails {
  /** Whole blood at any time, and in each frame. */
  curve: Curve;
  wholeBlood: number[];
  /** The final mask, and its mean in each frame. */
  carotids: Mask;
  carotid: number[];
  /** Where tubes or a mask were fitted to the image. */
  shape?: VesselShape;
  warnings: string[];
}

export type Corrector = (vessels: LocatedVessels, patch: Patch, curves: CarotidCurves) => Promise<CorrectedBlood>;

const NO_SAMPLES: Curve = { timesSeconds: [], values: [] };
const UNCORRECTED =
  "The carotid curve is not corrected for partial volume, so Ki and CMRglc may be two or three times too high.";

/** Late in a scan, spill-in and spill-out roughly cancel. A unit mistake is a factor of 27 or more. */
const CAROTID_OVER_BLOOD = { lowest: 0.08, highest: 12, fromSeconds: 300 };

function requireSameUnit(carotid: number[], times: FrameTimes, samples: Curve): void {
  const { lowest, highest, fromSeconds } = CAROTID_OVER_BLOOD;
  const lastSeconds = Math.max(...frameEndSeconds(times));
  const late = filterCurve(samples, (value, seconds) => value > 0 && seconds >= fromSeconds && seconds <= lastSeconds);
  const ratio = median(valuesAt(carotid, times, late.timesSeconds), (value, sample) => value / late.values[sample]);
  if (ratio === undefined || (ratio >= lowest && ratio <= highest)) return;
  throw new InputError(
    `The carotids read ${formatNumber(ratio, 2)} times the blood samples, so the two cannot be in the same unit. ` +
      "Check the scan's unit, and state the blood's in its sidecar, its headings or --blood-unit.",
  );
}

/** Checks the samples, which takes no image, and returns the step that corrects the curve. */
export function prepareCorrection(
  samples: Curve | undefined,
  times: FrameTimes,
  settings: PetSettings,
  vesselMask?: Volume<VoxelArray>,
): Corrector {
  const { correction, lowerBoundMm, tStarMinutes } = settings;
  const isSizeKnown = correction === "model" && vesselMask !== undefined && settings.isFwhmGiven;
  const needsSamples = correction !== "none" && !(isSizeKnown && !samples);
  const late = needsSamples ? lateSamples(samples, times, correction === "model" ? 1 : 2) : NO_SAMPLES;

  return async (vessels, patch, curves) => {
    if (samples) requireSameUnit(curves.carotid, times, samples);
    const inPatch = (mask: Mask): Float32Array => cutOut(mask.data, mask, patch.box);
    const fitShape = async (): Promise<[Scene, VesselShape]> => {
      const masks = { carotids: inPatch(vessels.carotids), veins: inPatch(vessels.veins) };
      const scene = await describeScene(patch, masks, curves, lowerBoundMm);
      const { tubes } = vessels;
      if (tubes && needsSamples) return [scene, await calibrateTubes(scene, tubes, late, settings.fwhmMm)];
      if (tubes) return [scene, await fitTubes(scene, tubes, settings.fwhmMm, "resolution", 3)];
      return [scene, await fitMask(scene, vesselMask ?? { ...patch, data: masks.carotids }, settings)];
    };
    const outline = (shape?: VesselShape): Pick<CorrectedBlood, "shape" | "carotids" | "carotid"> => {
      if (!shape?.tubes) return { shape, carotids: vessels.carotids, carotid: curves.carotid };
      const carotids = tubeMask(shape.tubes, vessels.carotids);
      if (lowerBoundMm !== undefined) clearBelow(carotids, lowerBoundMm);
      const voxels = maskVoxels({ ...patch, data: inPatch(carotids) });
      // On coarse voxels, a thin carotid may fill none by half.
      if (voxels.voxels.length === 0) return { shape, carotids, carotid: curves.carotid };
      return { shape, carotids, carotid: patch.frames.map((frame) => regionMean(frame, voxels)) };
    };
    if (correction === "model") {
      const fit = await correctByModel(...(await fitShape()), late, {
        ...settings,
        isMaskGiven: vesselMask !== undefined,
      });
      if (needsSamples && curves.vein)
        fit.warnings.push(...checkScale(fit.wholeBlood, curves.vein, times, fit.shape.fwhmMm));
      return { ...fit, ...outline(fit.shape) };
    }
    const found = outline(vessels.tubes && (await fitShape())[1]);
    const fit =
      correction === "chen"
        ? fitChen({ ...curves, carotid: found.carotid }, times, late, tStarMinutes)
        : { wholeBlood: found.carotid, warnings: [UNCORRECTED] };
    const wholeBlood = fit.wholeBlood.map((value) => Math.max(value, 0));
    return { ...found, ...fit, wholeBlood, curve: { timesSeconds: frameMiddleSeconds(times), values: wholeBlood } };
  };
}
