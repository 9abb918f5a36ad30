import fc from "fast-check";
import { expect, test } from "vitest";
import { interpolate } from "../../src/core/curve.ts";
import { tissueCurve } from "../../src/pet/kinetics/compartments.ts";
import { FrameReader, frameMeans, integralsAt } from "../../src/pet/kinetics/input-curve.ts";
import { patlak, patlakWeights } from "../../src/pet/kinetics/patlak.ts";
import { FRAMES, PLASMA } from "../support/kinetics.js";

/** Runge-Kutta on the compartment equations themselves, in steps of a quarter second. */
function integrateNumerically({ k1, k2, k3, k4 }) {
  const step = 0.25;
  const slope = (t, [free, bound]) =>
    [k1 * interpolate(PLASMA, t) - (k2 + k3) * free + k4 * bound, k3 * free - k4 * bound, free + bound].map(
      (perMinute) => perMinute / 60,
    );
  const advance = (state, change, by) => state.map((value, i) => value + by * change[i]);
  const states = [[0, 0, 0]];
  for (let t = 0; t < 3600; t += step) {
    const state = states.at(-1);
    const a = slope(t, state);
    const b = slope(t + step / 2, advance(state, a, step / 2));
    const c = slope(t + step / 2, advance(state, b, step / 2));
    const d = slope(t + step, advance(state, c, step));
    states.push(state.map((value, i) => value + (step / 6) * (a[i] + 2 * b[i] + 2 * c[i] + d[i])));
  }
  return (seconds) => states[seconds / step];
}

test("an input rises from zero at the injection and stays flat after its last sample", () => {
  const input = { timesSeconds: [60, 120], values: [6, 2] };
  const frames = { frameStartSeconds: [0, 35, 95, 605], frameDurationSeconds: [10, 10, 10, 10] };
  expect(new FrameReader(frames, "middle", 10).values(input)).toEqual([0, 3, 4, 2]);
  expect(integralsAt(input, [60, 120, 180])).toEqual([3, 7, 9]);
  expect(frameMeans(input, { frameStartSeconds: [0, 180], frameDurationSeconds: [120, 60] })).toEqual([3.5, 2]);
});

test("tissue curves match the compartment equations, at mid-frame and as frame means", () => {
  const rate = fc.oneof(fc.constant(0), fc.double({ min: 1e-9, max: 2, noNaN: true }));
  const property = fc.property(rate, rate, rate, (k2, k3, k4) => {
    const rates = { k1: 0.1, k2, k3, k4 };
    const stateAt = integrateNumerically(rates);
    const middles = tissueCurve(rates, { plasma: PLASMA }, FRAMES, { sampling: "middle" });
    const means = tissueCurve(rates, { plasma: PLASMA }, FRAMES);
    FRAMES.frameStartSeconds.forEach((start, frame) => {
      const duration = FRAMES.frameDurationSeconds[frame];
      const [free, bound] = stateAt(start + duration / 2);
      expect(middles[frame]).toBeCloseTo(free + bound, 6);
      expect(means[frame]).toBeCloseTo(((stateAt(start + duration)[2] - stateAt(start)[2]) * 60) / duration, 6);
    });
  });
  fc.assert(property, { seed: 1, numRuns: 12 });
});

test("Patlak's slope is K1·k3/(k2 + k3) once the free compartment has settled", () => {
  const tissue = tissueCurve({ k1: 0.1, k2: 0.6, k3: 0.2 }, { plasma: PLASMA }, FRAMES, { sampling: "middle" });
  expect(patlak(tissue, patlakWeights(PLASMA, FRAMES, { tStarMinutes: 30 })).ki / 0.025).toBeCloseTo(1, 2);
  expect(() => patlakWeights(PLASMA, FRAMES, { tStarMinutes: 55 })).toThrow(/leaves 1 frames/);
});
