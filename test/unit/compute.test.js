import { mean, sum, variance } from "d3-array";
import fc from "fast-check";
import { expect, test } from "vitest";
import { addPoissonNoise } from "../../src/compute/noise.ts";
import { smoothVolume } from "../../src/compute/smooth.ts";
import { withWorkspace } from "../../src/compute/workspace.ts";
import { centredGrid, emptyVolume } from "../../src/core/grid.ts";
import { FWHM_PER_SIGMA } from "../../src/core/units.ts";

const draw = (expected, length, seed, threads) =>
  withWorkspace(threads, async (workspace) => {
    const counts = workspace.floats(length).fill(expected);
    await addPoissonNoise(workspace, counts, seed);
    return counts.slice();
  });

test.each([0.05, 0.9, 6, 10, 37.5, 4000])("Poisson draws with mean %f follow the distribution", async (expected) => {
  const length = 400_000;
  const counts = await draw(expected, length, 3, 2);
  expect(Math.abs(mean(counts) - expected)).toBeLessThan(4 * Math.sqrt(expected / length));
  expect(Math.abs(variance(counts) / expected - 1)).toBeLessThan(4 * Math.sqrt((2 + 1 / expected) / length));
  const mode = Math.floor(expected);
  const logFactorial = sum(Array.from({ length: mode }, (_, index) => Math.log(index + 1)));
  const atMode = length * Math.exp(mode * Math.log(expected) - expected - logFactorial);
  expect(Math.abs(counts.filter((count) => count === mode).length - atMode)).toBeLessThan(4 * Math.sqrt(atMode));
});

test("noise depends on the seed and not on the number of threads", async () => {
  const [one, three, other] = await Promise.all([
    draw(20, 70_000, 5, 1),
    draw(20, 70_000, 5, 3),
    draw(20, 70_000, 6, 1),
  ]);
  expect(three).toEqual(one);
  expect(other).not.toEqual(one);
});

test("a kernel that fails on any thread fails its job, and the next job runs", async () => {
  const pastTheEnd = 2 ** 32 - 2 ** 20;
  for (let attempt = 0; attempt < 20; attempt++) {
    const job = withWorkspace(3, (workspace) => workspace.run("drawPoisson", 8, pastTheEnd, 64, 8, 1));
    await expect(job).rejects.toThrow(/out of bounds|worker failed/);
  }
  expect(await draw(20, 70_000, 5, 3)).toEqual(await draw(20, 70_000, 5, 1));
});

test("timers fire between jobs", async () => {
  let hasFired = false;
  setTimeout(() => {
    hasFired = true;
  });
  for (let job = 0; job < 10_000 && !hasFired; job++) await draw(20, 10_000, job, 1);
  expect(hasFired).toBe(true);
});

test("reused memory comes back as zeros", async () => {
  await withWorkspace(1, async (workspace) => workspace.floats(5000).fill(7));
  expect(await withWorkspace(1, async (workspace) => sum(workspace.floats(9000)))).toBe(0);
});

test("smoothing keeps the total and adds the stated variance along each axis", async () => {
  const sigmaMm = fc.double({ min: 0.2, max: 4, noNaN: true });
  const property = fc.asyncProperty(fc.tuple(sigmaMm, sigmaMm, sigmaMm), async (sigmasMm) => {
    const [shape, voxelMm] = [
      [37, 21, 13],
      [1, 2, 3],
    ];
    const point = emptyVolume(centredGrid(shape, voxelMm));
    point.data[(point.data.length - 1) / 2] = 1;
    const { data } = await smoothVolume(
      point,
      sigmasMm.map((sigma) => sigma * FWHM_PER_SIGMA),
      2,
    );
    expect(sum(data)).toBeCloseTo(1, 5);
    for (const [axis, stride] of [1, 37, 37 * 21].entries()) {
      const offsetMm = (index) => ((Math.floor(index / stride) % shape[axis]) - (shape[axis] - 1) / 2) * voxelMm[axis];
      expect(sum(data, (value, index) => value * offsetMm(index) ** 2) / sigmasMm[axis] ** 2).toBeCloseTo(1, 1);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
