import { InputError } from "../core/errors.ts";
import { canonicalRadionuclide } from "../core/radionuclides.ts";
import { becquerelsPerMlPer } from "../core/units.ts";
import { checkFrames } from "./frame-times.ts";
import type { PetScan } from "./image-facts.ts";
import type { InputFile } from "./input-file.ts";
import { openNifti } from "./nifti.ts";
import { inBecquerelsPerMl } from "./pet-unit.ts";

const MOST_SIF_BYTES = 2 ** 20;

/**
 * A 4D NIfTI file with a scan information file. That has a title line (date, time, frames, columns, version, study,
 * isotope) and then a line for each frame, which opens with its start and end in seconds. It states no unit.
 */
export async function openSifPet(file: InputFile, sif: InputFile, imageUnit?: string): Promise<PetScan> {
  const image = await openNifti(file);
  const [title = [], ...rows] = new TextDecoder()
    .decode(await sif.bytes(0, MOST_SIF_BYTES))
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith("#"))
    .map((line) => line.split(/\s+/));
  if (rows.length !== image.frameCount) {
    throw new InputError(
      `${sif.name} lists ${rows.length} frames under its title line, but ${file.name} holds ${image.frameCount}.`,
    );
  }
  if (rows.some(({ length }) => length < rows[0].length)) throw new InputError(`A line of ${sif.name} is cut short.`);
  const unit = imageUnit ?? [image.facts.unit, image.description].find((text) => text && becquerelsPerMlPer(text));
  const { frames, warnings } = inBecquerelsPerMl(file.name, image, unit);
  return checkFrames(sif.name, {
    shape: image.shape,
    affine: image.affine,
    frameStartSeconds: rows.map(([start]) => Number(start)),
    frameDurationSeconds: rows.map(([start, end]) => Number(end) - Number(start)),
    radionuclide: canonicalRadionuclide(title[6] ?? ""),
    isDecayCorrected: true,
    decayReferenceSeconds: 0,
    warnings: [
      ...warnings,
      "The .sif file's times are taken to count from the injection, and the image to be corrected for decay to then.",
    ],
    frames,
  });
}
