import { InputError } from "../../core/errors.ts";
import { type VoxelArray, voxelCount } from "../../core/grid.ts";
import { becquerelsPerMlPer } from "../../core/units.ts";
import { factsOf, type ImageFacts, type PatientImage } from "../image-facts.ts";
import { formatIsoTime } from "../local-time.ts";
import { readAhead } from "../read-ahead.ts";
import type { Attributes } from "./attributes.ts";
import { readWords, storedValues } from "./pixels.ts";
import type { Series } from "./series.ts";
import { requireSamePlanes, type Slice, slicesByPlace, stackGrid } from "./slices.ts";
import { acquisitionSeconds, datedInjectionSeconds, injectedMBq, radionuclideOf, weightKg } from "./tracer.ts";

const AIR_HU = -1000;
/** In a table of 16-bit values, this marks one that does not fit. */
const MISFIT = 2 ** 16;

/** The stored values that mark space outside the scanned field, as an inclusive range. */
function paddingRange(header: Attributes, { pixels }: Slice): [number, number] {
  // An implicit file does not say whether these are signed, so they follow the pixels.
  const [value, limit = value] = [
    ...header.numbers("PixelPaddingValue"),
    ...header.numbers("PixelPaddingRangeLimit"),
  ].map((bits) => (pixels.isSigned ? (bits << 16) >> 16 : bits & 0xffff));
  return value === undefined ? [1, 0] : [Math.min(value, limit), Math.max(value, limit)];
}

/** Returns false where a value did not fit `target`. */
function scaleSlice(
  stored: VoxelArray,
  { slope, intercept }: Slice,
  [low, high]: [number, number],
  target: VoxelArray,
): boolean {
  let isExact = true;
  for (let pixel = 0; pixel < stored.length; pixel++) {
    const value = stored[pixel] >= low && stored[pixel] <= high ? AIR_HU : stored[pixel] * slope + intercept;
    target[pixel] = value;
    if (target[pixel] !== value) isExact = false;
  }
  return isExact;
}

function isCodedAlike(one: Slice, other: Slice): boolean {
  return (
    one.slope === other.slope &&
    one.intercept === other.intercept &&
    (["bitsAllocated", "bitsStored", "isSigned"] as const).every((field) => one.pixels[field] === other.pixels[field])
  );
}

/** What each 16-bit word becomes. One look-up then stands for the mask, the padding and the scale. */
function wordTable(slice: Slice, padding: [number, number]): Int32Array {
  const words = new (slice.pixels.isSigned ? Int16Array : Uint16Array)(2 ** 16).map((_, word) => word);
  const values = new Float64Array(words.length);
  scaleSlice(storedValues(words, slice.pixels), slice, padding, values);
  return new Int32Array(values.map((value) => (value === (value << 16) >> 16 ? value & 0xffff : MISFIT)));
}

/** Returns false where a value did not fit. */
function lookUp(words: VoxelArray, table: Int32Array, target: Int16Array): boolean {
  const { length } = words;
  let seen = 0;
  for (let pixel = 0; pixel < length; pixel++) {
    const value = table[words[pixel] & 0xffff];
    target[pixel] = value;
    seen |= value;
  }
  return seen < MISFIT;
}

function imageFacts({ header, kind, slices }: Series): ImageFacts {
  const modality = header.text("Modality");
  const frameOfReferenceUid = header.text("FrameOfReferenceUID");
  if (kind === "CT") {
    const exposure = header.item("SharedFunctionalGroupsSequence")?.item("CTXRayDetailsSequence") ?? header;
    return factsOf({ modality, unit: "HU", kVp: exposure.number("KVP") || undefined, frameOfReferenceUid });
  }
  const unit = slices[0].unit ?? header.text("Units");
  return factsOf({
    modality,
    unit: unit && becquerelsPerMlPer(unit) === 1 ? "Bq/mL" : unit?.replace(/^\{(.*)\}$/, "$1"),
    radionuclide: radionuclideOf(header),
    referenceTime: formatIsoTime(acquisitionSeconds(header)),
    injectionTime: formatIsoTime(datedInjectionSeconds(header)),
    injectedMBq: injectedMBq(header),
    weightKg: weightKg(header),
    frameOfReferenceUid,
  });
}

/** A CT series in HU with its padding set to air, or any other stack of slices. Whole values stay 16-bit. */
export async function readDicomImage(series: Series): Promise<PatientImage> {
  const { name, header, slices } = series;
  requireSamePlanes(name, slices);
  const places = slicesByPlace(slices);
  if (places.some(({ length }) => length > 1)) {
    throw new InputError(`${name} holds several slices in the same place, such as phases or gates. Export one volume.`);
  }
  const stack = places.flat();
  const grid = stackGrid(name, stack);
  const padding = series.kind === "CT" ? paddingRange(header, stack[0]) : ([1, 0] as [number, number]);
  let data: VoxelArray = new Int16Array(voxelCount(grid));
  const table = stack[0].pixels.bitsAllocated === 16 ? wordTable(stack[0], padding) : undefined;
  let index = 0;
  for await (const words of readAhead(stack, ({ pixels, frame }) => readWords(pixels, frame))) {
    const [slice, first] = [stack[index], index++ * words.length];
    if (
      table &&
      data instanceof Int16Array &&
      isCodedAlike(slice, stack[0]) &&
      lookUp(words, table, data.subarray(first))
    )
      continue;
    const stored = storedValues(words, slice.pixels);
    if (!scaleSlice(stored, slice, padding, data.subarray(first)) && data instanceof Int16Array) {
      data = new Float32Array(data);
      scaleSlice(stored, slice, padding, data.subarray(first));
    }
  }
  const isLossy = header.text("LossyImageCompression") === "01";
  return {
    ...grid,
    data,
    ...imageFacts(series),
    warnings: isLossy ? ["The image was stored with lossy compression."] : [],
  };
}
