import { range } from "d3-array";
import type { SharedFloats, SharedInts, Workspace } from "../../compute/workspace.ts";
import type { Camera } from "../../core/camera.ts";
import { InputError, requireInRange } from "../../core/errors.ts";
import type { Volume } from "../../core/grid.ts";
import { type ProjectionGeometry, pixelsPerView } from "../../core/projections.ts";
import { RADIANS_PER_DEGREE } from "../../core/units.ts";
import { type Body, createBody, type Source } from "./body.ts";
import { type EmissionLine, emissionLines } from "./emission-lines.ts";
import { createHead, cutoffKeV, type Head, type WindowKeV } from "./head.ts";
import { createPhysics, LOWEST_KEV } from "./materials.ts";

export interface SceneOptions {
  /** In 1/cm at `photopeakKeV`, on any grid. Outside it is vacuum. */
  muPerCm: Volume;
  geometry: ProjectionGeometry;
  camera: Camera;
  /** Tc-99m, Lu-177, I-123, In-111 or I-131. */
  radionuclide: string;
  photopeakKeV: number;
  windows: WindowKeV[];
  /** Opaque septa and nothing behind the crystal, as closed forms assume. Default: false. */
  hasIdealHead?: boolean;
  /** A finer µ map is averaged over whole voxels to at least this size. Default: 2.9 mm. */
  finestVoxelMm?: number;
}

/** All that a photon can meet. Both the analogue and the variance-reduced mode run on it. */
export interface Scene extends SceneOptions {
  physics: SharedInts;
  body: Body;
  head: Head;
  /** The lines that can reach a window. */
  lines: EmissionLine[];
  cutoffKeV: number;
  /** Per view: the sine and cosine of its angle, and its radius. */
  views: SharedFloats;
  /** Four `Photon` records for each thread. */
  photons: SharedFloats;
}

/** One window's counts, each in a file's order: bin fastest, then row, then view. */
export interface WindowCounts {
  /** Photons that did not scatter in the body, those that penetrated or scattered in the collimator included. */
  primary: Float32Array;
  scatter: Float32Array;
}

const MOST_RANGES = 32;

function checkWindows(windows: WindowKeV[]): void {
  requireInRange("The number of energy ranges", windows.flat().length, 1, MOST_RANGES);
  for (const [low, high] of windows.flat()) {
    requireInRange("A window's lower limit in keV", low, LOWEST_KEV, 800);
    if (!(high > low)) throw new InputError(`The window from ${low} to ${high} keV is empty.`);
  }
}

export function createScene(workspace: Workspace, options: SceneOptions): Scene {
  const {
    muPerCm,
    geometry,
    camera,
    radionuclide,
    photopeakKeV,
    windows,
    hasIdealHead = false,
    finestVoxelMm = 2.9,
  } = options;
  checkWindows(windows);
  requireInRange("The photopeak's energy in keV", photopeakKeV, LOWEST_KEV, 800);
  const head = createHead(workspace, camera, hasIdealHead);
  const cutoff = cutoffKeV(head, windows);
  const lines = emissionLines(radionuclide).filter(([keV]) => keV > cutoff);
  if (lines.length === 0) throw new InputError(`${radionuclide} emits no photons that could reach the energy windows.`);
  const highestKeV = Math.max(...lines.map(([keV]) => keV));
  const views = geometry.anglesDeg.flatMap((angleDeg, view) => [
    Math.sin(angleDeg * RADIANS_PER_DEGREE),
    Math.cos(angleDeg * RADIANS_PER_DEGREE),
    geometry.radiiMm[view],
  ]);
  return {
    ...options,
    physics: createPhysics(workspace, { photopeakKeV, highestKeV, cutoffKeV: cutoff, hasOpaqueSepta: hasIdealHead }),
    body: createBody(workspace, muPerCm, photopeakKeV, geometry.centreMm, finestVoxelMm),
    head,
    lines,
    cutoffKeV: cutoff,
    views: workspace.floats(views),
    photons: workspace.floats(32 * workspace.threads),
  };
}

/** A `HistoryRun` record. */
export function historyRun(
  workspace: Workspace,
  { physics, body, photons }: Scene,
  source: Source,
  seed: number,
  historiesPerTask: number,
): SharedInts {
  return workspace.records("HistoryRun", {
    physics,
    body: body.record,
    source: source.record,
    photons,
    seed,
    historiesPerTask,
  });
}

/** How many values kernels need for a primary and a scattered image of every view and window. */
export function countsLength({ geometry, windows }: Scene): number {
  return 2 * windows.length * geometry.anglesDeg.length * pixelsPerView(geometry);
}

/** Views of the array that the kernels fill. */
export function splitCounts({ windows }: Scene, counts: Float32Array): WindowCounts[] {
  const length = counts.length / windows.length / 2;
  const image = (index: number): Float32Array => counts.subarray(index * length, (index + 1) * length);
  return range(windows.length).map((window) => ({ primary: image(2 * window), scatter: image(2 * window + 1) }));
}
