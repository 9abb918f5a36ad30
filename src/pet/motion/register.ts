// Rigid registration across a change of contrast: a frame's edges are fitted by a free mixture of earlier ones.
import { range, sum } from "d3-array";
import {
  type Affine,
  composeAffines,
  emptyVolume,
  invertAffine,
  type Volume,
  vec3,
  voxelVolumeMl,
} from "../../core/grid.ts";
import { type RigidMove, rigidAffineAbout, rigidMoveAbout } from "../../core/rigid.ts";
import { choleskySolver } from "../../core/small-matrix.ts";
import { RADIANS_PER_DEGREE } from "../../core/units.ts";
import { blurred, edgesOf } from "./coarse.ts";
import type { HeadVoxels } from "./head-voxels.ts";
import { blankUnseen, realign } from "./realign.ts";

export interface Registration {
  /** From a place in the templates to the same part of the head in the frame. */
  move: Affine;
  /** What noise and misfit alone would give as `displacementMm`. Infinite where the frame cannot be placed. */
  errorMm: number;
  /** What the templates leave unexplained, from 0 to 1. */
  misfit: number;
  /** The frame's edges, moved back onto the templates. */
  edges: Volume;
}

const MOST_ITERATIONS = 20;
/** No head goes further in a scanner, so the search has strayed. */
const LARGEST_MOVE_MM = 50;
const CONVERGED_MM = 0.1;
/** Filtering ties together the noise of about this much image. */
const NOISE_CELL_ML = 1;
/** About the root-mean-square distance of a head's voxels from an axis through its centre. */
const LEVER_MM = 55;
/** The filters see past the end of the field from this close to it, and end planes are noisy. */
const EDGE_VOXELS = -0.5;
/** Blurred this much, edges still overlap after a move of about 3 cm. */
const SEARCH_FWHM_MM = 30;
const RIGID_COUNT = 6;

/** How far a small shift and turn take the head's voxels, as a root mean square. */
export function displacementMm({ shiftMm, rotationDegrees }: RigidMove): number {
  return Math.hypot(...shiftMm, ...rotationDegrees.map((degrees) => degrees * RADIANS_PER_DEGREE * LEVER_MM));
}

function rigidPart(values: number[]): RigidMove {
  return { shiftMm: vec3((axis) => values[axis]), rotationDegrees: vec3((axis) => values[3 + axis]) };
}

/** The lower half of Σ row·rowᵀ over the head, where a row is the change per mm and degree, then the templates, then the frame. */
function products(
  edges: Volume,
  seen: Float32Array,
  templates: Float32Array[],
  head: HeadVoxels,
): { sums: Float64Array; count: number } {
  const { data, shape } = edges;
  const [rowStep, planeStep] = [shape[0], shape[0] * shape[1]];
  const [[ax, ay, az], [bx, by, bz], [cx, cy, cz]] = invertAffine(edges.affine);
  const size = RIGID_COUNT + templates.length + 1;
  const [row, sums] = [new Float64Array(size), new Float64Array(size * size)];
  const { voxels, offsetsMm } = head;
  let count = 0;
  for (let place = 0; place < voxels.length; place++) {
    const voxel = voxels[place];
    if (Number.isNaN(seen[voxel])) continue;
    const a = (data[voxel - 1] - data[voxel + 1]) / 2;
    const b = (data[voxel - rowStep] - data[voxel + rowStep]) / 2;
    const c = (data[voxel - planeStep] - data[voxel + planeStep]) / 2;
    row[0] = a * ax + b * bx + c * cx;
    row[1] = a * ay + b * by + c * cy;
    row[2] = a * az + b * bz + c * cz;
    const x = offsetsMm[3 * place] * RADIANS_PER_DEGREE;
    const y = offsetsMm[3 * place + 1] * RADIANS_PER_DEGREE;
    const z = offsetsMm[3 * place + 2] * RADIANS_PER_DEGREE;
    row[3] = y * row[2] - z * row[1];
    row[4] = z * row[0] - x * row[2];
    row[5] = x * row[1] - y * row[0];
    for (let index = 0; index < templates.length; index++) row[RIGID_COUNT + index] = templates[index][voxel];
    row[size - 1] = data[voxel];
    for (let i = 0; i < size; i++) for (let j = 0; j <= i; j++) sums[i * size + j] += row[i] * row[j];
    count++;
  }
  return { sums, count };
}

/** Gauss-Newton steps from `start`. */
async function descend(
  frame: Volume,
  templates: Float32Array[],
  head: HeadVoxels,
  start: Affine,
): Promise<Registration> {
  let move = start;
  for (let iteration = 1; ; iteration++) {
    const edges = await edgesOf(await realign(frame, move, 1));
    const seen = emptyVolume(frame);
    blankUnseen(seen, move, EDGE_VOXELS);
    const { sums: half, count } = products(edges, seen.data, templates, head);
    const size = Math.sqrt(half.length);
    const sums = range(size).map((i) => range(size).map((j) => half[Math.max(i, j) * size + Math.min(i, j)]));
    const rightSide = sums.pop() as number[];
    const squares = rightSide.pop() as number;
    const solve = choleskySolver(sums.map((row, i) => row.slice(0, -1).with(i, row[i] * (1 + 1e-9))));
    const lost = { move: start, errorMm: Number.POSITIVE_INFINITY, misfit: 1, edges };
    if (!solve) return lost;
    const step = solve(rightSide);

    move = composeAffines(move, rigidAffineAbout(rigidPart(step), head.centreMm));
    const stepMm = displacementMm(rigidPart(step));
    if (!(displacementMm(rigidMoveAbout(move, head.centreMm)) < LARGEST_MOVE_MM)) return lost;
    if (stepMm > CONVERGED_MM && iteration < MOST_ITERATIONS) continue;
    const left = Math.max(0, squares - sum(step, (value, index) => value * rightSide[index]));
    const variance = (left / count) * Math.max(1, NOISE_CELL_ML / voxelVolumeMl(frame));
    const errors = range(RIGID_COUNT).map((index) =>
      Math.sqrt(variance * solve(step.map((_, other) => Number(other === index)))[index]),
    );
    return { move, errorMm: displacementMm(rigidPart(errors)), misfit: Math.sqrt(left / squares), edges };
  }
}

/** Searches near `start`, and then further afield if the misfit there is above `expectedMisfit`. */
export async function register(
  frame: Volume,
  templates: Float32Array[],
  head: HeadVoxels,
  start: Affine,
  expectedMisfit: number,
): Promise<Registration> {
  const near = await descend(frame, templates, head, start);
  if (near.misfit <= expectedMisfit) return near;
  const [broadFrame, ...broad] = await Promise.all(
    [frame.data, ...templates].map((data) => blurred({ ...frame, data }, SEARCH_FWHM_MM)),
  );
  const rough = await descend(
    broadFrame,
    broad.map(({ data }) => data),
    head,
    start,
  );
  const far = await descend(frame, templates, head, rough.move);
  return far.misfit < near.misfit ? far : near;
}
