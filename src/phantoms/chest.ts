// A chest with lesions that the attenuation map shows, for examples. Shapes are ellipsoids, and later ones lie on top.
import { centredGrid, emptyVolume, type Vec3, type Volume } from "../core/grid.ts";
import { type Sphere, sphereFractions } from "./sphere.ts";

interface Material {
  /** kBq/mL. */
  activity: number;
  /** 1/cm at 140 keV. */
  mu: number;
}

const ENDLESS_MM = 1e4;
const ORGANS: (Material & { name: string; centreMm: Vec3; radiiMm: Vec3 })[] = [
  { name: "body", centreMm: [0, 0, 0], radiiMm: [160, 110, ENDLESS_MM], activity: 12, mu: 0.154 },
  { name: "right lung", centreMm: [-74, 2, 30], radiiMm: [58, 76, 120], activity: 4, mu: 0.045 },
  { name: "left lung", centreMm: [76, 6, 22], radiiMm: [54, 74, 120], activity: 4, mu: 0.045 },
  { name: "heart", centreMm: [22, -36, -14], radiiMm: [50, 42, 46], activity: 20, mu: 0.16 },
  { name: "liver", centreMm: [-52, -4, -96], radiiMm: [92, 82, 62], activity: 36, mu: 0.164 },
  { name: "spine", centreMm: [0, 70, 0], radiiMm: [17, 17, ENDLESS_MM], activity: 12, mu: 0.24 },
];

export const CHEST_NODULES: (Sphere & Material)[] = [
  { centreMm: [-80, 14, 24], diameterMm: 20, activity: 150, mu: 0.156 },
  { centreMm: [84, 30, 22], diameterMm: 15, activity: 200, mu: 0.156 },
];

/** Activity in kBq/mL and µ in 1/cm, over 192 mm of the chest. */
export function chestMaps(): { activity: Volume; mu: Volume } {
  const voxelMm = 2;
  const grid = centredGrid([168, 120, 96], [voxelMm, voxelMm, voxelMm]);
  const maps = { activity: emptyVolume(grid), mu: emptyVolume(grid) };
  const fill = (index: number, share: number, { activity, mu }: Material): void => {
    maps.activity.data[index] += share * (activity - maps.activity.data[index]);
    maps.mu.data[index] += share * (mu - maps.mu.data[index]);
  };
  for (const organ of ORGANS) {
    const { centreMm, radiiMm } = organ;
    const [xs, ys, zs] = grid.shape.map((length, axis) =>
      Array.from({ length }, (_, i) => ((grid.affine[axis][3] + i * voxelMm - centreMm[axis]) / radiiMm[axis]) ** 2),
    );
    const edgeWidth = voxelMm / Math.min(...radiiMm);
    let index = 0;
    for (const z of zs) {
      for (const y of ys) {
        for (const x of xs)
          fill(index++, Math.min(1, Math.max(0, 0.5 + (1 - Math.sqrt(x + y + z)) / edgeWidth)), organ);
      }
    }
  }
  for (const nodule of CHEST_NODULES)
    sphereFractions(grid, nodule).forEach((share, index) => void fill(index, share, nodule));
  return maps;
}
