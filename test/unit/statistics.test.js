import fc from "fast-check";
import { expect, test } from "vitest";
import {
  linearRegression,
  oneWayAnova,
  pairedTTest,
  sampleDeviation,
  sampleMean,
  varianceFTest,
} from "../../src/core/statistics.ts";

const a = [5.1, 4.9, 6.2, 5.8, 6.0, 5.5];
const b = [4.8, 4.1, 6.4, 5.0, 5.9, 4.6];
const close = (value) => expect.closeTo(value, 6);

test("the tests and the regression agree with SciPy", () => {
  expect(sampleMean(a).samplingError).toBeCloseTo(0.2088327, 6);
  expect(pairedTTest(a, b)).toEqual({ statistic: close(2.4464713), degreesOfFreedom: [5], p: close(0.0581884) });
  expect(varianceFTest(a, b).p).toBeCloseTo(0.2817178, 6);
  expect(oneWayAnova([a, b, [7, 6.1, 6.6, 5.9]])).toEqual({
    statistic: close(4.3881627),
    degreesOfFreedom: [2, 13],
    p: close(0.0349729),
  });
  expect(linearRegression(a, b)).toEqual({
    slope: { value: close(1.5159236), samplingError: close(0.356938) },
    intercept: { value: close(-3.3305732), samplingError: close(1.999862) },
    r: close(0.9047036),
  });
});

test("two-tailed p-values lie between 0 and 1 and do not depend on the order of the samples", () => {
  const sample = fc.uniqueArray(fc.integer({ min: -1000, max: 1000 }), { minLength: 6, maxLength: 6 });
  fc.assert(
    fc.property(sample, (values) => {
      for (const run of [pairedTTest, varianceFTest]) {
        const { p } = run(values, a);
        expect(p >= 0 && p <= 1).toBe(true);
        expect(run(a, values).p).toBeCloseTo(p, 5);
      }
    }),
    { seed: 1 },
  );
});

test("a constant difference is certain, and a failed estimate is not dropped from its sample", () => {
  expect(pairedTTest([2, 3, 4], [1, 2, 3]).p).toBe(0);
  expect(sampleMean([1, 2, Number.NaN]).value).toBeNaN();
  expect(sampleDeviation([1, 2, Number.NaN]).value).toBeNaN();
});
