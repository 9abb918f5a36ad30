// Dynamic scans held in memory, and ways to change them. A scan's frames are in `stored`.
import { composeAffines, scalingAffine, voxelCentreMm } from "../../dist/core/grid.js";

export function scanWith(scan, changes) {
  const changed = { ...scan, ...changes };
  changed.frames = async function* () {
    for (const frame of changed.stored) yield frame.slice();
  };
  return changed;
}

export async function inMemory(scan) {
  const stored = [];
  for await (const frame of scan.frames()) stored.push(frame);
  return scanWith(scan, { stored });
}

/** Applies a change of volumes to every frame. */
export function mapFrames(scan, change) {
  const volumes = scan.stored.map((data, frame) => change({ shape: scan.shape, affine: scan.affine, data }, frame));
  return scanWith(scan, {
    shape: volumes[0].shape,
    affine: volumes[0].affine,
    stored: volumes.map(({ data }) => data),
  });
}

/** Each group of frame numbers becomes one frame; frames in no group are dropped. */
export function regroupFrames(scan, groups) {
  const durations = groups.map((group) => group.reduce((total, frame) => total + scan.frameDurationSeconds[frame], 0));
  const stored = groups.map((group, index) => {
    const mean = new Float32Array(scan.stored[0].length);
    for (const frame of group) {
      const [values, weight] = [scan.stored[frame], scan.frameDurationSeconds[frame] / durations[index]];
      for (let voxel = 0; voxel < mean.length; voxel++) mean[voxel] += weight * values[voxel];
    }
    return mean;
  });
  const frameStartSeconds = groups.map(([first]) => scan.frameStartSeconds[first]);
  return scanWith(scan, { stored, frameStartSeconds, frameDurationSeconds: durations });
}

/** The same space with its axes stored in another order, the first of them backwards. */
export function permutedGrid({ shape, affine }, order) {
  const permutation = [0, 1, 2].map((row) => [...order.map((axis) => Number(axis === row)), 0]);
  const reversal = scalingAffine([-1, 1, 1], [shape[order[0]] - 1, 0, 0]);
  return {
    shape: order.map((axis) => shape[axis]),
    affine: composeAffines(affine, composeAffines(permutation, reversal)),
  };
}

/** Turns a grid about the patient's x, y and z, and moves it. */
export function tilted(grid, degrees, shiftMm = [0, 0, 0]) {
  const affine = degrees.reduce((current, angle, axis) => {
    const rotation = scalingAffine([1, 1, 1], [0, 0, 0]);
    const [a, b, radians] = [(axis + 1) % 3, (axis + 2) % 3, (angle * Math.PI) / 180];
    rotation[a][a] = rotation[b][b] = Math.cos(radians);
    rotation[b][a] = Math.sin(radians);
    rotation[a][b] = -Math.sin(radians);
    return composeAffines(rotation, current);
  }, grid.affine);
  return { ...grid, affine: composeAffines(scalingAffine([1, 1, 1], shiftMm), affine) };
}

export function maskPointsMm(mask) {
  const points = [];
  for (let voxel = 0; voxel < mask.data.length; voxel++) if (mask.data[voxel]) points.push(voxelCentreMm(mask, voxel));
  return points;
}

/** The paper's Q: intersection over union. */
export function overlap({ data: a }, { data: b }) {
  let [both, either] = [0, 0];
  for (let voxel = 0; voxel < a.length; voxel++) {
    if (a[voxel] && b[voxel]) both++;
    if (a[voxel] || b[voxel]) either++;
  }
  return both / either;
}
