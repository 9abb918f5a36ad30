import { describe, expect, test } from "vitest";
import { smoothVolume } from "../../dist/compute/smooth.js";
import { centredGrid, distanceMm, translateGrid } from "../../dist/core/grid.js";
import { seededRandom } from "../../dist/core/random.js";
import { prepareLabelCheck } from "../../dist/pet/label-check.js";
import { placeRegions } from "../../dist/pet/regions.js";
import { brainRegions, headPainter, headPhantom } from "../../dist/phantoms/head/head.js";
import { HEAD_STRUCTURES } from "../../dist/phantoms/head/structures.js";
import { sphereFractions } from "../../dist/phantoms/sphere.js";

describe("labels on a head with one dim hemisphere", async () => {
  const grid = centredGrid([70, 80, 50], [3, 3, 3]);
  const head = await headPhantom(5, seededRandom(7));
  const structures = HEAD_STRUCTURES.map(
    ({ name, tissue, uptake }) =>
      uptake * { grey: 1, white: 0.35, soft: 0.25 }[tissue] * (/^left/.test(name) ? 0.6 : 1),
  );
  const image = await smoothVolume(headPainter(head, grid)({ structures, arteries: 1, veins: 1 }), [7, 7, 7]);
  const labels = brainRegions(head, grid);
  const warningsFor = (volume, assumeAligned, values = image.data) => {
    const times = { frameStartSeconds: [0], frameDurationSeconds: [600] };
    const check = prepareLabelCheck(placeRegions(volume, undefined, grid).regions, { ...grid, ...times });
    check.addFrame(values, 0);
    return check.warnings(assumeAligned);
  };

  test.each([
    ["the whole brain", /./],
    ["the dim hemisphere", /^left/],
    ["white matter", /white/],
    ["one nucleus", /left-putamen/],
  ])("pass where they belong, and 3 mm away: %s", async (_, pattern) => {
    const data = labels.data.map((label) => (label && pattern.test(HEAD_STRUCTURES[label - 1].name) ? label : 0));
    expect(await warningsFor({ ...grid, data })).toEqual([]);
    expect(await warningsFor(translateGrid({ ...grid, data }, [2, -2, 1]))).toEqual([]);
  });

  test.each([[[30, -40, 20]], [[-45, 0, 0]], [[35, 40, 35]]])("are not swayed by a tumour at %j", async (centreMm) => {
    const tumour = sphereFractions(grid, { centreMm, diameterMm: 36 });
    const values = image.data.map((value, voxel) => value + 7 * tumour[voxel]);
    expect(await warningsFor(labels, true, values)).toEqual([]);
    expect(await warningsFor(translateGrid(labels, [7, -7, 5]), true, values)).toHaveLength(1);
  });

  test.each([[[10, 0, 0]], [[0, 0, -10]], [[-6, 8, 7]]])(
    "are refused %j mm away, with the way back",
    async (shiftMm) => {
      const moved = translateGrid(labels, shiftMm);
      await expect(warningsFor(moved)).rejects.toThrow(/do not fit the head.*--assume-aligned/);
      const backMm = (await warningsFor(moved, true))[0].match(/moved by (.*) mm/)[1].split(", ");
      expect(
        distanceMm(
          shiftMm,
          backMm.map((mm) => -mm),
        ),
      ).toBeLessThan(3);
    },
  );
});
