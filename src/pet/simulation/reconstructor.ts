import { range, sum } from "d3-array";
import type { SharedFloats, SharedInts, Workspace } from "../../compute/workspace.ts";
import { voxelCount } from "../../core/grid.ts";
import {
  imageGrid,
  type PetScanner,
  planeCount,
  sinogramLayout,
  sinogramShapeRecord,
  wholeVectors,
} from "./scanner.ts";

/** Writes sinogram number `index` into `target`. */
export type SinogramSource = (index: number, target: SharedFloats) => Promise<void> | void;
/** Reconstructs one sinogram for each of `scales`, in order, and multiplies its image by that scale. */
export type Reconstructor = (scales: number[], source: SinogramSource) => AsyncGenerator<Float32Array>;

function fourierPlan(workspace: Workspace, length: number): SharedInts {
  const angles = range(length).map((index) => (-2 * Math.PI * index) / length);
  const twiddles = workspace.floats(angles.flatMap((angle) => [Math.cos(angle), Math.sin(angle)]));
  return workspace.records("FourierPlan", { length, twiddles });
}

/**
 * The ramp with a Hann window that closes at the Nyquist frequency, over twice the bins. The ramp is the transform of
 * its band-limited impulse response, because sampling |f| itself would shift the image's level.
 */
function hannRampGains({ bins, binMm, views }: PetScanner): number[] {
  // The angle step of the backprojection, and the lengths of the three inverse transforms.
  const scale = Math.PI / views / (2 * views * bins * 2 * bins);
  return range(2 * bins).map((frequency) => {
    const radians = (Math.PI * frequency) / bins;
    const ramp = (0.25 - 2 * sum(range(1, bins, 2), (tap) => Math.cos(radians * tap) / (Math.PI * tap) ** 2)) / binMm;
    return (scale * ramp * (1 + Math.cos(radians))) / 2;
  });
}

/**
 * Fourier rebinning and 2D filtered backprojection onto `imageGrid(scanner, matrix)`: the inverse of `projectPet`, but
 * for the blur. Sinograms go two at a time, as the real and imaginary parts of one.
 */
export function createReconstructor(workspace: Workspace, scanner: PetScanner, matrix: number): Reconstructor {
  const { views, bins } = scanner;
  const { lanes, length } = sinogramLayout(scanner);
  const grid = imageGrid(scanner, matrix);
  const planes = planeCount(scanner);
  const [re, im, image] = [length, length, voxelCount(grid)].map((floats) => workspace.floats(floats));
  const scratchLength = Math.max(6 * (2 * views + 1), 4 * bins, matrix + 2) * lanes;
  const common = {
    shape: sinogramShapeRecord(workspace, scanner),
    re,
    im,
    radialPlan: fourierPlan(workspace, bins),
    scratch: workspace.floats(workspace.threads * scratchLength),
    scratchLength,
  };
  const rebinning = workspace.records("PetRebinning", { ...common, angularPlan: fourierPlan(workspace, 2 * views) });
  const filteredLength = views * 2 * bins * wholeVectors(planes);
  const backprojection = workspace.records("PetBackprojection", {
    ...common,
    paddedPlan: fourierPlan(workspace, 2 * bins),
    gains: workspace.floats(hannRampGains(scanner)),
    filtered: workspace.floats(2 * filteredLength),
    filteredLength,
    pixels: workspace.floats(matrix * matrix * wholeVectors(planes)),
    matrix,
    pixelMm: grid.affine[0][0],
    planes,
  });
  return async function* (scales, source) {
    for (let first = 0; first < scales.length; first += 2) {
      const parts = range(Math.min(2, scales.length - first));
      if (parts.length === 1) im.fill(0);
      for (const part of parts) await source(first + part, [re, im][part]);
      await workspace.run("transformPetView", views, rebinning);
      await workspace.run("rebinPetFrequency", bins / 2 + 1, rebinning);
      await workspace.run("filterPetView", views, backprojection);
      for (const part of parts) {
        for (const axis of [0, 1]) await workspace.run("backprojectPetLine", matrix, backprojection, part, axis);
        await workspace.run("storePetRow", matrix, backprojection, scales[first + part], image);
        yield image.slice();
      }
    }
  };
}
