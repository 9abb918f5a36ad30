import { type Vec3, type Volume, type VoxelArray, vec3, voxelSizeMm } from "../core/grid.ts";
import { FWHM_PER_SIGMA } from "../core/units.ts";
import { type SharedFloats, withWorkspace } from "./workspace.ts";

const FLOATS_PER_TASK = 65536;

/**
 * A Gaussian's taps from the centre outwards, with unit sum and the variance asked for.
 * Below about 0.6 samples, sampling the curve would give too small a variance, so three taps are used.
 */
export function gaussianTaps(sigma: number): number[] {
  const variance = sigma * sigma;
  if (variance <= 0.4) return [1 - variance, variance / 2];
  const taps = Array.from({ length: Math.ceil(4 * sigma) + 1 }, (_, tap) => Math.exp(-(tap * tap) / (2 * variance)));
  const total = 2 * taps.reduce((sum, weight) => sum + weight) - taps[0];
  return taps.map((weight) => weight / total);
}

/** Smooths in place, with mirrored edges. `sigmas` are in samples; an axis with 0 is left alone. */
export function smoothInPlace(data: SharedFloats, shape: Vec3, sigmas: Vec3, threads?: number): Promise<void> {
  return withWorkspace(threads, async (workspace) => {
    let [source, target] = [data, workspace.floats(data.length)];
    let inner = 1;
    for (const [axis, length] of shape.entries()) {
      if (sigmas[axis] > 0 && length > 1) {
        const taps = workspace.floats(gaussianTaps(sigmas[axis]));
        const lineLength = inner === 1 ? length : inner;
        const [lineCount, linesPerTask] = [data.length / lineLength, Math.ceil(FLOATS_PER_TASK / lineLength)];
        const scratchLength = length + 2 * taps.length + 16;
        const scratch = workspace.floats(workspace.threads * scratchLength);
        const radius = taps.length - 1;
        const filter = { source, target, inner, length, taps, radius, lineCount, linesPerTask, scratch, scratchLength };
        await workspace.run("filterAxis", Math.ceil(lineCount / linesPerTask), workspace.records("AxisFilter", filter));
        [source, target] = [target, source];
      }
      inner *= length;
    }
    if (source !== data) data.set(source);
  });
}

/** A Gaussian-smoothed copy. `fwhmMm` follows the volume's own axes. */
export function smoothVolume(volume: Volume<VoxelArray>, fwhmMm: Vec3, threads?: number): Promise<Volume> {
  return withWorkspace(threads, async (workspace) => {
    const data = workspace.floats(volume.data);
    const sigmas = vec3((axis) => fwhmMm[axis] / FWHM_PER_SIGMA / voxelSizeMm(volume)[axis]);
    await smoothInPlace(data, volume.shape, sigmas, threads);
    return { shape: volume.shape, affine: volume.affine, data: data.slice() };
  });
}
