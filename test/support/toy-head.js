// A head of an ellipsoid and straight tubes, blurred and with Gaussian noise. It shares nothing with the simulator.
import { randomNormal } from "d3-random";
import { interpolate, mapCurve } from "../../dist/core/curve.js";
import { emptyVolume, voxelCentreMm } from "../../dist/core/grid.js";
import { seededRandom } from "../../dist/core/random.js";
import { centredGrid, smoothVolume } from "../../dist/index.js";
import { tissueCurve } from "../../dist/pet/kinetics/compartments.js";
import { frameMeans } from "../../dist/pet/kinetics/input-curve.js";
import { FRAMES, PLASMA } from "./kinetics.js";
import { scanWith } from "./pet-scans.js";

export const GRID = centredGrid([48, 56, 44], [3, 3, 3]);
const BRAIN = { k1: 0.1, k2: 0.25, k3: 0.1 };
export const TRUE_KI = (BRAIN.k1 * BRAIN.k3) / (BRAIN.k2 + BRAIN.k3);
export const WHOLE_BLOOD = { ...PLASMA, values: PLASMA.values.map((value) => (500 * value) / 1.1) };
export const INPUT = { ...PLASMA, values: PLASMA.values.map((value) => 500 * value) };
export const samplesAt = (minutes, curve = WHOLE_BLOOD) => ({
  timesSeconds: minutes.map((time) => 60 * time),
  values: minutes.map((time) => interpolate(curve, 60 * time)),
});
export const VENOUS_BLOOD = { unit: "Bq/mL", wholeBlood: samplesAt([15, 25, 40, 58]) };

function volumeOf(test) {
  const volume = emptyVolume(GRID);
  volume.data = volume.data.map((_, voxel) => test(...voxelCentreMm(GRID, voxel)));
  return volume;
}

const inEllipsoid = (x, y, z, scale) => Math.hypot(x / 56, y / 68, (z - 18) / 42) < scale;
const inJugular = (x, y, z) => z < -20 && Math.hypot(Math.abs(x) - 33, y - 3) < 5.5;
const inSinus = (x, y, z) => z > -10 && z < 50 && Math.hypot(x, y - 63) < 6;
const inCarotid = (x, y, z) => z < -18 && Math.hypot(Math.abs(x) - 21, y + 6) < 3.5;
export const CAROTIDS = volumeOf(inCarotid);
export const VEINS = volumeOf((...point) => inJugular(...point) || inSinus(...point));
/** Two halves of the brain, far enough inside it for blur not to matter. */
export const LABELS = volumeOf((x, y, z) => (inEllipsoid(x, y, z, 0.6) ? 1 + (x > 0) : 0));

export async function toyHead(options = {}) {
  const { carotids = CAROTIDS, veins = VEINS, veinDelaySeconds = 6, delaySeconds = 0, input = INPUT } = options;
  const wholeBlood = mapCurve(input, (value) => value / 1.1);
  const blood = (delay) =>
    tissueCurve({ k1: 0, k2: 1 }, { plasma: wholeBlood }, FRAMES, { vb: 1, delaySeconds: delay, sampling: "mean" });
  const tissue = (rates) =>
    tissueCurve(rates, { plasma: input }, FRAMES, { delaySeconds, vb: 0.02, sampling: "mean" }).map(
      (value) => value / 0.98,
    );
  const brain = volumeOf((x, y, z) => inEllipsoid(x, y, z, 1));
  const neck = volumeOf((x, y, z) => z < 18 && Math.hypot(x / 56, y / 62) < 1 && !inEllipsoid(x, y, z, 1));
  const withoutVessels = ({ data }) => ({
    ...GRID,
    data: data.map((value, i) => value * (1 - carotids.data[i]) * (1 - veins.data[i])),
  });
  const parts = [
    [withoutVessels(brain), tissue(BRAIN)],
    [withoutVessels(neck), tissue({ k1: 0.04, k2: 0.2, k3: 0.05 })],
    [carotids, blood(delaySeconds)],
    [veins, blood(delaySeconds + veinDelaySeconds)],
  ];
  const normal = randomNormal.source(seededRandom(1))();
  const stored = FRAMES.frameDurationSeconds.map((seconds, frame) => {
    const deviation = 20 * Math.sqrt(parts[0][1][frame] / seconds);
    return emptyVolume(GRID).data.map(() => deviation * normal());
  });
  for (const [shape, curve] of parts) {
    const { data } = await smoothVolume(shape, [6, 6, 6], 1);
    for (const [frame, values] of stored.entries()) {
      for (let voxel = 0; voxel < data.length; voxel++) values[voxel] += curve[frame] * data[voxel];
    }
  }
  const facts = { tracer: "FDG", radionuclide: "F18", isDecayCorrected: true, decayReferenceSeconds: 0, warnings: [] };
  return scanWith({ ...GRID, ...FRAMES, ...facts }, { stored });
}

export const TRUE_FRAME_MEANS = frameMeans(INPUT, FRAMES);
