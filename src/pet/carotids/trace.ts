// Follows each carotid along the ridge of a map of arterial blood, across the gaps that noise leaves in it.
import { median, min, range } from "d3-array";
import FlatQueue from "flatqueue";
import { highestIndex } from "../../core/arrays.ts";
import { distanceMm, transformPoint, type Vec3, type Volume, vec3, voxelCentreMm } from "../../core/grid.ts";
import { stamp } from "./surroundings.ts";
import { lineLengthMm, resampleLine } from "./tube.ts";

/** As shares of the level on a vessel's axis: a path gains above `gain`, and cannot pass below `floor`. */
const LEVEL = { gain: 0.55, floor: 0.15 };
/** The brightest voxel overstates the level on the axis. */
const LEVEL_OVER_SEED = 0.75;
/** A carotid climbs, though its siphon may dip this much in a tilted head. */
const MOST_DIP_MM = 9;
/** A route is given up once it has gained this much less than the best, which allows a gap of 25 mm or more. */
const MOST_LOSS_MM = 10;
const LEAST_LENGTH_MM = 15;
/** A carotid's axis stands this many standard deviations above the noise. */
const LEAST_DEVIATIONS = 3;
/** The second carotid has at least this share of the first one's level. */
const LEAST_SECOND_LEVEL = 0.45;
const CLEARANCE_MM = 11;
/** The lowest slices are the noisiest, and a route strays in them, so the line runs straight down for this last part. */
const FOOT_MM = 7;
const MOST_SEEDS = 5;
const NODE_SPACING_MM = 3;

interface Start {
  voxel: number;
  /** The value on the vessel's axis. */
  level: number;
}

/** A vessel, from just above its lower end. */
interface Candidate extends Start {
  lowestMm: number;
  route: number[];
}

const OFFSETS = range(27)
  .filter((index) => index !== 13)
  .map((index) => vec3((axis) => (Math.floor(index / 3 ** axis) % 3) - 1));

/** To one of a voxel's 26 neighbours. */
interface Step extends Record<"x" | "y" | "z" | "lengthMm" | "riseMm", number> {}

/** The cheapest way so far to a voxel. */
interface Reach extends Record<"start" | "cost" | "gain" | "dipMm" | "from", number> {
  isSettled: boolean;
}

/** Offers each neighbour of a settled voxel the way through it. */
function advance(
  { shape, data }: Volume,
  steps: Step[],
  reached: Map<number, Reach>,
  front: FlatQueue<number>,
  voxel: number,
  level: number,
): void {
  const here = reached.get(voxel) as Reach;
  const nx = shape[0] | 0;
  const ny = shape[1] | 0;
  const i = voxel % nx;
  const j = ((voxel / nx) | 0) % ny;
  const k = (voxel / (nx * ny)) | 0;
  for (let index = 0; index < steps.length; index++) {
    const { x, y, z, lengthMm, riseMm } = steps[index];
    if (i + x < 0 || j + y < 0 || k + z < 0 || i + x >= nx || j + y >= ny || k + z >= shape[2]) continue;
    const next = (voxel + x + nx * (y + ny * z)) | 0;
    const share = data[next] / level;
    const dipMm = Math.max(0, here.dipMm - riseMm);
    if (share < LEVEL.floor || dipMm > MOST_DIP_MM) continue;
    const cost = here.cost + lengthMm / (share * share * share);
    if (cost >= (reached.get(next)?.cost ?? Number.POSITIVE_INFINITY)) continue;
    const gain = here.gain + lengthMm * (Math.min(share, 1) - LEVEL.gain);
    reached.set(next, { start: here.start, cost, gain, dipMm, from: voxel, isSettled: false });
    front.push(next, cost);
  }
}

/**
 * For each start, of the brightest routes from it, the one that gains most. A voxel belongs to the start that reaches
 * it most cheaply, which keeps one carotid out of the other. `climb` is 1 for upwards and −1 for downwards.
 */
function bestRoutes(map: Volume, starts: Start[], climb: number): number[][] {
  const { affine } = map;
  const originMm = transformPoint(affine, [0, 0, 0]);
  const steps = OFFSETS.map((offset) => {
    const toMm = transformPoint(affine, offset);
    return {
      x: offset[0],
      y: offset[1],
      z: offset[2],
      lengthMm: distanceMm(originMm, toMm),
      riseMm: climb * (toMm[2] - originMm[2]),
    };
  });
  const reached = new Map<number, Reach>(
    starts.map(({ voxel }, start) => [voxel, { start, cost: 0, gain: 0, dipMm: 0, from: -1, isSettled: false }]),
  );
  const front = new FlatQueue<number>();
  for (const { voxel } of starts) front.push(voxel, 0);
  const ends = starts.map(({ voxel }) => ({ voxel, gain: 0 }));
  for (let voxel = front.pop(); voxel !== undefined; voxel = front.pop()) {
    const here = reached.get(voxel);
    if (!here || here.isSettled) continue;
    here.isSettled = true;
    const { start } = here;
    if (here.gain > ends[start].gain) ends[start] = { voxel, gain: here.gain };
    if (here.gain < ends[start].gain - MOST_LOSS_MM) continue;
    advance(map, steps, reached, front, voxel, starts[start].level);
  }
  return ends.map((end) => {
    const route = [];
    for (let voxel = end.voxel; voxel >= 0; voxel = reached.get(voxel)?.from ?? -1) route.push(voxel);
    return route.reverse();
  });
}

function candidateAt(map: Volume, seed: number): Candidate {
  const heightOf = (voxel: number): number => voxelCentreMm(map, voxel)[2];
  const through = (start: Start): Candidate => {
    const [down] = bestRoutes(map, [start], -1);
    const lowestMm = min(down, heightOf) ?? 0;
    const voxel = down.find((each) => heightOf(each) <= lowestMm + FOOT_MM) ?? seed;
    const [route] = bestRoutes(map, [{ ...start, voxel }], 1);
    return { voxel, lowestMm, route, level: median(route, (each) => map.data[each]) ?? 0 };
  };
  const { route, level } = through({ voxel: seed, level: LEVEL_OVER_SEED * map.data[seed] });
  return through({ voxel: route[route.length >> 2], level });
}

/** Takes out the steps between voxels. The ends stay. */
function smoothLine(line: Vec3[]): Vec3[] {
  const smooth = line.map((point, index) =>
    index === 0 || index === line.length - 1
      ? point
      : vec3((axis) => (line[index - 1][axis] + point[axis] + line[index + 1][axis]) / 3),
  );
  return resampleLine(smooth, NODE_SPACING_MM);
}

/** The centre lines of up to two carotids. `arterial` is zero wherever none can be. */
export function traceCarotids(arterial: Volume, noise: number): Vec3[][] {
  const unclaimed = { ...arterial, data: arterial.data.slice() };
  const lineOf = (route: number[]): Vec3[] => route.map((voxel) => voxelCentreMm(arterial, voxel));
  const found: Candidate[] = [];
  for (let attempt = 0; attempt < MOST_SEEDS; attempt++) {
    const { data } = unclaimed;
    const seed = highestIndex(data);
    const least = Math.max(LEAST_DEVIATIONS * noise, LEAST_SECOND_LEVEL * (found[0]?.level ?? 0));
    if (!(data[seed] > least)) break;
    const candidate = candidateAt(unclaimed, seed);
    if (candidate.level > least && lineLengthMm(lineOf(candidate.route)) > LEAST_LENGTH_MM) found.push(candidate);
    stamp(data, arterial, [seed, ...candidate.route], [CLEARANCE_MM, CLEARANCE_MM, CLEARANCE_MM], 0);
  }
  // The basilar artery may be as bright as a thin carotid, but is shorter.
  const bloodIn = ({ level, route }: Candidate): number => level * lineLengthMm(lineOf(route));
  const carotids = found.sort((a, b) => bloodIn(b) - bloodIn(a)).slice(0, 2);
  return bestRoutes(arterial, carotids, 1).map((route, side) => {
    const line = lineOf(route);
    return smoothLine([[line[0][0], line[0][1], carotids[side].lowestMm - NODE_SPACING_MM], ...line]);
  });
}
