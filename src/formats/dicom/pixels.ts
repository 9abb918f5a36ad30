import { InputError, requireIntegerInRange } from "../../core/errors.ts";
import type { VoxelArray } from "../../core/grid.ts";
import type { InputFile } from "../input-file.ts";
import { decodeVoxels, type VoxelType } from "../voxels.ts";
import type { Attributes } from "./attributes.ts";
import { decompressFrame } from "./compressed.ts";
import type { DicomFile } from "./file.ts";

const BIG_ENDIAN = "1.2.840.10008.1.2.2";
const MOST_PIXELS_PER_SIDE = 8192;
const MOST_FRAMES = 2 ** 18;
/** Unsigned and signed, by bits allocated. */
const VOXEL_TYPES: Record<number, VoxelType[]> = {
  1: [Uint8Array],
  8: [Uint8Array, Int8Array],
  16: [Uint16Array, Int16Array],
  32: [Uint32Array, Int32Array],
};

/** Where a file's pixels are and how they are stored. It holds nothing of the header, so that a long series stays small. */
export interface Pixels {
  source: InputFile;
  offset: number;
  rows: number;
  columns: number;
  frameCount: number;
  bitsAllocated: number;
  bitsStored: number;
  isSigned: boolean;
  transferSyntax?: string;
  isCompressed: boolean;
}

export function locatePixels({ header, source }: DicomFile): Pixels {
  const element = header.element("PixelData");
  if (!element) throw new InputError(`${source.name} holds no pixels.`);
  const [rows, columns] = (["Rows", "Columns"] as const).map((side) =>
    requireIntegerInRange(`${side} in ${source.name}`, header.required(side, 1)[0], 1, MOST_PIXELS_PER_SIDE),
  );
  const frameCount = requireIntegerInRange(
    `NumberOfFrames in ${source.name}`,
    header.number("NumberOfFrames") ?? 1,
    1,
    MOST_FRAMES,
  );
  const [bitsAllocated] = header.required("BitsAllocated", 1);
  const bitsStored = header.number("BitsStored") ?? bitsAllocated;
  const isSigned = header.number("PixelRepresentation") === 1;
  if (
    !VOXEL_TYPES[bitsAllocated]?.[Number(isSigned)] ||
    !(bitsStored > 0 && bitsStored <= bitsAllocated) ||
    (header.number("SamplesPerPixel") ?? 1) !== 1
  ) {
    throw new InputError(`${source.name} holds colour or unusual pixels, not measured values.`);
  }
  const isCompressed = element.hadUndefinedLength === true;
  const length = Math.ceil((rows * columns * frameCount * bitsAllocated) / 8);
  if (
    !isCompressed &&
    (element.length < length || element.length > length + 1 || element.dataOffset + length > source.size)
  ) {
    const held = Math.min(element.length, source.size - element.dataOffset);
    throw new InputError(`${source.name} holds ${held} bytes of pixels, but its header describes ${length}.`);
  }
  const transferSyntax = header.text("TransferSyntaxUID");
  return {
    source,
    offset: element.dataOffset,
    rows,
    columns,
    frameCount,
    bitsAllocated,
    bitsStored,
    isSigned,
    transferSyntax,
    isCompressed,
  };
}

/** Adds the runs of set bits in a frame to `runs`, as `findRuns` does. Bits run on from frame to frame, lowest first. */
export async function readBitRuns(pixels: Pixels, frame: number, firstVoxel: number, runs: number[]): Promise<void> {
  const count = pixels.rows * pixels.columns;
  const [first, skip] = [pixels.offset + Math.floor((frame * count) / 8), (frame * count) % 8];
  findBitRuns(await pixels.source.bytes(first, first + Math.ceil((skip + count) / 8)), skip, count, firstVoxel, runs);
}

function findBitRuns(bytes: Uint8Array, skip: number, count: number, firstVoxel: number, runs: number[]): void {
  const [view, end] = [new DataView(bytes.buffer, bytes.byteOffset, bytes.length), skip + count];
  let inside = 0;
  for (let bit = skip; bit < end; ) {
    if ((bit & 31) === 0 && bit + 32 <= end && view.getInt32(bit >> 3) === ((0 - inside) | 0)) bit += 32;
    else {
      if (((bytes[bit >> 3] >> (bit & 7)) & 1) !== inside) {
        runs.push(firstVoxel + bit - skip);
        inside ^= 1;
      }
      bit++;
    }
  }
  if (inside) runs.push(firstVoxel + count);
}

export function holdsPlainBits({ bitsAllocated, isCompressed }: Pixels): boolean {
  return bitsAllocated === 1 && !isCompressed;
}

/** One frame's words as they are in the file, with whatever their unused high bits hold. */
export async function readWords(pixels: Pixels, frame: number): Promise<VoxelArray> {
  const { source, offset, bitsAllocated, isSigned, isCompressed } = pixels;
  if (holdsPlainBits(pixels)) {
    const [values, runs] = [new Uint8Array(pixels.rows * pixels.columns), [] as number[]];
    await readBitRuns(pixels, frame, 0, runs);
    for (let run = 0; run < runs.length; run += 2) values.fill(1, runs[run], runs[run + 1]);
    return values;
  }
  const length = (pixels.rows * pixels.columns * bitsAllocated) / 8;
  const bytes = isCompressed
    ? await decompressFrame(pixels, frame)
    : await source.bytes(offset + frame * length, offset + (frame + 1) * length);
  return decodeVoxels(bytes, VOXEL_TYPES[bitsAllocated][Number(isSigned)], pixels.transferSyntax !== BIG_ENDIAN);
}

/** In place. The unused high bits may hold anything, and a sign is not always carried into them. */
export function storedValues(words: VoxelArray, { bitsAllocated, bitsStored, isSigned }: Pixels): VoxelArray {
  if (bitsStored === bitsAllocated) return words;
  const unused = 32 - bitsStored;
  for (let pixel = 0; pixel < words.length; pixel++) {
    words[pixel] = isSigned ? (words[pixel] << unused) >> unused : (words[pixel] << unused) >>> unused;
  }
  return words;
}

/** One frame's stored values. */
export async function readFrame(pixels: Pixels, frame: number): Promise<VoxelArray> {
  return storedValues(await readWords(pixels, frame), pixels);
}

export interface Scaling {
  slope: number;
  intercept: number;
  /** Stated by a real-world mapping only. */
  unit?: string;
}

/** A real-world mapping starts from the stored values, so it replaces the rescale and does not follow it. */
export function valueScaling(rescale: Attributes, mapping: Attributes | undefined): Scaling {
  const slope = mapping?.number("RealWorldValueSlope");
  if (!mapping || !slope)
    return { slope: rescale.number("RescaleSlope") || 1, intercept: rescale.number("RescaleIntercept") ?? 0 };
  const unit = mapping.item("MeasurementUnitsCodeSequence")?.text("CodeValue");
  return { slope, intercept: mapping.number("RealWorldValueIntercept") ?? 0, unit };
}
