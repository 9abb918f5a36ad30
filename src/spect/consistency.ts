// Attenuated projections are redundant: no image explains them well through the wrong attenuation map. A short
// reconstruction from a few views measures that in a fraction of the real one's time.
import { withWorkspace } from "../compute/workspace.ts";
import { type Affine, composeAffines, scalingAffine, type Vec3, type Volume, vec3 } from "../core/grid.ts";
import type { ProjectionGeometry } from "../core/projections.ts";
import type { Acquisition } from "./acquisition.ts";
import { attenuationOnGrid } from "./attenuation.ts";
import { createLayout, guardedGrid, packProjections } from "./layout.ts";
import { orderedSubsets, prepareOsem } from "./osem.ts";
import { analyticProjector } from "./projector.ts";
import { PERFECT_RESPONSE } from "./response.ts";
import { findSupport } from "./support.ts";

export interface Misfit {
  /** Σ (n − λ)² / λ, and what Poisson noise alone would make it. */
  chiSquare: number;
  fromNoise: number;
}

const FEWEST_VIEWS = 30;
const SUBSETS = 5;
const ITERATIONS = 8;
/** Of the mean count. */
const LEAST_VARIANCE = 0.05;
/** A clear difference in χ² exceeds this many of its standard deviations, and this share of the model's own error. */
const CLEAR = { deviations: 5, shareOfExcess: 0.4 };

/** Coarser pixels misplace the best shift by millimetres where the lung meets the liver. */
export const FINE_PIXEL_MM: number = 4;

export const differsBeyondNoise = (better: Misfit, worse: Misfit): boolean =>
  worse.chiSquare - better.chiSquare > CLEAR.deviations * Math.sqrt(2 * better.fromNoise);

export const fitsClearlyBetter = (better: Misfit, worse: Misfit): boolean =>
  differsBeyondNoise(better, worse) &&
  worse.chiSquare - better.chiSquare > CLEAR.shareOfExcess * (better.chiSquare - better.fromNoise);

/** The nearest block size that can leave equal edges, and how many blocks fit. */
function blocksOf(length: number, wanted: number): [factor: number, count: number] {
  for (let factor = Math.min(length, Math.max(1, Math.round(wanted))); ; factor--) {
    const count = [0, 1]
      .map((fewer) => Math.floor(length / factor) - fewer)
      .find((count) => count > 0 && (length - count * factor) % 2 === 0);
    if (count) return [factor, count];
  }
}

interface Coarsening {
  geometry: ProjectionGeometry;
  ofViews(values: number[]): number[];
  sumBlocks(counts: Float32Array): Float32Array;
}

/** Some of the views, in blocks of pixels. The same few are left out at both edges, so the middle stays put. */
function coarsening(fine: ProjectionGeometry, pixelMm: number): Coarsening {
  const [views] = orderedSubsets(fine.anglesDeg, Math.max(1, Math.floor(fine.anglesDeg.length / FEWEST_VIEWS)));
  const [binFactor, bins] = blocksOf(fine.bins, pixelMm / fine.binMm);
  const [rowFactor, rows] = blocksOf(fine.rows, pixelMm / fine.rowMm);
  const [firstBin, firstRow] = [(fine.bins - bins * binFactor) / 2, (fine.rows - rows * rowFactor) / 2];
  const ofViews = (values: number[]): number[] => views.map((view) => values[view]);
  const sumBlocks = (counts: Float32Array): Float32Array => {
    const sums = new Float32Array(views.length * rows * bins);
    for (const [place, view] of views.entries()) {
      for (let row = 0; row < rows * rowFactor; row++) {
        let from = (view * fine.rows + firstRow + row) * fine.bins + firstBin;
        const start = (place * rows + Math.floor(row / rowFactor)) * bins;
        for (let to = start; to < start + bins; to++) {
          for (let part = 0; part < binFactor; part++) sums[to] += counts[from++];
        }
      }
    }
    return sums;
  };
  const [binMm, rowMm] = [fine.binMm * binFactor, fine.rowMm * rowFactor];
  const [anglesDeg, radiiMm] = [fine.anglesDeg, fine.radiiMm].map(ofViews);
  return { geometry: { ...fine, bins, rows, binMm, rowMm, anglesDeg, radiiMm }, ofViews, sumBlocks };
}

/** Where to put the attenuation map for one trial. */
export type MapMove = (mu: Volume, coarseMu: Volume) => Volume;

const transformed = (volume: Volume, move: Affine): Volume => ({
  ...volume,
  affine: composeAffines(move, volume.affine),
});

export const shiftBy =
  (shiftMm: Vec3): MapMove =>
  (mu) =>
    transformed(mu, scalingAffine([1, 1, 1], shiftMm));

/** Reverses the axes whose sign is −1, about the middle of the field. Coarse voxels then land on coarse voxels. */
export function flipAbout({ centreMm }: ProjectionGeometry, signs: Vec3): MapMove {
  const offsetMm = vec3((axis) => centreMm[axis] * (1 - signs[axis]));
  return (_, coarseMu) => transformed(coarseMu, scalingAffine(signs, offsetMm));
}

function misfitOf(counts: Float32Array, primary: Float32Array, scatter: Float32Array, leastVariance: number): Misfit {
  let [chiSquare, fromNoise] = [0, 0];
  for (let index = 0; index < counts.length; index++) {
    const expected = primary[index] + scatter[index];
    const variance = Math.max(expected, leastVariance);
    chiSquare += (counts[index] - expected) ** 2 / variance;
    fromNoise += expected / variance;
  }
  return { chiSquare, fromNoise };
}

/** Measures how badly the projections fit the attenuation map after a move, on pixels of about `pixelMm`. */
export function misfitMeter(
  acquisition: Acquisition,
  pixelMm: number,
  threads?: number,
): (move: MapMove) => Promise<Misfit> {
  const { peak, windowScatter, mu, waterPerCm, calibration, response = PERFECT_RESPONSE } = acquisition;
  const { geometry, ofViews, sumBlocks } = coarsening(acquisition.geometry, pixelMm);
  const [measured, scattered] = [sumBlocks(peak.counts), windowScatter && sumBlocks(windowScatter)];
  const coarseMu = attenuationOnGrid(mu, Number, guardedGrid(geometry));
  const layout = createLayout(
    geometry,
    findSupport(geometry, { counts: measured, scatter: scattered, mu: coarseMu, waterPerCm }),
  );
  return (move) =>
    withWorkspace(threads, async (workspace) => {
      const muPerCm = attenuationOnGrid(move(mu, coarseMu), Number, layout.grid).data;
      const operator = await analyticProjector(workspace, layout, {
        response,
        muPerCm,
        gains: ofViews(calibration.countsPerMl),
      });
      const counts = packProjections(workspace, layout, measured);
      const scatter = scattered ? packProjections(workspace, layout, scattered) : workspace.floats(counts.length);
      const osem = await prepareOsem(workspace, operator, Math.min(SUBSETS, geometry.anglesDeg.length));
      const state = osem.start(workspace, counts);
      for (let iteration = 0; iteration < ITERATIONS; iteration++) await osem.iterate(state, scatter);
      const primary = workspace.floats(counts.length);
      await operator.forward(state.image, primary);
      return misfitOf(counts, primary, scatter, LEAST_VARIANCE * state.meanCount);
    });
}
