import { min, range, sort } from "d3-array";
import { z } from "zod";
import { scaleInPlace } from "../core/arrays.ts";
import type { DynamicScan, FrameHints, FrameTimes } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { becquerelsPerMlPer } from "../core/units.ts";
import { MOST_SIDECAR_BYTES } from "./bids-names.ts";
import { OVERLAP_TOLERANCE_SECONDS } from "./frame-times.ts";
import { fileStem, type InputFile, readText } from "./input-file.ts";
import { type NiftiImage, openNifti } from "./nifti.ts";

const seconds = z.preprocess((value) => (typeof value === "number" ? [value] : value), z.array(z.number()));
const SIDECAR = z.object({
  FrameTimesStart: seconds,
  FrameDuration: seconds,
  Units: z.string(),
  InjectionStart: z.number().optional(),
  TracerName: z.string().optional(),
  TracerRadionuclide: z.string().optional(),
  ImageDecayCorrected: z.boolean().optional(),
  ImageDecayCorrectionTime: z.number().optional(),
});
type Sidecar = z.infer<typeof SIDECAR>;

async function readSidecar(file: InputFile): Promise<Sidecar> {
  if (file.size > MOST_SIDECAR_BYTES) throw new InputError(`${file.name} is too large to be a BIDS sidecar.`);
  const text = await readText(file);
  try {
    return SIDECAR.parse(JSON.parse(text));
  } catch (cause) {
    const reason =
      cause instanceof z.ZodError
        ? cause.issues.map(({ path, message }) => `${path.join(".")}: ${message}`)[0]
        : "it is not valid JSON";
    throw new InputError(`${file.name} is not a usable BIDS PET sidecar. ${reason}.`, { cause });
  }
}

function checkFrameTimes(
  { frameStartSeconds: starts, frameDurationSeconds: durations }: FrameTimes,
  name: string,
): void {
  if (durations.some((duration) => duration <= 0)) {
    throw new InputError(`FrameDuration in ${name} holds a value that is not above 0.`);
  }
  const overlap = starts.findIndex(
    (start, frame) => frame > 0 && starts[frame - 1] + durations[frame - 1] > start + OVERLAP_TOLERANCE_SECONDS,
  );
  if (overlap < 0) return;
  const holdsEndTimes = starts
    .slice(1)
    .every((start, frame) => Math.abs(start - durations[frame]) <= starts[1] - starts[0]);
  throw new InputError(
    holdsEndTimes
      ? `FrameDuration in ${name} seems to hold the frames' end times. Subtract FrameTimesStart from it.`
      : `Frames ${overlap} and ${overlap + 1} overlap in ${name}. FrameTimesStart and FrameDuration must both be seconds.`,
  );
}

/** A frame stored before its turn waits in memory, because a compressed file can only be read forwards. */
async function* framesInOrder(
  image: NiftiImage,
  order: number[],
  scale: number,
  hints: FrameHints = {},
): AsyncGenerator<Float32Array> {
  const waiting = new Map<number, Float32Array>();
  let [stored, next] = [0, 0];
  for await (const values of image.frames({ ...hints, firstNeeded: min(order.slice(hints.firstNeeded)) })) {
    const frame = values instanceof Float32Array ? values : new Float32Array(values);
    waiting.set(stored++, scaleInPlace(frame, scale));
    for (let due = waiting.get(order[next]); due; due = waiting.get(order[next])) {
      waiting.delete(order[next++]);
      yield due;
    }
  }
}

/** A 4D NIfTI file with its BIDS sidecar. The sidecar's times all count from TimeZero, which need not be the injection. */
export async function openBidsPet(file: InputFile): Promise<DynamicScan> {
  const image = await openNifti(file);
  const name = `${fileStem(file.name)}.json`;
  const sidecarFile = await file.sibling(name);
  if (!sidecarFile) {
    throw new InputError(
      `${file.name} has no frame times. Put its BIDS sidecar, ${name}, beside it, with FrameTimesStart and FrameDuration in seconds, and Units.`,
    );
  }
  const sidecar = await readSidecar(sidecarFile);
  for (const field of ["FrameTimesStart", "FrameDuration"] as const) {
    if (sidecar[field].length !== image.frameCount) {
      throw new InputError(
        `${field} in ${name} lists ${sidecar[field].length} frames, but ${file.name} holds ${image.frameCount}.`,
      );
    }
  }
  const order = sort(range(image.frameCount), (frame) => sidecar.FrameTimesStart[frame]);
  const frameDurationSeconds = order.map((frame) => sidecar.FrameDuration[frame]);
  const starts = order.map((frame) => sidecar.FrameTimesStart[frame]);
  checkFrameTimes({ frameStartSeconds: starts, frameDurationSeconds }, name);
  const scale = becquerelsPerMlPer(sidecar.Units);
  if (!scale) {
    throw new InputError(
      `Units in ${name} is "${sidecar.Units}", but must be a concentration, such as Bq/mL or kBq/mL.`,
    );
  }
  const { InjectionStart: injection = 0, ImageDecayCorrected: isDecayCorrected = true } = sidecar;
  const warnings = [];
  if (sidecar.InjectionStart === undefined) {
    warnings.push("The sidecar has no InjectionStart, so frame times are taken to count from the injection.");
  }
  if (sidecar.ImageDecayCorrected === undefined) {
    warnings.push("The sidecar has no ImageDecayCorrected, so the image is taken to be corrected for decay.");
  }
  return {
    shape: image.shape,
    affine: image.affine,
    frameStartSeconds: starts.map((start) => start - injection),
    frameDurationSeconds,
    tracer: sidecar.TracerName,
    radionuclide: sidecar.TracerRadionuclide,
    isDecayCorrected,
    decayReferenceSeconds: (sidecar.ImageDecayCorrectionTime ?? 0) - injection,
    timeZeroSeconds: 0 - injection,
    warnings,
    frames: (hints) => framesInOrder(image, order, scale, hints),
  };
}
