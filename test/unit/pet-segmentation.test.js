import { randomNormal } from "d3-random";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { voxelCentreMm } from "../../dist/core/grid.js";
import { labelVoxels } from "../../dist/core/label-fractions.js";
import { seededRandom } from "../../dist/core/random.js";
import { sampleLinear } from "../../dist/core/resample.js";
import { centredGrid, extractForeground, segmentKmeans, segmentLma, segmentSca } from "../../dist/index.js";
import { connectedPieces } from "../../dist/pet/segmentation/foreground.js";

const GRID = centredGrid([40, 24, 16], [2, 2, 2]);
const [FALLING, RISING, FLAT] = [
  [90, 70, 50, 30],
  [30, 50, 70, 90],
  [60, 60, 60, 60],
];
const twice = (curve) => curve.map((value) => 2 * value);
const organOf = ([x, y]) => (Math.abs(y) > 14 ? -1 : x < -13 ? 0 : x < 13 ? 1 : 2);
const ORGANS = Int32Array.from({ length: 40 * 24 * 16 }, (_, voxel) => organOf(voxelCentreMm(GRID, voxel)));

/** Three slabs side by side, in air. */
function slabs(curves, { seed = 1, noise = 2 } = {}) {
  const normal = randomNormal.source(seededRandom(seed))(0, noise);
  const frames = [0, 1, 2, 3].map((frame) =>
    Float32Array.from(ORGANS, (organ) => (curves[organ]?.[frame] ?? 0) + normal()),
  );
  const image = { ...GRID, frames, frameDurationSeconds: [10, 10, 10, 10] };
  return extractForeground(image, { fwhmMm: [1, 1, 1], isSmoothed: false, threads: 1 });
}

/** Each slab's label, which at least 99% of its voxels must share. */
function labelsOfSlabs({ data }) {
  return [0, 1, 2].map((organ) => {
    const labels = data.filter((_, voxel) => ORGANS[voxel] === organ).sort();
    const label = labels[labels.length >> 1];
    expect(labels.filter((other) => other === label).length / labels.length).toBeGreaterThan(0.99);
    return label;
  });
}

test("the foreground is the body, without the noisy air", async () => {
  const { voxels } = await slabs([FALLING, FLAT, RISING]);
  expect([...voxels]).toEqual([...ORGANS.keys()].filter((voxel) => ORGANS[voxel] >= 0));
});

test("an empty image is refused", async () => {
  await expect(slabs([], { noise: 0 })).rejects.toThrow(/no activity/);
});

describe.each([
  ["LMA", (foreground, count) => segmentLma(foreground).labels(count)],
  ["SCA", (foreground, classCount) => segmentSca(foreground, { classCount })],
  ["k-means", (foreground, classCount) => segmentKmeans(foreground, { classCount })],
])("%s", (name, segment) => {
  test.each([2, 0])("separates three kinds of kinetics with noise of %d", async (noise) => {
    expect(new Set(labelsOfSlabs(segment(await slabs([FALLING, FLAT, RISING], { noise }), 3)))).toEqual(
      new Set([1, 2, 3]),
    );
  });

  test(
    name === "LMA" ? "keeps like organs apart unless they touch" : "joins like organs wherever they lie",
    async () => {
      const [left, middle, right] = labelsOfSlabs(
        segment(await slabs([FALLING, RISING, FALLING]), name === "LMA" ? 3 : 2),
      );
      expect(middle).not.toBe(left);
      expect(left === right).toBe(name !== "LMA");
    },
  );

  test(name === "SCA" ? "ignores the level of activity" : "tells levels of activity apart", async () => {
    const [left, middle] = labelsOfSlabs(
      segment(await slabs([FALLING, twice(FALLING), RISING]), name === "SCA" ? 2 : 3),
    );
    expect(left === middle).toBe(name === "SCA");
  });
});

test("LMA gives exactly the number of regions asked for, each connected and inside one region of a coarser cut", async () => {
  const property = fc.asyncProperty(fc.nat(), fc.integer({ min: 2, max: 200 }), async (seed, count) => {
    const foreground = await slabs([FALLING, FLAT, RISING], { seed, noise: 8 });
    const { labels } = segmentLma(foreground);
    const [fine, coarse] = [labels(count), labels(count - 1)].map(({ data }) =>
      foreground.voxels.map((voxel) => data[voxel]),
    );
    const pieces = connectedPieces(foreground, fine);
    expect([new Set(fine).size, pieces.length]).toEqual([count, count]);
    expect(pieces.every((piece) => piece.every((place) => coarse[place] === coarse[piece[0]]))).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 8 });
});

test("LMA's noise scale follows the variance", async () => {
  const scaleAt = async (noise) => segmentLma(await slabs([FLAT, FLAT, FLAT], { noise })).noiseScale;
  expect((await scaleAt(4)) / (await scaleAt(2))).toBeCloseTo(4, 1);
});

test("the same seed gives the same classes", async () => {
  const foreground = await slabs([FALLING, FLAT, RISING], { noise: 10 });
  for (const segment of [segmentKmeans, segmentSca]) {
    const [first, second] = [0, 1].map(() => segment(foreground, { seed: 7, restarts: 2 }).data.join());
    expect(first).toBe(second);
  }
});

test("linear sampling is exact for a ramp", () => {
  const ramp = ([x, y, z]) => x + 2 * y - 3 * z;
  const source = { ...GRID, data: Float32Array.from(ORGANS, (_, voxel) => ramp(voxelCentreMm(GRID, voxel))) };
  const target = centredGrid([5, 5, 5], [1.3, 2.9, 0.7], [3, -2, 1]);
  for (const [voxel, value] of sampleLinear(source, target).data.entries()) {
    expect(value).toBeCloseTo(ramp(voxelCentreMm(target, voxel)), 4);
  }
});

test("a label keeps its volume on a shifted, coarser grid", () => {
  const { weights } = labelVoxels({ ...GRID, data: ORGANS }, centredGrid([30, 20, 14], [3, 3, 3], [0.4, 1, -0.7])).get(
    2,
  );
  expect(27 * weights.reduce((total, weight) => total + weight, 0)).toBeCloseTo(
    8 * ORGANS.filter((organ) => organ === 2).length,
    0,
  );
});
