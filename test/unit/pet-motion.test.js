import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  centredGrid,
  composeAffines,
  emptyVolume,
  IDENTITY,
  invertAffine,
  transformPoint,
  voxelCentreMm,
} from "../../dist/core/grid.js";
import { rigidAffine, rigidAffineAbout, rigidMoveAbout } from "../../dist/core/rigid.js";
import { correctMotion, petFiles, quantifyPet, simulatePetStudy, smoothVolume } from "../../dist/index.js";
import { blankUnseen, realign } from "../../dist/pet/motion/realign.js";
import { displacementMm } from "../../dist/pet/motion/register.js";
import { inMemory, mapFrames, permutedGrid, regroupFrames, scanWith, tilted } from "../support/pet-scans.js";

const within = (limit) => fc.tuple(...Array(3).fill(fc.double({ min: -limit, max: limit, noNaN: true })));
const moves = fc.record({ shiftMm: within(5), rotationDegrees: within(8) });

test("a rigid move is recovered from its affine, about any centre", () => {
  fc.assert(
    fc.property(moves, within(100), (move, centreMm) => {
      const found = rigidMoveAbout(rigidAffineAbout(move, centreMm), centreMm);
      for (const part of ["shiftMm", "rotationDegrees"]) {
        for (const axis of [0, 1, 2]) expect(found[part][axis]).toBeCloseTo(move[part][axis], 8);
      }
    }),
    { seed: 1 },
  );
});

describe("realigning", () => {
  const grid = tilted(permutedGrid(centredGrid([34, 31, 30], [2, 2, 2.5]), [2, 0, 1]), [10, 0, 20]);
  const filled = (valueAt) => ({
    ...grid,
    data: emptyVolume(grid).data.map((_, voxel) => valueAt(voxelCentreMm(grid, voxel))),
  });
  const cubic = ([x, y, z]) => 1 + (x * y - z * z) / 400 + (x * x * z + y ** 3) / 8000;
  const volume = filled(cubic);

  test("is exact for a cubic, so it adds no blur", async () => {
    const check = async (move) => {
      const affine = rigidAffine(move);
      const { data } = await realign(volume, affine, 1);
      let worst = 0;
      for (let voxel = 0; voxel < data.length; voxel += 7) {
        const point = voxelCentreMm(grid, voxel);
        if (Math.hypot(...point) < 14)
          worst = Math.max(worst, Math.abs(data[voxel] - cubic(transformPoint(affine, point))));
      }
      expect(worst).toBeLessThan(1e-5);
    };
    await fc.assert(fc.asyncProperty(moves, check), { seed: 1, numRuns: 20 });
  });

  test("blanks exactly what lay outside the field of view", () => {
    const check = (move) => {
      const [affine, seen] = [rigidAffine(move), emptyVolume(grid)];
      blankUnseen(seen, affine, 0.5);
      const toIndex = composeAffines(invertAffine(grid.affine), affine);
      const isOutside = (voxel) =>
        transformPoint(toIndex, voxelCentreMm(grid, voxel)).some(
          (index, axis) => index < -0.5 || index > grid.shape[axis] - 0.5,
        );
      expect(seen.data.every((value, voxel) => Number.isNaN(value) === isOutside(voxel))).toBe(true);
    };
    fc.assert(fc.property(moves, check), { seed: 2, numRuns: 5 });
  });
});

const SMALL = { size: "small", matrix: 96, slices: 47, threads: 1 };

describe("a head", async () => {
  const study = await simulatePetStudy({ ...SMALL, seed: 7, countLevel: 0.5 });
  const still = await inMemory(study.scan);
  const follow = async (scan, options) => {
    const steadied = correctMotion(scan, { threads: 1, ...options });
    return { stored: (await inMemory(steadied.scan)).stored, ...steadied.findings() };
  };
  const moved = async (moveAt) => {
    const back = (frame) => invertAffine(rigidAffine(moveAt(frame)));
    const frames = await Promise.all(
      still.stored.map((data, frame) => (moveAt(frame) ? realign({ ...still, data }, back(frame), 1) : { data })),
    );
    return scanWith(still, { stored: frames.map(({ data }) => data) });
  };
  const errorMm = ({ frames, centreMm }, frame, move) => {
    const undo = move ? invertAffine(rigidAffine(move)) : IDENTITY;
    return displacementMm(rigidMoveAbout(composeAffines(undo, rigidAffineAbout(frames[frame], centreMm)), centreMm));
  };
  async function expectUntouched(scan) {
    const { stored, motion, warnings } = await follow(scan);
    expect([motion.hasMoved, warnings]).toEqual([false, []]);
    expect(stored.every((frame, index) => frame.every((value, voxel) => value === scan.stored[index][voxel]))).toBe(
      true,
    );
  }

  test("that lies still is left untouched", () => expectUntouched(still));

  test("is left untouched while its cerebellum and one cortex wash out and its striatum fills", async () => {
    const change = (label) => (label >= 21 ? -0.9 : label >= 15 && label <= 18 ? 3 : label < 9 && label % 2 ? -0.6 : 0);
    const { data: gain } = await smoothVolume(
      { ...still, data: Float32Array.from(study.regions.data, change) },
      [7, 7, 7],
      1,
    );
    const share = (frame) => 1 - Math.exp(-still.frameStartSeconds[frame] / 1500);
    await expectUntouched(
      mapFrames(still, (volume, frame) => ({
        ...volume,
        data: volume.data.map((value, voxel) => value * (1 + share(frame) * gain[voxel])),
      })),
    );
  });

  test("is left untouched in long early frames, and after minutes of stray counts before the bolus", async () => {
    await expectUntouched(
      regroupFrames(still, [
        [0, 1, 2],
        [3, 4, 5, 6, 7, 8],
        [9, 10, 11, 12, 13],
        ...[14, 15, 17, 20, 23].map((frame) => [frame]),
      ]),
    );
    const stray = (phase) => still.stored[0].map((_, voxel) => 1 + Math.sin(phase * voxel ** 2));
    await expectUntouched(
      scanWith(still, {
        stored: [stray(1), stray(2), ...still.stored],
        frameStartSeconds: [0, 60, ...still.frameStartSeconds.map((start) => start + 120)],
        frameDurationSeconds: [60, 60, ...still.frameDurationSeconds],
      }),
    );
  });

  test("is followed through a slow drift", async () => {
    const drift = (frame) => ({
      shiftMm: [1, -2, -3].map((mm) => (mm * still.frameStartSeconds[frame]) / 3900),
      rotationDegrees: [0, 0, 0],
    });
    const { motion } = await follow(await moved(drift));
    for (const frame of [17, 20, 23]) expect(errorMm(motion, frame, drift(frame))).toBeLessThan(0.6);
  });

  test("is followed through a jump of 2 cm and back, and only the frames between are changed", async () => {
    const jump = (frame) =>
      frame >= 18 && frame < 21 ? { shiftMm: [12, -10, 8], rotationDegrees: [-6, 4, 9] } : undefined;
    const scan = await moved(jump);
    const { motion } = await follow(scan);
    expect(motion.frames.map(({ isRealigned }) => isRealigned)).toEqual(still.stored.map((_, frame) => !!jump(frame)));
    for (const frame of [18, 20, 21]) expect(errorMm(motion, frame, jump(frame))).toBeLessThan(0.6);

    const off = await follow(scan, { isMotionCorrected: false });
    expect(off.stored[19].every((value, voxel) => value === scan.stored[19][voxel])).toBe(true);
    expect(off.warnings.join()).toMatch(/moved by up to 2\d\.\d mm.*correction is off/);
  });

  test("is not held back by the edge of zero padding", async () => {
    const step = (frame) => (frame >= 20 ? { shiftMm: [2, 0, 4], rotationDegrees: [0, 0, 0] } : undefined);
    const cut = 14 * still.shape[0] * still.shape[1];
    const { motion } = await follow(
      mapFrames(await moved(step), (volume) => ({ ...volume, data: volume.data.slice().fill(0, 0, cut) })),
    );
    expect(errorMm(motion, 22, step(22))).toBeLessThan(0.6);
  });

  test("that cannot be registered in a frame is said to be so", async () => {
    const noise = still.stored[21].map((_, voxel) => 1000 * (1 + Math.sin(voxel ** 2)));
    const { motion, warnings } = await follow(scanWith(still, { stored: still.stored.with(21, noise) }));
    expect(motion.hasMoved).toBe(false);
    expect(warnings.join()).toMatch(/could not be registered in 1 of 24 frames/);
  });
});

test("a head that moves by 5 mm and 3° in the scanner keeps its CMRglc within 5%", async () => {
  const movement = { atSeconds: 2100, shiftMm: [0, 3, -4], rotationDegrees: [3, 0, 0] };
  const study = await simulatePetStudy({ size: "small", seed: 8, movement, threads: 1 });
  const options = {
    blood: { ...study.venousBlood, unit: "Bq/mL" },
    labels: study.regions,
    glucoseMmolPerL: 5,
    threads: 1,
  };
  const found = await quantifyPet(study.scan, options);
  const { regions, motion, warnings } = found.results;
  for (const [index, { cmrglc }] of regions.entries())
    expect(Math.abs(cmrglc / study.truth.regions[index].cmrglc - 1)).toBeLessThan(0.05);
  expect(motion.frames.findIndex(({ isRealigned }) => isRealigned)).toBe(20);
  expect(warnings.join()).toMatch(/The head moved/);
  expect((await petFiles(found))["report.html"]).toMatch(/4 of 24 frames realigned/);
});
