import { range } from "d3-array";
import { addPoissonNoise } from "../compute/noise.ts";
import { withWorkspace } from "../compute/workspace.ts";
import { scaleInPlace, total } from "../core/arrays.ts";
import { attenuationPerCm } from "../core/attenuation-coefficients.ts";
import { averageOnto } from "../core/average.ts";
import type { Camera } from "../core/camera.ts";
import { InputError, requireInRange, requireIntegerInRange } from "../core/errors.ts";
import {
  boundsMm,
  type Grid,
  refineGrid,
  subGrid,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelVolumeMl,
} from "../core/grid.ts";
import type { EnergyWindow, ProjectionGeometry, ProjectionScan } from "../core/projections.ts";
import type { Sphere } from "../phantoms/sphere.ts";
import { type TorsoOptions, torsoActivity, torsoBody, torsoSpheres } from "../phantoms/torso.ts";
import { attenuationConverter, USUAL_PHOTOPEAK_KEV } from "./attenuation.ts";
import { createLayout, guardedGrid, imageGrid, packImage, unpackProjections } from "./layout.ts";
import { reachTowardsDetectorMm } from "./orbit-check.ts";
import { analyticProjector } from "./projector.ts";
import { cameraResponse } from "./response.ts";
import { type MonteCarloSimulateOptions, monteCarloRates, withPhotopeak } from "./simulate-monte-carlo.ts";

/** The SPECT paper's collimator. It gives no intrinsic resolution; the sensitivity follows from the collimator. */
export const PAPER_CAMERA: Camera = {
  collimator: { holeLengthMm: 25, holeDiameterMm: 1.97, septalThicknessMm: 0.27 },
  intrinsicFwhmMm: 3.5,
  photopeakKeV: 140.5,
  sensitivityCpsPerMBq: 260,
  angleZero: "posterior",
};
const PAPER_COUNTS = 30e6;
const TORSO_BACKGROUND_KBQ_PER_ML = 20;
const ORBIT_CLEARANCE_MM = 20;
/** Photons are followed from this far past the ends of the detector. */
const SCATTER_REACH_MM = 120;

export interface SimulateOptions extends MonteCarloSimulateOptions, TorsoOptions {
  /** Default: "analytic", which has no scatter. */
  projector?: "analytic" | "monte-carlo";
  /** Activity in kBq/mL and µ in 1/cm, on any grids. Default: the paper's torso. */
  maps?: { activity: Volume<VoxelArray>; mu: Volume<VoxelArray> };
  /** Default: the paper's. */
  camera?: Camera;
  /** Defaults: 120 views of 128 × 128 pixels of 4 mm. */
  views?: number;
  bins?: number;
  rows?: number;
  pixelMm?: number;
  /** Of a circular orbit. Default: an orbit that follows the body 20 mm away. */
  radiusMm?: number;
  /** Give one or the other. Default: the time that 30 million counts take. */
  secondsPerView?: number;
  totalCounts?: number;
  /** Projects on a grid this many times finer than the pixels, so that a fit does not meet its own model. Default: 1. */
  refinement?: number;
}

export interface SimulatedSpect {
  noisefree: ProjectionScan;
  noisy: ProjectionScan;
  /** From Monte Carlo: the two parts of `noisefree`. */
  parts?: { primary: ProjectionScan; scatter: ProjectionScan };
  camera: Camera;
  /** On the grid of the reconstruction. */
  activity: Volume;
  mu: Volume;
  /** For the torso only. */
  torso?: { spheres: Sphere[]; concentration: number; background: number };
}

/** The object to image, on any grid along the patient's axes. */
interface Subject {
  centreMm: Vec3;
  activityOn(grid: Grid): Volume;
  muOn(grid: Grid): Volume;
}

function subjectOf(options: SimulateOptions, photopeakKeV: number): Subject {
  const { maps } = options;
  if (!maps) {
    requireInRange("--contrast", options.contrast ?? 8, 0, 1000);
    requireIntegerInRange("--spheres", options.sphereCount ?? 20, 1, 20);
    const times = (volume: Volume, factor: number): Volume => ({ ...volume, data: scaleInPlace(volume.data, factor) });
    return {
      centreMm: [0, 0, 0],
      activityOn: (grid) => times(torsoActivity(grid, options), TORSO_BACKGROUND_KBQ_PER_ML),
      muOn: (grid) => times(torsoBody(grid), attenuationPerCm("water", photopeakKeV)),
    };
  }
  if (maps.activity.data.some((value) => !(value >= 0 && value < Number.POSITIVE_INFINITY))) {
    throw new InputError("The activity map holds negative or missing values.");
  }
  const toMu = maps.mu.data.some((value) => value !== 0)
    ? attenuationConverter({ mu: maps.mu }, undefined, [])
    : Number;
  const { lowMm, highMm } = boundsMm(maps.activity);
  return {
    centreMm: vec3((axis) => (lowMm[axis] + highMm[axis]) / 2),
    activityOn: (grid) => averageOnto(maps.activity, grid),
    muOn: (grid) => averageOnto(maps.mu, grid, toMu),
  };
}

function geometryFor(subject: Subject, options: SimulateOptions): ProjectionGeometry {
  const { views = 120, bins = 128, rows = bins, pixelMm = 4, radiusMm } = options;
  const geometry: ProjectionGeometry = {
    bins: requireIntegerInRange("--bins", bins, 8, 512),
    rows: requireIntegerInRange("--rows", rows, 1, 512),
    binMm: requireInRange("--pixel-mm", pixelMm, 0.5, 20),
    rowMm: pixelMm,
    anglesDeg: range(requireIntegerInRange("--views", views, 2, 720)).map((view) => (360 * view) / views),
    radiiMm: [],
    centreMm: subject.centreMm,
  };
  if (radiusMm !== undefined)
    return { ...geometry, radiiMm: new Array(views).fill(requireInRange("--radius", radiusMm, 50, 600)) };
  const [body, hot] = [
    reachTowardsDetectorMm(geometry, subject.muOn(imageGrid(geometry)), 0.04),
    reachTowardsDetectorMm(geometry, subject.activityOn(imageGrid(geometry)), 0),
  ];
  const radiiMm = body.map((reach, view) =>
    Math.max(50, Math.round(10 * ((reach || hot[view]) + ORBIT_CLEARANCE_MM)) / 10),
  );
  return { ...geometry, radiiMm };
}

const refinementOf = ({ refinement = 1 }: SimulateOptions): number =>
  requireIntegerInRange("--refinement", refinement, 1, 4);

/** Expected counts per second, in a file's order. */
function projectSubject(
  subject: Subject,
  geometry: ProjectionGeometry,
  camera: Camera,
  options: SimulateOptions,
): Promise<Float32Array> {
  const factor = refinementOf(options);
  const response = cameraResponse(camera, camera.photopeakKeV);
  if (!response || !camera.sensitivityCpsPerMBq)
    throw new InputError("To simulate, the camera needs a collimator or psf, and a sensitivity.");
  const fine = {
    ...geometry,
    bins: geometry.bins * factor,
    rows: geometry.rows * factor,
    binMm: geometry.binMm / factor,
    rowMm: geometry.rowMm / factor,
  };
  const grid = guardedGrid(fine);
  const { data: activity } = subject.activityOn(grid);
  const support = new Uint8Array(fine.bins ** 2);
  for (let index = 0; index < activity.length; index++) if (activity[index] > 0) support[index % support.length] = 1;
  if (!support.includes(1)) throw new InputError("The activity map has no activity in the field of view.");
  const layout = createLayout(fine, support);
  const gains = geometry.anglesDeg.map(() => (voxelVolumeMl(grid) * (camera.sensitivityCpsPerMBq as number)) / 1000);
  return withWorkspace(options.threads, async (workspace) => {
    const projector = await analyticProjector(workspace, layout, {
      response,
      muPerCm: subject.muOn(grid).data,
      gains,
      cacheBytes: 0,
    });
    const projections = workspace.floats(layout.projectionsLength);
    await projector.forward(packImage(workspace, layout, activity), projections);
    const fineRates = unpackProjections(layout, projections);
    const rates = new Float32Array(fineRates.length / factor ** 2);
    for (let line = 0; line < fineRates.length / fine.bins; line++) {
      const start = Math.floor(line / factor) * geometry.bins;
      for (let bin = 0; bin < fine.bins; bin++)
        rates[start + Math.floor(bin / factor)] += fineRates[line * fine.bins + bin];
    }
    return rates;
  });
}

/** What a projector makes of the subject. Counts are per second. */
interface Rates extends Pick<ProjectionScan, "windows" | "radionuclide" | "isDecayCorrected" | "isScatterFree"> {
  parts?: { primary: EnergyWindow[]; scatter: EnergyWindow[] };
  camera: Camera;
}

async function analyticRates(
  subject: Subject,
  geometry: ProjectionGeometry,
  camera: Camera,
  options: SimulateOptions,
): Promise<Rates> {
  if (options.radionuclide || options.windowsKeV || options.histories) {
    throw new InputError("--radionuclide, --windows and --histories go with --projector monte-carlo.");
  }
  return {
    windows: [{ rangesKeV: [], counts: await projectSubject(subject, geometry, camera, options) }],
    isScatterFree: true,
    camera,
  };
}

async function photonRates(
  subject: Subject,
  geometry: ProjectionGeometry,
  camera: Camera,
  options: SimulateOptions,
): Promise<Rates> {
  const { bins, rows, rowMm } = geometry;
  const beyond = Math.ceil(SCATTER_REACH_MM / rowMm);
  const grid = subGrid(imageGrid(geometry), { start: [0, 0, -beyond], shape: [bins, bins, rows + 2 * beyond] });
  const activity = subject.activityOn(
    refineGrid(
      grid,
      vec3(() => refinementOf(options)),
    ),
  );
  if (!activity.data.some((value) => value > 0))
    throw new InputError("The activity map has no activity in the field of view.");
  const { windows, radionuclide, sensitivityCpsPerMBq } = await monteCarloRates(
    { activity, muPerCm: subject.muOn(grid) },
    geometry,
    camera,
    options,
  );
  const part = (name: "primary" | "scatter"): EnergyWindow[] =>
    windows.map((window) => ({ rangesKeV: window.rangesKeV, counts: window[name] }));
  return {
    windows: windows.map(({ rangesKeV, primary, scatter }) => ({
      rangesKeV,
      counts: primary.map((rate, pixel) => rate + scatter[pixel]),
    })),
    parts: { primary: part("primary"), scatter: part("scatter") },
    radionuclide,
    isDecayCorrected: true,
    camera: {
      ...camera,
      sensitivityCpsPerMBq,
      calibratedWith: { radionuclide, windowKeV: windows[0].rangesKeV, scatter: "monte-carlo" },
    },
  };
}

/** A Poisson realisation of every window. */
export function withNoise(scan: ProjectionScan, seed: number, threads?: number): Promise<ProjectionScan> {
  return withWorkspace(threads, async (workspace) => {
    const { length } = scan.windows[0].counts;
    const all = workspace.floats(scan.windows.length * length);
    for (const [index, { counts }] of scan.windows.entries()) all.set(counts, index * length);
    await addPoissonNoise(workspace, all, seed);
    return {
      ...scan,
      windows: scan.windows.map((window, index) => ({
        ...window,
        counts: all.slice(index * length, (index + 1) * length),
      })),
    };
  });
}

/** Projects the paper's torso, or a user's maps, and adds Poisson noise. */
export async function simulateSpect(options: SimulateOptions = {}): Promise<SimulatedSpect> {
  if (options.secondsPerView !== undefined && options.totalCounts !== undefined)
    throw new InputError("Give --counts or --seconds-per-view, not both.");
  const stated: Camera = {
    ...withPhotopeak(options.camera ?? PAPER_CAMERA, options),
    angleZero: "posterior",
    deadTimeMicroseconds: undefined,
  };
  const subject = subjectOf(options, stated.photopeakKeV ?? USUAL_PHOTOPEAK_KEV);
  const geometry = geometryFor(subject, options);
  const project = options.projector === "monte-carlo" ? photonRates : analyticRates;
  const { windows, parts, camera, ...facts } = await project(subject, geometry, stated, options);
  const wantedSeconds =
    options.secondsPerView ??
    requireInRange("--counts", options.totalCounts ?? PAPER_COUNTS, 1e3, 1e12) / total(windows[0].counts);
  const secondsPerView = Number(
    requireInRange("The time per view in seconds", wantedSeconds, 1e-4, 1e5).toPrecision(7),
  );
  const scanOf = (rates: EnergyWindow[]): ProjectionScan => ({
    geometry,
    windows: rates.map((window) => ({ ...window, counts: scaleInPlace(window.counts, secondsPerView) })),
    secondsPerView,
    ...facts,
    warnings: [],
  });
  const noisefree = scanOf(windows);
  const background = TORSO_BACKGROUND_KBQ_PER_ML;
  return {
    noisefree,
    noisy: await withNoise(noisefree, options.seed ?? 1, options.threads),
    parts: parts && { primary: { ...scanOf(parts.primary), isScatterFree: true }, scatter: scanOf(parts.scatter) },
    camera,
    activity: subject.activityOn(imageGrid(geometry)),
    mu: subject.muOn(imageGrid(geometry)),
    torso: options.maps
      ? undefined
      : { spheres: torsoSpheres(options.sphereCount), concentration: background * (options.contrast ?? 8), background },
  };
}
