import { at, floatAt } from "./lib/arrays";
import { Body, ESCAPED, emit, findVoxel, flyThroughBody, Source } from "./lib/body";
import { absorbInCrystal, crossCollimator, Head } from "./lib/head";
import { advance, coefficientsOf, collide, copyPhoton, gaussian, Photon, Physics, threadPhoton } from "./lib/photon";
import { seedRandom, uniformDouble } from "./lib/random";
import { appendVertex, closePage, VertexStore } from "./lib/vertices";

@unmanaged
export class HistoryRun {
  physics: Physics;
  body: Body;
  source: Source;
  photons: usize;
  seed: u32;
  historiesPerTask: i32;
}

function shareUpTo(source: Source, voxel: i32): f64 {
  return voxel < 0 ? 0 : load<f64>(source.cumulative + ((<usize>voxel) << 3));
}

/**
 * Weighted histories. Stores each collision, and where `keepsEscapes` is set each photon's last flight, for any number
 * of views to score. Each voxel has random numbers of its own and rounds its share of the histories at random, so a
 * rounding error in one voxel of a reconstructed source leaves all other histories as they were.
 */
export function recordHistories(
  task: i32,
  thread: i32,
  run: HistoryRun,
  taskCount: i32,
  batch: u32,
  collisions: VertexStore,
  escapes: VertexStore,
  keepsEscapes: i32,
): void {
  const physics = run.physics;
  const source = run.source;
  const photon = threadPhoton(run.photons, thread, 0);
  const origin = threadPhoton(run.photons, thread, 1);
  const histories = <f64>taskCount * <f64>run.historiesPerTask;
  const end = task + 1 < taskCount ? findVoxel(source, <f64>(task + 1) / <f64>taskCount, 0) : source.count;
  let collisionCursor: usize = 0;
  let escapeCursor: usize = 0;
  for (let voxel = findVoxel(source, <f64>task / <f64>taskCount, 0); voxel < end; voxel++) {
    seedRandom(run.seed + batch * 0x9e3779b9, voxel);
    const expected = histories * (shareUpTo(source, voxel) - shareUpTo(source, voxel - 1));
    for (let left = <i32>(expected + uniformDouble()); left > 0; left--) {
      emit(source, voxel, photon);
      copyPhoton(photon, origin);
      for (let order = 0; ; order++) {
        const material = flyThroughBody(physics, run.body, photon);
        const weight = photon.weight;
        if (material === ESCAPED) {
          if (keepsEscapes)
            escapeCursor = appendVertex(escapes, escapeCursor, photon, origin, min(order, 3), weight, photon.dz);
          break;
        }
        const here = coefficientsOf(physics, material, photon.keV);
        collisionCursor = appendVertex(
          collisions,
          collisionCursor,
          photon,
          origin,
          material,
          weight * here.comptonScale,
          weight * here.coherentScale,
        );
        if (!collide(physics, material, photon, physics.cutoffKeV, true)) break;
      }
    }
  }
  closePage(collisions, collisionCursor, photon);
  closePage(escapes, escapeCursor, photon);
}

@unmanaged
export class AnalogueCamera {
  head: Head;
  /** Per view: the sine and cosine of its angle, and its radius. */
  views: usize;
  viewCount: i32;
  bins: i32;
  rows: i32;
  binMm: f32;
  rowMm: f32;
  intrinsicSigmaMm: f32;
  /** The energy's σ is this times its square root. */
  energySigmaAtOneKeV: f32;
  /** Per range of a window: its lower limit, its upper limit and the window's number. */
  ranges: usize;
  rangeCount: i32;
  /** Whole counts by bin, row, view, then primary or scattered, then window. */
  counts: usize;
}

/** Turns a photon into the head's frame and moves it to the collimator's face. False if it flies away. */
function reachFace(view: usize, photon: Photon): bool {
  const sine = floatAt(view, 0);
  const cosine = floatAt(view, 1);
  const towards = photon.dx * sine + photon.dy * cosine;
  if (towards <= 0) return false;
  const distance = max<f32>(0, floatAt(view, 2) - photon.x * sine - photon.y * cosine);
  photon.x = photon.y * sine - photon.x * cosine;
  photon.dx = photon.dy * sine - photon.dx * cosine;
  photon.y = -photon.z;
  photon.dy = -photon.dz;
  photon.dz = towards;
  advance(photon, distance / towards);
  photon.z = 0;
  return true;
}

function countEvent(camera: AnalogueCamera, view: i32, isScattered: bool, photon: Photon, deposit: f32): void {
  const bin = (photon.x + camera.intrinsicSigmaMm * gaussian()) / camera.binMm + <f32>camera.bins / 2;
  const row = (photon.y + camera.intrinsicSigmaMm * gaussian()) / camera.rowMm + <f32>camera.rows / 2;
  if (!(bin >= 0 && bin < <f32>camera.bins && row >= 0 && row < <f32>camera.rows)) return;
  const keV = deposit + camera.energySigmaAtOneKeV * sqrt<f32>(deposit) * gaussian();
  for (let range = 0; range < camera.rangeCount; range++) {
    if (keV < floatAt(camera.ranges, 3 * range) || keV >= floatAt(camera.ranges, 3 * range + 1)) continue;
    const image = 2 * <i32>floatAt(camera.ranges, 3 * range + 2) + <i32>isScattered;
    atomic.add<i32>(
      at(camera.counts, <i32>bin + camera.bins * (<i32>row + camera.rows * (view + camera.viewCount * image))),
      1,
    );
  }
}

/** Unweighted histories, each offered to one view and followed to its end as a real photon would be. */
export function countAnalogueHistories(task: i32, thread: i32, run: HistoryRun, camera: AnalogueCamera): void {
  const physics = run.physics;
  const photon = threadPhoton(run.photons, thread, 0);
  const view = task % camera.viewCount;
  const perHistory = 1 / <f64>run.historiesPerTask;
  let voxel = 0;
  seedRandom(run.seed, task);
  for (let history = 0; history < run.historiesPerTask; history++) {
    voxel = findVoxel(run.source, (<f64>history + uniformDouble()) * perHistory, voxel);
    emit(run.source, voxel, photon);
    let material = flyThroughBody(physics, run.body, photon);
    const isScattered = material !== ESCAPED;
    while (material !== ESCAPED && collide(physics, material, photon, physics.cutoffKeV, false)) {
      material = flyThroughBody(physics, run.body, photon);
    }
    if (material !== ESCAPED || !reachFace(at(camera.views, 3 * view), photon)) continue;
    if (!crossCollimator(physics, camera.head, photon)) continue;
    const deposit = absorbInCrystal(physics, camera.head, photon);
    if (deposit > 0) countEvent(camera, view, isScattered, photon, deposit);
  }
}
