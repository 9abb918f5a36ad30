import { type Workspace, withWorkspace } from "../../compute/workspace.ts";
import type { RunOptions } from "../../core/progress.ts";
import { prepareAcquisition } from "../../spect/acquisition.ts";
import { reconstructSettings, runReconstruction } from "../../spect/reconstruct.ts";
import type { SpectStudy } from "../../spect/study.ts";
import { type FitData, prepareFitData } from "../../spect/voi/patch-fit.ts";

/** One OSEM run that serves every iteration count. */
export interface StoppedOsem {
  /** The fit's view of the image at one of the stops. Its arrays belong to `owner`. */
  dataAt(owner: Workspace, iteration: number): Promise<FitData>;
  /** The image at each stop. */
  images: Map<number, Float32Array>;
  /** Runs again on other counts. */
  reconstruct(counts: Float32Array, stops: number[]): Promise<Map<number, Float32Array>>;
}

export async function stoppedOsem(
  workspace: Workspace,
  study: SpectStudy,
  { subsets, stops, onProgress }: { subsets: number; stops: number[] } & RunOptions,
): Promise<StoppedOsem> {
  const acquisition = await prepareAcquisition(study, {});
  const settings = { ...reconstructSettings(study, acquisition, { subsets }), iterations: 0 };
  const model = await runReconstruction(workspace, acquisition, settings, {});
  const reconstruct: StoppedOsem["reconstruct"] = (counts, wanted) =>
    withWorkspace(workspace.threads, async (owner) => {
      const state = model.osem.start(owner, owner.floats(counts));
      const images = new Map<number, Float32Array>();
      for (let iteration = 1, last = Math.max(...wanted); iteration <= last; iteration++) {
        await model.osem.iterate(state, model.scatter.projections);
        if (wanted.includes(iteration)) images.set(iteration, state.image.slice());
        onProgress?.("Reconstructing", iteration / last);
      }
      return images;
    });
  const images = await reconstruct(model.counts, stops);
  return {
    images,
    reconstruct,
    dataAt: (owner, iteration) =>
      prepareFitData(owner, { ...model, image: owner.floats(images.get(iteration) as Float32Array) }),
  };
}
