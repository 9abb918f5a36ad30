import { cross, max, mean, range, sum } from "d3-array";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withWorkspace } from "../../src/compute/workspace.ts";
import { emptyVolume, invertAffine, transformPoint, voxelVolumeMl } from "../../src/core/grid.ts";
import { FWHM_PER_SIGMA } from "../../src/core/units.ts";
import { peakWidth, pointFwhmMm, pointSource } from "../../src/pet/simulation/point-source.ts";
import { objectGrid, projectPet } from "../../src/pet/simulation/projector.ts";
import { createReconstructor } from "../../src/pet/simulation/reconstructor.ts";
import { ECAT_HR_PLUS, imageGrid, sinogramLayout, withImageFwhm } from "../../src/pet/simulation/scanner.ts";

const project = (scanner, object) =>
  withWorkspace(undefined, async (workspace) => (await projectPet(workspace, scanner, object)).slice());

function reconstruct(scanner, sinograms, matrix, threads) {
  return withWorkspace(threads, async (workspace) => {
    const reconstructor = createReconstructor(workspace, scanner, matrix);
    const images = [];
    for await (const data of reconstructor(Array(sinograms.length).fill(1), (index, target) =>
      target.set(sinograms[index]),
    )) {
      images.push({ ...imageGrid(scanner, matrix), data });
    }
    return images;
  });
}

const imageOf = async (scanner, object, matrix = 256) =>
  (await reconstruct(scanner, [await project(scanner, object)], matrix))[0];

function valueAt({ shape, affine, data }, positionMm) {
  const [x, y, z] = transformPoint(invertAffine(affine), positionMm).map(Math.round);
  return data[x + shape[0] * (y + shape[1] * z)];
}

function expectWithin(value, expected, fraction) {
  expect(Math.abs(value / expected - 1), `${value} against ${expected}`).toBeLessThan(fraction);
}

describe("the ECAT HR+", () => {
  const { segments, lanes } = sinogramLayout(ECAT_HR_PLUS);
  const { bins, binMm, views } = ECAT_HR_PLUS;

  test("has 239 sinograms, which hold every ring pair up to difference 22 once", () => {
    expect(segments.map((segment) => segment.ringPairs.length)).toEqual([63, 53, 53, 35, 35]);
    expect(sum(segments.flatMap((segment) => segment.ringPairs))).toBe(sum(range(-22, 23), (d) => 32 - Math.abs(d)));
  });

  test.each([
    [10, 4.8, 9.8],
    [100, 6.4, 12.0],
  ])("sees a point %d mm off the axis with FWHM %d and FWTM %d mm", async (radiusMm, fwhmMm, fwtmMm) => {
    // Moving the point by eighths of a bin samples the profile finely enough to need no interpolation.
    const samples = [];
    for (const eighth of range(-4, 4)) {
      const xMm = radiusMm + (eighth * binMm) / 8;
      const sinogram = await project({ ...ECAT_HR_PLUS, views: 4 }, pointSource(ECAT_HR_PLUS, [xMm, 0, 0]));
      for (const bin of range(bins)) samples[8 * bin + 3 - eighth] = sinogram[bin * lanes + 31];
    }
    expectWithin((peakWidth(samples, 0.5) * binMm) / 8, fwhmMm, 0.05);
    expectWithin((peakWidth(samples, 0.1) * binMm) / 8, fwtmMm, 0.05);
  });

  test("puts a point where each oblique line of response passes it", async () => {
    const coordinate = fc.integer({ min: -32, max: 32 }).map((steps) => steps * binMm);
    const height = fc.integer({ min: -12, max: 12 }).map((steps) => steps * 1.2125);
    const scanner = { ...ECAT_HR_PLUS, views: 12 };
    const property = fc.asyncProperty(coordinate, coordinate, height, async (x, y, z) => {
      const sinogram = await project(scanner, pointSource(scanner, [x, y, z]));
      for (const view of range(scanner.views)) {
        const [cos, sin] = [Math.cos, Math.sin].map((f) => f((Math.PI * view) / scanner.views));
        for (const { firstLane, firstPlane, ringPairs, slope } of segments) {
          const moment = (weight) =>
            sum(range(bins), (bin) =>
              sum(ringPairs, (pairs, plane) => {
                const value = sinogram[(view * bins + bin) * lanes + firstLane + plane] / pairs;
                return value * binMm * 2.425 * weight((bin - bins / 2) * binMm, (firstPlane + plane - 31) * 2.425);
              }),
            );
          expect(moment(() => 1)).toBeCloseTo(1, 2);
          expect(Math.abs(moment((s) => s) / moment(() => 1) - (x * cos + y * sin))).toBeLessThan(0.15);
          expect(Math.abs(moment((_, h) => h) - (z - (y * cos - x * sin) * slope))).toBeLessThan(0.65);
        }
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 5 });
  });

  test("reconstructs a point near the axis with 6.8 mm FWHM, in place and with its activity", async () => {
    const positionMm = [7.575, -6.565, 9.7];
    const image = await imageOf(ECAT_HR_PLUS, pointSource(ECAT_HR_PLUS, positionMm));
    for (const fwhmMm of pointFwhmMm(image).slice(0, 2)) expectWithin(fwhmMm, 6.8, 0.05);
    expect(valueAt(image, positionMm)).toBe(image.data.reduce((a, b) => Math.max(a, b)));
    expectWithin(sum(image.data) * voxelVolumeMl(image) * 1000, 1, 0.02);
  });

  test("rebins a point 10 cm off the axis with under a tenth of single-slice rebinning's axial blur", async () => {
    const point = pointSource(ECAT_HR_PLUS, [70.7, -70.7, 0]);
    const variance = async (scanner) => (pointFwhmMm(await imageOf(scanner, point, 128))[2] / FWHM_PER_SIGMA) ** 2;
    const added = (await variance(ECAT_HR_PLUS)) - (await variance({ ...ECAT_HR_PLUS, obliqueSegments: 0 }));
    // Single-slice rebinning misplaces the point by t·slope, and t² is r²/2 on average.
    expect(added).toBeLessThan((0.1 * mean(segments, ({ slope }) => slope ** 2) * 100 ** 2) / 2);
  });

  test("reconstructs a uniform 20 cm cylinder within 2%, in every plane", async () => {
    const cylinder = emptyVolume(objectGrid(ECAT_HR_PLUS, 1.125, { lowMm: [-100, -100], highMm: [100, 100] }));
    const [depth, countX, countY] = cylinder.shape;
    for (const column of range(countX * countY)) {
      const [x, y] = transformPoint(cylinder.affine, [0, column % countX, Math.floor(column / countX)]);
      cylinder.data.fill(
        Math.min(1, Math.max(0, 0.5 + (100 - Math.hypot(x, y)) / 1.125)),
        column * depth,
        (column + 1) * depth,
      );
    }
    const image = await imageOf(ECAT_HR_PLUS, cylinder, 128);
    const inside = image.data.filter((_, index) => Math.hypot((index % 128) - 63.5, ((index >> 7) % 128) - 63.5) < 42);
    expectWithin(mean(inside), 1, 0.02);
    expectWithin(
      inside.reduce((a, b) => Math.min(a, b)),
      1,
      0.02,
    );
    expectWithin(
      inside.reduce((a, b) => Math.max(a, b)),
      1,
      0.02,
    );
  });

  test("gives a pixel the same value on coarse and fine grids", async () => {
    const sinogram = await project(ECAT_HR_PLUS, pointSource(ECAT_HR_PLUS, [42, -58.5, 0]));
    const [[coarse], [fine]] = [
      await reconstruct(ECAT_HR_PLUS, [sinogram], 57),
      await reconstruct(ECAT_HR_PLUS, [sinogram], 399),
    ];
    const pixels = cross(range(57), range(57), (x, y) => transformPoint(coarse.affine, [x, y, 31]));
    const worst = max(pixels, (pixel) => Math.abs(valueAt(coarse, pixel) - valueAt(fine, pixel)));
    expect(worst / max(pixels, (pixel) => valueAt(fine, pixel))).toBeLessThan(1e-3);
  });

  test("gives the same image whichever sinogram shares its transforms, on any number of threads", async () => {
    const isPlane = range(lanes).map((lane) => segments.some((each) => each.ringPairs[lane - each.firstLane] > 0));
    const noise = (seed) =>
      new Float32Array(views * bins * lanes).map((_, index) => isPlane[index % lanes] * ((seed * index * index) % 101));
    const [first, second] = [noise(3), noise(7)];
    const [alone] = await reconstruct(ECAT_HR_PLUS, [first], 65, 1);
    const [, paired] = await reconstruct(ECAT_HR_PLUS, [second, first], 65, 1);
    const [threaded] = await reconstruct(ECAT_HR_PLUS, [first], 65, 3);
    expect(
      sum(alone.data, (value, index) => Math.abs(value - paired.data[index])) / sum(alone.data, Math.abs),
    ).toBeLessThan(1e-4);
    expect(Buffer.from(threaded.data.buffer).equals(Buffer.from(alone.data.buffer))).toBe(true);
  });
});

test.each([3, 5, 8])("a scanner scaled to %d mm reconstructs a point that wide", async (fwhmMm) => {
  const scanner = withImageFwhm(ECAT_HR_PLUS, fwhmMm);
  const image = await imageOf(scanner, pointSource(scanner, [7.575, -6.565, 0]));
  expectWithin(pointFwhmMm(image)[0], fwhmMm, 0.05);
});
