import { frameEndSeconds } from "../core/dynamic-scan.ts";
import { gzip } from "../formats/byte-reader.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { encodeNifti } from "../formats/nifti.ts";
import { type Cell, encodeJson, encodeTsv } from "../formats/results-files.ts";
import { ESTIMATE_LABELS, type EstimateName } from "../pet/kinetics/estimates.ts";
import { outcomeOf } from "../pet/kinetics/fit-regions.ts";
import type { KineticMaps } from "../pet/kinetics/maps.ts";
import type { PetQuantification, PetResults } from "../pet/results.ts";
import { estimateColumns } from "./kinetics.ts";
import { petReport } from "./pet-report.ts";

/** Columns that have no values are left out. */
function tableOf(columns: [name: string, cells: Cell[] | undefined][]): string {
  const filled = columns.flatMap(([name, cells]) => (cells ? [{ name, cells }] : []));
  return encodeTsv(
    filled.map(({ name }) => name),
    filled[0].cells.map((_, row) => filled.map(({ cells }) => cells[row])),
  );
}

function regionTable({ regions, arterial, provenance: { settings } }: PetResults): string {
  const patlak: [string, Cell[]][] = [
    ["ki", regions.map((region) => region.ki)],
    ["kiStandardError", regions.map((region) => region.standardErrors?.ki)],
    ["intercept", regions.map((region) => region.intercept)],
  ];
  const outcome = outcomeOf(settings.fit?.model ?? "patlak");
  const isCorrected = settings.brainCorrection === "gtm";
  return tableOf([
    ["label", regions.map((region) => region.label)],
    ["name", regions.map((region) => region.name)],
    ["volumeMl", regions.map((region) => region.volumeMl)],
    ...(settings.fit ? estimateColumns(settings.fit.model, regions) : patlak),
    ["cmrglc", regions.map((region) => region.cmrglc)],
    ["cmrglcStandardError", regions.map((region) => region.standardErrors?.cmrglc)],
    ["partialVolumeCorrection", regions.map(() => settings.brainCorrection)],
    [`${outcome}Uncorrected`, isCorrected ? regions.map((region) => region.uncorrected?.[outcome]) : undefined],
    [`${outcome}Arterial`, arterial && regions.map((region) => region.arterial?.[outcome])],
    ["cmrglcArterial", arterial && regions.map((region) => region.arterial?.cmrglc)],
  ]);
}

/** A BIDS blood recording. */
function inputFiles(results: PetResults): OutputFiles {
  const { timesSeconds, parentPlasma, wholeBlood, parentFractions } = results.input.curve;
  const plasma = parentPlasma.map((parent, point) => parent / (parentFractions?.[point] ?? 1));
  const activity = { Units: "Bq/mL" };
  return {
    "input_blood.tsv": tableOf([
      ["time", timesSeconds],
      ["plasma_radioactivity", plasma],
      ["whole_blood_radioactivity", wholeBlood],
      ["metabolite_parent_fraction", parentFractions],
    ]),
    "input_blood.json": encodeJson({
      PlasmaAvail: true,
      WholeBloodAvail: true,
      MetaboliteAvail: parentFractions !== undefined,
      DispersionCorrected: false,
      time: { Description: "From the injection", Units: "s" },
      plasma_radioactivity: activity,
      whole_blood_radioactivity: activity,
    }),
  };
}

function curveFiles(results: PetResults): OutputFiles {
  const { carotids, veins, regions } = results;
  const times: [string, Cell[]][] = [
    ["frame_start", results.frameStartSeconds],
    ["frame_end", frameEndSeconds(results)],
  ];
  const vessels = tableOf([
    ...times,
    ["carotids", carotids.frameMeans],
    ["surroundings", carotids.tissueFrameMeans],
    ["veins", veins.frameMeans],
  ]);
  const tacs = tableOf([...times, ...regions.map(({ name, frameMeans }): [string, Cell[]] => [name, frameMeans])]);
  return {
    "vessel_tacs.tsv": vessels,
    ...(regions.length > 0 && { "tacs.tsv": tacs, "tacs.json": encodeJson({ Units: "Bq/mL" }) }),
  };
}

/** One at a time, since each is copied on the way. */
async function mapFiles(maps: KineticMaps, compress: typeof gzip): Promise<OutputFiles> {
  const files: OutputFiles = {};
  for (const [name, map] of Object.entries(maps)) {
    const { symbol, unit = "fraction" } = ESTIMATE_LABELS[name as EstimateName];
    files[`${name}.nii.gz`] = await compress(encodeNifti(map, `${symbol}, ${unit.normalize("NFKD")}`));
  }
  return files;
}

/** Everything that `pet quantify` writes, by file name. */
export async function petFiles(quantification: PetQuantification, compress: typeof gzip = gzip): Promise<OutputFiles> {
  const { results, carotids, veins, ki, cmrglc, otherMaps } = quantification;
  const [maps, cmrglcFile, carotidsFile, veinsFile, report] = await Promise.all([
    mapFiles({ ...(ki && { ki }), ...otherMaps }, compress),
    cmrglc && compress(encodeNifti(cmrglc, "CMRglc, umol/100 cm3/min")),
    compress(encodeNifti(carotids, "internal carotids")),
    compress(encodeNifti(veins, "venous sinuses and jugular veins")),
    petReport(quantification),
  ]);
  return {
    "results.json": encodeJson(results),
    "results.tsv": regionTable(results),
    "report.html": report,
    ...inputFiles(results),
    ...curveFiles(results),
    "carotids.nii.gz": carotidsFile,
    "veins.nii.gz": veinsFile,
    ...maps,
    ...(cmrglcFile && { "cmrglc.nii.gz": cmrglcFile }),
  };
}
