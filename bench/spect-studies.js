// The SPECT studies that the command and the page are both timed on.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { cross } from "d3-array";
import { seededRandom } from "../dist/core/random.js";
import { centredGrid, encodeNifti } from "../dist/index.js";
import { forVoxelsNear } from "../dist/phantoms/sphere.js";
import { torsoBody, torsoSpheres } from "../dist/phantoms/torso.js";
import { THREADS, timeCommand } from "./support.js";

export const SIZES = [
  { bins: 64, rows: 64, views: 60, pixelMm: 8 },
  { bins: 101, rows: 93, views: 77, pixelMm: 4.8 },
  { bins: 128, rows: 128, views: 240, pixelMm: 4 },
  { bins: 256, rows: 256, views: 120, pixelMm: 2 },
];
export const sphereOption = ({ centreMm, diameterMm }) => `--sphere=${centreMm},${diameterMm}`;

export function simulate(folder, { bins, rows, views, pixelMm }) {
  const sizes = ["--bins", bins, "--rows", rows, "--views", views, "--pixel-mm", pixelMm];
  timeCommand(["simulate", "spect", "--out", folder, "--seed", 3, ...sizes], 1);
  return [join(folder, "counts.hs"), "--camera", join(folder, "camera.json"), "--threads", THREADS];
}

/** A noisy CT of the torso and its 20 labels, as large as a scanner writes them. */
export function writeLargeMaps(folder) {
  const grid = centredGrid([512, 512, 400], [0.98, 0.98, 1.25]);
  const random = seededRandom(1);
  const ct = new Int16Array(torsoBody(grid).data.map((inside) => 1000 * (inside - 1) + 60 * (random() - 0.5)));
  const labels = new Uint8Array(ct.length);
  for (const [order, sphere] of torsoSpheres().entries()) {
    forVoxelsNear(grid, sphere, (index, x, y, z) => {
      if (2 * Math.hypot(x, y, z) < sphere.diameterMm) labels[index] = order + 1;
    });
  }
  writeFileSync(join(folder, "ct.nii"), encodeNifti({ ...grid, data: ct }));
  writeFileSync(join(folder, "large-labels.nii"), encodeNifti({ ...grid, data: labels }));
}

/** Most of these hold no lesion, which is the slowest case: their shifts take long to settle. */
export const FIFTY_SPHERES = cross([-120, -60, 0, 60, 120], [-40, 40], [-150, -75, 0, 75, 150], (...centreMm) => ({
  centreMm,
  diameterMm: 16,
}));
