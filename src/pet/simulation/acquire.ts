import { sum } from "d3-array";
import { addPoissonNoise } from "../../compute/noise.ts";
import type { SharedFloats, Workspace } from "../../compute/workspace.ts";
import { boundsMm } from "../../core/grid.ts";
import { halfLifeSeconds, meanDecayFactor } from "../../core/radionuclides.ts";
import type { Random } from "../../core/random.ts";
import { type HeadPhantom, headPainter } from "../../phantoms/head/head.ts";
import type { Component } from "./components.ts";
import { PAPER_FRAMES, type PetSimulationSettings, phantomVoxelMm, scannerFor } from "./options.ts";
import { mixSinograms, objectGrid, projectPet } from "./projector.ts";
import type { Reconstructor } from "./reconstructor.ts";
import { type PetScanner, planeSpacingMm, sinogramLayout } from "./scanner.ts";

/** One component's sinogram, and its weight in each frame. */
export interface ProjectedComponent {
  sinogram: SharedFloats;
  weights: number[];
}

/** Counts per decay, for activity spread along the axial field of view: what is left after a head's attenuation. */
const COUNTS_PER_DECAY = 0.008;
const MM3_PER_ML = 1000;

export async function projectHead(
  workspace: Workspace,
  head: HeadPhantom,
  components: Component[],
  settings: PetSimulationSettings,
  onProgress: (fraction: number) => void,
): Promise<ProjectedComponent[]> {
  const scanner = scannerFor(settings);
  const paint = headPainter(head, objectGrid(scanner, phantomVoxelMm(settings), boundsMm(head.labels)));
  const projected = [];
  for (const { values, weights } of components) {
    onProgress(projected.length / components.length);
    projected.push({ sinogram: await projectPet(workspace, scanner, paint(values)), weights });
  }
  return projected;
}

/** The components of a head that moves at `atSeconds`. A frame that holds the movement mixes both places by time. */
export function spliceAt(
  atSeconds: number,
  before: ProjectedComponent[],
  after: ProjectedComponent[],
): ProjectedComponent[] {
  const shareBefore = PAPER_FRAMES.frameStartSeconds.map((start, frame) =>
    Math.min(1, Math.max(0, (atSeconds - start) / PAPER_FRAMES.frameDurationSeconds[frame])),
  );
  const during = (components: ProjectedComponent[], share: (frame: number) => number): ProjectedComponent[] =>
    components.map(({ sinogram, weights }) => ({ sinogram, weights: weights.map((w, frame) => w * share(frame)) }));
  return [...during(before, (frame) => shareBefore[frame]), ...during(after, (frame) => 1 - shareBefore[frame])];
}

/** For each frame, the counts that one ring pair collects in a bin from a line integral of 1 (Bq/mL)·mm. */
function countsPerLineIntegral(scanner: PetScanner, countLevel: number): number[] {
  const ringPairs = sum(sinogramLayout(scanner).segments.flatMap((segment) => segment.ringPairs));
  const ringPairsPerPlane = ringPairs / (2 * scanner.rings - 1);
  const mlPerMm = (scanner.binMm * planeSpacingMm(scanner)) / MM3_PER_ML;
  const perSecond = (countLevel * COUNTS_PER_DECAY * mlPerMm) / scanner.views / ringPairsPerPlane;
  return PAPER_FRAMES.frameStartSeconds.map((start, frame) => {
    const seconds = PAPER_FRAMES.frameDurationSeconds[frame];
    return perSecond * seconds * meanDecayFactor(halfLifeSeconds("F-18"), start, start + seconds);
  });
}

/** Counts each frame, reconstructs it, and calibrates it to Bq/mL at the injection. */
export function acquireFrames(
  workspace: Workspace,
  reconstruct: Reconstructor,
  components: ProjectedComponent[],
  settings: PetSimulationSettings,
  random: Random,
): AsyncGenerator<Float32Array> {
  const scanner = scannerFor(settings);
  const gains = countsPerLineIntegral(scanner, settings.countLevel);
  // An empty frame would otherwise show the rounding error of the one that shares its transforms.
  const scales = gains.map((gain, frame) => (components.some(({ weights }) => weights[frame] !== 0) ? 1 / gain : 0));
  return reconstruct(scales, async (frame, counts) => {
    const terms = components.map(({ sinogram, weights }) => ({ sinogram, weight: gains[frame] * weights[frame] }));
    await mixSinograms(workspace, scanner, terms, counts);
    if (!settings.noiseFree) await addPoissonNoise(workspace, counts, Math.floor(random() * 2 ** 31));
  });
}
