import { existsSync } from "node:fs";
import { join } from "node:path";
import { deviation, max, mean, range, sum } from "d3-array";
import { beforeAll, describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { interpolate } from "../../src/core/curve.ts";
import { transformPoint } from "../../src/core/grid.ts";
import { seededRandom } from "../../src/core/random.ts";
import { openBidsPet } from "../../src/formats/bids-pet.ts";
import { readBlood } from "../../src/formats/blood-table.ts";
import { readLabelNames } from "../../src/formats/label-names.ts";
import { readVolume } from "../../src/formats/volume.ts";
import { temporalComponents } from "../../src/pet/simulation/components.ts";
import { fdgKinetics } from "../../src/pet/simulation/fdg.ts";
import { PAPER_FRAMES, simulationSettings } from "../../src/pet/simulation/options.ts";
import { simulatePetStudy } from "../../src/pet/simulation/simulate.ts";
import { readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";

const folder = scratchFolder();
const SMALL = { size: "small", matrix: 64, seed: 4 };
const kineticsOf = (options, seed = 1) => fdgKinetics(simulationSettings(options), seededRandom(seed));

async function framesOf(scan) {
  const frames = [];
  for await (const frame of scan.frames()) frames.push(frame);
  return frames;
}

const voxelsOf = ({ data }, isWanted) => range(data.length).filter((voxel) => isWanted(data[voxel]));
const meanIn = (voxels, frame) => mean(voxels, (voxel) => frame[voxel]);

describe("the kinetics", () => {
  test("are made up exactly by six components", () => {
    for (const seed of range(8)) {
      const { frameValues } = kineticsOf({ bolusArrivalSeconds: 9 * seed, pointSamples: seed % 2 === 1 }, seed);
      const components = temporalComponents(frameValues);
      expect(components).toHaveLength(6);
      frameValues.structures.forEach((curve, structure) => {
        const mixed = curve.map((_, frame) =>
          sum(components, (c) => c.weights[frame] * c.values.structures[structure]),
        );
        expect(max(mixed, (value, frame) => Math.abs(value - curve[frame]))).toBeLessThan(1e-4);
      });
    }
  });

  test("bring the bolus to the veins 7 s after the arteries", () => {
    const { arteries, veins } = kineticsOf({}).frameValues;
    // A delay of d takes d·(the last value) from the area under a curve.
    const missing = sum(arteries, (value, frame) => (value - veins[frame]) * PAPER_FRAMES.frameDurationSeconds[frame]);
    expect(missing / arteries.at(-1)).toBeCloseTo(7, 0);
  });

  test("are averaged over each frame, or read at its middle on request", () => {
    const { plasma, frameValues } = kineticsOf({ bolusArrivalSeconds: 26 });
    expect(frameValues.plasma[2] / mean(range(20.005, 30, 0.01), (time) => interpolate(plasma, time))).toBeCloseTo(
      1,
      4,
    );
    const { plasma: points } = kineticsOf({ bolusArrivalSeconds: 26, pointSamples: true }).frameValues;
    expect(points.slice(2, 4)).toEqual([0, expect.closeTo(interpolate(plasma, 35))]);
  });

  test("differ between seeds", () => {
    expect(kineticsOf({}, 1).tissues[0].k1).not.toBe(kineticsOf({}, 2).tissues[0].k1);
  });
});

describe("a small head", () => {
  let clean;
  let cleanFrames;
  let noisyFrames;
  beforeAll(async () => {
    clean = await simulatePetStudy({ ...SMALL, noiseFree: true, carotidDiameterMm: 8, threads: 1 });
    cleanFrames = await framesOf(clean.scan);
    noisyFrames = await framesOf((await simulatePetStudy({ ...SMALL, carotidDiameterMm: 8, threads: 1 })).scan);
  });

  test("has region means that are its truth's, in 24 frames", () => {
    expect(cleanFrames).toHaveLength(24);
    for (const { label, frameMeans } of clean.truth.regions) {
      const voxels = voxelsOf(clean.regions, (value) => value === label);
      for (const [frame, image] of cleanFrames.entries()) {
        expect(Math.abs(meanIn(voxels, image) - frameMeans[frame])).toBeLessThan(0.001 * frameMeans[frame] + 0.01);
      }
    }
  });

  test("has a true Ki that blur pulls towards the neighbours", () => {
    const ratio = (name) => {
      const region = clean.truth.regions.find((each) => each.name === name);
      return region.ki / region.tissueKiBeforeBlur;
    };
    expect(ratio("left-frontal")).toBeGreaterThan(0.6);
    expect(ratio("left-frontal")).toBeLessThan(0.95);
    expect(ratio("left-white-matter")).toBeGreaterThan(1);
  });

  test("is empty before the bolus, which shows in the carotids first and is then brighter in the veins", () => {
    const [carotids, veins] = [clean.truth.carotids, clean.truth.veins].map((mask) => voxelsOf(mask, Boolean));
    expect(cleanFrames[0].every((value) => value === 0)).toBe(true);
    expect(meanIn(carotids, cleanFrames[1])).toBeGreaterThan(5 * meanIn(veins, cleanFrames[1]));
    expect(meanIn(veins, cleanFrames[4])).toBeGreaterThan(meanIn(carotids, cleanFrames[4]));
  });

  test("has unbiased noise that falls as the square root of the counts, on any number of threads", async () => {
    const brain = voxelsOf(clean.regions, Boolean);
    const errors = (frames, frame) => brain.map((voxel) => frames[frame][voxel] - cleanFrames[frame][voxel]);
    for (const frame of [3, 12, 23]) {
      expect(Math.abs(mean(errors(noisyFrames, frame)) / meanIn(brain, cleanFrames[frame]))).toBeLessThan(0.02);
    }
    const fourfold = await framesOf((await simulatePetStudy({ ...SMALL, carotidDiameterMm: 8, countLevel: 4 })).scan);
    expect(deviation(errors(noisyFrames, 5)) / deviation(errors(fourfold, 5))).toBeCloseTo(2, 1);
    const threaded = await framesOf((await simulatePetStudy({ ...SMALL, carotidDiameterMm: 8, threads: 3 })).scan);
    expect(
      threaded.every((frame, index) => Buffer.from(frame.buffer).equals(Buffer.from(noisyFrames[index].buffer))),
    ).toBe(true);
  });

  test("moves when and where it is told to, and the truth stays", async () => {
    const movement = { atSeconds: 2080, shiftMm: [6, -4, 0], rotationDegrees: [0, 0, 10] };
    const moved = await simulatePetStudy({ ...SMALL, noiseFree: true, carotidDiameterMm: 8, movement });
    const frames = await framesOf(moved.scan);
    const centre = (frame) => {
      const mean = (index) => sum(frame, (value, voxel) => value * index(voxel)) / sum(frame);
      return transformPoint(clean.scan.affine, [mean((voxel) => voxel % 64), mean((voxel) => (voxel >> 6) % 64), 0]);
    };
    const [cos, sin] = [Math.cos(Math.PI / 18), Math.sin(Math.PI / 18)];
    for (const [frame, share] of [
      [19, 0],
      [20, 0.75],
      [21, 1],
    ]) {
      const [[x, y], [movedX, movedY]] = [centre(cleanFrames[frame]), centre(frames[frame])];
      expect(Math.abs(movedX - x - share * (x * cos - y * sin + 6 - x))).toBeLessThan(0.2);
      expect(Math.abs(movedY - y - share * (x * sin + y * cos - 4 - y))).toBeLessThan(0.2);
    }
    expect(moved.truth.regions).toEqual(clean.truth.regions);
  });

  test("is written as files that the readers take as they are", async () => {
    const out = join(folder, "head");
    const words = "--size small --matrix 64 --seed 4 --noise-free --carotid-diameter 8 --sample-times 50,25";
    succeeds("simulate", "pet", "--out", out, words.split(" "));
    const open = (name) => new Inputs().open(join(out, name), name);
    const scan = await openBidsPet(await open("pet.nii.gz"));
    expect(scan).toMatchObject({ ...PAPER_FRAMES, shape: [64, 64, 63], tracer: "FDG", warnings: [] });
    const frames = await framesOf(scan);
    expect(max(frames[20], (value, voxel) => Math.abs(value - cleanFrames[20][voxel]))).toBeLessThan(15);
    expect(sum((await readVolume(await open("truth/carotids.nii.gz"))).data)).toBe(sum(clean.truth.carotids.data));
    expect(await readLabelNames(await open("regions.nii.gz"))).toEqual(clean.regionNames);
    const [venous, arterial] = [
      await readBlood(await open("venous_blood.tsv")),
      await readBlood(await open("truth/arterial_blood.tsv")),
    ];
    expect(venous.plasma.timesSeconds).toEqual([1500, 3000]);
    expect(venous.plasma.values[1]).toBeCloseTo(interpolate(arterial.plasma, 3000), 1);
    expect(venous.plasma.values[0] / venous.wholeBlood.values[0]).toBeCloseTo(1.1, 4);
    const truth = readJson(out, "truth/truth.json");
    expect(truth.regions[1].cmrglc).toBeCloseTo((100 * clean.truth.regions[0].ki * 5) / 0.65, 6);
    expect(truth.imageFwhmMm.transaxial).toBeCloseTo(6.8, 0);
  });
});

test.each([
  ["--carotid-diameter 0.5", /carotid diameter in mm/],
  ["--sample-times 1200,1800", /sample time in minutes/],
  ["--slices 64", /must be odd/],
  ["--matrix 4096", /matrix size/],
  ["--fwhm 0.68", /FWHM in mm/],
  ["--move 600,5", /SECONDS,X,Y,Z,RX,RY,RZ/],
  ["--move 600,50,0,0,0,0,0", /shift in mm/],
])("%s is refused, and nothing is written", (words, message) => {
  expect(refusal("simulate", "pet", "--out", join(folder, "refused"), words.split(" "))).toMatch(message);
  expect(existsSync(join(folder, "refused"))).toBe(false);
});
