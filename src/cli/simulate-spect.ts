import { InputError } from "../core/errors.ts";
import { readVolume } from "../formats/volume.ts";
import { openCamera } from "../jobs/camera.ts";
import { type SimulateOptions, simulateSpect } from "../spect/simulate.ts";
import { simulatedSpectFiles } from "../spect/simulate-files.ts";
import { Inputs } from "./inputs.ts";
import { writeSimulation } from "./outputs.ts";
import { printLine, showProgress } from "./terminal.ts";

interface SimulateArguments extends Omit<SimulateOptions, "camera"> {
  out: string;
  seed: number;
  lumpy?: boolean;
  activity?: string;
  mu?: string;
  camera?: string;
  radius?: number;
  counts?: number;
  spheres?: number;
  windows?: [number, number][];
}

export async function runSimulateSpect(stated: SimulateArguments): Promise<void> {
  const { activity, mu, camera } = stated;
  if (!activity !== !mu) throw new InputError("--activity and --mu go together.");
  const inputs = new Inputs();
  const simulated = await simulateSpect({
    ...stated,
    isLumpy: stated.lumpy,
    radiusMm: stated.radius,
    totalCounts: stated.counts,
    sphereCount: stated.spheres,
    windowsKeV: stated.windows,
    camera: camera ? await openCamera(camera, inputs) : undefined,
    maps:
      activity && mu
        ? {
            activity: await readVolume(await inputs.open(activity, "activity map")),
            mu: await readVolume(await inputs.open(mu, "attenuation map")),
          }
        : undefined,
    onProgress: showProgress,
  });
  await writeSimulation(stated.out, await simulatedSpectFiles(simulated, stated.seed), "truth.json", inputs);
  printLine(`Wrote the study to ${stated.out}.`);
}
