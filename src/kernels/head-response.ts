import { addFloat, at, floatAt, recordAt } from "./lib/arrays";
import { absorbInCrystal, crossGaussian, flyThroughSepta, Head, leadPerMm, leavesLead, ROOT_THREE } from "./lib/head";
import {
  aim,
  collide,
  copyPhoton,
  energyStep,
  energyTowards,
  LEAD,
  Photon,
  Physics,
  photonsTowards,
  threadPhoton,
} from "./lib/photon";
import { seedRandom, uniform } from "./lib/random";
import { sumLanes } from "./lib/vector-math";

/** Photons of one energy that reach the collimator within one ring of directions, bounded by sin²(θ/2). */
@unmanaged
export class Beam {
  keV: f32;
  innerHalf: f32;
  outerHalf: f32;
  rays: i32;
  /**
   * Sums over rays: fully absorbed photons; detected photons; their shift along the slope, mm; and for each window,
   * the counts from partly absorbed photons.
   */
  sums: usize;
}

@unmanaged
export class BeamRun {
  physics: Physics;
  head: Head;
  beams: usize;
  windowCount: i32;
  /** Per window and energy step: the chance that such a deposit is counted. */
  acceptance: usize;
  energySteps: i32;
  photons: usize;
}

/** Beyond this many mean free paths, nothing gets through uncollided. */
const OPAQUE_PATHS: f32 = 16;
const FAINT_WEIGHT: f32 = 1e-5;
/** Forced directions have a density of 1/(sin²(θ/2) + FORCED_HALF) up to 90°, which is flat within about 2°. */
const FORCED_HALF: f32 = 3e-4;
/** ln(1 + 0.5/FORCED_HALF). */
const FORCED_LOG_RANGE: f32 = 7.41918;

/** A Kronecker sequence spreads the rays more evenly than random numbers would. */
function evenly(ray: i32, irrational: f64): f32 {
  const value = (<f64>ray + 0.5) * irrational;
  return <f32>(value - floor(value));
}

function aimRay(beam: Beam, head: Head, ray: i32, photon: Photon): void {
  const half = beam.innerHalf + ((beam.outerHalf - beam.innerHalf) * (<f32>ray + 0.5)) / <f32>beam.rays;
  const sine: f32 = 2 * sqrt<f32>(half * (1 - half));
  // The lattice repeats every 60° and is mirrored within that.
  const azimuth = (evenly(ray, 0.8191725133961645) * Mathf.PI) / 6;
  photon.x = evenly(ray, 0.6710436067037893) * head.pitchMm;
  photon.y = (evenly(ray, 0.5497004779019703) * head.pitchMm * ROOT_THREE) / 2;
  photon.z = 0;
  photon.dx = sine * Mathf.cos(azimuth);
  photon.dy = sine * Mathf.sin(azimuth);
  photon.dz = 1 - 2 * half;
  photon.keV = beam.keV;
  photon.weight = 1;
}

function detect(run: BeamRun, beam: Beam, entering: Photon, photon: Photon): void {
  if (photon.weight < FAINT_WEIGHT) {
    if (uniform() * FAINT_WEIGHT >= photon.weight) return;
    photon.weight = FAINT_WEIGHT;
  }
  const deposit = absorbInCrystal(run.physics, run.head, photon);
  if (deposit < run.physics.cutoffKeV) return;
  const weight = photon.weight;
  const along = (photon.x - entering.x) * entering.dx + (photon.y - entering.y) * entering.dy;
  addFloat(beam.sums, 1, weight);
  addFloat(beam.sums, 2, (weight * along) / sqrt<f32>(entering.dx * entering.dx + entering.dy * entering.dy));
  if (deposit > beam.keV - 0.01) {
    addFloat(beam.sums, 0, weight);
    return;
  }
  for (let window = 0; window < run.windowCount; window++) {
    addFloat(
      beam.sums,
      3 + window,
      weight * floatAt(at(run.acceptance, window * run.energySteps), energyStep(deposit)),
    );
  }
}

/** Moves the photon out of the lead, and returns its chance of meeting no atom on the way. */
function uncollidedShare(run: BeamRun, photon: Photon): f32 {
  const mu = leadPerMm(run.physics, photon);
  const leadMm = flyThroughSepta(run.head, photon, OPAQUE_PATHS / mu);
  return leadMm < OPAQUE_PATHS / mu ? Mathf.exp(-mu * leadMm) : 0;
}

/** A photon may come from `before` by chance or by force. This is its share in either case: the balance heuristic. */
function balancedShare(physics: Physics, before: Photon, after: Photon): f32 {
  const natural = sumLanes(photonsTowards(physics, LEAD, before, after));
  const forced: f32 = 1 / (FORCED_LOG_RANGE * (FORCED_HALF + (1 - after.dz) / 2));
  return natural / (natural + forced);
}

/**
 * From a first collision in the lead. By chance, only about one X-ray or scattered photon in 10,000 finds its way down
 * a hole, which is too few to tabulate. So each collision also sends one photon forwards, mostly close to the holes.
 */
function followCollisions(run: BeamRun, beam: Beam, thread: i32, entering: Photon, photon: Photon): void {
  const physics = run.physics;
  const before = threadPhoton(run.photons, thread, 2);
  const forced = threadPhoton(run.photons, thread, 3);
  do {
    copyPhoton(photon, before);
    copyPhoton(photon, forced);
    aim(forced, max<f32>(0, 1 - 2 * FORCED_HALF * (Mathf.exp(uniform() * FORCED_LOG_RANGE) - 1)));
    forced.keV = energyTowards(physics, LEAD, before, forced);
    if (forced.keV >= physics.cutoffKeV) {
      forced.weight *= balancedShare(physics, before, forced) * uncollidedShare(run, forced);
      detect(run, beam, entering, forced);
    }
    if (!collide(physics, LEAD, photon, physics.cutoffKeV, true)) return;
  } while (!leavesLead(physics, run.head, photon));
  if (photon.dz <= 0) return;
  photon.weight *= balancedShare(physics, before, photon);
  detect(run, beam, entering, photon);
}

/** Each ray is split into the part that meets no atom of lead and the part that does, so both are always sampled. */
function traceRay(run: BeamRun, beam: Beam, thread: i32, entering: Photon): void {
  const photon = threadPhoton(run.photons, thread, 1);
  const isLead = run.head.gaussianSlope === 0;
  copyPhoton(entering, photon);
  const uncollided = isLead ? uncollidedShare(run, photon) : crossGaussian(run.head, photon);
  photon.weight = uncollided;
  detect(run, beam, entering, photon);
  if (!isLead || uncollided === 1) return;
  copyPhoton(entering, photon);
  // Deep collisions are rare but close to the crystal, so the depth is drawn as if µ were half as great.
  const range: f32 = 1 - sqrt<f32>(uncollided);
  const reaching: f32 = 1 - uniform() * range;
  const leadMm = (Mathf.log(reaching) * -2) / leadPerMm(run.physics, photon);
  photon.weight = range * reaching * 2;
  if (flyThroughSepta(run.head, photon, leadMm) === leadMm) followCollisions(run, beam, thread, entering, photon);
}

export function traceBeam(task: i32, thread: i32, run: BeamRun): void {
  const beam = recordAt<Beam>(run.beams, task);
  const entering = threadPhoton(run.photons, thread, 0);
  seedRandom(0, task);
  for (let ray = 0; ray < beam.rays; ray++) {
    aimRay(beam, run.head, ray, entering);
    traceRay(run, beam, thread, entering);
  }
}
