import { mean, min, pairs, range, sum } from "d3-array";
import fc from "fast-check";
import { expect, test } from "vitest";
import { centredGrid, distanceMm, transformPoint, voxelVolumeMl } from "../../src/core/grid.ts";
import { seededRandom } from "../../src/core/random.ts";
import { brainRegions, headPainter, headPhantom } from "../../src/phantoms/head/head.ts";
import { BRAIN_STRUCTURES, HEAD_STRUCTURES } from "../../src/phantoms/head/structures.ts";
import { vesselFractions } from "../../src/phantoms/head/tubes.ts";

const GRID = centredGrid([96, 96, 63], [2.7, 2.7, 2.425]);
const positionOf = ({ shape, affine }, voxel) =>
  transformPoint(affine, [
    voxel % shape[0],
    Math.floor(voxel / shape[0]) % shape[1],
    Math.floor(voxel / shape[0] / shape[1]),
  ]);

test("a straight tube fills the volume of a cylinder with round ends, whatever its direction", () => {
  const point = fc.array(
    fc.integer({ min: -150, max: 150 }).map((tenths) => tenths / 10),
    { minLength: 3, maxLength: 3 },
  );
  const grid = centredGrid([30, 30, 24], [2, 2, 2.4]);
  const property = fc.property(point, point, fc.integer({ min: 4, max: 10 }), (from, to, diameterMm) => {
    fc.pre(distanceMm(from, to) > 15);
    const [fractions] = vesselFractions([[{ diameterMm, centrelineMm: [from, to] }]], grid);
    const expectedMm3 = (Math.PI / 4) * diameterMm ** 2 * distanceMm(from, to) + (Math.PI / 6) * diameterMm ** 3;
    expect(Math.abs((sum(fractions.values()) * voxelVolumeMl(grid) * 1000) / expectedMm3 - 1)).toBeLessThan(0.04);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("every brain structure lies in the scanner, on the side that its name says", async () => {
  const regions = brainRegions(await headPhantom(5, seededRandom(3)), GRID);
  const xByLabel = range(BRAIN_STRUCTURES.length + 1).map(() => []);
  regions.data.forEach((label, voxel) => {
    if (label) xByLabel[label].push(positionOf(GRID, voxel)[0]);
  });
  expect(BRAIN_STRUCTURES.length).toBeGreaterThanOrEqual(20);
  for (const { label, name } of BRAIN_STRUCTURES) {
    expect(xByLabel[label].length * voxelVolumeMl(GRID), name).toBeGreaterThan(2);
    if (name.startsWith("left-")) expect(mean(xByLabel[label]), name).toBeGreaterThan(mean(xByLabel[label + 1]) + 8);
  }
});

test("each seed has two carotids that enter through the lowest plane and pass close to a jugular vein", async () => {
  const tops = [];
  for (const seed of range(12)) {
    const diameterMm = seed % 2 ? 5 : 8;
    const { vessels } = await headPhantom(diameterMm, seededRandom(seed));
    const [carotids, veins] = ["carotid", "vein"].map((kind) => vessels.filter((vessel) => vessel.kind === kind));
    expect(carotids).toHaveLength(2);
    for (const { centrelineMm } of carotids) {
      expect(centrelineMm[0][2]).toBeLessThan(-90);
      expect(
        sum(
          pairs(
            centrelineMm.filter(([, , z]) => z > -76),
            distanceMm,
          ),
        ),
      ).toBeGreaterThan(80);
      const gapMm = min(
        veins,
        (vein) =>
          min(vein.centrelineMm, (a) => min(centrelineMm, (b) => distanceMm(a, b))) -
          (vein.diameterMm + diameterMm) / 2,
      );
      expect(gapMm).toBeGreaterThan(0);
      expect(gapMm).toBeLessThan(12);
      tops.push(centrelineMm.at(-1)[2]);
    }
  }
  expect(new Set(tops).size).toBe(tops.length);
});

test("vessels displace tissue, so a head filled with one value holds no other", async () => {
  const paint = headPainter(await headPhantom(12, seededRandom(1)), GRID);
  const { data } = paint({ structures: HEAD_STRUCTURES.map(() => 7), arteries: 7, veins: 7 });
  expect([...new Set(data)].sort()).toEqual([0, 7]);
});
