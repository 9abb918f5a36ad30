import type { SharedFloats, Workspace } from "../compute/workspace.ts";
import type { Box } from "../core/grid.ts";
import type { Acquisition } from "./acquisition.ts";
import { packProjections } from "./layout.ts";
import type { Operator, Patches } from "./operator.ts";

/** How scattered photons enter the model of the counts. */
export interface ScatterModel {
  /** The expected scatter in every view, as the layout stores projections. */
  projections: SharedFloats;
  /** Where scatter follows from the image: called after each OSEM iteration, counted from 1, to refresh `projections`. */
  update?(image: SharedFloats, iteration: number, iterations: number): Promise<void>;
  /** Where scatter follows from the image: adds what each of these images scatters to its patch of primary counts. */
  addToPatches?(patches: Patches, box: Box, images: Float32Array[]): Promise<void>;
}

export async function createScatterModel(
  workspace: Workspace,
  acquisition: Acquisition,
  { layout }: Operator,
): Promise<ScatterModel> {
  const { windowScatter } = acquisition;
  return {
    projections: windowScatter
      ? packProjections(workspace, layout, windowScatter)
      : workspace.floats(layout.projectionsLength),
  };
}
