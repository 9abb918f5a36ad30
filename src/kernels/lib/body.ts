import { floatAt } from "./arrays";
import {
  AIR,
  advance,
  aimAtRandom,
  BONE,
  coefficientsOf,
  freePath,
  LUNG,
  Photon,
  Physics,
  SOFT_TISSUE,
} from "./photon";
import { uniform } from "./random";

/** µ per mm at the photopeak, on a grid along the patient's axes with z fastest, then x. Its outer voxels are empty. */
@unmanaged
export class Body {
  mu: usize;
  nx: i32;
  ny: i32;
  /** A multiple of 4. */
  nz: i32;
  /** The outer corner of the first voxel, from the middle of the orbit. */
  cornerX: f32;
  cornerY: f32;
  cornerZ: f32;
  voxelsPerMmX: f32;
  voxelsPerMmY: f32;
  voxelsPerMmZ: f32;
  highestMu: f32;
  lungFromMu: f32;
  softFromMu: f32;
  /** Denser voxels mix soft tissue with cortical bone, whose part of µ is `boneSlope` times the excess. */
  softMu: f32;
  boneSlope: f32;
}

/** The voxels that hold activity, and the lines that they emit. */
@unmanaged
export class Source {
  count: i32;
  /** Per voxel: the centre's x, y and z, and its decays. */
  voxels: usize;
  /** Per voxel, in double precision: the share of all decays up to and including it. */
  cumulative: usize;
  /** The three edges of a voxel, as vectors. */
  edges: usize;
  lineKeV: usize;
  /** Cumulative shares, ending in 1. */
  lineShares: usize;
  /** The weight that a photon of each line starts with. */
  lineWeights: usize;
}

/** The voxel that holds this share of all decays, searching upwards from `first`. */
export function findVoxel(source: Source, share: f64, first: i32): i32 {
  let voxel = first;
  for (let stride = 1; stride > 0; ) {
    const next = voxel + stride;
    if (next < source.count && load<f64>(source.cumulative + ((<usize>(next - 1)) << 3)) < share) {
      voxel = next;
      stride <<= 1;
    } else stride >>= 1;
  }
  return voxel;
}

export function emit(source: Source, voxel: i32, photon: Photon): void {
  let position = v128.load(source.voxels + ((<usize>voxel) << 4));
  for (let edge: usize = 0; edge < 3; edge++) {
    position = f32x4.add(position, f32x4.mul(f32x4.splat(uniform() - 0.5), v128.load(source.edges + 12 * edge)));
  }
  v128.store(changetype<usize>(photon), position);
  aimAtRandom(photon);
  let line = 0;
  for (const choice = uniform(); choice > floatAt(source.lineShares, line); ) line++;
  photon.keV = floatAt(source.lineKeV, line);
  photon.weight = floatAt(source.lineWeights, line);
}

export const ESCAPED = -1;

/**
 * Woodcock tracking: moves the photon to its next collision and returns the material there, or leaves it where it is
 * and returns ESCAPED.
 */
export function flyThroughBody(physics: Physics, body: Body, photon: Photon): i32 {
  const start = f32x4(
    (photon.x - body.cornerX) * body.voxelsPerMmX,
    (photon.y - body.cornerY) * body.voxelsPerMmY,
    (photon.z - body.cornerZ) * body.voxelsPerMmZ,
    0,
  );
  const step = f32x4(photon.dx * body.voxelsPerMmX, photon.dy * body.voxelsPerMmY, photon.dz * body.voxelsPerMmZ, 0);
  const size = f32x4(<f32>body.nx, <f32>body.ny, <f32>body.nz, 1);
  const zero = f32x4.splat(0);
  // Bone's µ rises faster than soft tissue's below the photopeak and falls faster above it. Air and lung stay within
  // a few percent of soft tissue.
  const soft = coefficientsOf(physics, SOFT_TISSUE, photon.keV).attenuation;
  const bone = coefficientsOf(physics, BONE, photon.keV).attenuation;
  const majorant = body.highestMu * soft + bonePart(body, body.highestMu) * max<f32>(0, bone - soft);
  let mm: f32 = 0;
  while (true) {
    mm += freePath() / majorant;
    const at = f32x4.add(start, f32x4.mul(f32x4.splat(mm), step));
    const isBelow = f32x4.lt(at, zero);
    const isAbove = f32x4.ge(at, size);
    if (v128.any_true(v128.or(isBelow, isAbove))) {
      if (v128.any_true(v128.or(v128.and(isBelow, f32x4.le(step, zero)), v128.and(isAbove, f32x4.ge(step, zero)))))
        break;
      continue;
    }
    const index = i32x4.trunc_sat_f32x4_s(at);
    const mu = floatAt(
      body.mu,
      i32x4.extract_lane(index, 2) + body.nz * (i32x4.extract_lane(index, 0) + body.nx * i32x4.extract_lane(index, 1)),
    );
    const material = mu >= body.softFromMu ? SOFT_TISSUE : mu >= body.lungFromMu ? LUNG : AIR;
    const boneMu = bonePart(body, mu);
    const choice = uniform() * majorant - boneMu * bone;
    if (choice >= (mu - boneMu) * coefficientsOf(physics, material, photon.keV).attenuation) continue;
    advance(photon, mm);
    return choice < 0 ? BONE : material;
  }
  return ESCAPED;
}

function bonePart(body: Body, mu: f32): f32 {
  const part = (mu - body.softMu) * body.boneSlope;
  return part < 0 ? 0 : part > mu ? mu : part;
}
