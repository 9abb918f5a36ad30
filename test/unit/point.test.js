import { describe, expect, test } from "vitest";
import { labelOutlines, outlinePoints } from "../../dist/index.js";
import { LESIONS, NO_LESIONS, scanOf } from "../support/lesion-ct.js";

const CLICK = [-2, 1, 1.5];
const THICK = { voxelMm: [1, 1, 5] };
const NOISY = { noiseHu: 40, seed: 2 };

async function outline(scan, points = [CLICK]) {
  const { labelMap, lesions, warnings } = await outlinePoints(scan, points, { threads: 1 });
  return { ...labelOutlines(labelMap, lesions), names: [...labelMap.names.values()], warnings: warnings.join() };
}

describe("volumes", () => {
  test.each([
    ["10 mm nodule in lung", {}],
    ["oblique 30 × 20 × 16 mm nodule", THICK],
    ["nodule on a vessel", NOISY],
    ["hypodense lesion in liver", NOISY],
    ["hyperdense lesion in liver", THICK],
    ["sclerotic lesion in a vertebra", {}],
  ])("%s is outlined without a doubt", async (name, scanner) => {
    const [volumeMl, scene] = LESIONS[name];
    const { lesions, warnings } = await outline(await scanOf(scene, scanner));
    expect(Math.abs(lesions[0].volumeMl / volumeMl - 1)).toBeLessThan(0.05);
    expect(Math.hypot(...lesions[0].centreMm)).toBeLessThan(0.5);
    expect(warnings).toBe("");
  });

  test.each([
    ["nodule on the chest wall", ["lung or gas", "fat", "bone or contrast"]],
    ["nodule a third inside the diaphragm", ["lung or gas"]],
    ["node in fat, against muscle", ["fat"]],
  ])("%s is completed, with a warning and its neighbours", async (name, neighbours) => {
    const [volumeMl, scene] = LESIONS[name];
    const { lesions, names, warnings } = await outline(await scanOf(scene));
    expect(Math.abs(lesions[0].volumeMl / volumeMl - 1)).toBeLessThan(0.05);
    expect(names).toEqual(["point 1", ...neighbours]);
    expect(warnings).toMatch(/shows only \d+% of its edge/);
  });

  test("a lesion of two slices is doubted", async () => {
    expect((await outline(await scanOf(LESIONS["10 mm nodule in lung"][1], THICK))).warnings).toMatch(
      /small for the CT/,
    );
  });
});

test.each(Object.keys(NO_LESIONS))("%s gives no outline", async (name) => {
  await expect(outline(await scanOf(NO_LESIONS[name], { voxelMm: [1.4, 1.4, 2] }))).rejects.toThrow(/shows no edge/);
});

test("couch foam is not taken for lung", async () => {
  const [, node] = LESIONS["hyperdense lesion in liver"];
  const couch = (x) => (x < 34 ? -850 : x < 37 ? 200 : x < 43 ? -880 : -1000);
  const { names } = await outline(await scanOf((x, y, z) => (x < 22 ? node(x, y, z) : couch(x))));
  expect(names).toEqual(["point 1"]);
});

describe("points", async () => {
  const [volumeMl, nodule] = LESIONS["18 mm nodule in lung"];
  const scan = await scanOf((x, y, z) => nodule(Math.abs(x) - 14, y, z));

  test("a click anywhere in a lesion gives the same outline, and labels follow the order of the points", async () => {
    const { lesions } = await outline(scan, [
      [22.5, 0, 0],
      [-11, -4, 5],
    ]);
    expect(lesions.map(({ label, centreMm }) => [label, Math.round(centreMm[0])])).toEqual([
      [1, 14],
      [2, -14],
    ]);
    for (const lesion of lesions) expect(Math.abs(lesion.volumeMl / volumeMl - 1)).toBeLessThan(0.02);
  });

  test("two clicks in one lesion, a click outside the CT and a missing CT are refused", async () => {
    const twice = [12, 16].map((x) => [x, 0, 0]);
    await expect(outline(scan, twice)).rejects.toThrow(/Points 1 and 2 are in the same lesion/);
    await expect(outline(scan, [[0, 0, 300]])).rejects.toThrow(/outside the CT/);
    await expect(outline("none")).rejects.toThrow(/--ct or --mu/);
  });
});
