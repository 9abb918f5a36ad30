import { mean, range, sum } from "d3-array";
import { Matrix, solve } from "ml-matrix";
import type { SharedInts, Workspace } from "../../compute/workspace.ts";
import type { ProjectionGeometry } from "../../core/projections.ts";
import { wholeVectors } from "../layout.ts";
import type { ResponseTable } from "./response-table.ts";

type Core = ResponseTable["core"];

const PLANE_SPACING_MM = 32;
/** Widths of the Gaussians that are summed to the core's shape, relative to its own σ. */
const RELATIVE_WIDTHS = [0.55, 0.8, 1, 1.25, 1.6];
/** Frequencies at which shapes are compared, times the core's σ. */
const FREQUENCIES = range(0.1, 5, 0.1);
const RIDGE = 0.01;
/** The tail is sampled photon by photon and has no finer detail than this. */
const TAIL_SIGMA_MM = 6;

/** The core's modulation transfer: each ring gives J₀, here as a mean over azimuths. */
function transfer(core: Core, frequency: number): number {
  const besselJ0 = (x: number): number =>
    mean(range(16), (step) => Math.cos(x * Math.cos(((step + 0.5) * Math.PI) / 32))) as number;
  return sum(core, ({ slope, share }) => share * besselJ0(frequency * slope));
}

const sigmaSlopeOf = (core: Core): number => Math.sqrt(sum(core, ({ slope, share }) => share * slope ** 2) / 2);
const gaussianTransfer = (frequency: number, width: number): number => Math.exp(-((frequency * width) ** 2) / 2);

/** Holes give a response with lighter tails than a Gaussian's, so some of the weights are negative. */
function gaussianMixture(core: Core): { sigmaSlope: number; weight: number }[] {
  const sigma = sigmaSlopeOf(core);
  const design = FREQUENCIES.map((frequency) => RELATIVE_WIDTHS.map((width) => gaussianTransfer(frequency, width)));
  const targets = FREQUENCIES.map((frequency) => transfer(core, frequency / sigma));
  // The ridge pulls towards the single Gaussian, and two heavy rows fix the total and the variance.
  const ridge = RELATIVE_WIDTHS.map((own) => RELATIVE_WIDTHS.map((width) => (width === own ? RIDGE : 0)));
  const moments = [0, 2].map((power) => RELATIVE_WIDTHS.map((width) => 1000 * width ** power));
  const weights = solve(
    new Matrix([...design, ...ridge, ...moments]),
    Matrix.columnVector([...targets, ...RELATIVE_WIDTHS.map((width) => (width === 1 ? RIDGE : 0)), 1000, 1000]),
  );
  return RELATIVE_WIDTHS.map((width, index) => ({ sigmaSlope: width * sigma, weight: weights.get(index, 0) }));
}

/**
 * The σ per mm of distance of the one Gaussian G that stands in for the core M in a fit. It solves ∫ G² (M − G) = 0
 * over the frequency plane, which leaves a lesion about as wide as the resolution unbiased.
 */
export function equivalentSigmaSlope(core: Core): number {
  const sigma = sigmaSlopeOf(core);
  const targets = FREQUENCIES.map((frequency) => transfer(core, frequency / sigma));
  let [low, high] = [0.5, 1.5];
  while (high - low > 1e-5) {
    const width = (low + high) / 2;
    const excess = sum(FREQUENCIES, (frequency, index) => {
      const gaussian = gaussianTransfer(frequency, width);
      return frequency * gaussian ** 2 * (targets[index] - gaussian);
    });
    if (excess > 0) high = width;
    else low = width;
  }
  return low * sigma;
}

export interface Blur {
  /** A `Planes` record. */
  planes: SharedInts;
  width: number;
  planeLength: number;
  planeCount: number;
  /** `Ladder` records: for the tail, for no blur, and for the core with a variance added to the head's own. */
  tail: SharedInts;
  sharp: SharedInts;
  core(owner: Workspace, addedMm2: number): SharedInts;
}

/** `reachMm` is how far the body extends from the axis. */
export function planBlur(
  workspace: Workspace,
  geometry: ProjectionGeometry,
  table: ResponseTable,
  intrinsicSigmaMm: number,
  reachMm: number,
): Blur {
  const { bins, rows, binMm, rowMm, radiiMm } = geometry;
  const farthestMm = Math.max(...radiiMm) + Math.max(reachMm, (bins * binMm) / 2);
  const count = Math.ceil(farthestMm / PLANE_SPACING_MM) + 1;
  const mixture = gaussianMixture(table.core);
  const widestMm = Math.hypot(sigmaSlopeOf(table.core) * (farthestMm + table.depthMm), intrinsicSigmaMm, TAIL_SIGMA_MM);
  const margin = Math.ceil((2.5 * widestMm) / Math.min(binMm, rowMm)) + 2;
  const [width, height] = [wholeVectors(bins + 2 * margin), rows + 2 * margin];
  // With a variance of a third of a pixel squared, three taps match a Gaussian's fourth moment too.
  const stepMm2 = Math.min(binMm, rowMm) ** 2 / 3;

  const ladder = (owner: Workspace, parts: { varianceMm2: number; weight: number }[][]): SharedInts => {
    const steps = Math.floor(Math.max(0, ...parts.flat().map(({ varianceMm2 }) => varianceMm2)) / stepMm2) + 1;
    const weights = owner.floats((steps + 1) * parts.length);
    for (const [plane, gaussians] of parts.entries()) {
      for (const { varianceMm2, weight } of gaussians) {
        const level = Math.max(0, varianceMm2) / stepMm2;
        weights[Math.floor(level) * parts.length + plane] += weight * (1 - (level % 1));
        weights[(Math.floor(level) + 1) * parts.length + plane] += weight * (level % 1);
      }
    }
    return owner.records("Ladder", { steps, count: parts.length, weights });
  };
  return {
    planes: workspace.records("Planes", {
      bins,
      rows,
      margin,
      width,
      height,
      binsPerMm: 1 / binMm,
      rowsPerMm: 1 / rowMm,
      count,
      planesPerMm: 1 / PLANE_SPACING_MM,
      binTap: stepMm2 / binMm ** 2 / 2,
      rowTap: stepMm2 / rowMm ** 2 / 2,
    }),
    width,
    planeLength: width * height,
    planeCount: count,
    tail: ladder(workspace, [[{ varianceMm2: TAIL_SIGMA_MM ** 2, weight: 1 }]]),
    sharp: ladder(
      workspace,
      range(count).map(() => [{ varianceMm2: 0, weight: 1 }]),
    ),
    core: (owner, addedMm2) =>
      ladder(
        owner,
        range(count).map((plane) =>
          mixture.map(({ sigmaSlope, weight }) => ({
            // A source is shared between two planes, which adds a sixth of their squared spacing on average.
            varianceMm2:
              sigmaSlope ** 2 * ((plane * PLANE_SPACING_MM + table.depthMm) ** 2 - PLANE_SPACING_MM ** 2 / 6) +
              intrinsicSigmaMm ** 2 +
              addedMm2,
            weight,
          })),
        ),
      ),
  };
}
