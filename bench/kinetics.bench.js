import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "d3-array";
import { randomLcg, randomNormal } from "d3-random";
import { interpolate } from "../dist/core/curve.js";
import { encodeTsv } from "../dist/formats/results-files.js";
import { fitCurve, kineticMaps, tissueCurve } from "../dist/index.js";
import { PLASMA, scanOf } from "../test/support/kinetics.js";
import { THREADS, timeCommand, withScratchFolder } from "./support.js";

// The size of kinfitr's PBR28 example: 37 frames, and blood each second for five minutes and then by hand.
const DURATIONS = [
  [8, 10],
  [5, 20],
  [4, 30],
  [4, 60],
  [4, 180],
  [12, 360],
].flatMap(([count, seconds]) => Array(count).fill(seconds));
const FRAMES = {
  frameStartSeconds: DURATIONS.map((_, frame) => DURATIONS.slice(0, frame).reduce((a, b) => a + b, 0)),
  frameDurationSeconds: DURATIONS,
};
const TIMES = [...range(301), 420, 540, 630, 900, 1200, 1500, 1800, 2400, 3000, 3600, 4200, 4800, 5400];
const INPUT = { plasma: { timesSeconds: TIMES, values: TIMES.map((time) => interpolate(PLASMA, time)) } };
const REGION_COUNT = 100;
const MAP_VOXELS = 1e6;
const KINFITR_NOTE = "kinfitr 0.9.1 was recorded at 0.19 s for one start on curves of this size; it is not run here";

function noisyCurves(count) {
  const random = randomLcg(1);
  const noise = randomNormal.source(random)(1, 0.03);
  const vary = (rate) => rate * (0.5 + random());
  return range(count).map(() => {
    const rates = { k1: vary(0.12), k2: vary(0.15), k3: vary(0.07), k4: vary(0.045) };
    return tissueCurve(rates, INPUT, FRAMES, { vb: 0.05 }).map((value) => value * noise());
  });
}

/** The mean over every curve, with the compiler's warm-up counted in. */
function secondsPerFit(curves, options) {
  const start = performance.now();
  for (const curve of curves) fitCurve(curve, INPUT, FRAMES, "2tcm", options);
  return (performance.now() - start) / 1000 / curves.length;
}

function timeFitCommand(curves) {
  return withScratchFolder((folder) => {
    const [tacs, blood] = [join(folder, "tacs.tsv"), join(folder, "blood.tsv")];
    const rows = FRAMES.frameStartSeconds.map((start, frame) => [
      start,
      start + DURATIONS[frame],
      ...curves.map((curve) => curve[frame]),
    ]);
    writeFileSync(tacs, encodeTsv(["frame_start", "frame_end", ...curves.map((_, region) => `r${region}`)], rows));
    writeFileSync(
      blood,
      encodeTsv(
        ["time", "aif"],
        TIMES.map((time, sample) => [time, INPUT.plasma.values[sample]]),
      ),
    );
    return timeCommand(["pet", "fit", tacs, "--blood", blood, "--model", "2tcm", "--out", join(folder, "out")]);
  });
}

async function timeMap(curves, model) {
  const frames = DURATIONS.map((_, frame) =>
    new Float32Array(MAP_VOXELS).map((_, voxel) => curves[voxel % curves.length][frame]),
  );
  const scan = {
    ...scanOf([]),
    ...FRAMES,
    shape: [MAP_VOXELS, 1, 1],
    async *frames() {
      yield* frames;
    },
  };
  const start = performance.now();
  await kineticMaps(scan, INPUT, model, { threads: THREADS });
  return { work: `Voxel map, ${model}, a million voxels in 37 frames`, seconds: (performance.now() - start) / 1000 };
}

export default async function benchKinetics() {
  const curves = noisyCurves(1000);
  return [
    {
      work: "Two-tissue fit, four starts, fixed delay and vB (mean of 1000)",
      seconds: secondsPerFit(curves, { vb: 0.05, delaySeconds: 0 }),
      note: KINFITR_NOTE,
    },
    { work: "Two-tissue fit, fitted delay and vB (mean of 1000)", seconds: secondsPerFit(curves, {}) },
    {
      work: `pet fit, two tissues, ${REGION_COUNT} regions, with the report`,
      ...(await timeFitCommand(curves.slice(0, REGION_COUNT))),
    },
    await timeMap(curves, "logan"),
    await timeMap(curves, "2tcm-irreversible"),
    await timeMap(curves, "2tcm"),
  ];
}
