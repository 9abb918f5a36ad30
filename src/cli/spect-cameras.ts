import { existsSync } from "node:fs";
import { BUILT_IN_CAMERAS, builtInCamera } from "../core/built-in-cameras.ts";
import type { Camera } from "../core/camera.ts";
import { InputError } from "../core/errors.ts";
import { readCamera } from "../formats/camera-file.ts";
import type { Inputs } from "./inputs.ts";
import { printLine, printTable } from "./terminal.ts";

function requireBuiltIn(name: string, problem: string): Camera {
  const camera = builtInCamera(name);
  if (camera) return camera;
  throw new InputError(`${problem}. The built-in cameras are ${[...BUILT_IN_CAMERAS.keys()].join(", ")}.`);
}

/** What `--camera` names. A file wins over a built-in camera of the same name. */
export async function openCamera(pathOrName: string, inputs: Inputs): Promise<Camera> {
  if (existsSync(pathOrName)) return readCamera(await inputs.open(pathOrName, "camera"));
  return requireBuiltIn(pathOrName, `Cannot read the camera from ${pathOrName}: there is no such file`);
}

export function runCameras(name?: string): void {
  if (name !== undefined) {
    printLine(JSON.stringify(requireBuiltIn(name, `There is no camera "${name}"`), null, 2));
    return;
  }
  const rows = Array.from(BUILT_IN_CAMERAS, ([key, camera]) => [
    `${key.padEnd(15)}${camera.name}`,
    ...Object.values(camera.collimator ?? {}).map((lengthMm) => lengthMm.toFixed(2)),
  ]);
  printTable(["Camera", "Length (mm)", "Hole (mm)", "Septa (mm)"], rows);
  printLine("These give results in counts. For kBq/mL, measure your camera's sensitivity with spect calibrate.");
}
