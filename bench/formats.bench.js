import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { range } from "d3-array";
import { Inputs, writeOutputs } from "../dist/cli/node.js";
import { subGrid } from "../dist/core/grid.js";
import { centredGrid, encodeImage, openDynamicPet, readVolume } from "../dist/index.js";
import { rtStruct, segmentation } from "../test/support/dicom.js";
import { resampledScan } from "./pet-scans.js";
import { writeLargeMaps } from "./spect-studies.js";
import { runPeer, THREADS, timeCommand, withScratchFolder } from "./support.js";

const PEER = fileURLToPath(new URL("peers/formats.py", import.meta.url));
const PEER_NAMES = { dcm2niix: "dcm2niix", read_nifti: "nibabel", copy_nifti: "nibabel", read_nrrd: "pynrrd" };
/** The last is an HRRT's, with 28 times the voxels of the first. */
const PET_SIZES = [
  { shape: [128, 128, 47], frames: 24 },
  { shape: [256, 256, 207], frames: 38 },
];

/** Runs each command once, and then the peer's `job` on the same input. */
function timer(folder) {
  const [at, scratch] = [(name) => join(folder, name), join(folder, "peer")];
  const beside = (job, ...words) => {
    if (!job) return {};
    mkdirSync(scratch);
    const peer = runPeer(PEER, job, ...words);
    rmSync(scratch, { recursive: true });
    return peer && { peer: PEER_NAMES[job] ?? "pydicom", peerSeconds: peer.seconds };
  };
  return {
    at,
    info: (what, name, job) => ({
      work: `info, ${what}`,
      ...timeCommand(["info", at(name)], 1),
      ...beside(job, at(name)),
    }),
    /** Only a series is kept. */
    convert(what, from, to, job) {
      const own = timeCommand(["convert", at(from), at(to)], 1);
      if (to.includes(".")) rmSync(at(to));
      const template = job === "write_series" ? [join(at(to), "000001.dcm")] : [];
      return { work: `convert, ${what}`, ...own, ...beside(job, at(from), join(scratch, to), ...template) };
    },
  };
}

/** A body and 20 organs as ellipsoids, with a point for each mm of contour, and the same on a CT's grid. */
function writeOutlines(folder) {
  const grid = centredGrid([512, 512, 400], [1, 1, 1.25]);
  const [[stepMm, , , firstMm], , [, , sliceMm, lowestMm]] = grid.affine;
  const organs = range(21).map((organ) =>
    organ === 0
      ? { x: 0, y: 0, slice: 200, radiusMm: 170, reach: 200 }
      : { x: 90 * Math.cos(organ), y: 90 * Math.sin(organ), slice: 60 + 14 * organ, radiusMm: 10 + organ, reach: 40 },
  );
  const data = new Uint8Array(512 * 512 * 400);
  const contours = organs.map(({ x, y, slice, radiusMm, reach }, organ) =>
    range(1 - reach, reach).map((up) => {
      const ringMm = radiusMm * Math.sqrt(1 - (up / reach) ** 2);
      for (const row of range(512)) {
        const halfMm = Math.sqrt(ringMm ** 2 - (firstMm + row * stepMm - y) ** 2);
        const [from, to] = [x - halfMm, x + halfMm].map(
          (mm) => 512 * (row + 512 * (slice + up)) + (mm - firstMm) / stepMm,
        );
        if (halfMm > 0) data.fill(organ + 1, from, to);
      }
      const zMm = lowestMm + (slice + up) * sliceMm;
      return range(0, 2 * Math.PI, 1 / ringMm).map((turn) => [
        x + ringMm * Math.cos(turn),
        y + ringMm * Math.sin(turn),
        zMm,
      ]);
    }),
  );
  const names = organs.map((_, organ) => `organ ${organ}`);
  return writeOutputs(folder, {
    "rtstruct/a.dcm": rtStruct(Object.fromEntries(names.map((name, organ) => [name, contours[organ]]))),
    "seg/a.dcm": segmentation({ ...grid, data }, names),
  });
}

function writeNrrd(path, { shape, data }) {
  const header = `NRRD0004\ntype: short\ndimension: 3\nspace: LPS\nsizes: ${shape.join(" ")}\nendian: little\nencoding: gzip
space directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: (0,0,0)\n\n`;
  writeFileSync(path, Buffer.concat([Buffer.from(header), gzipSync(data, { level: 1 })]));
}

async function ctRows(folder) {
  const { at, info, convert } = timer(folder);
  writeLargeMaps(folder);
  const whole = await readVolume(await new Inputs().open(at("ct.nii"), "CT"));
  const rows = [];
  for (const slices of [40, 400]) {
    const grid = subGrid(whole, { start: [0, 0, 0], shape: [512, 512, slices] });
    const ct = { ...grid, data: whole.data.subarray(0, 512 * 512 * slices), modality: "CT", unit: "HU" };
    await writeOutputs(folder, await encodeImage(ct, "ct.nii"));
    const [size, series] = [`CT ${ct.shape.join(" × ")}`, `ct${slices}`];
    rows.push(
      convert(`${size}, NIfTI to DICOM`, "ct.nii", series, "write_series"),
      info(`${size}, DICOM`, series, "read_series"),
      convert(`${size}, DICOM to .nii`, series, "out.nii", "dcm2niix"),
      convert(`${size}, DICOM to .nii.gz`, series, "out.nii.gz", "dcm2niix"),
    );
  }
  writeNrrd(at("ct.nrrd"), whole);
  await writeOutlines(folder);
  return [
    ...rows,
    info("CT 512 × 512 × 400, .nii", "ct.nii", "read_nifti"),
    info("CT 512 × 512 × 400, gzipped NRRD", "ct.nrrd", "read_nrrd"),
    convert("CT 512 × 512 × 400, .nii to .nii.gz", "ct.nii", "out.nii.gz", "copy_nifti"),
    convert("CT 512 × 512 × 400, NIfTI to Interfile", "ct.nii", "out.hv"),
    {
      ...info("RTSTRUCT, 21 outlines", "rtstruct/a.dcm", "read_rtstruct"),
      note: "The peer does not fill the contours.",
    },
    {
      ...info("SEG, 21 outlines", "seg/a.dcm", "read_seg"),
      note: "The peer does not merge the frames into a label map.",
    },
  ];
}

async function petRows(folder) {
  const { at, info, convert } = timer(folder);
  timeCommand(["simulate", "pet", "--out", folder, "--seed", 21], 1);
  const scan = await openDynamicPet(await new Inputs().open(at("pet.nii.gz"), "PET"));
  const analysis = ["--blood", at("venous_blood.tsv"), "--labels", at("regions.nii.gz"), "--glucose", 5];
  const rows = [];
  for (const { shape, frames } of PET_SIZES) {
    const grid = centredGrid(shape, [312 / shape[0], 312 / shape[1], 252 / shape[2]]);
    await writeOutputs(folder, await encodeImage(resampledScan(scan, grid, frames), "scan.nii"));
    const size = `PET ${[...shape, frames].join(" × ")}`;
    rows.push(convert(`${size}, NIfTI to DICOM`, "scan.nii", "series", "write_series"));
    rmSync(at("scan.nii"));
    rows.push(
      info(`${size}, DICOM`, "series", "read_series"),
      convert(`${size}, DICOM to .nii`, "series", "out.nii", "dcm2niix"),
      {
        work: `pet quantify, DICOM ${size}`,
        ...timeCommand(["pet", "quantify", at("series"), ...analysis, "--out", at("out"), "--threads", THREADS], 1),
      },
    );
    rmSync(at("series"), { recursive: true });
  }
  return rows;
}

export default async () => [...(await withScratchFolder(ctRows)), ...(await withScratchFolder(petRows))];
