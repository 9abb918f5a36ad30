import type { Vec3 } from "../core/grid.ts";
import { readBlood } from "../formats/blood-table.ts";
import { openDynamicPet } from "../formats/dynamic-pet.ts";
import { requireSameFrame } from "../formats/frame-of-reference.ts";
import { readLabels, readMask } from "../formats/labels.ts";
import { mergeBlood } from "../pet/kinetics/blood-input.ts";
import { type QuantifyPetOptions, quantifyPet } from "../pet/quantify.ts";
import { petFiles } from "../report/pet-files.ts";
import { petRegionTable, petSummary } from "../report/pet-summary.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { printLine, printTable, printWarnings, showProgress } from "./terminal.ts";
import { gzipImage } from "./zlib.ts";

type SameName =
  | "segmentation"
  | "correction"
  | "lumpedConstant"
  | "plasmaRatio"
  | "parentFraction"
  | "tracer"
  | "radionuclide"
  | "threads";

interface Flags extends Pick<QuantifyPetOptions, SameName> {
  out: string;
  blood?: string[];
  labels?: string;
  vesselMask?: string;
  glucose?: number;
  tStar?: number;
  fwhm?: Vec3;
  lowerBound?: number;
  scanStart?: number;
  imageUnit?: string;
  assumeAligned?: boolean;
  bloodUnit?: string;
  bloodTimeUnit?: string;
  decayCorrectBlood?: string;
}

export async function petQuantify(path: string, flags: Flags): Promise<void> {
  const inputs = new Inputs();
  const scan = await openDynamicPet(await inputs.open(path, "PET"), {
    scanStartSeconds: flags.scanStart,
    imageUnit: flags.imageUnit,
  });
  const recordings = [];
  for (const table of flags.blood ?? []) {
    const file = await inputs.open(table, "blood samples");
    recordings.push(await readBlood(file, { activityUnit: flags.bloodUnit, timeUnit: flags.bloodTimeUnit }));
  }
  const labels = flags.labels ? await readLabels(await inputs.open(flags.labels, "label map")) : undefined;
  const vesselMask = flags.vesselMask ? await readMask(await inputs.open(flags.vesselMask, "vessel mask")) : undefined;
  if (!flags.assumeAligned) for (const outlines of [labels, vesselMask]) requireSameFrame(outlines, [scan]);
  const quantification = await quantifyPet(scan, {
    ...flags,
    blood: flags.blood && mergeBlood(recordings),
    labels: labels?.volume,
    labelNames: labels?.names,
    vesselMask: vesselMask?.volume,
    glucoseMmolPerL: flags.glucose,
    tStarMinutes: flags.tStar,
    fwhmMm: flags.fwhm,
    lowerBoundMm: flags.lowerBound,
    isBloodDecayCorrected: flags.decayCorrectBlood === undefined,
    radionuclide: flags.radionuclide ?? flags.decayCorrectBlood,
    onProgress: showProgress,
  });
  const { results } = quantification;
  results.warnings.push(...(labels?.warnings ?? []), ...(vesselMask?.warnings ?? []));
  results.provenance.inputs = await inputs.checksums();
  await writeOutputs(flags.out, await petFiles(quantification, gzipImage), inputs);

  for (const line of petSummary(results)) printLine(line);
  const { columns, rows } = petRegionTable(results);
  if (rows.length > 0) printTable(columns, rows);
  printWarnings(results.warnings);
}
