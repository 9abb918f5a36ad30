// Small ECAT 7, NRRD and PET files, from the formats' own descriptions.
import { gzipSync } from "node:zlib";
import { drug, slice } from "./dicom.js";

const BLOCK = 512;

/** Frames of 2 × 2 × 2 voxels, each `{ startSeconds, values, scale }` and 10 s long, in the order that they are stored. */
export function ecat(frames, { isCalibrated = true, calibration = 1000, doseDelaySeconds = 0 } = {}) {
  const directories = Math.ceil(frames.length / 31);
  const bytes = Buffer.alloc(BLOCK * (1 + directories + 2 * frames.length));
  bytes.write("MATRIX72v", 0);
  bytes.writeInt16BE(7, 50);
  bytes.writeUInt32BE(1e9, 62);
  bytes.write("F-18", 66);
  bytes.write("FDG", 78);
  bytes.writeFloatBE(calibration, 144);
  bytes.writeInt16BE(Number(isCalibrated), 148);
  bytes.writeInt16BE(3, 330);
  bytes.writeInt16BE(frames.length, 354);
  bytes.writeUInt32BE(1e9 - doseDelaySeconds, 454);
  bytes.write(isCalibrated ? "Bq/cc" : "ECAT counts/sec", 466);
  for (const [index, { startSeconds, values, scale = 1 }] of frames.entries()) {
    const [ring, entry] = [Math.floor(index / 31), (index % 31) + 1];
    const [directory, block] = [BLOCK * (1 + ring), 2 + directories + 2 * index];
    bytes.writeInt32BE(2 + ((ring + 1) % directories), directory + 4);
    bytes.writeInt32BE(entry, directory + 12);
    for (const [field, value] of [0x1010001 + index, block, block + 1, 1].entries())
      bytes.writeInt32BE(value, directory + 16 * entry + 4 * field);
    const header = bytes.subarray(BLOCK * (block - 1));
    for (const [field, value] of [6, 3, 2, 2, 2].entries()) header.writeInt16BE(value, 2 * field);
    header.writeFloatBE(scale, 26);
    for (const [axis, cm] of [0.25, 0.25, 0.5].entries()) header.writeFloatBE(cm, 34 + 4 * axis);
    header.writeInt32BE(10_000, 46);
    header.writeInt32BE(1000 * startSeconds, 50);
    header.writeInt32BE(512, 84);
    for (const [voxel, value] of values.entries()) header.writeInt16BE(value, BLOCK + 2 * voxel);
  }
  return new Uint8Array(bytes);
}

/** A label map of bytes as 3D Slicer saves it, in RAS. */
export function slicerSegmentation({ shape, affine, data }, names) {
  const vector = (column) => `(${affine.map((row, axis) => (axis < 2 ? -row[column] : row[column]))})`;
  const header = [
    "NRRD0004",
    "type: unsigned char",
    "dimension: 3",
    "space: right-anterior-superior",
    `sizes: ${shape.join(" ")}`,
    `space directions: ${[0, 1, 2].map(vector).join(" ")}`,
    "encoding: gzip",
    `space origin: ${vector(3)}`,
    ...names.flatMap((name, index) => [`Segment${index}_Name:=${name}`, `Segment${index}_LabelValue:=${index + 1}`]),
  ];
  return new Uint8Array(Buffer.concat([Buffer.from(`${header.join("\n")}\n\n`), gzipSync(data)]));
}

export const PET_SERIES = {
  Modality: "PT",
  Units: "BQML",
  CorrectedImage: ["DECY", "ATTN"],
  DecayCorrection: "START",
  SeriesDate: "20250131",
  SeriesTime: "100100",
  AcquisitionDate: "20250131",
  ActualFrameDuration: 60_000,
  ...drug("^18^Fluorine", { Radiopharmaceutical: "FDG", RadiopharmaceuticalStartTime: "100000" }),
};

/** Three frames of two slices of 2 × 1 pixels. Frame f, slice s reads 100(f + 1) + 10s and one more, by its own slope. */
export function petSlices(attributesOf = () => ({})) {
  return [0, 1, 2].flatMap((frame) =>
    [0, 1].map((place) => {
      const RescaleSlope = 2 ** -(frame + place);
      const stored = Int16Array.of(0, 1).map((pixel) => (100 * (frame + 1) + 10 * place + pixel) / RescaleSlope);
      const times = { AcquisitionTime: `100${frame + 1}00` };
      return slice(2, 1, stored, 5 * place, { ...PET_SERIES, ...times, RescaleSlope, ...attributesOf(frame, place) });
    }),
  );
}

export const PET_VALUES = [100, 200, 300].map((level) => [0, 1, 10, 11].map((more) => level + more));

export async function framesOf(scan) {
  const frames = [];
  for await (const values of scan.frames()) frames.push([...values]);
  return frames;
}

/** The same voxels at the same places, stored with z fastest and running backwards. */
export function inOtherAxisOrder({ shape: [nx, ny, nz], affine, data, ...facts }) {
  const count = nx * ny * nz;
  const moved = data.map((_, index) => {
    const [frame, voxel] = [Math.floor(index / count), index % count];
    const [z, x, y] = [nz - 1 - (voxel % nz), Math.floor(voxel / nz) % nx, Math.floor(voxel / (nz * nx))];
    return data[frame * count + x + nx * (y + ny * z)];
  });
  const axes = affine.map(([x, y, z, origin]) => [-z, x, y, origin + (nz - 1) * z]);
  return { ...facts, shape: [nz, nx, ny], affine: axes, data: moved };
}

export const GRID = {
  shape: [4, 3, 2],
  affine: [
    [2, 0, 0, -10],
    [0, 3, 0, 20],
    [0, 0, 5, 300],
  ],
};
export const LABELS = { ...GRID, data: Uint8Array.from({ length: 24 }, (_, voxel) => voxel % 3) };
export const ECAT_FRAMES = Array.from({ length: 33 }, (_, frame) => ({
  startSeconds: 10 * frame,
  values: [frame, -5, 0, 0, 0, 0, 0, 100],
  scale: 0.5,
}));
