import type { Vec3 } from "../core/grid.ts";
import { openDynamicPet } from "../formats/dynamic-pet.ts";
import { requireSameFrame } from "../formats/frame-of-reference.ts";
import { readLabels, readMask } from "../formats/labels.ts";
import { type QuantifyPetOptions, quantifyPet } from "../pet/quantify.ts";
import { petFiles } from "../report/pet-files.ts";
import { petRegionTable, petSummary } from "../report/pet-summary.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { type BloodFlags, readRecordings, unlessPath } from "./pet-blood.ts";
import { type FitFlags, fitOptions } from "./pet-model-options.ts";
import { printLine, printTable, printWarnings, showProgress } from "./terminal.ts";
import { gzipImage } from "./zlib.ts";

type SameName =
  | "segmentation"
  | "correction"
  | "lumpedConstant"
  | "calibration"
  | "model"
  | "weighting"
  | "brainCorrection"
  | "tracer"
  | "radionuclide"
  | "threads";

interface Flags extends BloodFlags, FitFlags, Pick<QuantifyPetOptions, SameName> {
  out: string;
  labels?: string;
  vesselMask?: string;
  glucose?: number;
  fwhm?: Vec3;
  lowerBound?: number;
  scanStart?: number;
  imageUnit?: string;
  assumeAligned?: boolean;
  motionCorrection: boolean;
}

export async function petQuantify(path: string, flags: Flags): Promise<void> {
  const inputs = new Inputs();
  const scan = await openDynamicPet(await inputs.open(path, "PET"), {
    scanStartSeconds: flags.scanStart,
    imageUnit: flags.imageUnit,
  });
  const blood = await readRecordings(inputs, flags);
  const labels = flags.labels ? await readLabels(await inputs.open(flags.labels, "label map")) : undefined;
  const vesselMask = flags.vesselMask ? await readMask(await inputs.open(flags.vesselMask, "vessel mask")) : undefined;
  if (!flags.assumeAligned) for (const outlines of [labels, vesselMask]) requireSameFrame(outlines, [scan]);
  const quantification = await quantifyPet(scan, {
    ...flags,
    ...fitOptions(flags),
    blood,
    plasmaRatio: unlessPath(flags.plasmaRatio),
    parentFraction: unlessPath(flags.parentFraction),
    labels: labels?.volume,
    labelNames: labels?.names,
    vesselMask: vesselMask?.volume,
    glucoseMmolPerL: flags.glucose,
    isMotionCorrected: flags.motionCorrection,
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
