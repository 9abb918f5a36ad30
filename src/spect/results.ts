import type { Vec3 } from "../core/grid.ts";
import type { ResultsHeader } from "../core/results.ts";
import type { Calibration, SpectUnit } from "./calibration.ts";
import type { ImageMeasures } from "./image-measures.ts";
import type { ReconstructSettings } from "./reconstruct.ts";
import type { VoiFit } from "./voi/voiest.ts";

export interface TissueResult {
  /** 0 for an unlabelled part. */
  label: number;
  name: string;
  /** Inside the VOI. */
  volumeMl: number;
  concentration: number;
  standardError: number;
}

export interface LesionResult extends ImageMeasures {
  label: number;
  name: string;
  volumeMl: number;
  centreMm: Vec3;
  concentration: number;
  standardError: number;
  interval95: [number, number];
  /** Null where results are in counts. */
  activityMBq: number | null;
  /** By body weight, in g/mL. Absent unless the dose, its time and the weight are known. */
  suv?: number;
  /** How far the fit moved the outline, in LPS. */
  shiftMm: Vec3;
  /** Everything that was fitted in this lesion's VOI, itself included. */
  tissues: TissueResult[];
}

export interface QuantifySettings extends ReconstructSettings {
  method: "voiest";
  lesions: number[];
}

/** The contents of results.json. */
export interface SpectResults extends ResultsHeader<QuantifySettings> {
  unit: SpectUnit;
  /** The moment that activity refers to, where it is known. */
  referenceTime?: string;
  lesions: LesionResult[];
}

const NORMAL_QUANTILE_975 = 1.959964;

export function lesionResult(
  { voi, tissues }: VoiFit,
  order: number,
  measures: ImageMeasures,
  { unit, suvPerUnit }: Calibration,
): LesionResult {
  const { label, name, volumeMl, centreMm } = voi.lesions[order];
  const { concentration, standardError } = tissues[order];
  return {
    label,
    name,
    volumeMl,
    centreMm,
    concentration,
    standardError,
    interval95: [
      concentration - NORMAL_QUANTILE_975 * standardError,
      concentration + NORMAL_QUANTILE_975 * standardError,
    ],
    activityMBq: unit === "kBq/mL" ? (concentration * volumeMl) / 1000 : null,
    suv: suvPerUnit && suvPerUnit * concentration,
    ...measures,
    shiftMm: [0, 0, 0],
    tissues: tissues.map(({ fractions: _, ...tissue }) => tissue),
  };
}
