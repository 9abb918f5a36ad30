import { cumsum, sum } from "d3-array";
import type { SharedInts, Workspace } from "../../compute/workspace.ts";
import { averageOnto } from "../../core/average.ts";
import { InputError } from "../../core/errors.ts";
import {
  affineFromAxes,
  type Box,
  boundsMm,
  type Grid,
  subGrid,
  transformPoint,
  type Vec3,
  type Volume,
  vec3,
  voxelSizeMm,
} from "../../core/grid.ts";
import { wholeVectors } from "../layout.ts";
import type { EmissionLine } from "./emission-lines.ts";
import { totalPerMm } from "./materials.ts";

/** Densities relative to soft tissue. */
const DENSITY = { lungFrom: 0.05, softFrom: 0.6, boneFrom: 1.06 };

export interface Body {
  /** A `Body` record. */
  record: SharedInts;
  /** The most cells that one view's depth map can need, and how many of them lie along z. */
  depthCells: number;
  slices: number;
  /** How far the body reaches from the axis. */
  reachMm: number;
}

/** The smallest box that holds every voxel with any attenuation. */
function occupiedBox({ shape, data }: Volume): Box {
  const [low, high] = [[...shape], [0, 0, 0]];
  for (let k = 0, line = 0; k < shape[2]; k++) {
    for (let j = 0; j < shape[1]; j++, line += shape[0]) {
      let [first, last] = [0, shape[0] - 1];
      while (first <= last && !(data[line + first] > 0)) first++;
      if (first > last) continue;
      while (!(data[line + last] > 0)) last--;
      for (const [axis, index] of [first, j, k].entries()) low[axis] = Math.min(low[axis], index);
      for (const [axis, index] of [last, j, k].entries()) high[axis] = Math.max(high[axis], index);
    }
  }
  return {
    start: vec3((axis) => Math.min(low[axis], high[axis])),
    shape: vec3((axis) => Math.max(1, high[axis] - low[axis] + 1)),
  };
}

/** Along the patient's axes with z fastest, then x, and an empty border. It shares its faces with an upright map. */
function transportGrid(mu: Volume, finestVoxelMm: number): Grid {
  const { lowMm, highMm } = boundsMm(subGrid(mu, occupiedBox(mu)));
  const [x, y, z] = vec3((axis) => {
    const voxelMm = Math.hypot(...mu.affine[axis].slice(0, 3));
    return voxelMm * Math.ceil(finestVoxelMm / voxelMm);
  });
  const stepsMm = [x, y, z];
  const [nx, ny, nz] = vec3((axis) => Math.ceil((highMm[axis] - lowMm[axis]) / stepsMm[axis] - 0.01) + 2);
  const originMm = vec3((axis) => lowMm[axis] - stepsMm[axis] / 2);
  return {
    shape: [wholeVectors(nz), nx, ny],
    affine: affineFromAxes(
      [
        [0, 0, z],
        [x, 0, 0],
        [0, y, 0],
      ],
      originMm,
    ),
  };
}

/** `muPerCm` is at the photopeak. Positions count from `centreMm`. */
export function createBody(
  workspace: Workspace,
  muPerCm: Volume,
  photopeakKeV: number,
  centreMm: Vec3,
  finestVoxelMm: number,
): Body {
  const grid = transportGrid(muPerCm, finestVoxelMm);
  const mu = workspace.floats(averageOnto(muPerCm, grid, (perCm) => (perCm > 0 ? perCm / 10 : 0)).data);
  const [nz, nx, ny] = grid.shape;
  const [zMm, xMm, yMm] = voxelSizeMm(grid);
  const { lowMm, highMm } = boundsMm(grid);
  const [softTissue, bone] = [totalPerMm("softTissue", photopeakKeV), totalPerMm("bone", photopeakKeV)];
  const softMu = DENSITY.boneFrom * softTissue;
  // Woodcock tracking needs some majorant even in a vacuum.
  let highestMu = 1e-9;
  for (let index = 0; index < mu.length; index++) if (mu[index] > highestMu) highestMu = mu[index];
  const record = workspace.records("Body", {
    mu,
    nx,
    ny,
    nz,
    cornerX: lowMm[0] - centreMm[0],
    cornerY: lowMm[1] - centreMm[1],
    cornerZ: lowMm[2] - centreMm[2],
    voxelsPerMmX: 1 / xMm,
    voxelsPerMmY: 1 / yMm,
    voxelsPerMmZ: 1 / zMm,
    highestMu,
    lungFromMu: DENSITY.lungFrom * softTissue,
    softFromMu: DENSITY.softFrom * softTissue,
    softMu,
    boneSlope: bone / (bone - softMu),
  });
  const side = Math.ceil(Math.hypot(nx * xMm, ny * yMm) / Math.min(xMm, yMm)) + 1;
  const reachMm = Math.hypot(
    ...[0, 1].map((axis) => Math.max(highMm[axis] - centreMm[axis], centreMm[axis] - lowMm[axis])),
  );
  return { record, depthCells: side * side * nz, slices: nz, reachMm };
}

export interface Source {
  /** A `Source` record. */
  record: SharedInts;
  /** The photons, in the lines that a window can count, that all histories together stand for at unit weight. */
  photons: number;
  /** The variance of a position within a voxel along a horizontal axis, and along z. */
  spreadMm2: [number, number];
}

/** Each voxel of `decays` emits evenly from its whole volume. A line with a weight is drawn that much less often. */
export function createSource(
  workspace: Workspace,
  decays: Volume,
  lines: EmissionLine[],
  centreMm: Vec3,
  lineWeights: number[] = lines.map(() => 1),
): Source {
  const { shape, affine, data } = decays;
  let [count, total] = [0, 0];
  for (let index = 0; index < data.length; index++) {
    if (!(data[index] >= 0 && data[index] < Infinity))
      throw new InputError("Activity must be finite and not negative.");
    if (data[index] > 0) count++;
    total += data[index];
  }
  const voxels = workspace.floats(4 * count);
  const { buffer, byteOffset } = workspace.bytes(8 * count);
  const cumulative = new Float64Array(buffer, byteOffset, count);
  const edges = [0, 1, 2].map((axis) => vec3((row) => affine[row][axis]));
  // The third axis goes fastest. It is nearly always z, along which the kernels' own arrays run.
  const sliceLength = shape[0] * shape[1];
  for (let position = 0, voxel = 0, running = 0; position < sliceLength; position++) {
    const startMm = transformPoint(affine, [position % shape[0], Math.floor(position / shape[0]), 0]);
    for (let k = 0; k < shape[2]; k++) {
      const value = data[position + k * sliceLength];
      if (value === 0) continue;
      for (let axis = 0; axis < 3; axis++)
        voxels[4 * voxel + axis] = startMm[axis] + k * edges[2][axis] - centreMm[axis];
      voxels[4 * voxel + 3] = value;
      running += value;
      cumulative[voxel++] = running / total;
    }
  }
  const drawn = lines.map((line, index) => line[1] / lineWeights[index]);
  const perDecay = sum(drawn);
  const record = workspace.records("Source", {
    count,
    voxels,
    cumulative,
    edges: workspace.floats(edges.flat()),
    lineKeV: workspace.floats(lines.map(([keV]) => keV)),
    lineShares: workspace.floats(cumsum(drawn, (share) => share / perDecay).fill(1, -1)),
    lineWeights: workspace.floats(lineWeights),
  });
  const spread = (axis: number): number => sum(edges, (edge) => edge[axis] ** 2) / 12;
  return { record, photons: total * perDecay, spreadMm2: [(spread(0) + spread(1)) / 2, spread(2)] };
}
