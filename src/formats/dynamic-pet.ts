import type { DynamicScanOptions } from "../core/dynamic-scan.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import { becquerelsPerMlPer, SECONDS_PER_DAY } from "../core/units.ts";
import { openBidsPet } from "./bids-pet.ts";
import { isAttenuationCorrected, openDicomPet } from "./dicom/pet.ts";
import { chooseSeries, listSeries, type Series } from "./dicom/series.ts";
import { slicesByPlace } from "./dicom/slices.ts";
import { openEcat } from "./ecat.ts";
import { fileKind } from "./file-kind.ts";
import type { PetScan } from "./image-facts.ts";
import { fileStem, type InputFile } from "./input-file.ts";
import { openInterfilePet } from "./interfile/image.ts";
import { formatIsoTime, parseIsoTime } from "./local-time.ts";
import { openNifti } from "./nifti.ts";
import { withoutAbsent } from "./scan-checks.ts";
import { openSifPet } from "./sif-pet.ts";

async function openNiftiPet(file: InputFile, imageUnit: string | undefined): Promise<PetScan> {
  const stem = fileStem(file.name);
  const sif = !(await file.sibling(`${stem}.json`)) && (await file.sibling(`${stem}.sif`));
  const scan = sif ? await openSifPet(file, sif, imageUnit) : await openBidsPet(file);
  return { ...(await openNifti(file)).facts, ...withoutAbsent(scan) };
}

/** Of several series in a folder, the dynamic one; and of those, the one corrected for attenuation. */
async function openPetSeries(file: InputFile): Promise<PetScan> {
  const isDynamic = ({ slices }: Series): boolean => slices.length > 0 && slicesByPlace(slices).length < slices.length;
  return openDicomPet(
    chooseSeries(
      file,
      await listSeries(file),
      "PET series",
      ["PET"],
      [isDynamic, ({ header }) => isAttenuationCorrected(header)],
    ),
  );
}

async function openByFormat(file: InputFile, imageUnit: string | undefined): Promise<PetScan> {
  if (imageUnit !== undefined && !becquerelsPerMlPer(imageUnit))
    throw new InputError("--image-unit must be a concentration, such as kBq/mL.");
  const kind = await fileKind(file);
  if (kind === "nifti") return openNiftiPet(file, imageUnit);
  if (kind === "dicom") return openPetSeries(file);
  if (kind === "ecat") return openEcat(file, imageUnit);
  if (kind === "interfile") return openInterfilePet(file, imageUnit);
  throw new InputError(
    `${file.name} is not a PET scan that can be read: use DICOM, ECAT 7, or NIfTI with a BIDS sidecar or .sif file.`,
  );
}

/** Reads a dynamic scan's header and times. The frames are read when they are asked for. */
export async function openDynamicPet(file: InputFile, options: DynamicScanOptions = {}): Promise<PetScan> {
  const scan = await openByFormat(file, options.imageUnit);
  if (options.scanStartSeconds === undefined) return scan;
  requireInRange("The scan's start in seconds", options.scanStartSeconds, -SECONDS_PER_DAY, SECONDS_PER_DAY);
  const shift = options.scanStartSeconds - scan.frameStartSeconds[0];
  const injection = parseIsoTime(scan.injectionTime);
  return {
    ...scan,
    injectionTime: formatIsoTime(injection && Math.round(injection - shift)),
    frameStartSeconds: scan.frameStartSeconds.map((start) => start + shift),
    decayReferenceSeconds: scan.decayReferenceSeconds + shift,
    timeZeroSeconds: 0,
  };
}
