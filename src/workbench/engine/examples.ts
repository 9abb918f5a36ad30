import type { RunOptions } from "../../core/progress.ts";
import type { OutputFiles } from "../../formats/input-file.ts";
import { encodeNiftiGz } from "../../formats/nifti.ts";
import { simulatePet } from "../../pet/simulation/study-files.ts";
import { chestMaps } from "../../phantoms/chest.ts";
import { simulateSpect } from "../../spect/simulate.ts";
import { simulatedSpectFiles } from "../../spect/simulate-files.ts";
import type { Job } from "../analysis/analysis.ts";

async function spectExample(run: RunOptions): Promise<OutputFiles> {
  const maps = chestMaps();
  const simulated = await simulateSpect({ ...run, maps, views: 90, bins: 96, rows: 48, totalCounts: 15e6, seed: 1 });
  const files = await simulatedSpectFiles(simulated, 1);
  const kept = ["counts.hs", "counts.s", "camera.json"].map((name) => [name, files[name]]);
  // On its own finer grid, where a click finds the nodules' edges.
  return { ...Object.fromEntries(kept), "mu.nii.gz": await encodeNiftiGz(maps.mu, "1/cm") };
}

async function petExample(run: RunOptions): Promise<OutputFiles> {
  const files = await simulatePet({ ...run, size: "small" });
  return Object.fromEntries(Object.entries(files).filter(([name]) => !name.startsWith("truth/")));
}

/** A simulated study, as files that the page then reads like any others. */
export function exampleFiles(job: Job, run: RunOptions): Promise<OutputFiles> {
  return job === "spect" ? spectExample(run) : petExample(run);
}
