import type { Vec3, Volume } from "../core/grid.ts";
import type { ResultsHeader } from "../core/results.ts";
import type { Acquisition } from "./acquisition.ts";
import type { Calibration, SpectUnit } from "./calibration.ts";
import type { GtmFit } from "./gtm/estimate.ts";
import { type ImageMeasures, imageMeasures } from "./image-measures.ts";
import { imageGrid } from "./layout.ts";
import type { Lesion, Outlines } from "./outlines.ts";
import type { ReconstructSettings } from "./reconstruct.ts";
import type { FitChoices } from "./study.ts";
import type { VoiFit } from "./voi/align.ts";
import type { Alternative, Alternatives } from "./voi/lesion-estimate.ts";

export interface TissueResult {
  /** 0 for an unlabelled part. */
  label: number;
  name: string;
  /** Inside the VOI. */
  volumeMl: number;
  concentration: number;
  standardError: number;
}

export interface Amount extends Alternative {
  /** Null where results are in counts. */
  activityMBq: number | null;
}

export interface LesionResult extends Amount, ImageMeasures {
  label: number;
  name: string;
  /** The bed position that it was fitted in, from 1 at the head. Absent where there is only one. */
  bed?: number;
  /** Of the outline as it was given. */
  centreMm: Vec3;
  /** From counting noise, including that of the background and the shift, and from the voxels' size. */
  standardError: number;
  interval95: [number, number];
  /** By body weight, in g/mL. Absent unless the dose, its time and the weight are known. */
  suv?: number;
  /** How far the fit moved the outline, in LPS. */
  shiftMm: Vec3;
  /** Absent where the position was held. */
  shiftErrorMm?: Vec3;
  /** Errors that the interval does not cover. This and χ² come from VOIest only. */
  alternatives?: Alternatives<Amount>;
  /** χ² about the fit over what Poisson noise would make it. */
  reducedChiSquare?: number;
  /** Everything that was fitted in this lesion's VOI, itself included. */
  tissues: TissueResult[];
}

export interface QuantifySettings extends ReconstructSettings, Required<FitChoices> {
  lesions: number[];
}

/** The contents of results.json. */
export interface SpectResults extends ResultsHeader<QuantifySettings> {
  unit: SpectUnit;
  /** The moment that activity refers to, where it is known. */
  referenceTime?: string;
  /** How far the CT or attenuation map was moved to fit the projections, in LPS. */
  attenuationShiftMm: Vec3;
  /** With several bed positions, those that hold a lesion. The shift above and the settings are then the first one's. */
  beds?: { bed: number; centreMm: Vec3; attenuationShiftMm: Vec3 }[];
  lesions: LesionResult[];
}

/** What either kind of method finds in one VOI. */
export type LesionFit = (VoiFit | GtmFit) & Partial<VoiFit & GtmFit>;

export const NORMAL_QUANTILE_975: number = 1.959964;

function lesionResult(
  lesion: Lesion,
  fit: LesionFit,
  measures: ImageMeasures,
  { unit, suvPerUnit }: Calibration,
): LesionResult {
  const { label, name, volumeMl, centreMm } = lesion;
  const order = fit.voi.lesions.findIndex((other) => other.label === label);
  const { concentration, standardError } = fit.estimates?.[order] ?? fit.tissues[order];
  const alternatives = fit.estimates?.[order].alternatives;
  const amountOf = ({ concentration, volumeMl }: Alternative): Amount => ({
    concentration,
    volumeMl,
    activityMBq: unit === "kBq/mL" ? (concentration * volumeMl) / 1000 : null,
  });
  const halfWidth = (fit.quantile975 ?? NORMAL_QUANTILE_975) * standardError;
  return {
    label,
    name,
    centreMm,
    ...amountOf({ concentration, volumeMl }),
    standardError,
    interval95: [concentration - halfWidth, concentration + halfWidth],
    suv: suvPerUnit && suvPerUnit * concentration,
    ...measures,
    shiftMm: fit.shiftMm,
    shiftErrorMm: fit.shiftErrorMm,
    alternatives:
      alternatives &&
      (Object.fromEntries(
        Object.entries(alternatives).map(([change, value]) => [change, amountOf(value)]),
      ) as Alternatives<Amount>),
    reducedChiSquare: fit.dispersion,
    tissues: fit.tissues.map(({ fractions: _, ...tissue }) => tissue),
  };
}

export function fitOfLabel(fits: LesionFit[], label: number): LesionFit {
  return fits.find(({ voi }) => voi.lesions.some((lesion) => lesion.label === label)) as LesionFit;
}

/** The image is measured in each outline as it was given, as any other program would measure it. */
export function lesionResults(
  outlines: Outlines,
  fits: LesionFit[],
  image: Volume,
  { geometry, calibration }: Acquisition,
): LesionResult[] {
  return outlines.lesions.map((lesion) =>
    lesionResult(
      lesion,
      fitOfLabel(fits, lesion.label),
      imageMeasures(image, imageGrid(geometry), lesion, outlines),
      calibration,
    ),
  );
}
