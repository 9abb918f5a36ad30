import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { randomNormal } from "d3-random";
import { describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/inputs.js";
import { averageOnto } from "../../dist/core/average.js";
import { centredGrid, subGrid } from "../../dist/core/grid.js";
import { seededRandom } from "../../dist/core/random.js";
import { sampleNearest } from "../../dist/core/resample.js";
import { encodeNifti, labelOutlines, outlinePoints, readVolume, smoothVolume } from "../../dist/index.js";
import { sphereFractions, sphereVolumeMl } from "../../dist/phantoms/sphere.js";
import { boxAround } from "../../dist/spect/point/density.js";
import { REFERENCE, readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";

describe("the thorax", () => {
  const folder = scratchFolder();
  const path = (name) => join(REFERENCE, "spect/thorax", name);
  const { labels } = readJson(path("truth.json"));
  const command = ["spect", "quantify", path("noisefree.hs"), "--mu", path("mu.nii.gz"), "--scatter=none"];
  const quantify = (out) => [...command, "--camera", path("camera.json"), "--out", join(folder, out)];
  const point = (label) => `--point=${labels[label].centre_LPS_mm.map(Math.round)}`;

  test("two clicks give the lung lesions' activity, and their saved labels give the same results", () => {
    const { stdout, stderr } = succeeds(quantify("points"), point(11), point(12));
    const { lesions } = readJson(folder, "points", "results.json");
    for (const [index, truth] of [labels[11], labels[12]].entries())
      expect(Math.abs((1000 * lesions[index].activityMBq) / (truth.concentration * truth.volume_mL) - 1)).toBeLessThan(
        0.05,
      );
    expect(Math.abs(lesions[1].concentration / labels[12].concentration - 1)).toBeLessThan(0.03);
    expect(stderr).toMatch(/point 1: the CT shows only/);

    const [, saved, chosen] = stdout.match(/--labels (.*) --lesions (.*)/);
    succeeds(quantify("labels"), "--labels", saved, "--lesions", chosen);
    expect(readJson(folder, "labels", "results.json").lesions).toEqual(lesions);
  });

  test("all four lesions are found in a noisy CT with 3 mm slices that shows them", async () => {
    const open = (name) => new Inputs().open(path(name), name);
    const tissues = await readVolume(await open("labels.nii.gz"));
    const hounsfield = [-1000, 40, -750, 100, 400, 60, 0, 0, 0, 0, 0, 40, 40, 50, 100];
    const grid = centredGrid([200, 160, 60], [1.5, 1.5, 3]);
    const ct = await smoothVolume(
      averageOnto(tissues, grid, (label) => hounsfield[label]),
      [1.5, 1.5, 1.5],
    );
    const noise = randomNormal.source(seededRandom(1))(0, 20);
    const truths = [11, 12, 13, 14].map((label) => labels[label]);
    const { labelMap, lesions } = await outlinePoints(
      { ct: { ...ct, data: ct.data.map((value) => value + noise()) } },
      truths.map((truth) => truth.centre_LPS_mm.map((mm) => mm + 1.5)),
    );
    writeFileSync(join(folder, "four.nii"), encodeNifti(labelMap.volume));
    succeeds(quantify("four"), "--labels", join(folder, "four.nii"), `--lesions=${lesions}`);
    for (const [index, found] of readJson(folder, "four", "results.json").lesions.entries()) {
      const { volume_mL, concentration } = truths[index];
      expect(Math.abs(found.volumeMl / volume_mL - 1)).toBeLessThan(0.1);
      expect(Math.abs((1000 * found.activityMBq) / (concentration * volume_mL) - 1)).toBeLessThan(0.05);
    }
  });

  test.each([13, 14])("lesion %i, which the map does not show, is refused", (label) => {
    expect(refusal(quantify("none"), point(label))).toMatch(/shows no edge/);
  });
});

describe("a real CT", async () => {
  const ct = await readVolume(await new Inputs().open(join(REFERENCE, "spect/ge-lu177/ct.nrrd"), "CT"));

  async function withSphere(sphere, addedHu) {
    const grid = subGrid(ct, boxAround(ct, sphere.centreMm, 70));
    const added = await smoothVolume({ ...grid, data: sphereFractions(grid, sphere) }, [1.5, 1.5, 1.5]);
    const { data } = sampleNearest(ct, grid);
    return { ct: { ...grid, data: data.map((value, index) => value + addedHu * added.data[index]) } };
  }

  test.each([
    ["mesenteric fat", [85, 0, -228], 16, 140],
    ["subcutaneous fat", [0, -78, -193], 14, 140],
    ["liver", [-85, 10, -45], 22, -60],
    ["lung", [95, 60, 15], 14, 700],
  ])("a sphere added to %s is outlined within 10%%", async (_, centreMm, diameterMm, addedHu) => {
    const sphere = { centreMm, diameterMm };
    const { labelMap } = await outlinePoints(await withSphere(sphere, addedHu), [centreMm.map((mm) => mm + 1)]);
    expect(Math.abs(labelOutlines(labelMap, [1]).lesions[0].volumeMl / sphereVolumeMl(sphere) - 1)).toBeLessThan(0.1);
  });

  test.each([
    ["a rib", [98, 125, -65]],
    ["another rib", [86, 137, 0]],
    ["the liver", [-70, 10, -50]],
    ["a kidney", [88, 65, -120]],
    ["the aorta", [12, 30, -123]],
  ])("%s gives no outline", async (_, pointMm) => {
    await expect(outlinePoints({ ct }, [pointMm])).rejects.toThrow(/shows no edge/);
  });
});
