import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { composeAffines, invertAffine, transformPoint } from "../../dist/core/grid.js";
import { rigidAffineAbout } from "../../dist/core/rigid.js";
import { correctMotion, openDynamicPet, quantifyPet, readBlood, readVolume } from "../../dist/index.js";
import { REFERENCE, readJson } from "../support/cli.js";
import { inMemory, mapFrames } from "../support/pet-scans.js";

const MOVE_SECONDS = 2100;
const catmullRom = (t) =>
  [((2 - t) * t - 1) * t, (3 * t - 5) * t * t + 2, ((4 - 3 * t) * t + 1) * t, (t - 1) * t * t].map((w) => w / 2);

/** Moves an image by direct tricubic interpolation, which shares nothing with the way that unspill moves it back. */
function moved({ shape, affine, data }, move) {
  const toSource = composeAffines(invertAffine(affine), composeAffines(invertAffine(move), affine));
  const [nx, ny] = shape;
  return data.map((_, voxel) => {
    const point = transformPoint(toSource, [voxel % nx, Math.floor(voxel / nx) % ny, Math.floor(voxel / nx / ny)]);
    const [wx, wy, wz] = point.map((index) => catmullRom(index - Math.floor(index)));
    const at = (axis, tap) => Math.min(shape[axis] - 1, Math.max(0, Math.floor(point[axis]) + tap - 1));
    let value = 0;
    for (let c = 0; c < 4; c++) {
      for (let b = 0; b < 4; b++) {
        const row = nx * (at(1, b) + ny * at(2, c));
        for (let a = 0; a < 4; a++) value += wx[a] * wy[b] * wz[c] * data[row + at(0, a)];
      }
    }
    return value;
  });
}

describe.each([
  ["head-5mm", { shiftMm: [3, 0, 4], rotationDegrees: [3, 0, 0] }],
  ["head-8mm", { shiftMm: [0, -4, -3], rotationDegrees: [0, 2.12, -2.12] }],
])("%s", async (name, move) => {
  const folder = join(REFERENCE, "pet", name);
  const open = (file) => new Inputs().open(join(folder, file), "reference");
  const scan = await inMemory(await openDynamicPet(await open("pet.nii.gz")));

  test("is found to lie still", async () => {
    const steadied = correctMotion(scan);
    await inMemory(steadied.scan);
    expect(steadied.findings()).toMatchObject({ motion: { hasMoved: false }, warnings: [] });
  });

  test("moved by 5 mm and 3° in mid-scan keeps its CMRglc within 5%", async () => {
    const centreMm = transformPoint(
      scan.affine,
      scan.shape.map((size) => (size - 1) / 2),
    );
    const restless = mapFrames(scan, (volume, frame) => {
      const seconds = scan.frameDurationSeconds[frame];
      const share = Math.min(1, (scan.frameStartSeconds[frame] + seconds - MOVE_SECONDS) / seconds);
      if (share <= 0) return volume;
      const data = moved(volume, rigidAffineAbout(move, centreMm));
      return { ...volume, data: data.map((value, voxel) => share * value + (1 - share) * volume.data[voxel]) };
    });
    const { results } = await quantifyPet(restless, {
      labels: await readVolume(await open("regions.nii.gz")),
      blood: await readBlood(await open("venous_blood.tsv")),
      glucoseMmolPerL: 5,
    });
    const truth = readJson(folder, "truth/truth.json");
    expect(results.regions).toHaveLength(7);
    for (const { label, cmrglc } of results.regions)
      expect(Math.abs(cmrglc / truth.regions[label].cmrglc - 1)).toBeLessThan(0.05);
  });
});
