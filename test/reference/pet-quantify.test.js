import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { subGrid } from "../../dist/core/grid.js";
import { sampleNearest } from "../../dist/core/resample.js";
import { readBlood } from "../../dist/formats/blood-table.js";
import { encodeNifti, memoryFile, openDynamicPet, quantifyPet, readVolume } from "../../dist/index.js";
import { REFERENCE, readJson, scratchFolder, succeeds } from "../support/cli.js";
import { inMemory, mapFrames, overlap, permutedGrid, regroupFrames, scanWith, tilted } from "../support/pet-scans.js";

const open = (...path) => new Inputs().open(join(...path), "reference");
const out = scratchFolder();

describe.each([
  ["head-5mm", 0.34, 0.75],
  ["head-8mm", 0.72, 0.85],
])("%s", async (name, papersQ, tubesQ) => {
  const folder = join(REFERENCE, "pet", name);
  const truth = readJson(folder, "truth/truth.json");
  const scan = await inMemory(await openDynamicPet(await open(folder, "pet.nii.gz")));
  const carotids = await readVolume(await open(folder, "truth/carotids.nii.gz"));
  const labels = await readVolume(await open(folder, "regions.nii.gz"));
  const options = { labels, glucoseMmolPerL: 5, blood: await readBlood(await open(folder, "venous_blood.tsv")) };
  const expectCmrglc = (regions, share) => {
    expect(regions).toHaveLength(7);
    for (const { label, cmrglc } of regions)
      expect(Math.abs(cmrglc / truth.regions[label].cmrglc - 1)).toBeLessThan(share);
  };

  test("LMA beats the paper's overlap, and Chen's correction gives CMRglc within 6%", async () => {
    succeeds(
      ["pet", "quantify", join(folder, "pet.nii.gz"), "--blood", join(folder, "venous_blood.tsv"), "--glucose", 5],
      [
        "--labels",
        join(folder, "regions.nii.gz"),
        "--segmentation",
        "lma",
        "--correction",
        "chen",
        "--out",
        join(out, name),
      ],
    );
    const { regions, warnings } = readJson(out, name, "results.json");
    expectCmrglc(regions, 0.06);
    expect(warnings).toEqual([]);
    expect(overlap(await readVolume(await open(out, name, "carotids.nii.gz")), carotids)).toBeGreaterThan(papersQ);
  });

  test("the defaults outline the carotids, and give CMRglc within 3% and the peak within 10%", async () => {
    const { results, carotids: found } = await quantifyPet(scan, options);
    expect(overlap(found, carotids)).toBeGreaterThan(tubesQ);
    expectCmrglc(results.regions, 0.03);
    expect(Math.abs(Math.max(...results.input.frameMeans) / Math.max(...truth.plasmaFrameMeans) - 1)).toBeLessThan(0.1);
    for (const { diameterMm } of results.carotids.sides) expect(diameterMm).toBeCloseTo(truth.carotidDiameterMm, 0);
    expect(results.warnings).toEqual([]);
  });

  test("one sample, at 30 min, gives CMRglc within 5%", async () => {
    const wholeBlood = { timesSeconds: [1800], values: [options.blood.wholeBlood.values[1]] };
    const { results } = await quantifyPet(scan, { ...options, blood: { unit: "Bq/mL", wholeBlood }, plasmaRatio: 1 });
    expectCmrglc(results.regions, 0.05);
  });

  test("no blood, with an angiogram's mask and the resolution, gives CMRglc within 8%", async () => {
    const vesselMask = await readVolume(await open(folder, "truth/angiogram-mask.nii.gz"));
    const { transaxial, axial } = truth.imageFwhmMm;
    const fwhmMm = [transaxial, transaxial, axial];
    const { results } = await quantifyPet(scan, { ...options, blood: undefined, vesselMask, fwhmMm, plasmaRatio: 1 });
    expectCmrglc(results.regions, 0.08);
  });

  test("the defaults work tilted, in another axis order, and with 20 s frames that start before the injection", async () => {
    const change = (volume) =>
      tilted(sampleNearest(volume, permutedGrid(volume, [2, 0, 1])), [20, -10, 15], [40, -200, 900]);
    const groups = [[0], [0], [0, 1], [2, 3], [4, 5], ...[...scan.stored.keys()].slice(6).map((frame) => [frame])];
    const regrouped = regroupFrames(mapFrames(scan, change), groups);
    const early = scanWith(regrouped, { frameStartSeconds: [-20, -10, ...regrouped.frameStartSeconds.slice(2)] });
    const found = await quantifyPet(early, { ...options, labels: change(labels) });
    expectCmrglc(found.results.regions, 0.03);
    expect(overlap(found.carotids, change(carotids))).toBeGreaterThan(0.9 * tubesQ);
  });

  test("an angiogram's mask gives CMRglc within 6%, and the arterial curve within 1%", async () => {
    const vesselMask = await readVolume(await open(folder, "truth/angiogram-mask.nii.gz"));
    const blood = await readBlood(await open(folder, "truth/arterial_blood.tsv"));
    const { regions } = (await quantifyPet(scan, { ...options, vesselMask, blood })).results;
    expectCmrglc(regions, 0.06);
    expectCmrglc(
      regions.map(({ label, arterial }) => ({ label, ...arterial })),
      0.01,
    );
  });

  test("a field of view that holds the sinuses but not the carotids is refused", async () => {
    const upper = mapFrames(scan, (volume) =>
      sampleNearest(volume, subGrid(volume, { start: [0, 0, 26], shape: [112, 112, 37] })),
    );
    await expect(quantifyPet(upper, options)).rejects.toThrow(/No carotids were found/);
  });
});

test("published BIDS sidecars are read, and those with end times for durations are named", async () => {
  const root = join(REFERENCE, "files");
  const names = readdirSync(root, { recursive: true }).filter((name) =>
    /^(bids-examples\/pet00[1-5]|ds004869).*_pet\.json$/.test(name),
  );
  expect(names.length).toBeGreaterThan(10);
  for (const name of names) {
    const sidecar = readJson(root, name);
    const grid = {
      shape: [1, 1, 1],
      affine: [
        [1, 0, 0, 0],
        [0, 1, 0, 0],
        [0, 0, 1, 0],
      ],
    };
    const image = encodeNifti({ ...grid, data: new Float32Array(sidecar.FrameDuration.length) });
    const opening = openDynamicPet(memoryFile({ "a.nii": image, "a.json": JSON.stringify(sidecar) }, "a.nii"));
    if (/pet00[134]/.test(name)) await expect(opening, name).rejects.toThrow(/end times/);
    else expect((await opening).frameStartSeconds, name).toEqual(sidecar.FrameTimesStart);
  }
});
