import { mean, range } from "d3-array";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { interpolate, mapCurve } from "../../dist/core/curve.js";
import { distanceMm, emptyVolume, translateGrid, voxelCentreMm } from "../../dist/core/grid.js";
import { centredGrid, quantifyPet } from "../../dist/index.js";
import { gaussianBlur, rowsOf } from "../../dist/pet/carotids/blur.js";
import { traceCarotids } from "../../dist/pet/carotids/trace.js";
import { tubeMask, tubePoints, tubeSampling } from "../../dist/pet/carotids/tube.js";
import { frameMeans } from "../../dist/pet/kinetics/input-curve.js";
import { FRAMES } from "../support/kinetics.js";
import { maskPointsMm, overlap } from "../support/pet-scans.js";
import {
  CAROTIDS,
  GRID,
  INPUT,
  LABELS,
  samplesAt,
  TRUE_FRAME_MEANS,
  TRUE_KI,
  toyHead,
  VEINS,
  VENOUS_BLOOD,
} from "../support/toy-head.js";

const expectWithin = (value, expected, share) => expect(Math.abs(value / expected - 1)).toBeLessThan(share);
const blurOn = (grid, sigmaMm) =>
  gaussianBlur(rowsOf(grid, Int32Array.from(emptyVolume(grid).data.keys())), [sigmaMm, sigmaMm, sigmaMm]);

test("a blurred tube keeps its volume, and reads 1 − exp(−r²/2σ²) on its axis", () => {
  const grid = centredGrid([25, 25, 41], [2, 2, 2]);
  const between = (min, max) => fc.double({ min, max, noNaN: true });
  const property = fc.property(between(1.5, 4.5), between(1.5, 3.5), between(-0.3, 0.3), (radiusMm, sigmaMm, slope) => {
    const tube = { centreLineMm: range(-24, 25, 3).map((z) => [slope * z, 0, z]), radiusMm };
    const image = blurOn(grid, sigmaMm)(tubePoints(tube, tubeSampling(tube, sigmaMm)));
    expectWithin(8 * image.length * mean(image), Math.PI * radiusMm ** 2 * 48 * Math.hypot(1, slope), 1e-6);
    expectWithin(image[image.length >> 1], 1 - Math.exp(-(radiusMm ** 2) / (2 * sigmaMm ** 2)), 0.03);
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test("the tracer crosses a gap in a carotid, but not a bridge to the other, and passes over the basilar artery", () => {
  const grid = centredGrid([45, 30, 45], [2, 2, 2]);
  const carotid = (side) => range(-44, 30, 2).map((z) => [side * (14 - z / 6), 5 * Math.sin(z / 10), z]);
  const image = (centreLineMm, radiusMm) =>
    blurOn(grid, 3)(tubePoints({ centreLineMm, radiusMm }, tubeSampling({ centreLineMm, radiusMm }, 3)));
  const [left, right] = [carotid(1), carotid(-1)];
  const parts = [
    image(left.slice(0, 15), 2.5),
    image(left.slice(16), 2.5),
    image(right, 2.5),
    image([left[28], right[28]], 1.5),
    image(
      [
        [0, 20, -5],
        [0, 20, 25],
      ],
      2.3,
    ),
  ];
  const data = Float32Array.from(parts[0], (_, voxel) => Math.max(...parts.map((part) => part[voxel])));
  const lines = traceCarotids({ ...grid, data }, 0.01).sort((a, b) => b[0][0] - a[0][0]);
  expect(lines).toHaveLength(2);
  for (const [side, truth] of [left, right].entries()) {
    const nearestMm = (point, line) => Math.min(...line.map((other) => distanceMm(point, other)));
    expect(Math.max(...truth.map((point) => nearestMm(point, lines[side])))).toBeLessThan(5);
    expect(mean(lines[side], (point) => nearestMm(point, truth))).toBeLessThan(1.5);
  }
});

describe("the default methods", async () => {
  const scan = await toyHead();
  const quantify = (options, given = scan) =>
    quantifyPet(given, { blood: VENOUS_BLOOD, labels: LABELS, threads: 1, ...options });
  const withBlood = (wholeBlood) => ({ blood: { unit: "Bq/mL", wholeBlood } });
  const truePoints = maskPointsMm(CAROTIDS);
  const trueDiameterMm = 2 * Math.sqrt((27 * truePoints.length) / (2 * 48 * Math.PI));

  test("give the carotids' size, the resolution, the input and Ki, each with an honest error", async () => {
    const { carotids, results } = await quantify();
    expect(overlap(carotids, CAROTIDS)).toBeGreaterThan(0.8);
    expect(overlap(carotids, VEINS)).toBe(0);
    expect(results.carotids.sides.map(({ side, centreLineMm }) => [side, Math.sign(centreLineMm[0][0])])).toEqual([
      ["left", 1],
      ["right", -1],
    ]);
    for (const { diameterMm, lengthMm } of results.carotids.sides) {
      expectWithin(diameterMm, trueDiameterMm, 0.04);
      expectWithin(lengthMm, 48, 0.1);
    }
    expectWithin(results.carotids.fittedFwhmMm[0], 6, 0.1);
    const { frameMeans: input, standardErrors } = results.input;
    for (const frame of range(2, 24)) {
      expectWithin(input[frame], TRUE_FRAME_MEANS[frame], 0.05);
      expect(Math.abs(input[frame] - TRUE_FRAME_MEANS[frame])).toBeLessThan(2 * standardErrors[frame]);
    }
    const [{ ki, standardErrors: errors }] = results.regions;
    expectWithin(ki, TRUE_KI, 0.02);
    expect(errors.ki / ki).toBeGreaterThan(0.01);
    expect(errors.ki / ki).toBeLessThan(0.03);
    expect(results.warnings).toEqual([]);
  });

  test("follow a slow injection that recirculates, from one sample and one carotid above a bound", async () => {
    const shifted = (seconds) => mean(range(0, 30), (lag) => interpolate(INPUT, seconds - lag));
    const input = mapCurve(INPUT, (_, seconds) => 0.8 * shifted(seconds) + 0.2 * shifted(seconds - 60));
    const left = { ...GRID, data: CAROTIDS.data.map((value, voxel) => value * (voxelCentreMm(GRID, voxel)[0] > 0)) };
    const options = { blood: { unit: "Bq/mL", plasma: samplesAt([30], input) }, lowerBoundMm: -57 };
    const { results, carotids } = await quantify(options, await toyHead({ input, carotids: left }));
    const truth = frameMeans(input, FRAMES);
    // At 30 min the neck holds as much as the blood, so this sample gives the first pass its shape but hardly its height.
    const ratios = results.input.frameMeans.map((value, frame) => value / truth[frame]);
    for (const frame of range(1, 10)) expectWithin(ratios[frame], ratios[5], 0.04);
    expectWithin(ratios[5], 1, (2 * results.input.standardErrors[5]) / truth[5]);
    expectWithin(results.regions[0].ki, TRUE_KI, 0.03);
    expect(Math.min(...maskPointsMm(carotids).map(([, , z]) => z))).toBe(-55.5);
    expect(results.warnings).toEqual([/Only one carotid/, /peak only to/].map((text) => expect.stringMatching(text)));
  });

  test("blame decay for samples that are not corrected, unless they are stated to be", async () => {
    const raw = withBlood(mapCurve(VENOUS_BLOOD.wholeBlood, (value, seconds) => value * 2 ** (-seconds / 6586)));
    await expect(quantify(raw)).rejects.toThrow(/--decay-correct-blood F18, or --blood-decay-corrected/);
    await expect(quantify({ ...raw, isBloodDecayCorrected: true })).rejects.toThrow(/disagree with the carotid curve/);
  });

  test("warn of a lone sample that is too low for the veins", async () => {
    const { results } = await quantify(withBlood(mapCurve(samplesAt([15]), (value) => 0.7 * value)));
    expect(results.warnings.join()).toMatch(/too low for the image.*calibration, the units.*decay/);
  });

  test("need no blood with a mask and the resolution, though the mask is 1 mm out of place", async () => {
    const vesselMask = translateGrid(CAROTIDS, [0.8, -0.6, 0]);
    const { results } = await quantify({ blood: undefined, vesselMask, fwhmMm: [6, 6, 6] });
    expectWithin(results.regions[0].ki, TRUE_KI, 0.05);
    expect(results.warnings).toEqual([expect.stringMatching(/Without blood/)]);
  });

  test("state an error without blood that covers a mask 0.5 mm too thin", async () => {
    const axis = (x) => ({
      centreLineMm: [
        [x, -6, -75],
        [x, -6, -18],
      ],
      radiusMm: (trueDiameterMm - 0.5) / 2,
    });
    const vesselMask = tubeMask([axis(21), axis(-21)], centredGrid([140, 40, 130], [0.4, 0.4, 0.4], [0, -6, -40]));
    const [{ ki, standardErrors }] = (await quantify({ blood: undefined, vesselMask, fwhmMm: [6, 6, 6] })).results
      .regions;
    expect(Math.abs(ki - TRUE_KI)).toBeGreaterThan(0.5 * standardErrors.ki);
    expect(Math.abs(ki - TRUE_KI)).toBeLessThan(1.3 * standardErrors.ki);
  });

  test.each([
    ["no blood and no mask", { blood: undefined, fwhmMm: [6, 6, 6] }, /needs blood samples.*--vessel-mask/],
    ["no blood and no resolution", { blood: undefined, vesselMask: CAROTIDS }, /needs blood samples.*--fwhm/],
    ["only an early sample", withBlood(samplesAt([3])), /at least one blood sample/],
    [
      "a mistyped sample",
      withBlood(mapCurve(VENOUS_BLOOD.wholeBlood, (value, time) => (time === 1500 ? 2 : 1) * value)),
      /disagree/,
    ],
    [
      "a lone sample a tenth of the truth",
      withBlood(mapCurve(samplesAt([30]), (value) => value / 10)),
      /Check the samples/,
    ],
  ])("refuse %s", (_, options, message) => expect(quantify(options)).rejects.toThrow(message));

  test("never trace a vein", async () => {
    await expect(quantify({}, await toyHead({ carotids: emptyVolume(GRID) }))).rejects.toThrow(
      /No carotids were found/,
    );
    await expect(quantify({}, await toyHead({ veinDelaySeconds: 0 }))).rejects.toThrow(/--vessel-mask/);
  });

  test.each([
    [{ correction: "chen" }, 0.03],
    [{ segmentation: "kmeans" }, 0.03],
  ])("each pair with the paper's methods: %j", async (options, share) => {
    expectWithin((await quantify(options)).results.regions[0].ki, TRUE_KI, share);
  });
});
