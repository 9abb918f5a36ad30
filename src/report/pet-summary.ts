// The words and the table that the terminal and the report share.
import { formatNumber } from "../core/format-number.ts";
import type { PetResults, RegionResult } from "../pet/results.ts";

const RATIO_SOURCES = { given: "as given", samples: "from the samples", default: "the default for FDG" };

const signedPercent = (ratio: number): string => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;

export function petSummary({ carotids, input, arterial, provenance: { settings } }: PetResults): string[] {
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
    `Tracer ${settings.tracer}; plasma ratio ${Number(plasmaRatio?.toFixed(3))} (${RATIO_SOURCES[plasmaRatioSource]}); t* ${tStarMinutes} min.`,
    glucoseMmolPerL === undefined
      ? "No --glucose was given, so there is no CMRglc."
      : `Glucose ${glucoseMmolPerL} mmol/L; lumped constant ${lumpedConstant}.`,
    ...(arterial
      ? [
          `Against the arterial curve: area ${signedPercent(arterial.areaRatio)}, peak ${signedPercent(arterial.peakRatio)}.`,
        ]
      : []),
  ];
}

export function petRegionTable({ regions, arterial }: PetResults): { columns: string[]; rows: string[][] } {
  const hasCmrglc = regions.some((region) => region.cmrglc !== undefined);
  const all: [heading: string, isShown: boolean, cell: (region: RegionResult) => string][] = [
    ["Region", true, (region) => region.name],
    ["Volume (mL)", true, (region) => formatNumber(region.volumeMl)],
    ["Ki", true, (region) => formatNumber(region.ki)],
    ["CMRglc", hasCmrglc, (region) => formatNumber(region.cmrglc)],
    ["Ki, arterial", !!arterial, (region) => formatNumber(region.arterial?.ki)],
    ["CMRglc, arterial", !!arterial && hasCmrglc, (region) => formatNumber(region.arterial?.cmrglc)],
    ["Difference", !!arterial, (region) => signedPercent(region.ki / (region.arterial?.ki ?? region.ki))],
  ];
  const shown = all.filter(([, isShown]) => isShown);
  return {
    columns: shown.map(([heading]) => heading),
    rows: regions.map((region) => shown.map(([, , cell]) => cell(region))),
  };
}
