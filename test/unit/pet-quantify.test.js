import { range } from "d3-array";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mapCurve } from "../../dist/core/curve.js";
import { translateGrid, voxelCentreMm } from "../../dist/core/grid.js";
import { InputError, quantifyPet, simulatePetStudy } from "../../dist/index.js";
import { fitChen } from "../../dist/pet/chen.js";
import { FrameSource } from "../../dist/pet/frame-source.js";
import { arterialInput } from "../../dist/pet/kinetics/blood-input.js";
import { tissueCurve } from "../../dist/pet/kinetics/compartments.js";
import { frameMeans } from "../../dist/pet/kinetics/input-curve.js";
import { isFdg } from "../../dist/pet/settings.js";
import { FRAMES } from "../support/kinetics.js";
import { mapFrames, maskPointsMm, overlap, regroupFrames, scanWith } from "../support/pet-scans.js";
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
  WHOLE_BLOOD,
} from "../support/toy-head.js";

const HALF_LIFE_SECONDS = 6586.2;
const NOTHING = { ...GRID, data: new Float32Array(CAROTIDS.data.length) };
const scan = await toyHead();
const quantify = (given = scan, options = {}) =>
  quantifyPet(given, {
    blood: VENOUS_BLOOD,
    labels: LABELS,
    threads: 1,
    segmentation: "lma",
    correction: "chen",
    ...options,
  });
const plain = await quantify(scan, { glucoseMmolPerL: 5 });
const kiOf = ({ results }) => results.regions[0].ki;
const withBlood = (wholeBlood) => ({ blood: { unit: "Bq/mL", wholeBlood } });
const singly = (from, to) => range(from, to).map((frame) => [frame]);
const expectWithin = (value, expected, share) => expect(Math.abs(value / expected - 1)).toBeLessThan(share);
const warningsOf = ({ results }) => results.warnings.join("\n");

async function expectRefusal(promise, message) {
  await expect(promise).rejects.toThrow(InputError);
  await expect(promise).rejects.toThrow(message);
}

describe("the carotids", () => {
  test.each(["lma", "sca", "kmeans"])("are found by %s beside brighter jugular veins", async (segmentation) => {
    const { carotids, veins } = await quantify(scan, { segmentation });
    expect(overlap(carotids, CAROTIDS)).toBeGreaterThan(0.8);
    expect(overlap(carotids, VEINS)).toBe(0);
    expect(overlap(veins, VEINS)).toBeGreaterThan(0.7);
  });

  test("are found when the bolus comes later", async () => {
    const late = await quantify(await toyHead({ delaySeconds: 17 }));
    expect(overlap(late.carotids, CAROTIDS)).toBeGreaterThan(0.8);
    expect(late.results.bolus.startSeconds).toBeGreaterThan(plain.results.bolus.startSeconds);
  });

  test("are found in a head without veins, with a warning", async () => {
    const found = await quantify(await toyHead({ veins: NOTHING }));
    expect(overlap(found.carotids, CAROTIDS)).toBeGreaterThan(0.8);
    expect(warningsOf(found)).toMatch(/No veins/);
  });

  test("may be one alone, with a warning", async () => {
    const left = { ...GRID, data: CAROTIDS.data.map((value, voxel) => value * (voxelCentreMm(GRID, voxel)[0] > 0)) };
    const found = await quantify(await toyHead({ carotids: left }));
    expect(overlap(found.carotids, left)).toBeGreaterThan(0.8);
    expect(warningsOf(found)).toMatch(/Only one carotid/);
  });

  test("are never replaced by veins", async () => {
    await expectRefusal(quantify(await toyHead({ carotids: NOTHING })), /No carotids were found/);
    await expectRefusal(quantify(await toyHead({ veinDelaySeconds: 0 })), /--vessel-mask/);
  });

  test("stop at the lower bound", async () => {
    const heights = maskPointsMm((await quantify(scan, { lowerBoundMm: -45 })).carotids).map(([, , z]) => z);
    expect(Math.min(...heights)).toBe(-43.5);
    await expectRefusal(quantify(scan, { lowerBoundMm: 0 }), /--lower-bound/);
  });

  test("may be given as a mask, which must lie on a vessel", async () => {
    const given = await quantify(await toyHead({ veinDelaySeconds: 0 }), { vesselMask: CAROTIDS });
    expect(overlap(given.carotids, CAROTIDS)).toBe(1);
    expectWithin(kiOf(given), TRUE_KI, 0.03);
    expect(warningsOf(await quantify(scan, { vesselMask: VEINS }))).toMatch(/lies in veins/);
    await expectRefusal(quantify(scan, { vesselMask: translateGrid(CAROTIDS, [0, -24, 0]) }), /shows no bolus/);
    await expectRefusal(quantify(scan, { vesselMask: translateGrid(CAROTIDS, [0, 0, 500]) }), /fills no PET voxel/);
  });
});

describe("the results", () => {
  test("match the input and the closed form K1·k3/(k2 + k3), without a warning", () => {
    const { regions, input, warnings } = plain.results;
    for (const { ki, cmrglc } of regions) {
      expectWithin(ki, TRUE_KI, 0.02);
      expect(cmrglc).toBeCloseTo((100 * ki * 5) / 0.65, 9);
    }
    for (const frame of range(2, 24)) expectWithin(input.frameMeans[frame], TRUE_FRAME_MEANS[frame], 0.1);
    expect(warnings).toEqual([]);
  });

  test("by voxel average to those by region", () => {
    const meanIn = ({ data }) => {
      const values = data.filter((_, voxel) => LABELS.data[voxel] === 1);
      return values.reduce((total, value) => total + value, 0) / values.length;
    };
    expectWithin(meanIn(plain.ki), kiOf(plain), 1e-5);
    expectWithin(meanIn(plain.cmrglc), plain.results.regions[0].cmrglc, 1e-5);
  });

  test("hold no CMRglc without glucose, and refuse glucose in mg/dL", async () => {
    const { results, cmrglc } = await quantify();
    expect([cmrglc, results.regions[0].cmrglc]).toEqual([undefined, undefined]);
    await expectRefusal(quantify(scan, { glucoseMmolPerL: 90 }), /mg\/dL is 5.00/);
  });

  test("carry a warning when the curve is left uncorrected", async () => {
    const raw = await quantify(scan, { correction: "none", blood: undefined });
    expect(raw.results.input.wholeBloodFrameMeans[3]).toBe(raw.results.carotids.frameMeans[3]);
    expect(warningsOf(raw)).toMatch(/not corrected for partial volume/);
  });

  test("leave out voxels that are not numbers", async () => {
    const isCut = (voxel) => voxelCentreMm(GRID, voxel)[2] > 36;
    const cut = await quantify(
      mapFrames(scan, (volume) => ({
        ...volume,
        data: volume.data.map((value, voxel) => (isCut(voxel) ? Number.NaN : value)),
      })),
    );
    expectWithin(kiOf(cut), kiOf(plain), 0.005);
    expect(cut.ki.data.every(Number.isFinite)).toBe(true);
  });

  test("refuse labels that miss the head, but not a large region around it", async () => {
    await expectRefusal(quantify(scan, { labels: translateGrid(LABELS, [0, 35, 20]) }), /do not fit the head/);
    const isAround = (voxel) => Math.abs(voxelCentreMm(GRID, voxel)[0]) > 58;
    const labels = { ...GRID, data: LABELS.data.map((label, voxel) => (isAround(voxel) ? 3 : label)) };
    expect((await quantify(scan, { labels })).results.warnings).toEqual(plain.results.warnings);
  });

  test("name regions outside the scan, and refuse a label map that is not one", async () => {
    expect(
      warningsOf(await quantify(scan, { labels: translateGrid(LABELS, [0, 0, 45]), assumeAligned: true })),
    ).toMatch(/outside the PET.*label 1/);
    await expectRefusal(quantify(scan, { labels: translateGrid(LABELS, [0, 0, 500]) }), /No label lies inside/);
    await expectRefusal(quantify(scan, { labels: plain.ki }), /whole numbers/);
  });
});

describe("blood", () => {
  test("in plasma gives the same Ki as in whole blood at FDG's ratio of 1.1", async () => {
    const plasma = samplesAt([15, 25, 40, 58], INPUT);
    expectWithin(kiOf(await quantify(scan, { blood: { unit: "Bq/mL", plasma } })), kiOf(plain), 1e-9);
    expectWithin(kiOf(await quantify(scan, { plasmaRatio: 1 })), 1.1 * kiOf(plain), 1e-9);
    const measured = await quantify(scan, { blood: { ...VENOUS_BLOOD, plasma: VENOUS_BLOOD.wholeBlood } });
    expectWithin(kiOf(measured), 1.1 * kiOf(plain), 1e-9);
  });

  test("has one range of plasma ratios, given or measured", async () => {
    await expectRefusal(quantify(scan, { plasmaRatio: 11 }), /plasma ratio/);
    const plasma = mapCurve(VENOUS_BLOOD.wholeBlood, (value) => 11 * value);
    expect(() => arterialInput({ ...VENOUS_BLOOD, plasma })).toThrow(/ratio of plasma/);
  });

  test("as a full arterial curve is the reference, and is extrapolated where it ends early", async () => {
    const { results } = await quantify(scan, withBlood(WHOLE_BLOOD));
    expectWithin(results.regions[0].arterial.ki, TRUE_KI, 0.01);
    expectWithin(results.arterial.areaRatio, 1, 0.02);
    const short = await quantify(
      scan,
      withBlood(samplesAt(WHOLE_BLOOD.timesSeconds.map((time) => time / 60).filter((time) => time <= 45))),
    );
    expect(warningsOf(short)).toMatch(/extrapolated/);
    expectWithin(short.results.regions[0].arterial.ki, TRUE_KI, 0.03);
  });

  test.each([
    ["none", undefined, /needs blood samples.*Draw three or four/],
    ["one sample", samplesAt([2, 30]), /at least two.*Draw/],
    ["samples at 48, 53 and 58 min", samplesAt([48, 53, 58]), /too close in time.*Draw/],
    ["samples at 11, 13 and 15 min", samplesAt([11, 13, 15]), /cannot separate.*Draw/],
    ["kBq/mL taken for Bq/mL", mapCurve(VENOUS_BLOOD.wholeBlood, (value) => value / 1000), /same unit/],
    ["nCi/mL taken for Bq/mL", mapCurve(VENOUS_BLOOD.wholeBlood, (value) => value / 37), /same unit/],
    [
      "a mistyped sample",
      mapCurve(VENOUS_BLOOD.wholeBlood, (value, time) => (time === 1500 ? 2 : 1) * value),
      /disagree/,
    ],
  ])("is refused with %s", (_, samples, message) => expectRefusal(quantify(scan, withBlood(samples)), message));

  test("and image are brought to one time, whichever is corrected for decay", async () => {
    const left = (seconds) => 2 ** (-seconds / HALF_LIFE_SECONDS);
    const scaled = (factorOf) =>
      mapFrames(scan, (volume, frame) => ({ ...volume, data: volume.data.map((value) => value * factorOf(frame)) }));
    const rawBlood = withBlood(mapCurve(VENOUS_BLOOD.wholeBlood, (value, seconds) => value * left(seconds)));
    const rawScan = scaled((frame) => left(FRAMES.frameStartSeconds[frame] + FRAMES.frameDurationSeconds[frame] / 2));
    for (const other of [
      await quantify(scan, { ...rawBlood, isBloodDecayCorrected: false }),
      await quantify(scanWith(rawScan, { isDecayCorrected: false })),
      await quantify(
        scanWith(
          scaled(() => left(900)),
          { decayReferenceSeconds: 900 },
        ),
      ),
    ]) {
      expectWithin(kiOf(other), kiOf(plain), 1e-3);
    }
  });
});

describe("another tracer", () => {
  const other = scanWith(scan, { tracer: "PBR28" });

  test("needs its plasma ratio and parent fraction, and gets no CMRglc", async () => {
    await expectRefusal(quantify(other), /--plasma-ratio/);
    await expectRefusal(quantify(other, { plasmaRatio: 1.1 }), /--parent-fraction/);
    const blood = { ...VENOUS_BLOOD, parentFraction: { timesSeconds: [3600], values: [0.5] } };
    const { results, cmrglc } = await quantify(other, { blood, plasmaRatio: 1.1, glucoseMmolPerL: 5 });
    expect(results.input.frameMeans[23] / plain.results.input.frameMeans[23]).toBeCloseTo(1 - 0.5 * (3450 / 3600), 9);
    expect([cmrglc, results.regions[0].cmrglc]).toEqual([undefined, undefined]);
  });

  test("is told from FDG by name, and a scan without a name is refused", async () => {
    expect(["[18F]FDG", "fdg", "Fluorodeoxyglucose", "2-deoxy-2-[18F]fluoro-D-glucose"].every(isFdg)).toBe(true);
    expect(["FDOPA", "FDGal", "Me-4FDG"].some(isFdg)).toBe(false);
    await expectRefusal(quantify(scanWith(scan, { tracer: undefined })), /--tracer/);
  });
});

describe("frames", () => {
  test("that start after the bolus are refused, even where their times claim otherwise", async () => {
    await expectRefusal(quantify(regroupFrames(scan, singly(18, 24))), /misses the bolus/);
    const late = regroupFrames(scan, singly(3, 24));
    const relabelled = scanWith(late, { frameStartSeconds: late.frameStartSeconds.map((start) => start - 30) });
    await expectRefusal(quantify(relabelled), /misses the bolus/);
  });

  test("with a gap are refused in the first pass, and kept and named later", async () => {
    await expectRefusal(
      quantify(regroupFrames(scan, [...singly(0, 2), ...singly(4, 24)])),
      /no frame covers 20 to 40 s/,
    );
    const gapped = await quantify(regroupFrames(scan, [...singly(0, 17), ...singly(19, 24)]));
    expect(warningsOf(gapped)).toMatch(/No frame covers 1500 to 2100 s/);
    expectWithin(kiOf(gapped), TRUE_KI, 0.02);
  });

  test("are read once where they fit in memory, and again where they do not", async () => {
    for (const [mostHeldBytes, expectedReads] of [
      [1e9, 1],
      [0, 2],
    ]) {
      let reads = 0;
      const source = new FrameSource({ ...scan, frames: () => ++reads && scan.frames() }, mostHeldBytes);
      for (const first of [0, 20]) {
        for await (const [frame, values] of source.sweep(first, (frame) => frame >= 20)) {
          expect(values[5000]).toBe(scan.stored[frame][5000]);
        }
      }
      expect(reads).toBe(expectedReads);
    }
  });
});

test("Chen's fit recovers any recovery and spill-in from exact curves", () => {
  const blood = frameMeans(WHOLE_BLOOD, FRAMES);
  const tissue = tissueCurve({ k1: 0.03, k2: 0.15, k3: 0.06 }, { plasma: INPUT }, FRAMES);
  const share = (min, max) => fc.double({ min, max, noNaN: true });
  const property = fc.property(share(0.2, 1), share(0, 0.6), (recovery, spillIn) => {
    const carotid = blood.map((value, frame) => recovery * value + spillIn * tissue[frame]);
    const fit = fitChen({ carotid, tissue }, FRAMES, VENOUS_BLOOD.wholeBlood, 15);
    expectWithin(fit.recovery, recovery, 0.02);
    expect(Math.abs(fit.spillIn - spillIn)).toBeLessThan(0.02);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a simulated head with an early, broad bolus gives the carotids and Ki within 6%", async () => {
  const study = await simulatePetStudy({ size: "small", seed: 1, carotidDiameterMm: 8, bolusArrivalSeconds: 8 });
  const { carotids, results } = await quantifyPet(study.scan, { blood: study.venousBlood, labels: study.regions });
  expect(overlap(carotids, study.truth.carotids)).toBeGreaterThan(0.72);
  for (const [index, { ki }] of results.regions.entries()) expectWithin(ki, study.truth.regions[index].ki, 0.06);
});
