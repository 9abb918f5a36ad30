import fc from "fast-check";
import { expect, test } from "vitest";
import { fitCovariance, fitLeastSquares, propagatedError } from "../../src/core/least-squares.ts";

const rosenbrock = ([x, y]) => [10 * (y - x * x), 1 - x];

test("the fit follows Rosenbrock's valley to its minimum from anywhere", () => {
  const start = fc.double({ min: -5, max: 5, noNaN: true });
  const property = fc.property(start, start, (x, y) => {
    const fit = fitLeastSquares({ residuals: rosenbrock }, [x, y]);
    expect(fit.converged).toBe(true);
    for (const parameter of fit.parameters) expect(parameter).toBeCloseTo(1, 6);
  });
  fc.assert(property, { seed: 1 });
});

test("at a bound the other parameters still reach their best values, and the model is never read beyond it", () => {
  const residuals = (parameters) => {
    expect(parameters[0]).toBeLessThanOrEqual(0.5);
    return rosenbrock(parameters);
  };
  const fit = fitLeastSquares({ residuals, upper: [0.5, 9] }, [-1.2, 1]);
  expect(fit.parameters[0]).toBe(0.5);
  expect(fit.parameters[1]).toBeCloseTo(0.25, 5);
  expect(fit.atBound).toEqual([true, false]);
});

test("a straight line gets the textbook standard errors", () => {
  const problem = { residuals: ([a, b]) => [1, 3, 2, 5].map((y, x) => a + b * x - y) };
  const fit = fitLeastSquares(problem, [0, 0]);
  const covariance = fitCovariance(problem, fit);
  expect(covariance[1][1]).toBeCloseTo(2.7 / 2 / 5, 5);
  expect(propagatedError(([a, b]) => a + 1.5 * b, fit.parameters, covariance)).toBeCloseTo(Math.sqrt(2.7 / 2 / 4), 5);
});

test("parameters that the data cannot tell apart have no covariance", () => {
  const problem = { residuals: ([a, b]) => [1, 2, 4].map((y) => a + b - y) };
  expect(fitCovariance(problem, fitLeastSquares(problem, [0, 0]))).toBeUndefined();
});
