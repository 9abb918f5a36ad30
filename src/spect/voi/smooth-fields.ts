// Uptake is never uniform, and the reconstruction outside a VOI is noisy. Both reach the fit as smooth departures from
// the tissues' own levels, which are modelled here as cosines with a prior that falls with frequency.
import { cross, range } from "d3-array";
import { addScaled, total } from "../../core/arrays.ts";
import { type Box, type Vec3, vec3, voxelSizeMm } from "../../core/grid.ts";
import type { Patches } from "../operator.ts";
import type { Lesion } from "../outlines.ts";
import { boxAround, type Voi } from "./placement.ts";
import { halfLaplacian } from "./variations.ts";

/** A product of cosines with this many half waves along each axis of a box, and its prior's relative spread. */
export interface Mode {
  orders: Vec3;
  spread: number;
}

/** Wavelengths in system FWHMs: the shortest that is modelled, and that below which the prior falls as 1/k². */
const SHORTEST_WAVELENGTH = 2.05;
const KNEE_WAVELENGTH = 4.5;
const MOST_BACKGROUND_MODES = 250;
const MOST_LESION_MODES = 19;
/** Diameters in system FWHMs from which a lesion's core can be told from its rim, and one side from another. */
const CORE_FROM = 1.6;
const SIDES_FROM = 2.5;

/** The smoothest modes of a box, the constant excepted. */
function modesOf({ shape }: Box, { grid, fwhmMm }: Voi, most: number): Mode[] {
  const halfWaves = vec3((axis) => (2 * shape[axis] * voxelSizeMm(grid)[axis]) / fwhmMm);
  const [xs, ys, zs] = halfWaves.map((length, axis) => range(Math.min(shape[axis], length / SHORTEST_WAVELENGTH)));
  const all = cross(xs, cross(ys, zs), (x, [y, z]) => ({
    orders: [x, y, z] as Vec3,
    frequency: Math.hypot(x / halfWaves[0], y / halfWaves[1], z / halfWaves[2]),
  }));
  const sorted = all.sort((a, b) => a.frequency - b.frequency);
  const limit = Math.min(1 / SHORTEST_WAVELENGTH, (sorted[most + 1]?.frequency ?? 1) - 1e-9);
  return sorted
    .filter(({ frequency }) => frequency > 0 && frequency <= limit)
    .map(({ orders, frequency }) => ({ orders, spread: 1 / (1 + (frequency * KNEE_WAVELENGTH) ** 2) }));
}

/** With a mean square of 1 over `length` samples from `start`. */
function cosine(order: number, start: number, length: number, count: number): Float64Array {
  const amplitude = order > 0 ? Math.SQRT2 : 1;
  return Float64Array.from(
    { length: count },
    (_, index) => amplitude * Math.cos((Math.PI * order * (index - start + 0.5)) / length),
  );
}

/** `weights` lie on the VOI's grid, of which `box` is a part. */
function modulate(weights: Float32Array, { shape }: Voi["grid"], box: Box, orders: Vec3): Float32Array {
  const [xs, ys, zs] = orders.map((order, axis) => cosine(order, box.start[axis], box.shape[axis], shape[axis]));
  const image = new Float32Array(weights.length);
  for (let z = 0, index = 0; z < zs.length; z++) {
    for (let y = 0; y < ys.length; y++) {
      for (let x = 0; x < xs.length; x++, index++) image[index] = weights[index] * xs[x] * ys[y] * zs[z];
    }
  }
  return image;
}

export interface BackgroundField {
  images: Float32Array[];
  /** Each mode is one of the images, times a factor along the detector's rows. */
  terms(patches: Patches): { image: number; rowFactors: Float64Array; spread: number }[];
}

/**
 * Departures in proportion to `levels`. A smooth factor along z passes through the projector almost unchanged, so only
 * the in-plane patterns are projected, which is a third of the work.
 */
export function backgroundField(voi: Voi, levels: Float32Array): BackgroundField {
  const whole: Box = { start: [0, 0, 0], shape: voi.box.shape };
  const modes = levels.some((level) => level > 0) ? modesOf(whole, voi, MOST_BACKGROUND_MODES) : [];
  const keyOf = ({ orders }: Mode): string => `${orders[0]},${orders[1]}`;
  const patterns = new Map(modes.map((mode) => [keyOf(mode), mode.orders]));
  const keys = [...patterns.keys()];
  return {
    images: [...patterns.values()].map(([x, y]) => modulate(levels, voi.grid, whole, [x, y, 0])),
    terms: ({ firstRow, rows }) =>
      modes.map((mode) => ({
        image: keys.indexOf(keyOf(mode)),
        rowFactors: cosine(mode.orders[2], voi.box.start[2] - firstRow, voi.box.shape[2], rows),
        spread: mode.spread,
      })),
  };
}

/** High in a lesion's core and low in its rim: its fractions times their own blur. */
function corePattern(voi: Voi, fractions: Float32Array, diameterMm: number): Float32Array {
  const stepVariance = Math.min(...voxelSizeMm(voi.grid)) ** 2 / 4;
  const blurred = fractions.slice();
  for (let variance = 0; variance < Math.min(diameterMm / 5, voi.fwhmMm / 2) ** 2; variance += stepVariance) {
    addScaled(blurred, halfLaplacian(blurred, voi.grid), stepVariance);
  }
  // The blur falls from about 1 in the core to 0.4 at the surface; this makes its spread about 1.
  return fractions.map((fraction, index) => 5 * fraction * blurred[index]);
}

/** Uneven uptake inside a lesion that is large enough to show it. Each image sums to zero, so the mean is untouched. */
export function lesionField(
  voi: Voi,
  lesion: Lesion,
  fractions: Float32Array,
): { image: Float32Array; spread: number }[] {
  const diameterMm = Math.cbrt((6000 * lesion.volumeMl) / Math.PI);
  if (diameterMm < CORE_FROM * voi.fwhmMm) return [];
  const box = boxAround(voi.grid, [lesion], 0);
  const modes =
    diameterMm < SIDES_FROM * voi.fwhmMm ? [] : modesOf(box, voi, Math.floor(MOST_LESION_MODES / voi.lesions.length));
  const patterns = [
    { image: corePattern(voi, fractions, diameterMm), spread: 1 },
    ...modes.map(({ orders, spread }) => ({ image: modulate(fractions, voi.grid, box, orders), spread })),
  ];
  return patterns.map(({ image, spread }) => {
    const mean = total(image) / total(fractions);
    return { image: image.map((value, index) => value - mean * fractions[index]), spread };
  });
}
