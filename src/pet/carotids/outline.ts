import { quantile, sum } from "d3-array";
import { emptyVolume, type Grid, type Volume, voxelSizeMm } from "../../core/grid.ts";
import { sampleLinear } from "../../core/resample.ts";
import { connectedPieces, type Foreground } from "../segmentation/foreground.ts";

/** A connected stretch of vessel, with its blurred surroundings. */
export interface Tube {
  places: Int32Array;
  /** The typical share of blood on its axis. */
  ridge: number;
  total: number;
}

/** The wall's level as a share of the axis's, for a vessel as bright as the largest sinus and for one half as bright. */
const WALL_LEVEL = { wide: 0.53, thin: 0.66 };
/** A branch much fainter than its tube is another, thinner vessel. */
const LEAST_RIDGE_SHARE = 0.8;
const RIDGE_QUANTILE = 0.9;
/** The axis is sought this far from each voxel. */
const AXIS_REACH_MM = 4.5;

/**
 * A wide vessel's wall lies at half the value on its axis. Blur dims a thin one and raises that share, so brightness
 * against the largest sinus, which holds the same blood, says which level to use.
 */
export function wallLevel(brightnessOverSinus: number = 1): number {
  const thinness = Math.min(Math.max(2 * (1 - brightnessOverSinus), 0), 1);
  return WALL_LEVEL.wide + thinness * (WALL_LEVEL.thin - WALL_LEVEL.wide);
}

/** The connected parts of `shares` above `level`, the fullest first. */
export function findTubes(
  foreground: Foreground,
  shares: Float32Array,
  level: number,
  isAllowed: (place: number) => boolean,
): Tube[] {
  const classes = foreground.voxels.map((_, place) => (shares[place] > level && isAllowed(place) ? 0 : -1));
  return connectedPieces(foreground, classes)
    .map((places) => ({
      places,
      ridge: quantile(places, RIDGE_QUANTILE, (place) => shares[place]) ?? 0,
      total: sum(places, (place) => shares[place]),
    }))
    .sort((a, b) => b.total - a.total);
}

/** The highest value within a box around each of `places`, which must not touch other places that are set. */
function nearbyMaxima(foreground: Foreground, shares: Float32Array, places: Int32Array): Float32Array {
  const { neighbours } = foreground;
  const maxima = new Float32Array(shares.length);
  for (const place of places) maxima[place] = shares[place];
  for (const [axis, sizeMm] of voxelSizeMm(foreground).entries()) {
    for (let step = 0; step < Math.max(1, Math.round(AXIS_REACH_MM / sizeMm)); step++) {
      const grown = Float32Array.from(places, (place) =>
        Math.max(
          maxima[place],
          maxima[neighbours[6 * place + 2 * axis]] ?? 0,
          maxima[neighbours[6 * place + 2 * axis + 1]] ?? 0,
        ),
      );
      for (const [member, place] of places.entries()) maxima[place] = grown[member];
    }
  }
  return maxima;
}

/** The voxels of `target` whose centres lie inside the tubes' walls. */
export function outlineTubes(
  foreground: Foreground,
  shares: Float32Array,
  tubes: Tube[],
  level: number,
  target: Grid,
): Volume<Uint8Array> {
  const closeness = emptyVolume(foreground);
  for (const { places, ridge } of tubes) {
    const maxima = nearbyMaxima(foreground, shares, places);
    for (const place of places) {
      closeness.data[foreground.voxels[place]] = shares[place] / Math.max(maxima[place], LEAST_RIDGE_SHARE * ridge);
    }
  }
  const { shape, affine, data } = sampleLinear(closeness, target);
  const mask = new Uint8Array(data.length);
  for (let voxel = 0; voxel < mask.length; voxel++) if (data[voxel] >= level) mask[voxel] = 1;
  return { shape, affine, data: mask };
}
