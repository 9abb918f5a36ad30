import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { median } from "d3-array";
import { describe, expect, test } from "vitest";
import { centredGrid, emptyVolume, voxelCentreMm } from "../../dist/core/grid.js";
import { regionMean } from "../../dist/core/region-mean.js";
import { encodePetStudy, petFiles, quantifyPet, simulatePetStudy, smoothVolume } from "../../dist/index.js";
import { prepareGtm } from "../../dist/pet/brain-gtm.js";
import { placeRegions } from "../../dist/pet/regions.js";
import { readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";

const expectWithin = (value, expected, share) => expect(Math.abs(value / expected - 1)).toBeLessThan(share);

describe("the transfer matrix", () => {
  const grid = centredGrid([50, 50, 40], [2, 2, 2.5]);
  const fwhmMm = [7, 7, 6];
  const labelAt = ([x, y, z]) =>
    Math.hypot(x - 6, y, z) < 5 ? 3 : Math.hypot(x, y, z) < 20 ? 1 : Math.hypot(x, y, z) < 24 ? 2 : 0;
  const labels = { ...grid, data: emptyVolume(grid).data.map((_, voxel) => labelAt(voxelCentreMm(grid, voxel))) };
  async function correct(values, given = labels) {
    const image = await smoothVolume({ ...grid, data: labels.data.map((label) => values[label]) }, fwhmMm, 1);
    const { regions } = placeRegions(given, undefined, grid);
    const corrector = await prepareGtm(regions, grid, fwhmMm, 1);
    return corrector.correct([...regions, ...corrector.surroundings].map((set) => [regionMean(image.data, set)]));
  }

  test("recovers a thin shell, its core and a cold spot in a warm background", async () => {
    const { curves, warnings } = await correct([0.2, 1, 4, 0.1]);
    for (const [index, value] of [1, 4, 0.1].entries()) expect(curves[index][0]).toBeCloseTo(value, 2);
    expect(warnings).toEqual([]);
  });

  test("warns of active tissue that has no label", async () => {
    const { warnings } = await correct([0.5, 3, 4, 3], {
      ...grid,
      data: labels.data.map((label) => Number(label === 2)),
    });
    expect(warnings.join()).toMatch(/Label the whole brain/);
  });
});

describe("a simulated head", async () => {
  const study = await simulatePetStudy({ size: "small", seed: 9, threads: 1 });
  const { transaxial, axial } = study.truth.imageFwhmMm;
  const blood = { ...study.venousBlood, unit: "Bq/mL" };
  const quantify = (options) =>
    quantifyPet(study.scan, { blood, labels: study.regions, labelNames: study.regionNames, threads: 1, ...options });
  const folder = scratchFolder();
  for (const [name, bytes] of Object.entries(await encodePetStudy(study))) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  const command = [
    "pet",
    "quantify",
    join(folder, "pet.nii.gz"),
    "--blood",
    join(folder, "venous_blood.tsv"),
    "--threads",
    1,
  ];
  const withLabels = [...command, "--labels", join(folder, "regions.nii.gz"), "--out", join(folder, "out")];

  test("gets its tissues' own Ki from GTM and the irreversible model, and maps that match the blurred regions", async () => {
    const found = await quantify({
      brainCorrection: "gtm",
      model: "2tcm-irreversible",
      fwhmMm: [transaxial, transaxial, axial],
    });
    const { regions } = found.results;
    for (const [index, { ki }] of regions.entries())
      expectWithin(ki, study.truth.regions[index].tissueKiBeforeBlur, 0.1);
    expect(regions[0].uncorrected.ki).toBeLessThan(0.85 * regions[0].ki);
    const frontal = found.ki.data.filter((_, voxel) => study.regions.data[voxel] === 1);
    expectWithin(median(frontal), regions[0].uncorrected.ki, 0.1);
    const files = await petFiles(found);
    expect(Object.keys(files)).toEqual(
      expect.arrayContaining(["ki", "k1", "k2", "k3", "vb"].map((name) => `${name}.nii.gz`)),
    );
    expect(files["results.tsv"]).toMatch(/partialVolumeCorrection\tkiUncorrected\n.*\tgtm\t/);
  });

  test("gives the same Logan VT by pet quantify and by pet fit on its tables, and no Ki", () => {
    const options = ["--model", "logan", "--t-star", 20, "--vb", 0.04, "--sampling", "middle"];
    const { stdout } = succeeds(withLabels, options, "--glucose", 5);
    expect(stdout).toMatch(/not corrected for partial volume/);
    const out = join(folder, "out");
    succeeds(
      "pet",
      "fit",
      join(out, "tacs.tsv"),
      "--blood",
      join(out, "input_blood.tsv"),
      options,
      "--out",
      join(folder, "fit"),
    );
    const [region] = readJson(out, "results.json").regions;
    expectWithin(region.vt, readJson(folder, "fit", "results.json").regions[0].vt, 0.03);
    expect([region.ki, region.cmrglc, region.tStarMinutes]).toEqual([undefined, undefined, 20]);
    expect(["vt", "ki", "cmrglc"].map((name) => existsSync(join(out, `${name}.nii.gz`)))).toEqual([true, false, false]);
    expect(readFileSync(join(out, "results.tsv"), "utf8")).toMatch(/\tnone\n/);
  });

  test("gets maps without labels, with a fitted delay", async () => {
    const { otherMaps, results } = await quantify({ labels: undefined, model: "1tcm" });
    expect(results.regions).toEqual([]);
    const k1Of = (label) => median(otherMaps.k1.data.filter((_, voxel) => study.regions.data[voxel] === label));
    expect(k1Of(1)).toBeGreaterThan(1.1 * k1Of(23));
  });

  test("is refused GTM without its resolution or labels", () => {
    expect(refusal(withLabels, "--brain-correction", "gtm")).toMatch(/--fwhm/);
    expect(refusal(command, "--out", folder, "--brain-correction", "gtm", "--fwhm", "7,7,6")).toMatch(/--labels/);
  });
});
