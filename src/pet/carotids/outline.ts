import { extent, quantile, range, sum } from "d3-array";
import { boxBetween } from "../../core/box.ts";
import {
  type Box,
  emptyVolume,
  type Grid,
  invertAffine,
  subGrid,
  transformPoint,
  type Volume,
  vec3,
  voxelCentreMm,
  voxelCount,
  voxelSizeMm,
} from "../../core/grid.ts";
import { sampleLinear } from "../../core/resample.ts";
import { connectedPieces, type Foreground, NEIGHBOUR_COUNT } from "../segmentation/foreground.ts";

/** A connected stretch of vessel, with its blurred surroundings. */
export interface Piece {
  places: Int32Array;
  /** The typical share of blood on its axis. */
  ridge: number;
  total: number;
}

/** The wall's level as a share of the axis's, for a vessel as bright as the largest sinus and for one half as bright. */
const WALL_LEVEL = { wide: 0.53, thin: 0.66 };
/** A branch much fainter than its piece is another, thinner vessel. */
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
export function findPieces(
  foreground: Foreground,
  shares: Float32Array,
  level: number,
  isAllowed: (place: number) => boolean,
): Piece[] {
  const classes = foreground.voxels.map((_, place) => (shares[place] > level && isAllowed(place) ? 0 : -1));
  return connectedPieces(foreground, classes)
    .map((places) => ({
      places,
      ridge: quantile(places, RIDGE_QUANTILE, (place) => shares[place]) ?? 0,
      total: sum(places, (place) => shares[place]),
    }))
    .sort((a, b) => b.total - a.total);
}

/** The highest share among `places` within a box around each of them. */
function nearbyMaxima(foreground: Foreground, shares: Float32Array, places: Int32Array): Float32Array {
  const { neighbours } = foreground;
  const maxima = new Float32Array(shares.length);
  for (const place of places) maxima[place] = shares[place];
  for (const [axis, sizeMm] of voxelSizeMm(foreground).entries()) {
    for (let step = 0; step < Math.max(1, Math.round(AXIS_REACH_MM / sizeMm)); step++) {
      const grown = Float32Array.from(places, (place) =>
        Math.max(
          maxima[place],
          maxima[neighbours[NEIGHBOUR_COUNT * place + 2 * axis]] ?? 0,
          maxima[neighbours[NEIGHBOUR_COUNT * place + 2 * axis + 1]] ?? 0,
        ),
      );
      for (const [member, place] of places.entries()) maxima[place] = grown[member];
    }
  }
  return maxima;
}

/** The part of `target`, a finer grid along the same axes, that the pieces can reach. */
function boxAroundPieces(foreground: Foreground, pieces: Piece[], target: Grid): Box {
  const toTarget = invertAffine(target.affine);
  const points = pieces.flatMap(({ places }) =>
    Array.from(places, (place) => transformPoint(toTarget, voxelCentreMm(foreground, foreground.voxels[place]))),
  );
  const extents = range(3).map((axis) => extent(points, (point) => point[axis]));
  const margins = vec3((axis) => voxelSizeMm(foreground)[axis] / voxelSizeMm(target)[axis]);
  return boxBetween(
    target,
    vec3((axis) => (extents[axis][0] ?? 0) - margins[axis]),
    vec3((axis) => (extents[axis][1] ?? 0) + margins[axis]),
  );
}

/** The voxels of `target` whose centres lie inside the pieces' walls. */
export function outlinePieces(
  foreground: Foreground,
  shares: Float32Array,
  pieces: Piece[],
  level: number,
  target: Grid,
): Volume<Uint8Array> {
  const closeness = emptyVolume(foreground);
  for (const { places, ridge } of pieces) {
    const maxima = nearbyMaxima(foreground, shares, places);
    for (const place of places) {
      closeness.data[foreground.voxels[place]] = shares[place] / Math.max(maxima[place], LEAST_RIDGE_SHARE * ridge);
    }
  }
  const mask = { shape: target.shape, affine: target.affine, data: new Uint8Array(voxelCount(target)) };
  if (pieces.length === 0) return mask;
  const box = boxAroundPieces(foreground, pieces, target);
  const { data } = sampleLinear(closeness, subGrid(target, box));
  for (let k = 0, voxel = 0; k < box.shape[2]; k++) {
    for (let j = 0; j < box.shape[1]; j++) {
      const row = box.start[0] + target.shape[0] * (box.start[1] + j + target.shape[1] * (box.start[2] + k));
      for (let i = 0; i < box.shape[0]; i++) if (data[voxel++] >= level) mask.data[row + i] = 1;
    }
  }
  return mask;
}
