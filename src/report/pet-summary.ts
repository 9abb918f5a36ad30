// The words and the table that the terminal and the report share.
import { formatNumber } from "../core/format-number.ts";
import { ESTIMATE_LABELS } from "../pet/kinetics/estimates.ts";
import { outcomeOf } from "../pet/kinetics/fit-regions.ts";
import type { PetResults, RegionResult } from "../pet/results.ts";
import { kineticsTable, kineticsUnits } from "./kinetics.ts";
import { motionSummary } from "./pet-motion.ts";

const RATIO_SOURCES = { given: "as given", samples: "from the samples", default: "the default for FDG" };

const signedPercent = (ratio: number): string => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;

const withError = (value?: number, error?: number): string =>
  error === undefined ? formatNumber(value) : `${formatNumber(value)} ±${formatNumber(error, 2)}`;

function inputSummary({ carotids, input, provenance: { settings } }: PetResults): string[] {
  const { sides = [], fittedFwhmMm, leadSeconds } = carotids;
  const origin = settings.isVesselMaskGiven ? "from the given mask" : `by ${settings.segmentation}`;
  const lead = leadSeconds === undefined ? "" : `, filling ${leadSeconds.toFixed(1)} s before the veins`;
  const sizes = sides.map(
    ({ side, diameterMm, lengthMm }) => `; ${side} ${diameterMm.toFixed(1)} mm wide and ${lengthMm.toFixed(0)} mm long`,
  );
  const resolution = fittedFwhmMm
    ? `at the carotids: ${fittedFwhmMm.map((width) => width.toFixed(1)).join(" × ")} mm, fitted`
    : `taken as ${settings.fwhmMm.join(" × ")} mm`;
  const chen =
    input.recovery === undefined
      ? ""
      : `; recovery ${formatNumber(input.recovery, 2)}, spill-in ${formatNumber(input.spillIn, 2)}`;
  const error =
    input.kiError === undefined ? "" : `; the input's standard error on Ki is ${formatNumber(100 * input.kiError, 2)}%`;
  return [
    `Carotids: ${formatNumber(carotids.volumeMl, 2)} mL ${origin}${lead}${sizes.join("")}.`,
    `Resolution ${resolution}.`,
    `Correction: ${settings.correction}${chen}${error}.`,
  ];
}

export function petSummary(results: PetResults): string[] {
  const {
    input,
    arterial,
    motion,
    provenance: { settings },
  } = results;
  const { glucoseMmolPerL, lumpedConstant, tStarMinutes, plasmaRatio, plasmaRatioSource } = settings;
  return [
    ...inputSummary(results),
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
    ["Ki", !fits, (region) => withError(region.ki, region.standardErrors?.ki)],
    ...(fits?.columns.map((heading, column): Column => [heading, column > 0, (_, row) => fits.rows[row][column]]) ??
      []),
    ["CMRglc", hasCmrglc, (region) => withError(region.cmrglc, region.standardErrors?.cmrglc)],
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
