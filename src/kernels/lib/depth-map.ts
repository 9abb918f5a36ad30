import { at, clearFloats } from "./arrays";
import { Body } from "./body";

/** Optical depths are stored as 16-bit integers, in these units. */
export const DEPTH_UNIT: f32 = 1.0 / 2048;

/**
 * The optical depth at the photopeak from each point to one view's detector: soft tissue's in the low half of a word
 * and bone's in the high half. z is fastest, then the distance from the detector, then the bin direction.
 */
@unmanaged
export class DepthMap {
  sine: f32;
  cosine: f32;
  radiusMm: f32;
  cellsPerMm: f32;
  /** Where the first cell starts, across the detector and towards it. */
  leftMm: f32;
  frontMm: f32;
  columns: i32;
  layers: i32;
  cells: usize;
  /** 2·nz floats. */
  running: usize;
}

function coverBody(map: DepthMap, body: Body): void {
  const halfX = <f32>body.nx / body.voxelsPerMmX / 2;
  const halfY = <f32>body.ny / body.voxelsPerMmY / 2;
  const x = body.cornerX + halfX;
  const y = body.cornerY + halfY;
  map.cellsPerMm = max(body.voxelsPerMmX, body.voxelsPerMmY);
  map.columns = <i32>ceil<f32>(2 * (abs(map.cosine) * halfX + abs(map.sine) * halfY) * map.cellsPerMm - 0.01);
  map.layers = <i32>ceil<f32>(2 * (abs(map.sine) * halfX + abs(map.cosine) * halfY) * map.cellsPerMm - 0.01);
  map.leftMm = y * map.sine - x * map.cosine - <f32>map.columns / map.cellsPerMm / 2;
  map.frontMm = x * map.sine + y * map.cosine + <f32>map.layers / map.cellsPerMm / 2;
}

function packDepths(soft: v128, bone: v128): v128 {
  // Adding 2^23 leaves the rounded value in a float's low bits.
  const magic = f32x4.splat(8388608);
  const most = f32x4.splat(65535);
  const low = v128.and(f32x4.add(f32x4.pmin(soft, most), magic), i32x4.splat(0xffff));
  return v128.or(low, i32x4.shl(f32x4.add(f32x4.pmin(bone, most), magic), 16));
}

/** Adds the body at (x, y), in voxels from the first centre, to the running depths; stores those at the cell's middle. */
function crossCell(map: DepthMap, body: Body, x: f32, y: f32, cell: usize): void {
  const bytes = (<usize>body.nz) << 2;
  const running = map.running;
  const isInside = x >= 0 && y >= 0 && x < <f32>(body.nx - 1) && y < <f32>(body.ny - 1);
  if (!isInside) {
    for (let z: usize = 0; z < bytes; z += 16) {
      v128.store(cell + z, packDepths(v128.load(running + 2 * z), v128.load(running + 2 * z, 16)));
    }
    return;
  }
  const near = at(body.mu, body.nz * (<i32>x + body.nx * <i32>y));
  const far = at(near, body.nz * body.nx);
  const alongX = f32x4.splat(x - floor(x));
  const alongY = f32x4.splat(y - floor(y));
  const halfCell = f32x4.splat(0.5 / map.cellsPerMm / DEPTH_UNIT);
  const softMu = f32x4.splat(body.softMu);
  const boneSlope = f32x4.splat(body.boneSlope);
  for (let z: usize = 0; z < bytes; z += 16) {
    const mu = mix(
      mix(v128.load(near + z), v128.load(near + bytes + z), alongX),
      mix(v128.load(far + z), v128.load(far + bytes + z), alongX),
      alongY,
    );
    const boneMu = f32x4.pmin(mu, f32x4.pmax(f32x4.splat(0), f32x4.mul(f32x4.sub(mu, softMu), boneSlope)));
    const softStep = f32x4.mul(f32x4.sub(mu, boneMu), halfCell);
    const boneStep = f32x4.mul(boneMu, halfCell);
    const soft = f32x4.add(v128.load(running + 2 * z), softStep);
    const bone = f32x4.add(v128.load(running + 2 * z, 16), boneStep);
    v128.store(cell + z, packDepths(soft, bone));
    v128.store(running + 2 * z, f32x4.add(soft, softStep));
    v128.store(running + 2 * z, f32x4.add(bone, boneStep), 16);
  }
}

export function mix(from: v128, to: v128, share: v128): v128 {
  return f32x4.add(from, f32x4.mul(share, f32x4.sub(to, from)));
}

/** `sine`, `cosine`, `cells` and `running` must be set. */
export function fillDepthMap(map: DepthMap, body: Body): void {
  coverBody(map, body);
  for (let column = 0; column < map.columns; column++) {
    clearFloats(map.running, 2 * body.nz);
    const across = map.leftMm + (<f32>column + 0.5) / map.cellsPerMm;
    for (let layer = 0; layer < map.layers; layer++) {
      const towards = map.frontMm - (<f32>layer + 0.5) / map.cellsPerMm;
      const x = (towards * map.sine - across * map.cosine - body.cornerX) * body.voxelsPerMmX - 0.5;
      const y = (towards * map.cosine + across * map.sine - body.cornerY) * body.voxelsPerMmY - 0.5;
      crossCell(map, body, x, y, at(map.cells, body.nz * (layer + map.layers * column)));
    }
  }
}

/** The soft-tissue and bone depths at any point, interpolated, in the first two lanes and in DEPTH_UNIT. */
export function depthsAt(map: DepthMap, body: Body, across: f32, towards: f32, z: f32): v128 {
  const last = f32x4(<f32>map.columns, <f32>map.layers, <f32>body.nz, 0);
  const cells = f32x4(
    (across - map.leftMm) * map.cellsPerMm,
    (map.frontMm - towards) * map.cellsPerMm,
    (z - body.cornerZ) * body.voxelsPerMmZ,
    0,
  );
  const position = f32x4.pmax(
    f32x4.splat(0),
    f32x4.pmin(f32x4.sub(cells, f32x4.splat(0.5)), f32x4.sub(last, f32x4.splat(1.001))),
  );
  const index = i32x4.trunc_sat_f32x4_s(position);
  const share = f32x4.sub(position, f32x4.convert_i32x4_s(index));
  const left = at(
    map.cells,
    i32x4.extract_lane(index, 2) + body.nz * (i32x4.extract_lane(index, 1) + map.layers * i32x4.extract_lane(index, 0)),
  );
  const right = at(left, body.nz * map.layers);
  const back = f32x4.shuffle(share, share, 1, 1, 1, 1);
  const pairs = mix(
    mix(depthPair(left), depthPair(at(left, body.nz)), back),
    mix(depthPair(right), depthPair(at(right, body.nz)), back),
    f32x4.shuffle(share, share, 0, 0, 0, 0),
  );
  return mix(pairs, f32x4.shuffle(pairs, pairs, 2, 3, 2, 3), f32x4.shuffle(share, share, 2, 2, 2, 2));
}

/** Both depths of two cells that are neighbours in z. */
function depthPair(cell: usize): v128 {
  return f32x4.convert_i32x4_s(v128.load16x4_u(cell));
}
