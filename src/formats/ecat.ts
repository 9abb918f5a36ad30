import { sort } from "d3-array";
import { InputError, requireInRange, requireIntegerInRange } from "../core/errors.ts";
import { centredGrid, type Grid, type Vec3, vec3, voxelCount } from "../core/grid.ts";
import { canonicalRadionuclide } from "../core/radionuclides.ts";
import { becquerelsPerMlPer, SECONDS_PER_DAY, SECONDS_PER_HOUR } from "../core/units.ts";
import { gunzip, isGzipped, readAtMost, requireRoomFor } from "./byte-reader.ts";
import { checkFrames } from "./frame-times.ts";
import type { PetScan } from "./image-facts.ts";
import { type InputFile, memoryFile } from "./input-file.ts";
import { checkGrid, decodeVoxels, type VoxelType } from "./voxels.ts";

const BLOCK_BYTES = 512;
const ENTRIES_PER_DIRECTORY = 31;
const MOST_DIRECTORIES = 330;
const MOST_INFLATED_BYTES = 2 ** 31;
const MM_PER_CM = 10;
/** Byte offsets. Every number is big-endian. */
const MAIN = {
  fileType: 50,
  scanStart: 62,
  isotope: 66,
  tracer: 78,
  calibration: 144,
  isCalibrated: 148,
  orientation: 330,
  frames: 354,
  doseStart: 454,
  unit: 466,
};
const FRAME = {
  dataType: 0,
  shape: 4,
  scale: 26,
  voxelCm: 34,
  durationMs: 46,
  startMs: 50,
  decayFactor: 80,
  corrections: 84,
};
const VOLUME_FILE_TYPES = [2, 6, 7];
const DECAY_CORRECTED_BIT = 512;
const VOXEL_TYPES: Record<number, VoxelType> = { 1: Uint8Array, 5: Float32Array, 6: Int16Array, 7: Int32Array };
/** Axes are the scanner's. Their signs in LPS, by orientation: feet or head first when prone, then when supine. */
const AXIS_SIGNS: Vec3[] = [
  [1, -1, 1],
  [-1, -1, -1],
  [-1, 1, 1],
  [1, 1, -1],
];
const [HEAD_FIRST_SUPINE, UNKNOWN_ORIENTATION] = [3, 8];

interface Frame {
  header: DataView;
  dataOffset: number;
}

async function readBlock(file: InputFile, number: number): Promise<DataView> {
  const bytes = number > 0 ? await file.bytes((number - 1) * BLOCK_BYTES, number * BLOCK_BYTES) : new Uint8Array();
  if (bytes.length < BLOCK_BYTES) throw new InputError(`${file.name} is a damaged or incomplete ECAT file.`);
  return new DataView(bytes.buffer, bytes.byteOffset, BLOCK_BYTES);
}

function text(block: DataView, offset: number, length: number): string {
  return new TextDecoder()
    .decode(new Uint8Array(block.buffer, block.byteOffset + offset, length))
    .split("\0")[0]
    .trim();
}

/** The directory is a ring of blocks that starts at the second. */
async function listFrames(file: InputFile): Promise<Frame[]> {
  const frames: Frame[] = [];
  for (let block = 2, visited = 0; visited === 0 || (block !== 2 && block !== 0); visited++) {
    requireInRange(`The number of directory blocks in ${file.name}`, visited, 0, MOST_DIRECTORIES);
    const directory = await readBlock(file, block);
    const used = requireIntegerInRange(
      `A directory's length in ${file.name}`,
      directory.getInt32(12),
      0,
      ENTRIES_PER_DIRECTORY,
    );
    for (let entry = 1; entry <= used; entry++) {
      const [first, status] = [directory.getInt32(16 * entry + 4), directory.getInt32(16 * entry + 12)];
      if (status > 0) frames.push({ header: await readBlock(file, first), dataOffset: first * BLOCK_BYTES });
    }
    block = directory.getInt32(4);
  }
  if (frames.length === 0) throw new InputError(`${file.name} holds no frames.`);
  return sort(frames, ({ header }) => header.getInt32(FRAME.startMs));
}

function frameGrid(file: InputFile, { header, dataOffset }: Frame, signs: Vec3): Grid {
  const shape = vec3((axis) => header.getInt16(FRAME.shape + 2 * axis));
  const voxelMm = vec3(
    (axis) =>
      signs[axis] *
      requireInRange(
        `The voxel size in ${file.name}, in mm,`,
        MM_PER_CM * header.getFloat32(FRAME.voxelCm + 4 * axis),
        0.01,
        100,
      ),
  );
  const grid = checkGrid(file.name, centredGrid(shape, voxelMm));
  const Type = VOXEL_TYPES[header.getInt16(FRAME.dataType)];
  if (!Type) throw new InputError(`${file.name} holds an ECAT data type that cannot be read.`);
  requireRoomFor(dataOffset + voxelCount(grid) * Type.BYTES_PER_ELEMENT, file, false);
  return grid;
}

/** The calibration factor stays in the header of a calibrated file, and must not be applied again. */
function becquerelsPerMlIn(name: string, main: DataView, imageUnit: string | undefined): number {
  const isCalibrated = main.getInt16(MAIN.isCalibrated) !== 0;
  const stated = text(main, MAIN.unit, 32);
  // An uncalibrated file's unit is either "ECAT counts/sec" or the one that calibration leads to.
  const unitFactor = becquerelsPerMlPer(imageUnit ?? stated) ?? (isCalibrated && stated ? undefined : 1);
  const factor = (unitFactor ?? Number.NaN) * (isCalibrated ? 1 : main.getFloat32(MAIN.calibration));
  if (factor > 0 && Number.isFinite(factor)) return factor;
  throw new InputError(
    unitFactor
      ? `${name} is not calibrated, and has no calibration factor.`
      : `${name} is in "${stated}", not a concentration. If it is one, give --image-unit.`,
  );
}

async function* readFrames(
  file: InputFile,
  frames: Frame[],
  count: number,
  factor: number,
): AsyncGenerator<Float32Array> {
  for (const { header, dataOffset } of frames) {
    const Type = VOXEL_TYPES[header.getInt16(FRAME.dataType)];
    const scale = factor * requireInRange(`A frame's scale in ${file.name}`, header.getFloat32(FRAME.scale), 0, 1e30);
    const stored = decodeVoxels(await file.bytes(dataOffset, dataOffset + count * Type.BYTES_PER_ELEMENT), Type, false);
    const values = new Float32Array(count);
    for (let voxel = 0; voxel < count; voxel++) values[voxel] = stored[voxel] * scale;
    yield values;
  }
}

/** Seconds from the injection to the start of the scan, where both are stated and believable. */
function scanDelaySeconds(main: DataView): number | undefined {
  const [scan, dose] = [main.getUint32(MAIN.scanStart), main.getUint32(MAIN.doseStart)];
  return dose > 0 && scan - dose > -SECONDS_PER_HOUR && scan - dose < SECONDS_PER_DAY ? scan - dose : undefined;
}

/** An ECAT 7 image, centred on the origin because the format has no patient coordinates. A .gz file is held in memory. */
export async function openEcat(stored: InputFile, imageUnit?: string): Promise<PetScan> {
  const { name } = stored;
  const file = isGzipped(stored)
    ? memoryFile({ [name]: await readAtMost(name, gunzip(stored.stream()), MOST_INFLATED_BYTES) }, name)
    : stored;
  const main = await readBlock(file, 1);
  if (!text(main, 0, 14).startsWith("MATRIX7") || !VOLUME_FILE_TYPES.includes(main.getInt16(MAIN.fileType))) {
    throw new InputError(`${name} is not an ECAT 7 image.`);
  }
  const frames = await listFrames(file);
  const orientation = main.getInt16(MAIN.orientation);
  const [grid, ...others] = frames.map((frame) =>
    frameGrid(file, frame, AXIS_SIGNS[orientation] ?? AXIS_SIGNS[HEAD_FIRST_SUPINE]),
  );
  if (others.some((other) => JSON.stringify(other) !== JSON.stringify(grid)))
    throw new InputError(`The frames in ${name} differ in size.`);
  const factor = becquerelsPerMlIn(name, main, imageUnit);
  const delay = scanDelaySeconds(main);
  const warnings = [
    "ECAT has no patient coordinates, so the image is centred on the origin. Draw outlines on the NIfTI file that `unspill convert` makes of it.",
    orientation !== HEAD_FIRST_SUPINE &&
      orientation !== UNKNOWN_ORIENTATION &&
      "The patient was not head first and supine. Check left and right.",
    delay === undefined &&
      "The ECAT file has no usable injection time, so the scan's clock is taken to start at the injection. If not, give --scan-start.",
    frames.length < main.getInt16(MAIN.frames) &&
      `The ECAT file holds ${frames.length} of the ${main.getInt16(MAIN.frames)} frames that its header counts.`,
  ].filter((warning) => warning !== false);
  const { header: last } = frames[frames.length - 1];
  return checkFrames(name, {
    ...grid,
    frameStartSeconds: frames.map(({ header }) => header.getInt32(FRAME.startMs) / 1000 + (delay ?? 0)),
    frameDurationSeconds: frames.map(({ header }) => header.getInt32(FRAME.durationMs) / 1000),
    tracer: text(main, MAIN.tracer, 32).replace(/^unknown$/i, "") || undefined,
    radionuclide: canonicalRadionuclide(text(main, MAIN.isotope, 8)),
    isDecayCorrected:
      (last.getInt32(FRAME.corrections) & DECAY_CORRECTED_BIT) !== 0 || last.getFloat32(FRAME.decayFactor) > 1,
    decayReferenceSeconds: delay ?? 0,
    warnings,
    frames: () => readFrames(file, frames, voxelCount(grid), factor),
  });
}
