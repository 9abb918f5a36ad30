import type { Vec3 } from "../core/grid.ts";
import type { RunOptions } from "../core/progress.ts";
import { openDynamicPet } from "../formats/dynamic-pet.ts";
import { requireSameFrame } from "../formats/frame-of-reference.ts";
import type { PetScan } from "../formats/image-facts.ts";
import { readLabels, readMask } from "../formats/labels.ts";
import { type QuantifyPetOptions, quantifyPet, READING_STEP } from "../pet/quantify.ts";
import type { PetQuantification } from "../pet/results.ts";
import type { JobInputs } from "./inputs.ts";
import { type BloodFlags, readRecordings, unlessPath } from "./pet-blood.ts";
import { type FitFlags, fitOptions } from "./pet-fit-flags.ts";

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

/** The options of `pet quantify`, as commander names them. */
export interface PetFlags extends BloodFlags, FitFlags, Pick<QuantifyPetOptions, SameName> {
  labels?: string;
  vesselMask?: string;
  glucose?: number;
  fwhm?: Vec3;
  lowerBound?: number;
  scanStart?: number;
  imageUnit?: string;
  assumeAligned?: boolean;
  bloodDecayCorrected?: boolean;
  motionCorrection: boolean;
}

export async function openPet(path: string, { scanStart, imageUnit }: PetFlags, inputs: JobInputs): Promise<PetScan> {
  return openDynamicPet(await inputs.open(path, "PET"), { scanStartSeconds: scanStart, imageUnit });
}

/** `watch` lets a caller see the frames as they are read. */
export async function quantifyPetFiles(
  path: string,
  flags: PetFlags,
  inputs: JobInputs,
  onProgress: RunOptions["onProgress"],
  watch: (scan: PetScan) => PetScan = (scan) => scan,
): Promise<PetQuantification> {
  const scan = watch(await openPet(path, flags, inputs));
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
    isBloodDecayCorrected: flags.decayCorrectBlood === undefined ? flags.bloodDecayCorrected || undefined : false,
    radionuclide: flags.radionuclide ?? flags.decayCorrectBlood,
    onProgress: (step, fraction) => {
      // By now every file has been read, and unpacking no longer needs the other thread.
      if (step === READING_STEP && fraction === 1) inputs.anticipateChecksums();
      onProgress?.(step, fraction);
    },
  });
  const { results } = quantification;
  results.warnings.push(...(labels?.warnings ?? []), ...(vesselMask?.warnings ?? []));
  results.provenance.inputs = await inputs.checksums();
  return quantification;
}
