import { BUILT_IN_CAMERAS } from "../core/built-in-cameras.ts";
import { requireBuiltIn } from "../jobs/camera.ts";
import { printLine, printTable } from "./terminal.ts";

export function runCameras(name?: string): void {
  if (name !== undefined) {
    printLine(JSON.stringify(requireBuiltIn(name), null, 2));
    return;
  }
  const rows = Array.from(BUILT_IN_CAMERAS, ([key, camera]) => [
    `${key.padEnd(15)}${camera.name}`,
    ...Object.values(camera.collimator ?? {}).map((lengthMm) => lengthMm.toFixed(2)),
  ]);
  printTable(["Camera", "Length (mm)", "Hole (mm)", "Septa (mm)"], rows);
  printLine("These give results in counts. For kBq/mL, measure your camera's sensitivity with spect calibrate.");
}
