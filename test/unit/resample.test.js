import { sum } from "d3-array";
import fc from "fast-check";
import { expect, test } from "vitest";
import { averageOnto } from "../../src/core/average.ts";
import { affineFromAxes, centredGrid, transformPoint, voxelVolumeMl } from "../../src/core/grid.ts";
import { labelFractions } from "../../src/core/label-fractions.ts";

const target = centredGrid([20, 20, 20], [4, 4, 3]);

function centroidMm({ data, shape: [nx, ny], affine }) {
  const weighted = (index) => sum(data, (value, voxel) => value * index(voxel)) / sum(data);
  return transformPoint(affine, [
    weighted((v) => v % nx),
    weighted((v) => Math.floor(v / nx) % ny),
    weighted((v) => Math.floor(v / nx / ny)),
  ]);
}

test("a block keeps its volume and position in any axis order, direction or tilt", () => {
  const number = (min, max) => fc.double({ min, max, noNaN: true });
  const axes = fc.shuffledSubarray([0, 1, 2], { minLength: 3 });
  const step = fc.tuple(number(0.9, 2), fc.constantFrom(1, -1)).map(([size, sign]) => size * sign);
  const property = fc.property(
    axes,
    fc.tuple(step, step, step),
    number(-5, 5),
    fc.constantFrom(0, 0.4),
    (order, steps, offset, tilt) => {
      const turn = ([x, y, z]) => [x * Math.cos(tilt) - y * Math.sin(tilt), x * Math.sin(tilt) + y * Math.cos(tilt), z];
      const stepsMm = order.map((along, axis) => turn([0, 1, 2].map((row) => (row === along ? steps[axis] : 0))));
      const block = {
        shape: [11, 10, 9],
        affine: affineFromAxes(stepsMm, [offset, -offset, 1]),
        data: new Uint8Array(990).fill(7),
      };
      const averaged = averageOnto(block, target);
      const ratio = (sum(averaged.data) * voxelVolumeMl(target)) / (7 * 990 * voxelVolumeMl(block));
      expect(Math.abs(ratio - 1)).toBeLessThan(tilt ? 0.06 : 1e-4);
      for (const axis of [0, 1, 2])
        expect(Math.abs(centroidMm(averaged)[axis] - centroidMm(block)[axis])).toBeLessThan(0.3);
      expect(sum(labelFractions(block, target).get(7))).toBeCloseTo(sum(averaged.data) / 7, 3);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("labels share a voxel by their exact overlap", () => {
  const labels = { ...centredGrid([4, 1, 1], [1, 4, 4], [0.5, 0, 0]), data: Uint8Array.of(1, 2, 0, 2) };
  const fractions = labelFractions(labels, centredGrid([1, 1, 1], [4, 4, 4]));
  expect([...fractions].map(([label, [fraction]]) => [label, fraction])).toEqual([
    [1, 0.25],
    [2, 0.375],
  ]);
});
