import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deviation, mean, range } from "d3-array";
import { randomLcg, randomNormal } from "d3-random";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { interpolate, mapCurve } from "../../src/core/curve.ts";
import { frameEndSeconds } from "../../src/core/dynamic-scan.ts";
import { encodeTsv } from "../../src/formats/results-files.ts";
import { filterCurve } from "../../src/pet/blood-model.ts";
import { arterialInput, mergeBlood } from "../../src/pet/kinetics/blood-input.ts";
import { tissueCurve } from "../../src/pet/kinetics/compartments.ts";
import { macroParameters } from "../../src/pet/kinetics/estimates.ts";
import { fitCurve } from "../../src/pet/kinetics/fit-curve.ts";
import { fitRegions } from "../../src/pet/kinetics/fit-regions.ts";
import { convolveAt } from "../../src/pet/kinetics/input-curve.ts";
import { kineticMaps } from "../../src/pet/kinetics/maps.ts";
import { readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";
import { FRAMES, INPUT, PLASMA, scanOf, TRUE_RATES } from "../support/kinetics.js";

const COMPARTMENT_MODELS = Object.keys(TRUE_RATES);
const curveOf = (rates, options) => tissueCurve(rates, INPUT, FRAMES, { vb: 0.05, sampling: "middle", ...options });
const outcomeOf = (model) => (/patlak|irreversible/.test(model) ? "ki" : "vt");
const expectWithin = (value, truth, fraction) => expect(Math.abs(value / truth - 1)).toBeLessThan(fraction);
const between = (min, max) => fc.integer({ min: 0, max: 1000 }).map((step) => min + ((max - min) * step) / 1000);
const scaleRates = (rates, factors) =>
  Object.fromEntries(Object.entries(rates).map(([k, v], i) => [k, v * factors[i]]));

describe("a curve", () => {
  test.each(COMPARTMENT_MODELS)("%s recovers its rates, blood volume and delay", (model) => {
    const factors = fc.array(between(0.4, 2.5), { minLength: 4, maxLength: 4 });
    const property = fc.property(factors, between(0.01, 0.2), between(-10, 40), (scales, vb, delaySeconds) => {
      const rates = scaleRates(TRUE_RATES[model], scales);
      const fit = fitCurve(curveOf(rates, { vb, delaySeconds }), INPUT, FRAMES, model);
      for (const [name, truth] of Object.entries({ ...rates, vb })) expectWithin(fit[name], truth, 1e-3);
      expect(fit.delaySeconds).toBeCloseTo(delaySeconds, 1);
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });

  test("frame means are fitted as frame means when asked", () => {
    const curve = curveOf(TRUE_RATES["2tcm"], { sampling: "mean", delaySeconds: 7 });
    expectWithin(fitCurve(curve, INPUT, FRAMES, "2tcm", { sampling: "mean" }).k1, 0.3, 1e-4);
  });

  test.each(COMPARTMENT_MODELS)("%s gives standard errors that match the spread over noise", (model) => {
    const noise = randomNormal.source(randomLcg(1))(0, 0.2);
    const clean = curveOf(TRUE_RATES[model]);
    const fits = range(200).map(() =>
      fitCurve(
        clean.map((value) => value + noise()),
        INPUT,
        FRAMES,
        model,
        { delaySeconds: 0 },
      ),
    );
    for (const name of [outcomeOf(model), "k1", "vb"]) {
      expectWithin(
        mean(fits, (fit) => fit.standardErrors[name]),
        deviation(fits, (fit) => fit[name]),
        0.2,
      );
    }
  });

  test("AIC prefers the model that made the curve", () => {
    const noise = randomNormal.source(randomLcg(2))(0, 0.2);
    const curve = curveOf(TRUE_RATES["2tcm"]).map((value) => value + noise());
    const [one, two, trapped] = COMPARTMENT_MODELS.map((model) => fitCurve(curve, INPUT, FRAMES, model).aic);
    expect(two).toBeLessThan(Math.min(one, trapped) - 10);
  });

  test("an estimate on a bound is flagged and has no standard error", () => {
    const fit = fitCurve(curveOf(TRUE_RATES["1tcm"]), INPUT, FRAMES, "1tcm", { upperBounds: { k1: 0.2 }, vb: 0.05 });
    expect([fit.k1, fit.atBound, fit.standardErrors.k1]).toEqual([0.2, ["k1"], undefined]);
  });

  test.each([
    ["patlak", TRUE_RATES["2tcm-irreversible"]],
    ["logan", { k1: 0.3, k2: 0.3, k3: 0.1, k4: 0.1 }],
  ])("%s with an automatic t* and a fitted delay and vB finds the slope of %j", (model, rates) => {
    const options = { tStarMinutes: "auto", delaySeconds: "fit", vb: "fit" };
    const fit = fitCurve(curveOf(rates, { delaySeconds: 12 }), INPUT, FRAMES, model, options);
    expectWithin(fit[outcomeOf(model)], macroParameters(rates)[outcomeOf(model)], 0.03);
    expect(fit.delaySeconds).toBeCloseTo(12, 1);
    expect(fit.tStarMinutes).toBeGreaterThan(5);
    expect(Math.abs(fit.slopeBias)).toBeLessThan(0.03);
  });

  test.each(["auto", 15])(
    "a tracer too slow for Logan's plot to straighten has its bias stated, with t* %s",
    (tStarMinutes) => {
      const curves = { ...FRAMES, regions: [{ name: "slow", values: curveOf(TRUE_RATES["2tcm"]) }] };
      const { warnings, regions } = fitRegions(curves, INPUT, "logan", { tStarMinutes, vb: 0.05 });
      expect(warnings.join()).toMatch(/still bends.*--model 2tcm avoids: slow/);
      expectWithin(regions[0].vt / (1 + regions[0].slopeBias), macroParameters(TRUE_RATES["2tcm"]).vt, 0.002);
    },
  );

  test("a missing frame is left out, and a curve without activity has no Logan line", () => {
    const fit = fitCurve(curveOf(TRUE_RATES["1tcm"]).with(15, Number.NaN), INPUT, FRAMES, "1tcm");
    expectWithin(fit.vt, 2.5, 1e-4);
    expect([fit.frameCount, fit.fitted.length, fit.fitted[15]]).toEqual([23, 24, Number.NaN]);
    expect(fitCurve(Array(24).fill(0), INPUT, FRAMES, "logan").vt).toBeUndefined();
  });
});

describe("blood", () => {
  const values = curveOf(TRUE_RATES["2tcm-irreversible"]);
  const CURVES = { ...FRAMES, regions: [{ name: "grey", values }] };
  const TRUE_KI = macroParameters(TRUE_RATES["2tcm-irreversible"]).ki;
  const fitWith = (blood, options, curves = CURVES) => fitRegions(curves, blood, "2tcm-irreversible", options);
  const mapBoth = (change) => ({ plasma: change(INPUT.plasma), wholeBlood: change(INPUT.wholeBlood) });
  const parentFraction = { timesSeconds: [0, 600, 3600], values: [1, 0.6, 0.2] };
  const undecayed = (curve) => mapCurve(curve, (value, seconds) => value * 2 ** (-seconds / 6586.2));

  test.each([
    ["whole blood and a ratio", { wholeBlood: INPUT.wholeBlood }, { plasmaRatio: 1.1 }],
    [
      "whole blood and three plasma samples",
      { ...INPUT, plasma: filterCurve(PLASMA, (_, t) => t % 1200 === 0 && t > 0) },
      {},
    ],
    ["a counter that reads low", mapBoth((curve) => mapCurve(curve, (value) => value / 1.25)), { calibration: 1.25 }],
    ["samples not corrected for decay", mapBoth(undecayed), { decayCorrect: "F18" }],
    [
      "metabolites",
      { ...INPUT, parentFraction, plasma: mapCurve(PLASMA, (value, t) => value / interpolate(parentFraction, t)) },
      {},
    ],
  ])("the true Ki comes back from %s", (_, blood, options) => {
    expectWithin(fitWith(blood, options).regions[0].ki, TRUE_KI, 1e-3);
  });

  test("undoing dispersion restores the peak, the timing and K1", () => {
    const timesSeconds = [...range(0, 300), ...range(300, 3601, 60)];
    const smear = (curve) => ({ timesSeconds, values: convolveAt(curve, 6, timesSeconds).map((value) => 6 * value) });
    const { input, regions } = fitWith(mapBoth(smear), { dispersionSeconds: 10 });
    expectWithin(Math.max(...input.plasma.values), Math.max(...PLASMA.values), 0.02);
    expectWithin(regions[0].k1, 0.102, 0.01);
    expect(Math.abs(regions[0].delaySeconds)).toBeLessThan(0.3);
  });

  test("a sampler's whole blood and late manual tubes join into one input", () => {
    const sampler = { wholeBlood: filterCurve(INPUT.wholeBlood, (_, seconds) => seconds <= 600) };
    const manual = mapBoth((curve) => filterCurve(curve, (_, seconds) => seconds >= 300));
    const { plasma } = arterialInput(mergeBlood([manual, sampler])).input;
    for (const seconds of [24, 300, 3000])
      expectWithin(interpolate(plasma, seconds), interpolate(PLASMA, seconds), 1e-9);
  });

  test("sampling that ends before the scan is extrapolated along its fall, and that is stated", () => {
    const { regions, warnings } = fitWith(mapBoth((curve) => filterCurve(curve, (_, seconds) => seconds <= 2700)));
    expectWithin(regions[0].ki, TRUE_KI, 0.01);
    expect(warnings.join()).toMatch(/end at 45.0 min.*extrapolated with a falling exponential/);
  });

  test("a scan that starts at 30 min has its input integrated from the injection, and suits Patlak alone", () => {
    const late = (byFrame) => byFrame.slice(18);
    const curves = {
      frameStartSeconds: late(FRAMES.frameStartSeconds),
      frameDurationSeconds: late(FRAMES.frameDurationSeconds),
      regions: [{ name: "grey", values: late(values) }],
    };
    expectWithin(fitRegions(curves, INPUT, "patlak", { vb: 0.05 }).regions[0].ki, TRUE_KI, 0.015);
    expect(() => fitRegions(curves, INPUT, "logan")).toThrow(/starts 30 min after/);
  });

  test.each([
    ["late samples alone", mapBoth((curve) => filterCurve(curve, (_, t) => t >= 1200)), /miss the bolus/],
    [
      "minutes as seconds",
      { plasma: { ...PLASMA, timesSeconds: PLASMA.timesSeconds.map((t) => t / 60) } },
      /time-unit/,
    ],
    ["Bq against kBq", mapBoth((curve) => mapCurve(curve, (value) => 1000 * value)), /do not seem to share a unit/],
    ["a unit in one table only", { ...INPUT, unit: "Bq/mL" }, /--tac-unit/],
    ["whole blood without a ratio", { wholeBlood: INPUT.wholeBlood }, /--plasma-ratio/],
  ])("%s is refused", (_, blood, message) => {
    expect(() => fitWith(blood)).toThrow(message);
  });
});

describe("a voxel map", () => {
  const random = randomLcg(3);
  const variedRates = (model) =>
    range(37).map(() =>
      scaleRates(
        TRUE_RATES[model],
        range(4).map(() => 0.6 + random()),
      ),
    );

  test.each([
    ...COMPARTMENT_MODELS.map((model) => [model, model, {}]),
    ...COMPARTMENT_MODELS.map((model) => [model, model, { vb: 0.05 }]),
    ["logan", "1tcm", { vb: 0.05 }],
    ["patlak", "2tcm-irreversible", { vb: 0.05, tStarMinutes: 30 }],
  ])("of %s, from curves of %s with %j, is within 3% in the mask and zero outside", async (model, source, options) => {
    const rates = variedRates(source);
    const scan = scanOf(rates.map((truth) => curveOf(truth, { delaySeconds: 8 })));
    const mask = rates.map((_, voxel) => voxel % 5);
    const { data } = (await kineticMaps(scan, INPUT, model, { ...options, mask, delaySeconds: 8 }))[outcomeOf(model)];
    rates.forEach((truth, voxel) => {
      if (mask[voxel]) expectWithin(data[voxel], macroParameters(truth)[outcomeOf(model)], 0.03);
      else expect(data[voxel]).toBe(0);
    });
  });

  test.each([...COMPARTMENT_MODELS, "logan", "patlak"])("of %s is zero in empty and missing voxels", async (model) => {
    const maps = await kineticMaps(scanOf([Array(24).fill(0), Array(24).fill(Number.NaN)]), INPUT, model);
    for (const { data } of Object.values(maps)) expect([...data]).toEqual([0, 0]);
  });
});

describe("pet fit", () => {
  const folder = scratchFolder();
  const [tacs, blood, out] = ["tacs.tsv", "blood.csv", "out"].map((name) => join(folder, name));
  const NAME = "=<b>grey";
  const curve = curveOf(TRUE_RATES["2tcm"]);
  const rows = frameEndSeconds(FRAMES).map((end, frame) =>
    [FRAMES.frameStartSeconds[frame], end, 1000 * curve[frame]].join("\t"),
  );
  writeFileSync(tacs, [`frame_start\tframe_end\t${NAME}`, ...rows].join("\n"));
  const samples = PLASMA.values.map((value, i) => [PLASMA.timesSeconds[i] / 60, value / 0.037, value / 0.037 / 1.1]);
  writeFileSync(blood, encodeTsv(["Time (min)", "Plasma (nCi/mL)", "Whole blood (nCi/mL)"], samples));
  const words = ["pet", "fit", tacs, "--blood", blood, "--model", "2tcm", "--out", out];

  test("asks for a unit that it cannot know, and writes nothing", () => {
    expect(refusal(words)).toMatch(/--tac-unit/);
    expect(existsSync(out)).toBe(false);
  });

  test("brings both tables to one unit, and keeps a region's name as text", () => {
    succeeds(words, "--tac-unit", "Bq/mL", "--parent-fraction", 1);
    const { regions, warnings, provenance } = readJson(out, "results.json");
    expectWithin(regions[0].vt, 3.75, 1e-4);
    expect([regions[0].name, warnings, provenance.inputs.length]).toEqual([NAME, [], 2]);
    expect(readFileSync(join(out, "results.tsv"), "utf8")).toContain(`'${NAME}`);
    const report = readFileSync(join(out, "report.html"), "utf8");
    expect(report).toContain("Residuals");
    expect(report).not.toMatch(/<b>|NaN/);
  });
});
