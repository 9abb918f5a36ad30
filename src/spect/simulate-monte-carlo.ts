import type { Camera } from "../core/camera.ts";
import { InputError } from "../core/errors.ts";
import { type Volume, voxelVolumeMl } from "../core/grid.ts";
import type { RunOptions } from "../core/progress.ts";
import type { ProjectionGeometry } from "../core/projections.ts";
import type { WindowKeV } from "./monte-carlo/head.ts";
import type { WindowCounts } from "./monte-carlo/scene.ts";
import { imagedLineKeV, radionuclideAt, windowAround } from "./monte-carlo/settings.ts";
import { simulatedSensitivity, transportPhotons } from "./monte-carlo/transport.ts";

export interface MonteCarloSimulateOptions extends RunOptions {
  /** Default: the one with a line at the camera's photopeak. */
  radionuclide?: string;
  /** The photopeak's first. Default: 20% wide, with a 5% window on either side. */
  windowsKeV?: [number, number][];
  /** Default: 12 million. */
  histories?: number;
  seed?: number;
}

export interface MonteCarloRates {
  radionuclide: string;
  /** In counts per second. */
  windows: (WindowCounts & { rangesKeV: WindowKeV })[];
  /** The camera's own where it has one, and the rates are scaled to match. Otherwise the simulated one. */
  sensitivityCpsPerMBq: number;
}

const DEFAULT_HISTORIES = 12_000_000;

/** A built-in camera serves any photopeak, so the radionuclide chooses it. */
export function withPhotopeak(camera: Camera, { radionuclide, windowsKeV }: MonteCarloSimulateOptions): Camera {
  if (camera.photopeakKeV || !radionuclide) return camera;
  return { ...camera, photopeakKeV: imagedLineKeV(radionuclide, windowsKeV?.[0]) };
}

/** `activity` is in kBq/mL. */
export async function monteCarloRates(
  { activity, muPerCm }: { activity: Volume; muPerCm: Volume },
  geometry: ProjectionGeometry,
  camera: Camera,
  options: MonteCarloSimulateOptions,
): Promise<MonteCarloRates> {
  const { photopeakKeV } = camera;
  if (!photopeakKeV) throw new InputError("The camera states no photopeak: give --radionuclide.");
  if (camera.psf && !camera.sensitivityCpsPerMBq)
    throw new InputError("To simulate, a camera with a psf needs a sensitivity.");
  const windows = options.windowsKeV?.map((range) => [range]) ?? [
    windowAround(photopeakKeV),
    windowAround(photopeakKeV, -0.15, -0.1),
    windowAround(photopeakKeV, 0.1, 0.15),
  ];
  if (!windows[0].some(([low, high]) => low < photopeakKeV && photopeakKeV < high)) {
    throw new InputError(`The first window must hold the camera's photopeak, ${photopeakKeV} keV.`);
  }
  const radionuclide = radionuclideAt(photopeakKeV, windows[0], options.radionuclide);
  const { histories = DEFAULT_HISTORIES, seed, threads, onProgress } = options;
  const transport = {
    muPerCm,
    geometry,
    camera,
    radionuclide,
    photopeakKeV,
    windows,
    histories,
    seed,
    threads,
    onProgress,
    holdsMeans: true,
  };
  const simulated = await simulatedSensitivity(transport);
  const { sensitivityCpsPerMBq = Number(simulated.toPrecision(5)) } = camera;
  const decaysPerUnit = (1000 * voxelVolumeMl(activity) * sensitivityCpsPerMBq) / simulated;
  const counts = await transportPhotons(
    { ...activity, data: activity.data.map((value) => value * decaysPerUnit) },
    transport,
  );
  return {
    radionuclide,
    sensitivityCpsPerMBq,
    windows: counts.map((window, index) => ({ ...window, rangesKeV: windows[index] })),
  };
}
