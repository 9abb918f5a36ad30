import { BUILT_IN_CAMERAS, builtInCamera } from "../core/built-in-cameras.ts";
import type { Camera } from "../core/camera.ts";
import { InputError } from "../core/errors.ts";
import { readCamera } from "../formats/camera-file.ts";
import type { JobInputs } from "./inputs.ts";

export function requireBuiltIn(name: string, problem: string = `There is no camera "${name}"`): Camera {
  const camera = builtInCamera(name);
  if (camera) return camera;
  throw new InputError(`${problem}. The built-in cameras are ${[...BUILT_IN_CAMERAS.keys()].join(", ")}.`);
}

/** What `--camera` names. A file wins over a built-in camera of the same name. */
export async function openCamera(pathOrName: string, inputs: JobInputs): Promise<Camera> {
  if (inputs.has(pathOrName)) return readCamera(await inputs.open(pathOrName, "camera"));
  return requireBuiltIn(pathOrName, `Cannot read the camera from ${pathOrName}: there is no such file`);
}
