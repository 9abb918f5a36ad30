// One small file of every format that unspill parses.
import { gzipSync } from "node:zlib";
import {
  convertFile,
  encodeInterfileProjections,
  encodeNifti,
  gatherFiles,
  memoryFile,
  memoryFolder,
} from "../../dist/index.js";
import { compressed, numbered, rtStruct, SYNTAX, segmentation, slice } from "./dicom.js";
import { ECAT_FRAMES, ecat, GRID, LABELS, petSlices, slicerSegmentation } from "./image-files.js";
import { smallScan } from "./scans.js";

const projections = encodeInterfileProjections(smallScan(), "a");
const square = (zMm) => [
  [0, 0, zMm],
  [9, 0, zMm],
  [9, 9, zMm],
  [0, 9, zMm],
];
const ct = slice(
  32,
  32,
  Int16Array.from({ length: 1024 }, (_, pixel) => pixel % 50),
  0,
);
const written = async (file, name) => gatherFiles((await convertFile(file, name)).files);
const nifti = encodeNifti(LABELS);
const pet = numbered(petSlices());

/** The first file of each is the one in that format, and the others are its companions. */
export const SAMPLES = Object.entries({
  NIfTI: { "a.nii": nifti },
  "gzipped NIfTI": { "a.nii.gz": gzipSync(nifti) },
  NRRD: { "a.seg.nrrd": slicerSegmentation(LABELS, ["a", "b"]) },
  ECAT: { "a.v": ecat(ECAT_FRAMES.slice(0, 2)).subarray(0, -496) },
  "Interfile data": { "a.s": projections["a.s"], "a.hs": projections["a.hs"] },
  "Interfile projections": { "a.hs": projections["a.hs"], "a.s": projections["a.s"] },
  "Interfile PET": await written(memoryFolder(pet), "a.hv"),
  "BIDS sidecar": Object.fromEntries(Object.entries(await written(memoryFolder(pet), "a.nii")).toReversed()),
  SIF: {
    "a.sif": "title\n0 10 5 1\n10 20 5 1",
    "a.nii": encodeNifti({ ...GRID, data: new Float32Array(48).fill(1e4) }),
  },
  "DICOM projections": await written(memoryFile(projections, "a.hs"), "a.dcm"),
  "DICOM PET": pet,
  "DICOM SEG": { "a.dcm": segmentation(LABELS, ["a", "b"]) },
  RTSTRUCT: { "a.dcm": rtStruct({ a: [square(0), square(2)] }) },
  "DICOM CT": { "a.dcm": ct },
  RLE: { "a.dcm": await compressed(ct, SYNTAX.rle) },
  "JPEG lossless": { "a.dcm": await compressed(ct, SYNTAX.jpegLossless) },
  "JPEG-LS": { "a.dcm": await compressed(ct, SYNTAX.jpegLs) },
  "JPEG 2000": { "a.dcm": await compressed(ct, SYNTAX.jpeg2000) },
});

/** A sample, with its first file changed by `damage`, as a user would give it. */
export function damagedSample(files, damage) {
  const names = Object.keys(files);
  const damaged = { ...files, [names[0]]: damage(Uint8Array.from(Buffer.from(files[names[0]]))) };
  return files === pet
    ? memoryFolder(damaged)
    : memoryFile(damaged, names.find((name) => /\.(hs|hv|nii)$/.test(name)) ?? names[0]);
}
