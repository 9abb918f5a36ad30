import { centredGrid, emptyVolume, voxelCentreMm } from "../../dist/core/grid.js";
import { simulateSpect } from "../../dist/index.js";
import { sphereFractions } from "../../dist/phantoms/sphere.js";

// The voxels of the projection itself: resampling would blur the spheres.
const GRID = centredGrid([104, 84, 52], [2.25, 2.25, 2.25]);
export const SPHERES = [
  { centreMm: [52, 11, 4], diameterMm: 20 },
  { centreMm: [-49, -21, -8], diameterMm: 18 },
];
export const LESION_KBQ_PER_ML = 100;

/**
 * An elliptical body at 10 kBq/mL, with a lung on its right, and a hot sphere in the soft tissue and in the lung. It is
 * projected on a finer grid than the fit uses.
 */
export function simulateSmallTorso(spheres = SPHERES, options = {}) {
  const [activity, mu] = [emptyVolume(GRID), emptyVolume(GRID)];
  for (let index = 0; index < mu.data.length; index++) {
    const [x, y, z] = voxelCentreMm(GRID, index);
    const isLung = Math.hypot((x + 50) / 36, (y + 12) / 44, z / 50) < 1;
    if (Math.hypot(x / 110, y / 85) < 1) [activity.data[index], mu.data[index]] = isLung ? [3, 0.045] : [10, 0.154];
  }
  for (const sphere of spheres) {
    for (const [index, fraction] of sphereFractions(GRID, sphere).entries()) {
      activity.data[index] += fraction * (LESION_KBQ_PER_ML - activity.data[index]);
      mu.data[index] += fraction * (0.154 - mu.data[index]);
    }
  }
  const acquisition = { bins: 56, rows: 32, pixelMm: 4.5, views: 60, totalCounts: 8e6, refinement: 2 };
  return simulateSpect({ maps: { activity, mu }, ...acquisition, ...options });
}

export const studyOf = ({ noisefree, camera, mu }, changes) => ({
  scan: noisefree,
  camera,
  attenuation: { mu },
  ...changes,
});
