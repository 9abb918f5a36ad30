// The words and the table that the terminal and the report share.
import { formatNumber } from "../core/format-number.ts";
import { ESTIMATE_LABELS } from "../pet/kinetics/estimates.ts";
import { outcomeOf } from "../pet/kinetics/fit-regions.ts";
import type { PetResults, RegionResult } from "../pet/results.ts";
import { kineticsTable, kineticsUnits } from "./kinetics.ts";
import { motionSummary } from "./pet-motion.ts";

const RATIO_SOURCES = { given: "as given", samples: "from the samples", default: "the default for FDG" };

const signedPercent = (ratio: number): string => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;

export function petSummary(results: PetResults): string[] {
  const {
    carotids,
    input,
    arterial,
    motion,
    provenance: { settings },
  } = results;
  const { glucoseMmolPerL, lumpedConstant, tStarMinutes, plasmaRatio, plasmaRatioSource } = settings;
  const origin = settings.isVesselMaskGiven ? "from the given mask" : `by ${settings.segmentation}`;
  const lead =
    carotids.leadSeconds === undefined ? "" : `, filling ${carotids.leadSeconds.toFixed(1)} s before the veins`;
  const fit =
    input.kiError === undefined
      ? ""
      : `; recovery ${formatNumber(input.recovery, 2)}, spill-in ${formatNumber(input.spillIn, 2)}, Ki ±${formatNumber(100 * input.kiError, 2)}%`;
  return [
    `Carotids: ${formatNumber(carotids.volumeMl, 2)} mL ${origin}${lead}. Resolution taken as ${settings.fwhmMm.join(" × ")} mm.`,
    `Correction: ${settings.correction}${fit}.`,
    ...(input.samples
      ? [`Blood samples ${settings.isBloodDecayCorrected ? "taken to be" : "now"} corrected for decay.`]
      : []),
    `Tracer ${settings.tracer}; plasma ratio ${Number(plasmaRatio?.toFixed(3))} (${RATIO_SOURCES[plasmaRatioSource]})${settings.fit ? "" : `; t* ${tStarMinutes} min`}.`,
    glucoseMmolPerL === undefined
      ? "No --glucose was given, so there is no CMRglc."
      : `Glucose ${glucoseMmolPerL} mmol/L; lumped constant ${lumpedConstant}.`,
    ...(arterial
      ? [
          `Against the arterial curve: area ${signedPercent(arterial.areaRatio)}, peak ${signedPercent(arterial.peakRatio)}.`,
        ]
      : []),
    motionSummary(motion),
    ...brainSummary(results),
  ];
}

export function partialVolumeNote({ provenance: { settings } }: PetResults): string {
  return settings.brainCorrection === "gtm"
    ? "Regions are corrected for partial volume by GTM; maps are not."
    : "Regions and maps are not corrected for partial volume, which lowers grey matter by up to a third.";
}

function brainSummary(results: PetResults): string[] {
  const { fit } = results.provenance.settings;
  return [partialVolumeNote(results), ...(fit ? [kineticsUnits({ model: fit.model, regions: results.regions })] : [])];
}

export function petRegionTable({ regions, arterial, provenance: { settings } }: PetResults): {
  columns: string[];
  rows: string[][];
} {
  const hasCmrglc = regions.some((region) => region.cmrglc !== undefined);
  const outcome = outcomeOf(settings.fit?.model ?? "patlak");
  const { symbol } = ESTIMATE_LABELS[outcome];
  const fits = settings.fit && kineticsTable({ model: settings.fit.model, regions });
  type Column = [heading: string, isShown: boolean, cell: (region: RegionResult, row: number) => string];
  const all: Column[] = [
    ["Region", true, (region) => region.name],
    ["Volume (mL)", true, (region) => formatNumber(region.volumeMl)],
    ["Ki", !fits, (region) => formatNumber(region.ki)],
    ...(fits?.columns.map((heading, column): Column => [heading, column > 0, (_, row) => fits.rows[row][column]]) ??
      []),
    ["CMRglc", hasCmrglc, (region) => formatNumber(region.cmrglc)],
    [
      `${symbol} before GTM`,
      settings.brainCorrection === "gtm",
      (region) => formatNumber(region.uncorrected?.[outcome]),
    ],
    [`${symbol}, arterial`, !!arterial, (region) => formatNumber(region.arterial?.[outcome])],
    ["CMRglc, arterial", !!arterial && hasCmrglc, (region) => formatNumber(region.arterial?.cmrglc)],
    ["Difference", !!arterial, (region) => signedPercent(Number(region[outcome]) / Number(region.arterial?.[outcome]))],
  ];
  const shown = all.filter(([, isShown]) => isShown);
  return {
    columns: shown.map(([heading]) => heading),
    rows: regions.map((region, row) => shown.map(([, , cell]) => cell(region, row))),
  };
}
