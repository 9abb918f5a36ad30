import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import {
  convertFile,
  encodeImage,
  encodeInterfileProjections,
  encodeNifti,
  gatherFiles,
  memoryFile,
  memoryFolder,
  openDynamicPet,
  readLabels,
  readProjections,
  readVolume,
} from "../../dist/index.js";
import { refusal, scratchFolder, succeeds } from "../support/cli.js";
import { numbered, PATIENT, saveFiles, segmentation, slice } from "../support/dicom.js";
import { ECAT_FRAMES, ecat, framesOf, GRID, LABELS, petSlices } from "../support/image-files.js";
import { STUDY_FACTS, smallScan } from "../support/scans.js";

const open = (name, bytes, others) => memoryFile({ [name]: bytes, ...others }, name);
const reopen = (files, name) => (name.includes(".") ? memoryFile(files, name) : memoryFolder(files));
const converted = async (file, name) => reopen(await gatherFiles((await convertFile(file, name)).files), name);
const near = (values, digits) => values.map((value) => expect.closeTo(value, digits));

describe("ECAT 7", () => {
  test("gives over 31 frames in time order, signed, in mm, and is not calibrated twice", async () => {
    const scan = await openDynamicPet(open("a.v", ecat(ECAT_FRAMES.toReversed(), { doseDelaySeconds: 30 })));
    expect(scan).toMatchObject({ radionuclide: "F-18", isDecayCorrected: true, decayReferenceSeconds: 30 });
    expect(scan.affine.map((row, axis) => row[axis])).toEqual([2.5, 2.5, -5]);
    expect(scan.frameStartSeconds).toEqual(ECAT_FRAMES.map(({ startSeconds }) => startSeconds + 30));
    expect(await framesOf(scan)).toEqual(ECAT_FRAMES.map(({ values }) => values.map((value) => value / 2)));
  });

  test("in counts is calibrated once, gzipped or not", async () => {
    const bytes = ecat(ECAT_FRAMES.slice(0, 1), { isCalibrated: false });
    for (const file of [open("a.v", bytes), open("a.v.gz", gzipSync(bytes))])
      expect((await framesOf(await openDynamicPet(file)))[0].at(-1)).toBe(50_000);
  });
});

test("a .sif file gives frame times with their gaps, and low values without a unit are refused", async () => {
  const image = encodeNifti({ ...GRID, shape: [1, 1, 1], data: Float32Array.of(4, 8) });
  const file = open("a.nii", image, { "a.sif": "31/01/2025 10:00:00 2 4 1 study F-18\r\n0 30 9 1\r\n60 120 9 1\r\n" });
  const scan = await openDynamicPet(file, { imageUnit: "kBq/mL" });
  expect(scan).toMatchObject({ frameStartSeconds: [0, 60], frameDurationSeconds: [30, 60], radionuclide: "F-18" });
  expect(await framesOf(scan)).toEqual([[4000], [8000]]);
  await expect(openDynamicPet(file).then(framesOf)).rejects.toThrow(/--image-unit/);
});

describe("anything written, then read back,", () => {
  const { radionuclide, injectedMBq, injectionTime, weightKg, frameOfReferenceUid, startTime } = STUDY_FACTS;
  const facts = { radionuclide, injectedMBq, injectionTime, weightKg, frameOfReferenceUid };

  test.each(["a.nii", "a.nii.gz", "a.hv", "a.dcm"])("keeps an image's values, place and facts in %s", async (name) => {
    const stated = { ...facts, unit: "Bq/mL", referenceTime: startTime };
    const tilted = [
      [1.6, -1.8, 0, -10],
      [1.2, 2.4, 0, 20],
      [0, 0, 5, 300],
    ];
    const image = {
      ...GRID,
      affine: tilted,
      data: Float32Array.from(LABELS.data, (label, voxel) => label - voxel / 7),
      ...stated,
    };
    const read = await readVolume(reopen(await gatherFiles(await encodeImage(image, name)), name));
    expect(read).toMatchObject({ ...stated, shape: GRID.shape, affine: tilted.map((row) => near(row, 4)) });
    expect([...read.data]).toEqual(near([...image.data], 3));
  });

  test.each(["a.nii.gz", "a.hv", "series"])("keeps a PET scan's values, times and facts in %s", async (name) => {
    const folder = memoryFolder(numbered(petSlices(() => ({ PatientWeight: 70 }))));
    const [{ frames: _, ...scan }, read] = [
      await openDynamicPet(folder),
      await openDynamicPet(await converted(folder, name)),
    ];
    expect({ ...read, radionuclide: read.radionuclide.replace(/F-?/, "F-") }).toMatchObject(scan);
    expect(await framesOf(read)).toEqual(await framesOf(await openDynamicPet(folder)));
  });

  test.each(["a.nii.gz", "a.hv", "series"])("keeps a CT in %s", async (name) => {
    const folder = memoryFolder(
      numbered([0, 2].map((zMm) => slice(2, 1, Int16Array.of(-1000, zMm), zMm, { KVP: 80 }))),
    );
    const [{ data, warnings: _, ...ct }, read] = [
      await readVolume(folder),
      await readVolume(await converted(folder, name)),
    ];
    expect({ ...read, affine: read.affine.map((row) => row.map((value) => value + 0)) }).toMatchObject(ct);
    expect([...read.data]).toEqual([...data]);
  });

  test("keeps projections in DICOM", async () => {
    const scan = smallScan({ ...STUDY_FACTS, isDeadTimeCorrected: true });
    const read = await readProjections(
      await converted(memoryFile(encodeInterfileProjections(scan, "a"), "a.hs"), "a.dcm"),
    );
    expect(read).toEqual({ ...scan, geometry: { ...scan.geometry, centreMm: near(scan.geometry.centreMm, 5) } });
  });

  test("keeps outlines and their names", async () => {
    const read = await readLabels(
      await converted(open("a.dcm", segmentation(LABELS, ["liver", "läsion"])), "a.nii.gz"),
    );
    expect([[...read.volume.data], read.names.get(1), read.frameOfReferenceUid]).toEqual([
      [...LABELS.data],
      "liver",
      "2.25.100",
    ]);
  });
});

describe("info and convert", () => {
  const folder = saveFiles(scratchFolder(), {
    ...numbered(petSlices(), "pet/"),
    "ct.nii": encodeNifti(LABELS),
    "blood.csv": "Time;Value\n0,5;12,5\n",
  });
  const at = (name) => join(folder, name);

  test("pass on no patient name, ID or birth date", () => {
    const said = succeeds("info", at("pet"), "--json").stdout;
    expect(JSON.parse(said)).toMatchObject({ kind: "PET", frames: [{ highest: 111 }, {}, { startSeconds: 180 }] });
    succeeds("convert", at("pet"), at("copy"));
    const written = readdirSync(at("copy")).map((name) => readFileSync(join(at("copy"), name), "latin1"));
    expect(written).toHaveLength(6);
    for (const identifier of Object.values(PATIENT)) expect(said + written.join()).not.toContain(identifier);
  });

  test("ask for what a table does not say, by their own options", () => {
    const flags = ["--holds", "plasma", "--time-unit", "min", "--activity-unit", "kBq/mL"];
    expect(refusal("info", at("blood.csv"), flags.slice(0, 2))).toMatch(/give --time-unit/);
    expect(refusal("convert", at("blood.csv"), at("blood.tsv"), flags.slice(0, 4))).toMatch(/--activity-unit/);
    succeeds("convert", at("blood.csv"), at("blood.tsv"), flags);
    expect(readFileSync(at("blood.tsv"), "utf8")).toBe("time\tplasma_radioactivity\n30\t12500\n");
  });

  test("never write over an input, and leave nothing from a file that is cut short", () => {
    expect(refusal("convert", at("ct.nii"), at("ct.nii"))).toMatch(/would replace an input/);
    const noise = Float32Array.from({ length: 24_000 }, (_, voxel) => Math.sin(voxel));
    const times = Array.from({ length: 1000 }, (_, frame) => `${frame} ${frame + 1}`);
    const own = saveFiles(at("cut"), {
      "a.nii.gz": gzipSync(encodeNifti({ ...GRID, data: noise })).subarray(0, 60_000),
      "a.sif": ["title", ...times].join("\n"),
    });
    expect(refusal("convert", join(own, "a.nii.gz"), join(own, "b.nii.gz"), "--image-unit", "Bq/mL")).toMatch(
      /cut short/,
    );
    expect(refusal("convert", join(own, "a.nii.gz"), join(own, "series"), "--image-unit", "Bq/mL")).toMatch(
      /cut short/,
    );
    expect(readdirSync(own)).toEqual(["a.nii.gz", "a.sif"]);
  });

  test("compress a large image into one gzip member, which is all that a browser reads", () => {
    const data = Int16Array.from({ length: 200 * 200 * 70 }, (_, voxel) => 1000 * Math.sin(voxel % 9973));
    const image = encodeNifti({ ...GRID, shape: [200, 200, 70], data });
    succeeds("convert", join(saveFiles(at("large"), { "a.nii": image }), "a.nii"), at("large/b.nii.gz"));
    const written = readFileSync(at("large/b.nii.gz"));
    expect(gunzipSync(written).equals(image)).toBe(true);
    expect(written.readUInt32LE(written.length - 4)).toBe(image.length);
  });

  test("do not mix a series into a folder that already holds one", () => {
    const used = saveFiles(at("used"), { "000007.dcm": petSlices()[0] });
    expect(refusal("convert", at("pet"), used)).toMatch(/not empty/);
  });
});
