import { floatAt } from "./arrays";
import { randomBits, uniform } from "./random";
import { sumLanes } from "./vector-math";

// The order of materials and the table sizes are those of src/spect/monte-carlo/materials.ts.
export const AIR = 0;
export const LUNG = 1;
export const SOFT_TISSUE = 2;
export const BONE = 3;
export const LEAD = 4;
export const SODIUM_IODIDE = 5;
export const GLASS = 6;
export const STEPS_PER_KEV: f32 = 2;
export const ENERGY_STEPS = 1601;
export const TRANSFER_STEPS = 512;
/** Momentum transfers are tabulated by their square root, up to 800 keV. */
export const STEPS_PER_ROOT_KEV: f32 = 18;
export const ELECTRON_KEV: f32 = 510.999;
export const LOWEST_KEV: f32 = 20;

@unmanaged
export class Photon {
  x: f32;
  y: f32;
  z: f32;
  dx: f32;
  dy: f32;
  dz: f32;
  keV: f32;
  weight: f32;
}

/** One material at one energy. */
@unmanaged
export class Coefficients {
  /** Per mm in the camera. In the body, relative to the photopeak, where the µ map gives it. */
  attenuation: f32;
  /** Shares of all collisions. */
  compton: f32;
  coherent: f32;
  fluorescence: f32;
  /** These turn Klein-Nishina times S, and Thomson times F², into probabilities per collision and 4π. */
  comptonScale: f32;
  coherentScale: f32;
}

/** One material at one momentum transfer. */
@unmanaged
export class FormFactors {
  /** S, which tends to 1. */
  incoherent: f32;
  squared: f32;
  /** The integral of F² over the squared transfer, up to the start of this step. */
  cumulative: f32;
}

@unmanaged
export class Physics {
  coefficients: usize;
  formFactors: usize;
  /** Per material: the Kα energy, the Kβ energy and the share of Kα. */
  xRays: usize;
  /** No window can count a photon below this. */
  cutoffKeV: f32;
}

/** Each thread has four photons, on cache lines of its own. */
export function threadPhoton(photons: usize, thread: i32, which: i32): Photon {
  return changetype<Photon>(photons + <usize>(thread * 128 + which * 32));
}

export function copyPhoton(from: Photon, to: Photon): void {
  v128.store(changetype<usize>(to), v128.load(changetype<usize>(from)));
  v128.store(changetype<usize>(to), v128.load(changetype<usize>(from), 16), 16);
}

export function energyStep(keV: f32): i32 {
  return <i32>(keV * STEPS_PER_KEV + 0.5);
}

export function coefficientsOf(physics: Physics, material: i32, keV: f32): Coefficients {
  const row = material * ENERGY_STEPS + energyStep(keV);
  return changetype<Coefficients>(physics.coefficients + <usize>row * offsetof<Coefficients>());
}

function formFactorsAt(physics: Physics, material: i32, step: i32): FormFactors {
  return changetype<FormFactors>(
    physics.formFactors + <usize>(material * TRANSFER_STEPS + step) * offsetof<FormFactors>(),
  );
}

export function advance(photon: Photon, mm: f32): void {
  photon.x += mm * photon.dx;
  photon.y += mm * photon.dy;
  photon.z += mm * photon.dz;
}

/** In mean free paths. */
export function freePath(): f32 {
  return -Mathf.log(uniform());
}

/** Turns by a polar angle, at a random azimuth. */
function deflect(photon: Photon, cosine: f32): void {
  let a: f32 = 0;
  let b: f32 = 0;
  let squared: f32 = 0;
  do {
    const bits = randomBits();
    a = <f32>(<i32>bits) / 2147483648;
    b = <f32>(<i32>(bits >> 32)) / 2147483648;
    squared = a * a + b * b;
  } while (squared > 1 || squared < 1e-9);
  const scale = sqrt<f32>(max<f32>(0, 1 - cosine * cosine) / squared);
  a *= scale;
  b *= scale;
  // An orthonormal basis about the direction, with no special case at the poles (Duff et al. 2017).
  const x = photon.dx;
  const y = photon.dy;
  const sign = copysign<f32>(1, photon.dz);
  const inverse: f32 = -1 / (sign + photon.dz);
  const cross = x * y * inverse;
  photon.dx = cosine * x + a * (1 + sign * x * x * inverse) + b * cross;
  photon.dy = cosine * y + a * sign * cross + b * (sign + y * y * inverse);
  photon.dz = cosine * photon.dz - a * sign * x - b * y;
}

/** At an angle to the z axis, and a random azimuth. */
export function aim(photon: Photon, cosine: f32): void {
  photon.dx = 0;
  photon.dy = 0;
  photon.dz = 1;
  deflect(photon, cosine);
}

export function aimAtRandom(photon: Photon): void {
  aim(photon, 2 * uniform() - 1);
}

/** The share of its energy that a Compton scatter leaves a photon. `half` is sin²(θ/2). */
function comptonKept(keV: f32, half: f32): f32 {
  return 1 / (1 + (2 / ELECTRON_KEV) * keV * half);
}

function kleinNishina(kept: f32, half: f32): f32 {
  return kept * (kept * (kept - 4 * half * (1 - half)) + 1);
}

function transferStep(keV: f32, half: f32): i32 {
  return <i32>(STEPS_PER_ROOT_KEV * sqrt<f32>(keV * sqrt<f32>(half)));
}

/** Klein-Nishina times the incoherent scattering function, by rejection. */
function scatterCompton(physics: Physics, material: i32, photon: Photon): void {
  const keV = photon.keV;
  while (true) {
    const half = uniform();
    const kept = comptonKept(keV, half);
    const forms = formFactorsAt(physics, material, transferStep(keV, half));
    if (uniform() * 2 > kleinNishina(kept, half) * forms.incoherent) continue;
    photon.keV = keV * kept;
    deflect(photon, 1 - 2 * half);
    return;
  }
}

function squaredTransfer(step: i32): f32 {
  const root = <f32>step / STEPS_PER_ROOT_KEV;
  return root * root * root * root;
}

/** The squared transfer is drawn from F², then kept with Thomson's (1 + cos²θ)/2. */
function scatterCoherent(physics: Physics, material: i32, photon: Photon): void {
  const end = <i32>(STEPS_PER_ROOT_KEV * sqrt<f32>(photon.keV)) + 1;
  while (true) {
    const target = uniform() * formFactorsAt(physics, material, end).cumulative;
    let step = 0;
    for (let stride = TRANSFER_STEPS >> 1; stride > 0; stride >>= 1) {
      if (formFactorsAt(physics, material, step + stride).cumulative < target) step += stride;
    }
    const low = squaredTransfer(step);
    const cosine: f32 = 1 - (2 * (low + uniform() * (squaredTransfer(step + 1) - low))) / (photon.keV * photon.keV);
    if (cosine < -1 || uniform() * 2 > 1 + cosine * cosine) continue;
    deflect(photon, cosine);
    return;
  }
}

function xRayKeV(physics: Physics, material: i32): f32 {
  return floatAt(physics.xRays, 3 * material + (uniform() < floatAt(physics.xRays, 3 * material + 2) ? 0 : 1));
}

const ROULETTE_WEIGHT: f32 = 0.05;

/**
 * One collision. Returns false if no photon of at least `cutoffKeV` comes out of it. A weighted photon is never
 * absorbed: its weight falls instead, until Russian roulette ends it.
 */
export function collide(physics: Physics, material: i32, photon: Photon, cutoffKeV: f32, isWeighted: bool): bool {
  const here = coefficientsOf(physics, material, photon.keV);
  const scatter = here.compton + here.coherent;
  const survival = scatter + (floatAt(physics.xRays, 3 * material + 1) >= cutoffKeV ? here.fluorescence : 0);
  let choice = uniform();
  if (isWeighted) {
    choice *= survival;
    photon.weight *= survival;
    if (photon.weight < ROULETTE_WEIGHT) {
      if (uniform() * ROULETTE_WEIGHT > photon.weight) return false;
      photon.weight = ROULETTE_WEIGHT;
    }
  }
  if (choice < here.compton) scatterCompton(physics, material, photon);
  else if (choice <= scatter) scatterCoherent(physics, material, photon);
  else if (choice <= survival) {
    photon.keV = xRayKeV(physics, material);
    aimAtRandom(photon);
  } else return false;
  return photon.keV >= cutoffKeV;
}

function halfBetween(before: Photon, after: Photon): f32 {
  return max<f32>(0, (1 - (before.dx * after.dx + before.dy * after.dy + before.dz * after.dz)) / 2);
}

/** The Compton, coherent and X-ray photons that a collision sends in the direction of `after`, per 4π. */
export function photonsTowards(physics: Physics, material: i32, before: Photon, after: Photon): v128 {
  const half = halfBetween(before, after);
  const here = coefficientsOf(physics, material, before.keV);
  const forms = formFactorsAt(physics, material, transferStep(before.keV, half));
  return f32x4(
    here.comptonScale * kleinNishina(comptonKept(before.keV, half), half) * forms.incoherent,
    here.coherentScale * (2 - 4 * half * (1 - half)) * forms.squared,
    here.fluorescence,
    0,
  );
}

/** Draws the energy of one of those photons. */
export function energyTowards(physics: Physics, material: i32, before: Photon, after: Photon): f32 {
  const photons = photonsTowards(physics, material, before, after);
  const choice = uniform() * sumLanes(photons) - f32x4.extract_lane(photons, 2);
  if (choice < 0) return xRayKeV(physics, material);
  return (
    before.keV * (choice < f32x4.extract_lane(photons, 0) ? comptonKept(before.keV, halfBetween(before, after)) : 1)
  );
}

/** A standard normal deviate. */
export function gaussian(): f32 {
  return sqrt<f32>(2 * freePath()) * Mathf.cos(2 * Mathf.PI * uniform());
}
