import { at, recordAt } from "./lib/arrays";
import { copyFloats, FourierPlan, fourier } from "./lib/fft";
import { addBlend, PetSegment, PetSinogramShape } from "./lib/pet-sinogram";

/**
 * Fourier rebinning, in place. It treats frequencies (ω, k) and (−ω, −k) alike, so two real sinograms pass through
 * it unmixed as the real and imaginary parts of one.
 */
@unmanaged
export class PetRebinning {
  shape: PetSinogramShape;
  re: usize;
  im: usize;
  radialPlan: FourierPlan;
  /** Over 360°: twice the views. */
  angularPlan: FourierPlan;
  scratch: usize;
  scratchLength: i32;
}

/** Below this radial frequency index the frequency-distance relation fails, and only direct planes are used. */
const LOWEST_REBINNED_FREQUENCY = 2;
/** Floats after a row of planes, which take the zeros at the end of a shifted segment. */
const GUARD = 8;

export function transformPetView(view: i32, thread: i32, job: PetRebinning): void {
  const start = view * job.shape.bins * job.shape.lanes;
  const scratch = at(job.scratch, thread * job.scratchLength);
  fourier(job.radialPlan, at(job.re, start), at(job.im, start), job.shape.lanes, scratch);
}

/** One radial frequency over 360°, from p(s, φ + π, δ) = p(−s, φ, −δ). */
function gatherTurn(shape: PetSinogramShape, sinogram: usize, frequency: i32, turn: usize): void {
  const opposite = (shape.bins - frequency) % shape.bins;
  for (let view = 0; view < shape.views; view++) {
    const rows = at(sinogram, view * shape.bins * shape.lanes);
    copyFloats(at(turn, view * shape.lanes), at(rows, frequency * shape.lanes), shape.lanes);
    for (let index = 0; index < shape.segmentCount; index++) {
      const segment = recordAt<PetSegment>(shape.segments, index);
      const to = at(turn, (view + shape.views) * shape.lanes + segment.firstLane);
      copyFloats(to, at(rows, opposite * shape.lanes + segment.oppositeLane), segment.laneCount);
    }
  }
}

function scatterTurn(shape: PetSinogramShape, sinogram: usize, frequency: i32, turn: usize): void {
  for (let view = 0; view < 2 * shape.views; view++) {
    const bin = view < shape.views ? frequency : (shape.bins - frequency) % shape.bins;
    const to = at(sinogram, ((view % shape.views) * shape.bins + bin) * shape.lanes);
    copyFloats(to, at(turn, view * shape.directLanes), shape.directLanes);
  }
}

/** Adds up the first `segmentCount` segments of a row, each moved to the planes that it crosses `alongMm` from the axis. */
function sumSegments(shape: PetSinogramShape, row: usize, segmentCount: i32, alongMm: f32, planes: usize): void {
  copyFloats(planes, row, shape.directLanes);
  for (let index = 1; index < segmentCount; index++) {
    const segment = recordAt<PetSegment>(shape.segments, index);
    const first = <f32>segment.firstPlane + alongMm * segment.planesPerMm;
    const whole = Mathf.floor(first);
    const from = at(row, segment.firstLane);
    addBlend(at(planes, <i32>whole), from, 1 - (first - whole), at(from, -1), first - whole, segment.laneCount);
  }
}

/** Leaves the radial spectrum of the rebinned planes in the direct segment's lanes, at ±`frequency`. */
export function rebinPetFrequency(frequency: i32, thread: i32, job: PetRebinning): void {
  const shape = job.shape;
  const angles = 2 * shape.views;
  const turnLength = angles * shape.lanes + GUARD;
  const rebinnedLength = angles * shape.directLanes + GUARD;
  const re = at(job.scratch, thread * job.scratchLength);
  const im = at(re, turnLength);
  const rebinnedRe = at(im, turnLength);
  const rebinnedIm = at(rebinnedRe, rebinnedLength);
  const weights = at(rebinnedIm, rebinnedLength);
  const spare = at(weights, shape.directLanes + GUARD);
  gatherTurn(shape, job.re, frequency, re);
  gatherTurn(shape, job.im, frequency, im);
  fourier(job.angularPlan, re, im, shape.lanes, spare);
  const radiusMm = (<f32>shape.bins * shape.binMm) / 2;
  const radiansPerMm = (Mathf.PI * <f32>frequency) / radiusMm;
  // The highest frequency is its own opposite, so it has no sign to tell near from far.
  const isRebinned = frequency >= LOWEST_REBINNED_FREQUENCY && 2 * frequency < shape.bins;
  for (let angle = 0; angle < angles; angle++) {
    // What lies t along the line of sight appears mostly at angular frequency k = −ω·t.
    const alongMm = -(<f32>(angle < shape.views ? angle : angle - angles)) / radiansPerMm;
    const segmentCount = isRebinned && angle !== shape.views && abs(alongMm) < radiusMm ? shape.segmentCount : 1;
    const toRe = at(rebinnedRe, angle * shape.directLanes);
    const toIm = at(rebinnedIm, angle * shape.directLanes);
    sumSegments(shape, at(re, angle * shape.lanes), segmentCount, alongMm, toRe);
    sumSegments(shape, at(im, angle * shape.lanes), segmentCount, alongMm, toIm);
    sumSegments(shape, shape.ringPairs, segmentCount, alongMm, weights);
    for (let lane = 0; lane < shape.directLanes; lane += 4) {
      // Every real plane has at least one ring pair; the floor serves the padding.
      const scale = f32x4.div(f32x4.splat(1), f32x4.pmax(v128.load(at(weights, lane)), f32x4.splat(1)));
      v128.store(at(toRe, lane), f32x4.mul(v128.load(at(toRe, lane)), scale));
      v128.store(at(toIm, lane), f32x4.mul(v128.load(at(toIm, lane)), scale));
    }
  }
  fourier(job.angularPlan, rebinnedIm, rebinnedRe, shape.directLanes, spare);
  scatterTurn(shape, job.re, frequency, rebinnedRe);
  scatterTurn(shape, job.im, frequency, rebinnedIm);
}
