import { ESTIMATE_LABELS } from "../pet/kinetics/estimates.ts";
import { outcomeOf } from "../pet/kinetics/fit-regions.ts";
import type { PetResults } from "../pet/results.ts";
import { isFdg } from "../pet/settings.ts";
import type { SpectResults } from "../spect/results.ts";
import type { StudySummary } from "./doubts.ts";

export const CHECK_HEADINGS = {
  carotidVolumeMl: "Carotids (mL)",
  inputErrorPercent: "Input error (%)",
  motionMm: "Motion (mm)",
  glucoseMmolPerL: "Glucose (mmol/L)",
  largestShiftMm: "Largest lesion shift (mm)",
  attenuationShiftMm: "CT shift (mm)",
};

/** Figures by which to judge a study as a whole. */
export type Checks = Partial<Record<keyof typeof CHECK_HEADINGS, number>>;

type Summary = Omit<StudySummary, "name" | "subject" | "inputs"> & { checks: Checks };

const asText = (values: Record<string, unknown>): Record<string, string> =>
  Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [[key, `${value}`]])),
  );

function petSummary({ provenance: { settings }, regions, input, carotids, motion }: PetResults): Summary {
  const model = settings.fit?.model ?? "patlak";
  const outcome = outcomeOf(model);
  const { symbol, unit } = ESTIMATE_LABELS[outcome];
  return {
    tracer: isFdg(settings.tracer) ? "FDG" : settings.tracer,
    method: asText({
      model,
      segmentation: settings.isVesselMaskGiven ? "a given mask" : settings.segmentation,
      correction: settings.correction,
      "brain correction": settings.brainCorrection,
      "motion correction": settings.isMotionCorrected ? "on" : "off",
      "t*": `${settings.tStarMinutes} min`,
      "lumped constant": settings.lumpedConstant,
    }),
    outcomeLabel: `${symbol} (${unit})`,
    outcomes: new Map(
      regions.flatMap(({ name, [outcome]: value }) => (Number.isFinite(value) ? [[name, value as number]] : [])),
    ),
    checks: {
      carotidVolumeMl: carotids.volumeMl,
      inputErrorPercent: input.kiError && 100 * input.kiError,
      motionMm: motion.largestMm,
      glucoseMmolPerL: settings.glucoseMmolPerL,
    },
  };
}

function spectSummary({ provenance: { settings }, unit, lesions, attenuationShiftMm }: SpectResults): Summary {
  return {
    tracer: "",
    method: asText({
      unit,
      method: settings.method,
      background: settings.background,
      position: settings.isPositionFixed ? "fixed" : "fitted",
      "attenuation correction": settings.attenuation === "none" ? "off" : "on",
      "scatter correction": settings.scatter,
      "reference time": `the ${settings.decayTo}`,
      reconstruction: `${settings.iterations} × ${settings.subsets}`,
    }),
    outcomeLabel: `Concentration (${unit})`,
    checks: {
      largestShiftMm: Math.max(...lesions.map(({ shiftMm }) => Math.hypot(...shiftMm))),
      attenuationShiftMm: Math.hypot(...attenuationShiftMm),
    },
  };
}

export const summarise = (results: PetResults | SpectResults): Summary =>
  "lesions" in results ? spectSummary(results) : petSummary(results);
