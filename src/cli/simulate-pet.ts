import { vec3 } from "../core/grid.ts";
import type { PetSimulationOptions } from "../pet/simulation/options.ts";
import { simulatePet } from "../pet/simulation/study-files.ts";
import { writeSimulation } from "./outputs.ts";
import { printLine, showProgress } from "./terminal.ts";
import { gzipImage } from "./zlib.ts";

interface Flags extends PetSimulationOptions {
  out: string;
  carotidDiameter?: number;
  bolusArrival?: number;
  fwhm?: number;
  sampleTimes?: number[];
  move?: number[];
}

export async function runSimulatePet({ out, move, ...flags }: Flags): Promise<void> {
  const files = await simulatePet({
    ...flags,
    carotidDiameterMm: flags.carotidDiameter,
    bolusArrivalSeconds: flags.bolusArrival,
    fwhmMm: flags.fwhm,
    sampleMinutes: flags.sampleTimes,
    movement: move && {
      atSeconds: move[0],
      shiftMm: vec3((axis) => move[1 + axis]),
      rotationDegrees: vec3((axis) => move[4 + axis]),
    },
    gzip: gzipImage,
    onProgress: showProgress,
  });
  await writeSimulation(out, files, "truth/truth.json");
  printLine(`Wrote a simulated FDG study to ${out}, with its truth in truth/.`);
}
