import { NIFTI1, NIFTI2 } from "nifti-reader-js";
import type { FrameHints } from "../core/dynamic-scan.ts";
import { InputError, requireIntegerInRange } from "../core/errors.ts";
import {
  type Affine,
  composeAffines,
  type Grid,
  scalingAffine,
  swapRasAndLps,
  type VoxelArray,
  vec3,
  voxelCount,
  voxelSizeMm,
} from "../core/grid.ts";
import { ByteReader, gzip, isGzipped, readBlocks, requireRoomFor } from "./byte-reader.ts";
import { factsOf, type ImageFacts, type PatientImage } from "./image-facts.ts";
import type { InputFile } from "./input-file.ts";
import { bytesOf, checkGrid, decodeVoxels, isRescaled, MOST_FRAMES, rescaleVoxels, type VoxelType } from "./voxels.ts";

const VOXEL_TYPES = new Map<number, VoxelType>([
  [2, Uint8Array],
  [4, Int16Array],
  [8, Int32Array],
  [16, Float32Array],
  [64, Float64Array],
  [256, Int8Array],
  [512, Uint16Array],
  [768, Uint32Array],
  [1024, BigInt64Array],
  [1280, BigUint64Array],
]);
/** By the spatial bits of xyzt_units. An unstated unit is mm in practice. */
const MM_PER_UNIT: Record<number, number> = { 1: 1000, 3: 0.001 };
const HEADER_BYTES = { nifti1: 348, nifti2: 540 };
/** Byte offsets in a NIfTI-1 header, from nifti1.h. */
const FIELD = {
  dim: 40,
  datatype: 70,
  bitpix: 72,
  pixdim: 76,
  voxOffset: 108,
  sclSlope: 112,
  xyztUnits: 123,
  descrip: 148,
  qformCode: 252,
  sformCode: 254,
  srow: 280,
  magic: 344,
};
const FIRST_VOXEL_BYTE = 352;
const MOST_EXTENSION_BYTES = 2 ** 26;
/** Our facts are JSON in a comment extension, the first in the file. */
const [COMMENT_CODE, FACTS_PREFIX, MOST_FACTS_BYTES] = [6, "unspill ", 4096];

export interface NiftiImage extends Grid {
  frameCount: number;
  description: string;
  facts: ImageFacts;
  /** Reads the file from its start on each call, holding one frame at a time. */
  frames(hints?: FrameHints): AsyncGenerator<VoxelArray>;
}

async function readHeader(reader: ByteReader, name: string): Promise<{ header: NIFTI1 | NIFTI2; facts: ImageFacts }> {
  const start = await reader.read(4);
  const statedSizes = [true, false].map((isLittleEndian) => new DataView(start.buffer).getInt32(0, isLittleEndian));
  const size = Object.values(HEADER_BYTES).find((known) => statedSizes.includes(known));
  if (!size) throw new InputError(`${name} is not a NIfTI file.`);
  // Four zero bytes follow, which tell the parser that there are no extensions to look for.
  const bytes = new Uint8Array([...start, ...(await reader.read(size - 4)), 0, 0, 0, 0]);
  const header = size === HEADER_BYTES.nifti1 ? new NIFTI1() : new NIFTI2();
  // The parser prefers the form with the higher code; nibabel, FSL and SPM prefer any sform.
  if (header instanceof NIFTI1 && new DataView(bytes.buffer).getInt16(FIELD.sformCode) !== 0) {
    bytes.fill(0, FIELD.qformCode, FIELD.sformCode);
  }
  try {
    header.readHeader(bytes.buffer);
  } catch (cause) {
    throw new InputError(`${name} has a damaged NIfTI header.`, { cause });
  }
  if (!header.magic.startsWith("n+"))
    throw new InputError(`${name} is not a single-file NIfTI image (.nii or .nii.gz).`);
  requireIntegerInRange(`The data offset in ${name}`, header.vox_offset, size, MOST_EXTENSION_BYTES);
  const extensions = await reader.read(Math.min(header.vox_offset - size, MOST_FACTS_BYTES));
  return { header, facts: parseFacts(name, extensions) };
}

function parseFacts(name: string, extensions: Uint8Array): ImageFacts {
  // Four bytes say that there are extensions, and eight give the first one's length and code.
  const [text] = new TextDecoder().decode(extensions.subarray(12)).split("\0");
  try {
    return text.startsWith(FACTS_PREFIX) ? factsOf(JSON.parse(text.slice(FACTS_PREFIX.length))) : {};
  } catch (cause) {
    throw new InputError(`${name} has a damaged NIfTI header.`, { cause });
  }
}

function encodeFacts(facts: ImageFacts): Uint8Array {
  if (Object.keys(facts).length === 0) return new Uint8Array();
  const text = new TextEncoder().encode(FACTS_PREFIX + JSON.stringify(facts));
  const extension = new Uint8Array(16 * Math.ceil((text.length + 9) / 16));
  new Int32Array(extension.buffer).set([extension.length, COMMENT_CODE]);
  extension.set(text, 8);
  return extension;
}

function gridOf(header: NIFTI1 | NIFTI2, name: string): Grid {
  if (header.sform_code <= 0 && (header.qform_code <= 0 || header instanceof NIFTI2)) {
    throw new InputError(`${name} does not say where it lies in the patient: save it with an sform.`);
  }
  const mmPerUnit = MM_PER_UNIT[header.xyzt_units & 7] ?? 1;
  const toMm = scalingAffine([mmPerUnit, mmPerUnit, mmPerUnit], [0, 0, 0]);
  return checkGrid(name, {
    shape: vec3((axis) => (axis < header.dims[0] ? header.dims[axis + 1] : 1)),
    affine: swapRasAndLps(composeAffines(toMm, header.affine as unknown as Affine)),
  });
}

export async function openNifti(file: InputFile): Promise<NiftiImage> {
  const headerReader = ByteReader.open(file);
  const { header, facts } = await readHeader(headerReader, file.name).finally(() => headerReader.cancel());
  const Type = VOXEL_TYPES.get(header.datatypeCode);
  if (!Type) throw new InputError(`${file.name} holds NIfTI data type ${header.datatypeCode}, not real numbers.`);
  requireIntegerInRange(`The number of dimensions in ${file.name}`, header.dims[0], 1, 7);
  const grid = gridOf(header, file.name);
  const frameCount = header.dims.slice(4, header.dims[0] + 1).reduce((product, size) => product * size, 1);
  requireIntegerInRange(`The number of frames in ${file.name}`, frameCount, 1, MOST_FRAMES);
  const length = voxelCount(grid) * Type.BYTES_PER_ELEMENT;
  requireRoomFor(header.vox_offset + frameCount * length, file, isGzipped(file));
  // A slope of 0 means unscaled; nibabel writes NaN for the same.
  const [slope, intercept] = header.scl_slope ? [header.scl_slope, header.scl_inter || 0] : [1, 0];
  const decode = (bytes: Uint8Array<ArrayBuffer>): VoxelArray => decodeVoxels(bytes, Type, header.littleEndian);
  return {
    ...grid,
    frameCount,
    description: header.description,
    facts,
    async *frames({ firstNeeded = 0, spare } = {}) {
      for (let frame = 0; frame < firstNeeded; frame++) yield new Float32Array();
      const blocks = { start: header.vox_offset + firstNeeded * length, length, count: frameCount - firstNeeded };
      if (isRescaled(slope, intercept)) {
        const stored = new Uint8Array(length);
        for await (const bytes of readBlocks(file, blocks, () => stored))
          yield rescaleVoxels(decode(bytes), slope, intercept, spare?.());
        return;
      }
      const spareBytes = (): Uint8Array<ArrayBuffer> | undefined => {
        const values = Type === Float32Array ? spare?.() : undefined;
        return values && bytesOf(values);
      };
      for await (const bytes of readBlocks(file, blocks, spareBytes)) yield decode(bytes);
    },
  };
}

export async function readNifti(file: InputFile): Promise<PatientImage> {
  const { shape, affine, facts, frameCount, frames } = await openNifti(file);
  if (frameCount > 1) throw new InputError(`${file.name} holds ${frameCount} volumes, where one is needed.`);
  const reading = frames();
  const { value: data } = await reading.next();
  await reading.return(undefined);
  return { shape, affine, data, ...facts };
}

/** All that comes before the voxels in a NIfTI-1 file. `sample` shows their type. */
export function encodeNiftiHeader(
  volume: Grid & ImageFacts,
  sample: VoxelArray,
  frameCount: number,
  description: string,
  slope: number = 1,
): Uint8Array<ArrayBuffer> {
  const extension = encodeFacts(factsOf(volume));
  const bytes = new Uint8Array(FIRST_VOXEL_BYTE + extension.length);
  const shorts = (offset: number, values: number[]): void =>
    new Int16Array(bytes.buffer, offset, values.length).set(values);
  const floats = (offset: number, values: number[]): void =>
    new Float32Array(bytes.buffer, offset, values.length).set(values);
  new Int32Array(bytes.buffer, 0, 1)[0] = HEADER_BYTES.nifti1;
  shorts(FIELD.dim, [frameCount > 1 ? 4 : 3, ...volume.shape, frameCount, 1, 1, 1]);
  shorts(
    FIELD.datatype,
    [...VOXEL_TYPES].filter(([, Type]) => sample instanceof Type).map(([code]) => code),
  );
  shorts(FIELD.bitpix, [8 * sample.BYTES_PER_ELEMENT]);
  floats(FIELD.pixdim, [1, ...voxelSizeMm(volume), 1, 1, 1, 1]);
  floats(FIELD.voxOffset, [bytes.length]);
  floats(FIELD.sclSlope, [slope]);
  bytes[FIELD.xyztUnits] = NIFTI1.UNITS_MM | NIFTI1.UNITS_SEC;
  new TextEncoder().encodeInto(description, bytes.subarray(FIELD.descrip, FIELD.descrip + 79));
  shorts(FIELD.sformCode, [NIFTI1.XFORM_SCANNER_ANAT]);
  floats(FIELD.srow, swapRasAndLps(volume.affine).flat());
  bytes.set(new TextEncoder().encode("n+1"), FIELD.magic);
  bytes[HEADER_BYTES.nifti1] = Number(extension.length > 0);
  bytes.set(extension, FIRST_VOXEL_BYTE);
  return bytes;
}

/** A NIfTI-1 file. `data` may hold several frames, one after another. Readers multiply it by `slope`. */
export function encodeNifti(
  volume: PatientImage,
  description: string = "",
  slope: number = 1,
): Uint8Array<ArrayBuffer> {
  const { data } = volume;
  const header = encodeNiftiHeader(volume, data, data.length / voxelCount(volume), description, slope);
  const bytes = new Uint8Array(header.length + data.byteLength);
  bytes.set(header);
  bytes.set(bytesOf(data), header.length);
  return bytes;
}

export function encodeNiftiGz(volume: PatientImage, description?: string): Promise<Uint8Array<ArrayBuffer>> {
  return gzip(encodeNifti(volume, description));
}
