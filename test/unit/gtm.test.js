import fc from "fast-check";
import { expect, test } from "vitest";
import { gtmSolver } from "../../src/core/gtm.ts";

const names = ["lesion", "liver", "lung"];

test("regional means give back the concentrations that made them", () => {
  const three = (item) => fc.array(item, { minLength: 3, maxLength: 3 });
  const spills = three(three(fc.double({ min: 0, max: 0.15, noNaN: true })));
  fc.assert(
    fc.property(spills, three(fc.double({ min: 0, max: 100, noNaN: true })), (spill, truth) => {
      const fractions = spill.map((row, i) => row.map((value, j) => (i === j ? 0.4 + value : value)));
      const means = fractions.map((row) => row.reduce((total, value, j) => total + value * truth[j], 0));
      const { concentrations, covariance } = gtmSolver({ names, fractions })(means);
      for (const [region, value] of truth.entries()) expect(concentrations[region]).toBeCloseTo(value, 8);
      expect(covariance).toBeUndefined();
    }),
    { seed: 1 },
  );
});

test("a lesion's variance is that of its mean and of the spill into it, over its recovery squared", () => {
  const fractions = [
    [0.25, 0.75],
    [0, 1],
  ];
  const { covariance } = gtmSolver({ names: names.slice(0, 2), fractions })(
    [2, 1],
    [
      [0.04, 0],
      [0, 0.01],
    ],
  );
  expect(covariance[0][0]).toBeCloseTo((0.04 + 0.75 ** 2 * 0.01) / 0.25 ** 2, 10);
  expect(covariance[0][1]).toBeCloseTo(-3 * 0.01, 10);
});

test.each([
  [[0.3, 0.3001, 0.1], [0.3, 0.3, 0.2], /lesion and liver cannot be told apart/],
  [[1e-5, 0.9, 0.1], [0, 0.8, 0.2], /region lesion leaves too little trace/],
  [[0.5, 0.5, 0], [Number.NaN, 0, 0], /liver has no mean/],
])("regions that the image cannot separate are named", (first, second, message) => {
  expect(() => gtmSolver({ names, fractions: [first, second, [0, 0, 1]] })).toThrow(message);
});
