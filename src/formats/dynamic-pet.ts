import type { DynamicScan, DynamicScanOptions } from "../core/dynamic-scan.ts";
import { InputError, requireInRange } from "../core/errors.ts";
import { SECONDS_PER_DAY } from "../core/units.ts";
import { openBidsPet } from "./bids-pet.ts";
import type { InputFile } from "./input-file.ts";

function openByFormat(file: InputFile): Promise<DynamicScan> {
  if (/\.nii(\.gz)?$/i.test(file.name)) return openBidsPet(file);
  throw new InputError(`${file.name} is not a dynamic PET scan that can be read: use 4D NIfTI with a BIDS sidecar.`);
}

/** Reads a dynamic scan's header and times. The frames are read when they are asked for. */
export async function openDynamicPet(file: InputFile, options: DynamicScanOptions = {}): Promise<DynamicScan> {
  const scan = await openByFormat(file);
  if (options.scanStartSeconds === undefined) return scan;
  requireInRange("The scan's start in seconds", options.scanStartSeconds, -SECONDS_PER_DAY, SECONDS_PER_DAY);
  const shift = options.scanStartSeconds - scan.frameStartSeconds[0];
  return {
    ...scan,
    frameStartSeconds: scan.frameStartSeconds.map((start) => start + shift),
    decayReferenceSeconds: scan.decayReferenceSeconds + shift,
    timeZeroSeconds: 0,
  };
}
