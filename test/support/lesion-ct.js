import { randomNormal } from "d3-random";
import { averageOnto } from "../../dist/core/average.js";
import { centredGrid, emptyVolume, refineGrid, voxelCentreMm } from "../../dist/core/grid.js";
import { seededRandom } from "../../dist/core/random.js";
import { smoothVolume } from "../../dist/index.js";

/** A 96 mm cube of CT from `densityAt(x, y, z)` in HU, with partial volumes, a scanner's blur, noise, and air and a body wall at the front. */
export async function scanOf(densityAt, { voxelMm = [1, 1, 2], noiseHu = 15, seed = 1 } = {}) {
  const grid = centredGrid(
    voxelMm.map((size) => Math.round(96 / size)),
    voxelMm,
    [0.3, -0.2, 0.45],
  );
  const fine = emptyVolume(
    refineGrid(
      grid,
      voxelMm.map((size) => Math.ceil(size / 0.7)),
    ),
  );
  const [nx, ny, nz] = fine.shape;
  const [x, y, z] = voxelCentreMm(fine, 0);
  const [dx, dy, dz] = fine.affine.map((row, axis) => row[axis]);
  for (let k = 0, index = 0; k < nz; k++)
    for (let j = 0; j < ny; j++)
      for (let i = 0; i < nx; i++)
        fine.data[index++] = j * dy < 3 ? -1000 : j * dy < 16 ? TISSUE : densityAt(x + i * dx, y + j * dy, z + k * dz);
  const ct = await smoothVolume(averageOnto(fine, grid), [1.5, 1.5, 1.5]);
  const noise = randomNormal.source(seededRandom(seed))(0, noiseHu);
  return { ct: { ...ct, data: ct.data.map((value) => value + noise()) } };
}

const ball = (diameter) => (x, y, z) => x * x + y * y + z * z < diameter ** 2 / 4;
const ballMl = (diameter) => (Math.PI * diameter ** 3) / 6000;
const [LUNG, TISSUE, LIVER, FAT] = [-820, 40, 110, -100];
const inBall = (diameter, density, elsewhere) => {
  const holds = ball(diameter);
  return [ballMl(diameter), (x, y, z) => (holds(x, y, z) ? density : elsewhere(x, y, z))];
};
const chestWall = (from) => (x, y, z) =>
  x < from ? LUNG : (x - from - 9) ** 2 + z * z < 30 ? 700 : y > 20 ? FAT : TISSUE;
const vertebra = (x, y) => (x * x + (y - 3) ** 2 < 18 ** 2 ? 180 : x * x + (y - 3) ** 2 < 20 ** 2 ? 700 : TISSUE);

/** Each lesion's volume in mL and its scene. All are centred on the origin. */
export const LESIONS = {
  "10 mm nodule in lung": inBall(10, TISSUE, () => LUNG),
  "18 mm nodule in lung": inBall(18, TISSUE, () => LUNG),
  "oblique 30 × 20 × 16 mm nodule": [
    (Math.PI * 30 * 20 * 16) / 6000,
    (x, y, z) => ((x + z) ** 2 / 450 + (y * y) / 100 + (x - z) ** 2 / 128 < 1 ? TISSUE : LUNG),
  ],
  "nodule on a vessel": inBall(16, TISSUE, (x, y, z) => ((x - y) ** 2 / 2 + (z - 2) ** 2 < 2.5 ** 2 ? TISSUE : LUNG)),
  "nodule on the chest wall": inBall(20, TISSUE, chestWall(6)),
  "nodule a third inside the diaphragm": inBall(22, TISSUE, (x, y, z) =>
    x * x + y * y + (z + 74) ** 2 < 4900 ? 55 : LUNG,
  ),
  "hypodense lesion in liver": inBall(22, LIVER - 50, () => LIVER),
  "hyperdense lesion in liver": inBall(16, LIVER + 60, () => LIVER),
  "node in fat, against muscle": inBall(14, TISSUE, (x) => (x > 6 ? 55 : FAT)),
  "sclerotic lesion in a vertebra": inBall(14, 750, vertebra),
  "lytic lesion in a vertebra": inBall(16, TISSUE, vertebra),
};

/** Scenes with nothing to outline at the origin. */
export const NO_LESIONS = {
  "uniform liver": () => LIVER,
  "a lesion 10 HU from its organ": inBall(20, LIVER - 10, () => LIVER)[1],
  "the aorta": (x, y) => (x * x + y * y < 121 ? 200 : FAT),
  "a rib": (x, y, z) => ((Math.hypot(x, y - 50) - 50) ** 2 / 25 + (z * z) / 49 < 1 ? 600 : TISSUE),
  "a vertebra": vertebra,
  "the chest wall": (x) => (Math.abs(x) < 8 ? TISSUE : LUNG),
  "the tip of an organ": (x, y, z) => (Math.hypot(x, y) < 0.6 * (z + 18) ? LIVER : FAT),
  "the dome of the liver": (x, y, z) => (x * x + y * y + (z + 50) ** 2 < 3600 ? LIVER : LUNG),
};
