import { InputError, requireInRange } from "../core/errors.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { requireRadionuclide } from "../core/radionuclides.ts";
import { readProjections } from "../formats/projections.ts";
import { readVolume } from "../formats/volume.ts";
import type { Attenuation, ReconstructOptions, SpectStudy } from "../spect/study.ts";
import type { Inputs } from "./inputs.ts";
import { openCamera } from "./spect-cameras.ts";
import { showProgress } from "./terminal.ts";

/** The options that every SPECT command shares, as commander names them. */
export interface StudyArguments
  extends Pick<
    ReconstructOptions,
    | "scatter"
    | "scatterFactor"
    | "histories"
    | "seed"
    | "iterations"
    | "subsets"
    | "rows"
    | "decayTo"
    | "hoursSinceInjection"
    | "threads"
  > {
  out: string;
  mu?: string;
  ct?: string;
  attenuation: boolean;
  camera?: string;
  window?: number;
  windowLimits?: [number, number];
  postFilter?: number;
  radius?: number;
  angleZero?: ProjectionScan["angleZero"];
  secondsPerView?: number;
  radionuclide?: string;
  injectedMbq?: number;
  weightKg?: number;
  kvp?: number;
}

function withStatedFacts(scan: ProjectionScan, stated: StudyArguments): ProjectionScan {
  const { radius, secondsPerView, radionuclide, injectedMbq, weightKg } = stated;
  const { geometry, windows } = scan;
  const { windowLimits } = stated;
  if (windowLimits && windows.length > 1) throw new InputError("--window-limits is for a scan with one energy window.");
  return {
    ...scan,
    geometry:
      radius === undefined
        ? geometry
        : { ...geometry, radiiMm: geometry.anglesDeg.map(() => requireInRange("--radius, in mm,", radius, 40, 1000)) },
    windows: windowLimits ? [{ ...windows[0], rangesKeV: [windowLimits] }] : windows,
    secondsPerView:
      secondsPerView === undefined
        ? scan.secondsPerView
        : requireInRange("--seconds-per-view", secondsPerView, 0.001, 3600),
    radionuclide: radionuclide === undefined ? scan.radionuclide : requireRadionuclide(radionuclide),
    injectedMBq:
      injectedMbq === undefined ? scan.injectedMBq : requireInRange("--injected-mbq", injectedMbq, 0.01, 50_000),
    weightKg: weightKg === undefined ? scan.weightKg : requireInRange("--weight-kg", weightKg, 0.01, 400),
  };
}

async function readAttenuation({ mu, ct, kvp }: StudyArguments, inputs: Inputs): Promise<Attenuation> {
  if (mu) return { mu: await readVolume(await inputs.open(mu, "attenuation map")) };
  return ct ? { ct: await readVolume(await inputs.open(ct, "CT")), kVp: kvp } : "none";
}

export async function readStudy(path: string, stated: StudyArguments, inputs: Inputs): Promise<SpectStudy> {
  if (!stated.mu && !stated.ct && stated.attenuation) {
    throw new InputError(
      "Give --ct or --mu. Without attenuation correction results read about 70% low in a thorax; --no-attenuation accepts that.",
    );
  }
  const scan = withStatedFacts(await readProjections(await inputs.open(path, "projections")), stated);
  const camera = stated.camera === undefined ? undefined : await openCamera(stated.camera, inputs);
  const { angleZero } = stated;
  return {
    scan,
    camera: angleZero ? { ...camera, angleZero } : camera,
    attenuation: await readAttenuation(stated, inputs),
  };
}

export function reconstructOptions(stated: StudyArguments): ReconstructOptions {
  return { ...stated, windowKeV: stated.window, postFilterFwhmMm: stated.postFilter, onProgress: showProgress };
}
