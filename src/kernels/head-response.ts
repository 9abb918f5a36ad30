import { addFloat, at, floatAt, recordAt } from "./lib/arrays";
import { absorbInCrystal, crossGaussian, crossLead, flyThroughSepta, Head, leadPerMm, ROOT_THREE } from "./lib/head";
import { collide, copyPhoton, energyStep, LEAD, Photon, Physics, threadPhoton } from "./lib/photon";
import { seedRandom, uniform } from "./lib/random";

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
    if (uniform() * FAINT_WEIGHT > photon.weight) return;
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

/** Each ray is split into the part that meets no atom of lead and the part that does, so both are always sampled. */
function traceRay(run: BeamRun, beam: Beam, entering: Photon, photon: Photon): void {
  copyPhoton(entering, photon);
  if (run.head.gaussianSlope > 0) {
    photon.weight = crossGaussian(run.head, photon);
    detect(run, beam, entering, photon);
    return;
  }
  const mu = leadPerMm(run.physics, photon);
  const leadMm = flyThroughSepta(run.head, photon, OPAQUE_PATHS / mu);
  const uncollided: f32 = leadMm < OPAQUE_PATHS / mu ? Mathf.exp(-mu * leadMm) : 0;
  photon.weight = uncollided;
  if (uncollided > 0) detect(run, beam, entering, photon);
  if (leadMm === 0) return;
  copyPhoton(entering, photon);
  photon.weight = 1 - uncollided;
  flyThroughSepta(run.head, photon, -Mathf.log(1 - uniform() * photon.weight) / mu);
  if (
    collide(run.physics, LEAD, photon, run.physics.cutoffKeV, true) &&
    crossLead(run.physics, run.head, photon, true)
  ) {
    detect(run, beam, entering, photon);
  }
}

export function traceBeam(task: i32, thread: i32, run: BeamRun): void {
  const beam = recordAt<Beam>(run.beams, task);
  const entering = threadPhoton(run.photons, thread, 0);
  seedRandom(0, task);
  for (let ray = 0; ray < beam.rays; ray++) {
    aimRay(beam, run.head, ray, entering);
    traceRay(run, beam, entering, threadPhoton(run.photons, thread, 1));
  }
}
