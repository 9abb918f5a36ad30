// Real files from other tools. Expected values are from pydicom 3, nibabel 5, pynrrd and dcm2niix.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { mean } from "d3-array";
import { describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { voxelCentreMm } from "../../dist/core/grid.js";
import { averageOnto, describeFile, InputError, openDynamicPet, readLabels, readVolume } from "../../dist/index.js";
import { REFERENCE } from "../support/cli.js";
import { framesOf } from "../support/image-files.js";

const FILES = join(REFERENCE, "files");
const open = (path) => new Inputs().open(join(FILES, path), "file");
const info = async (path) => describeFile(await open(path));
const near = (values, digits = 2) => values.map((value) => expect.closeTo(value, digits));
const origin = ({ affine }) => affine.map((row) => row[3]);

test("every image, scan and table opens, but for four that are refused for their own faults", async () => {
  const paths = readdirSync(FILES, { recursive: true }).filter(
    (path) =>
      /\.(dcm|nrrd|nii\.gz|v|v\.gz|hs|tsv|bld|tac|dft|txt)$/.test(path) && !/licen[cs]e|sts\/1-0(?!01)/i.test(path),
  );
  const refused = {};
  for (const path of paths) {
    await info(path).catch((error) => {
      if (!(error instanceof InputError)) throw error;
      refused[basename(path)] = error.message;
    });
  }
  expect(paths.length).toBeGreaterThan(60);
  expect(refused).toEqual({
    "sub-01_ses-01_trc-CIMBI36_pet.nii.gz": expect.stringMatching(/lists 45 frames.*holds 21/),
    "PlasmaWholeBloodRatio.txt": expect.stringMatching(/does not say what "value/),
    "SPECT_Interfile_header.hs": expect.stringMatching(/holds 2057 bytes/),
    "SPECT_test_Interfile_header.hs": expect.stringMatching(/needs its data file/),
  });
});

describe("a digital reference object", () => {
  const names = readdirSync(join(FILES, "dicom-suv-dro")).filter((name) => name.endsWith(".dcm"));
  test.each(names)("%s has SUVs of 0.2, 1 and 4", async (name) => {
    const path = `dicom-suv-dro/${name}`;
    const [{ frames, warnings }, [values]] = [await info(path), await framesOf(await openDynamicPet(await open(path)))];
    const levels = [...new Set(values)].filter(Boolean).sort((a, b) => a - b);
    const suvs = levels.map((level) => (level * frames[0].highestSuv) / frames[0].highest);
    // This one stores 0.05, 0.26 and 1.05 per body surface, and half of its last digit is an SUV of 0.019.
    const tolerance = name.includes("2_3") ? 0.025 : 0.005;
    expect(suvs).toHaveLength(3);
    for (const [index, known] of [0.2, 1, 4].entries()) expect(Math.abs(suvs[index] - known)).toBeLessThan(tolerance);
    expect(warnings).toEqual([]);
  });
});

test("GE PET slices are scaled one by one, and start when their decay factor says", async () => {
  const scan = await info("dicom-ge-sts");
  expect(scan).toMatchObject({ shape: [128, 128, 24], decayReferenceSeconds: 2711, warnings: [] });
  expect(scan.frames).toMatchObject([
    { startSeconds: 2711 + 1215, highest: expect.closeTo(56164.2, 1), mean: expect.closeTo(531.09, 2) },
  ]);
  expect(origin(scan)).toEqual(near([-297.656, -297.656, -86.69]));
});

test("a DICOM SEG has the voxels of the same mask as NRRD, on its CT's grid", async () => {
  const [{ volume, names }, ct] = [
    await readLabels(await open("dcmqi/liver.dcm")),
    await readVolume(await open("dcmqi")),
  ];
  const { data } = averageOnto(await readVolume(await open("dcmqi/liver_seg.nrrd")), volume);
  expect(data.every((fraction, voxel) => Math.round(fraction) === volume.data[voxel])).toBe(true);
  expect([...names]).toEqual([[1, "Liver"]]);
  expect(volume.affine.flat()).toEqual(near(ct.affine.flat()));
});

test("structure sets have their polygons' volumes, and the frame of reference of the CT that they name", async () => {
  const [four, holed] = [await info("rt-utils/dummy_rt.dcm"), await info("rt-utils/rt.dcm")];
  expect(four.labels.map(({ volumeMl }) => volumeMl)).toEqual(near([6.507, 6.007, 5.736, 10.965], 1));
  expect(holed.labels).toEqual([{ label: 1, name: "ROI-1", volumeMl: expect.closeTo(2.88 - 1.122, 2) }]);
  expect(holed.frameOfReferenceUid).toBe((await info("rt-utils/ct_1.dcm")).frameOfReferenceUid);
});

test("Slicer's lungs lie in its CT's lungs, on their own sides", async () => {
  const { volume, names } = await readLabels(await open("slicerio/Segmentation.seg.nrrd"));
  const { data } = averageOnto(await readVolume(await open("slicerio/CTChest4.nrrd")), volume);
  const [right, left] = ["right lung", "left lung"].map((lung) => {
    const [label] = [...names].find(([, name]) => name === lung);
    const voxels = [...volume.data.keys()].filter((voxel) => volume.data[voxel] === label);
    expect(mean(voxels, (voxel) => data[voxel])).toBeLessThan(-700);
    return mean(voxels, (voxel) => voxelCentreMm(volume, voxel)[0]);
  });
  expect(left - right).toBeGreaterThan(100);
});

test("Mediso's negative slice spacing runs down from its stated position", async () => {
  const image = await info("nmqc-mediso/Jaszack.dcm");
  expect([image.highest, ...origin(image)]).toEqual([1851, ...near([0, -264.32, -165.2 - 44 * 4.13])]);
});

test("a calibrated ECAT file is not multiplied by its calibration factor again", async () => {
  expect((await info("nibabel/tinypet.v")).frames).toMatchObject([{ startSeconds: 1500.016, highest: 9947 }]);
  const { frames } = await info("pet2bids/ecat/synthetic_ecat_integer_16x16x16x4.v.gz");
  expect(frames.map(({ startSeconds }) => startSeconds)).toEqual([0, 10, 20, 30]);
});
