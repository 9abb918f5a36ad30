import { addFloat, at } from "./arrays";
import { DepthMap } from "./depth-map";
import { ELECTRON_KEV, ENERGY_STEPS, FormFactors, STEPS_PER_KEV, STEPS_PER_ROOT_KEV, TRANSFER_STEPS } from "./photon";
import { Planes, planeLength } from "./planes";
import { linear, middleBin, middleRow, rotated, Scorer } from "./scorer";
import { expOfNegative } from "./vector-math";
import { DX, DY, FIRST, GROUP_BYTES, KEV, originsMm, SECOND, storeEnd, VertexStore, X, Y, Z } from "./vertices";

/** The whole part of each lane, kept between 0 and `count` − 1. Adding 2^23 leaves it in the float's low bits. */
function cellOf(position: v128, count: i32): v128 {
  const kept = f32x4.pmin(
    f32x4.splat(<f32>(count - 1)),
    f32x4.pmax(f32x4.splat(0), f32x4.sub(position, f32x4.splat(0.5))),
  );
  return v128.and(f32x4.add(kept, f32x4.splat(8388608)), i32x4.splat(0x7fffff));
}

function gather(table: usize, indices: v128): v128 {
  let values = v128.load32_zero(at(table, i32x4.extract_lane(indices, 0)));
  values = v128.load32_lane(at(table, i32x4.extract_lane(indices, 1)), values, 1);
  values = v128.load32_lane(at(table, i32x4.extract_lane(indices, 2)), values, 2);
  return v128.load32_lane(at(table, i32x4.extract_lane(indices, 3)), values, 3);
}

function transmission(exponents: usize, steps: v128, depths: v128): v128 {
  const pairs = i32x4.shl(steps, 1);
  const soft = f32x4.mul(gather(exponents, pairs), f32x4.convert_i32x4_s(v128.and(depths, i32x4.splat(0xffff))));
  const bone = f32x4.mul(gather(exponents + 4, pairs), f32x4.convert_i32x4_s(i32x4.shr_u(depths, 16)));
  const exponent = f32x4.add(soft, bone);
  return inline.always(expOfNegative(exponent));
}

function isOnPlane(planes: Planes, bin: v128, row: v128): v128 {
  const isPositive = f32x4.gt(f32x4.pmin(bin, row), f32x4.splat(0));
  return v128.and(
    isPositive,
    v128.and(f32x4.lt(bin, f32x4.splat(<f32>planes.width)), f32x4.lt(row, f32x4.splat(<f32>planes.height))),
  );
}

/** Collisions are scored in runs, so that the scattered reads of the depth map overlap. */
const RUN_GROUPS: usize = 64;

/** Writes two vectors for each group: its cells of the plane stack, or −1 off the planes, and its depths. */
function locateRun(scorer: Scorer, map: DepthMap, first: usize, located: usize): void {
  const body = scorer.body;
  const planes = scorer.planes;
  for (let index: usize = 0; index < RUN_GROUPS; index++) {
    const group = first + index * GROUP_BYTES;
    const across = rotated(v128.load(group, X), v128.load(group, Y), -map.cosine, map.sine);
    const towards = rotated(v128.load(group, X), v128.load(group, Y), map.sine, map.cosine);
    const z = v128.load(group, Z);
    const column = cellOf(linear(across, map.cellsPerMm, -map.leftMm * map.cellsPerMm), map.columns);
    const layer = cellOf(linear(towards, -map.cellsPerMm, map.frontMm * map.cellsPerMm), map.layers);
    const slice = cellOf(linear(z, body.voxelsPerMmZ, -body.cornerZ * body.voxelsPerMmZ), body.nz);
    const bin = linear(across, planes.binsPerMm, middleBin(planes));
    const row = linear(z, -planes.rowsPerMm, middleRow(planes));
    // A photon that enters a hole at a slant has its whole path tilted, about the point of emission. So the blur is that
    // of the emission's distance, wherever the photon last scattered.
    const origin = rotated(originsMm(v128.load(group, X)), originsMm(v128.load(group, Y)), map.sine, map.cosine);
    const plane = cellOf(linear(origin, -planes.planesPerMm, map.radiusMm * planes.planesPerMm + 0.5), planes.count);
    const target = flatIndex(cellOf(bin, planes.width), planes.width, cellOf(row, planes.height), planes.height, plane);
    v128.store(located + index * 32, v128.or(target, v128.not(isOnPlane(planes, bin, row))));
    v128.store(located + index * 32, flatIndex(slice, body.nz, layer, map.layers, column), 16);
  }
  for (let index: usize = 0; index < RUN_GROUPS; index++) {
    v128.store(located + index * 32, gather(map.cells, v128.load(located + index * 32, 16)), 16);
  }
}

function flatIndex(first: v128, firstCount: i32, second: v128, secondCount: i32, third: v128): v128 {
  return i32x4.add(
    first,
    i32x4.mul(i32x4.splat(firstCount), i32x4.add(second, i32x4.mul(i32x4.splat(secondCount), third))),
  );
}

/** Forced detection: the chance that each of four collisions sends a photon along the holes, and that it gets out. */
function scoreGroup(scorer: Scorer, map: DepthMap, group: usize, located: usize, stacks: usize): void {
  const one = f32x4.splat(1);
  const keV = v128.load(group, KEV);
  const cosine = rotated(v128.load(group, DX), v128.load(group, DY), map.sine, map.cosine);
  const half = f32x4.abs(linear(cosine, -0.5, 0.5));
  const kept = f32x4.div(one, linear(f32x4.mul(keV, half), 2 / ELECTRON_KEV, 1));
  const squared = f32x4.mul(cosine, cosine);
  const kleinNishina = f32x4.mul(kept, f32x4.add(one, f32x4.mul(kept, f32x4.add(kept, f32x4.sub(squared, one)))));
  const transfer = cellOf(linear(f32x4.sqrt(f32x4.mul(keV, f32x4.sqrt(half))), STEPS_PER_ROOT_KEV, 0), TRANSFER_STEPS);
  const material = i32x4.mul(v128.and(keV, i32x4.splat(3)), i32x4.splat(TRANSFER_STEPS));
  const forms = i32x4.mul(i32x4.add(material, transfer), i32x4.splat(<i32>offsetof<FormFactors>() >> 2));
  const before = cellOf(linear(keV, STEPS_PER_KEV, 0.5), ENERGY_STEPS);
  const after = cellOf(linear(f32x4.mul(keV, kept), STEPS_PER_KEV, 0.5), ENERGY_STEPS);
  const isOff = i32x4.shr_s(v128.load(located), 31);
  const targets = v128.andnot(v128.load(located), isOff);
  const depths = v128.load(located, 16);
  const exponents = scorer.exponents;
  const compton = f32x4.mul(
    f32x4.mul(v128.andnot(v128.load(group, FIRST), isOff), inline.always(transmission(exponents, after, depths))),
    f32x4.mul(kleinNishina, gather(scorer.physics.formFactors, forms)),
  );
  const coherent = f32x4.mul(
    f32x4.mul(v128.andnot(v128.load(group, SECOND), isOff), inline.always(transmission(exponents, before, depths))),
    f32x4.mul(f32x4.add(one, squared), gather(scorer.physics.formFactors + 4, forms)),
  );
  const stackLength = scorer.planes.count * planeLength(scorer.planes);
  for (let window = 0; window < scorer.windowCount; window++) {
    const efficiency = at(scorer.coreEfficiency, window * ENERGY_STEPS);
    const counts = f32x4.add(
      f32x4.mul(compton, gather(efficiency, after)),
      f32x4.mul(coherent, gather(efficiency, before)),
    );
    const stack = at(stacks, window * stackLength);
    addFloat(stack, i32x4.extract_lane(targets, 0), f32x4.extract_lane(counts, 0));
    addFloat(stack, i32x4.extract_lane(targets, 1), f32x4.extract_lane(counts, 1));
    addFloat(stack, i32x4.extract_lane(targets, 2), f32x4.extract_lane(counts, 2));
    addFloat(stack, i32x4.extract_lane(targets, 3), f32x4.extract_lane(counts, 3));
  }
}

/** Adds to one stack of planes for each window. `located` is 512 floats of scratch. */
export function scoreCollisions(
  scorer: Scorer,
  map: DepthMap,
  collisions: VertexStore,
  located: usize,
  stacks: usize,
): void {
  for (let run = collisions.pages, end = storeEnd(collisions); run < end; run += RUN_GROUPS * GROUP_BYTES) {
    locateRun(scorer, map, run, located);
    for (let index: usize = 0; index < RUN_GROUPS; index++) {
      scoreGroup(scorer, map, run + index * GROUP_BYTES, located + index * 32, stacks);
    }
  }
}
