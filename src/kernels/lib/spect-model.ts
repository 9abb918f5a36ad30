import { at, intAt } from "./arrays";

/**
 * What the SPECT kernels share. Images are columns of `columnLength` floats along z, one per position of the square
 * grid that may hold activity. Projections are columns of the same length, one per bin of each view.
 */
@unmanaged
export class SpectModel {
  /** Also the grid's width and depth. */
  bins: i32;
  binMm: f32;
  rowMm: f32;
  columnLength: i32;
  slices: i32;
  /** The detector records the slices from `firstRow` up to `endRow`. */
  firstRow: i32;
  endRow: i32;
  columnCount: i32;
  /** Each column's grid position, and each grid position's column or −1. */
  positions: usize;
  columnAt: usize;
  /** µ per bin width, and each grid position's column in it. Column 0 is air. */
  mu: usize;
  muColumnAt: usize;
  /** σ² = (sigmaSlope · distance + sigmaAtFaceMm)² + intrinsicVariance, in mm². */
  sigmaSlope: f32;
  sigmaAtFaceMm: f32;
  intrinsicVariance: f32;
  /** The variance between one fine level of blur and the next, in mm². */
  levelVariance: f32;
  /** From here on, a level's taps lie two pixels apart, and it stands for four fine ones. */
  firstCoarseLevel: i32;
  levelCount: i32;
  views: usize;
  /** One `SpectScratch` per thread. */
  scratch: usize;
}

@unmanaged
export class SpectView {
  sine: f32;
  cosine: f32;
  radiusMm: f32;
  /** Counts per unit of image value that reach the detector unattenuated. */
  gain: f32;
  /** One `Footprint` per column, the farthest first. */
  footprints: usize;
  /** 16-bit transmissions, a column per footprint, or 0 where they are recomputed on each use. */
  transmission: usize;
  /** The mean lateral variance that sharing columns between two bins adds, in mm². Set by `planView`. */
  splatVariance: f32;
}

/** Where one column lands in one view: between two bins, and between two levels of blur. */
@unmanaged
export class Footprint {
  column: i32;
  transmissionColumn: i32;
  bin: i32;
  level: i32;
  binFraction: f32;
  levelFraction: f32;
}

@unmanaged
export class SpectScratch {
  nearPlane: usize;
  farPlane: usize;
  footprints: usize;
  /** An integer per column or per level, whichever is more. */
  indices: usize;
  rays: usize;
  /** Two sets of taps, and one column of a plane with room for them at both ends. */
  taps: usize;
  line: usize;
  transmission: usize;
  view: usize;
}

export const FULL_TRANSMISSION: f32 = 65535;

export function fineLevelsIn(model: SpectModel, level: i32): i32 {
  return max(level, model.firstCoarseLevel + 4 * (level - model.firstCoarseLevel));
}

export function levelOfVariance(model: SpectModel, variance: f32): f32 {
  const fineLevels = max<f32>(0, variance / model.levelVariance);
  return min<f32>(fineLevels, (fineLevels + <f32>model.firstCoarseLevel * 3) / 4);
}

export function transmissionColumn(model: SpectModel, table: usize, column: i32): usize {
  return table + <usize>(column * model.columnLength * 2);
}

export function muColumn(model: SpectModel, position: i32): usize {
  return at(model.mu, intAt(model.muColumnAt, position) * model.columnLength);
}
