import {
  advance,
  coefficientsOf,
  collide,
  freePath,
  GLASS,
  LEAD,
  LOWEST_KEV,
  Photon,
  Physics,
  SODIUM_IODIDE,
} from "./photon";
import { uniform } from "./random";

/**
 * A camera head in its own frame: z runs from the collimator's face into the crystal. The layers have no edges.
 * With `gaussianSlope` above 0 there is no lead: photons pass with a Gaussian probability of their slope, and are
 * placed where they would be at `lengthMm`.
 */
@unmanaged
export class Head {
  lengthMm: f32;
  holeMm: f32;
  pitchMm: f32;
  gaussianSlope: f32;
  crystalMm: f32;
  backingMm: f32;
}

export const ROOT_THREE: f32 = 1.7320508;
const FAR_MM: f32 = 1e9;

function smallestOfThree(values: v128): f32 {
  const pair = f32x4.pmin(values, f32x4.shuffle(values, values, 1, 1, 1, 1));
  return f32x4.extract_lane(f32x4.pmin(pair, f32x4.shuffle(values, values, 2, 2, 2, 2)), 0);
}

/** A vector's components along the three normals of a hexagon. */
function alongNormals(x: f32, y: f32): v128 {
  const rise = (ROOT_THREE / 2) * y;
  return f32x4(x, rise + x / 2, rise - x / 2, 0);
}

/** The same for the offset from the nearest hole's axis. The holes form two interleaved rectangular lattices. */
function offsetInCell(pitch: f32, x: f32, y: f32): v128 {
  const height = ROOT_THREE * pitch;
  const ax = x - pitch * nearest<f32>(x / pitch);
  const ay = y - height * nearest<f32>(y / height);
  const bx = ax - copysign<f32>(pitch / 2, ax);
  const by = ay - copysign<f32>(height / 2, ay);
  return ax * ax + ay * ay < bx * bx + by * by ? alongNormals(ax, ay) : alongNormals(bx, by);
}

/**
 * Follows a straight line from cell to cell, until it has crossed `leadMm` of lead or left by either face.
 * Returns the lead crossed, which is less than `leadMm` only if the photon has left.
 */
export function flyThroughSepta(head: Head, photon: Photon, leadMm: f32): f32 {
  const toFace = photon.dz === 0 ? FAR_MM : ((photon.dz > 0 ? head.lengthMm : 0) - photon.z) / photon.dz;
  const direction = alongNormals(photon.dx, photon.dy);
  // Each normal is turned to face along the flight, so that every component grows.
  const signs = v128.and(direction, f32x4.splat(-0.0));
  const speed = f32x4.pmax(f32x4.abs(direction), f32x4.splat(1e-9));
  const slowness = f32x4.div(f32x4.splat(1), speed);
  const halfHole = f32x4.splat(head.holeMm / 2);
  let offset = v128.xor(offsetInCell(head.pitchMm, photon.x, photon.y), signs);
  let flown: f32 = 0;
  let crossed: f32 = 0;
  while (true) {
    const toWalls = f32x4.mul(f32x4.sub(f32x4.splat(head.pitchMm / 2), offset), slowness);
    const toWall = smallestOfThree(toWalls);
    const end = max<f32>(0, min<f32>(toWall, toFace - flown));
    const holeStart = min<f32>(end, max<f32>(0, -smallestOfThree(f32x4.mul(f32x4.add(halfHole, offset), slowness))));
    const holeEnd = max<f32>(
      holeStart,
      min<f32>(end, smallestOfThree(f32x4.mul(f32x4.sub(halfHole, offset), slowness))),
    );
    const lead = end - (holeEnd - holeStart);
    const left = leadMm - crossed;
    if (lead >= left) {
      advance(photon, flown + (left <= holeStart ? left : left + holeEnd - holeStart));
      return leadMm;
    }
    crossed += lead;
    if (toWall >= toFace - flown) break;
    flown += end;
    const wall = ctz(i32x4.bitmask(f32x4.eq(toWalls, f32x4.splat(toWall))));
    const normal = wall === 0 ? f32x4(1, 0.5, -0.5, 0) : wall === 1 ? f32x4(0.5, 1, 0.5, 0) : f32x4(-0.5, 0.5, 1, 0);
    const pitch = (i32x4.bitmask(signs) >> wall) & 1 ? -head.pitchMm : head.pitchMm;
    const toNeighbour = v128.xor(f32x4.mul(normal, f32x4.splat(pitch)), signs);
    offset = f32x4.sub(f32x4.add(offset, f32x4.mul(speed, f32x4.splat(end))), toNeighbour);
  }
  advance(photon, toFace);
  return crossed;
}

export function leadPerMm(physics: Physics, photon: Photon): f32 {
  return coefficientsOf(physics, LEAD, photon.keV).attenuation;
}

/** Moves the photon to its next collision in the lead. True if it leaves by either face first. */
export function leavesLead(physics: Physics, head: Head, photon: Photon): bool {
  const leadMm = freePath() / leadPerMm(physics, photon);
  return flyThroughSepta(head, photon, leadMm) < leadMm;
}

/** Returns whether the photon, or an X-ray that it caused, reaches the crystal. */
function crossLead(physics: Physics, head: Head, photon: Photon): bool {
  do {
    if (leavesLead(physics, head, photon)) return photon.dz > 0;
  } while (collide(physics, LEAD, photon, physics.cutoffKeV, false));
  return false;
}

/** Moves the photon behind a Gaussian collimator, and returns its chance of getting there. */
export function crossGaussian(head: Head, photon: Photon): f32 {
  const squaredSlope = (photon.dx * photon.dx + photon.dy * photon.dy) / (photon.dz * photon.dz);
  advance(photon, head.lengthMm / photon.dz);
  return Mathf.exp(-squaredSlope / (2 * head.gaussianSlope * head.gaussianSlope));
}

export function crossCollimator(physics: Physics, head: Head, photon: Photon): bool {
  return head.gaussianSlope > 0 ? uniform() < crossGaussian(head, photon) : crossLead(physics, head, photon);
}

/**
 * Follows a photon through the crystal and the glass behind it. Returns the energy left in the crystal, and moves
 * the photon's x and y to the centroid of that energy.
 */
export function absorbInCrystal(physics: Physics, head: Head, photon: Photon): f32 {
  const entryX = photon.x;
  const entryY = photon.y;
  let deposit: f32 = 0;
  let sumX: f32 = 0;
  let sumY: f32 = 0;
  let isInCrystal = true;
  photon.z = 0;
  while (true) {
    const material = isInCrystal ? SODIUM_IODIDE : GLASS;
    const isOutwards = isInCrystal !== photon.dz > 0;
    const faceZ = !isOutwards ? head.crystalMm : isInCrystal ? <f32>0 : head.crystalMm + head.backingMm;
    const toFace = abs<f32>((faceZ - photon.z) / photon.dz);
    const mm = freePath() / coefficientsOf(physics, material, photon.keV).attenuation;
    if (!(mm < toFace)) {
      if (isOutwards) break;
      advance(photon, toFace);
      isInCrystal = !isInCrystal;
      continue;
    }
    advance(photon, mm);
    const before = photon.keV;
    const survives = collide(physics, material, photon, LOWEST_KEV, false);
    if (isInCrystal) {
      const lost = survives ? before - photon.keV : before;
      deposit += lost;
      sumX += lost * (photon.x - entryX);
      sumY += lost * (photon.y - entryY);
    }
    if (!survives) break;
  }
  // A measured Gaussian response already holds whatever the crystal adds.
  const scale: f32 = deposit > 0 && head.gaussianSlope === 0 ? 1 / deposit : 0;
  photon.x = entryX + sumX * scale;
  photon.y = entryY + sumY * scale;
  return deposit;
}
