import { range, sum } from "d3-array";
import type { SharedInts, Workspace } from "../../compute/workspace.ts";
import { centredGrid, type Grid } from "../../core/grid.ts";

/** A ring scanner in 3D mode, with arc-corrected sinograms. Its axis is z, and its middle is the origin. */
export interface PetScanner {
  rings: number;
  ringSpacingMm: number;
  ringDiameterMm: number;
  /** Ring differences that share a segment. Odd. */
  span: number;
  /** On each side of the direct segment. */
  obliqueSegments: number;
  /** Over 180°. A multiple of 4, with no prime factor but 2 and 3. */
  views: number;
  /** Even, with no prime factor but 2 and 3. Bin `bins / 2` passes through the axis. */
  bins: number;
  binMm: number;
  /** The PSF's width as a multiple of the ECAT HR+'s. */
  psfScale: number;
}

/** Span 9 to ring difference 22, which makes 239 sinograms. Of its 288 bins, those that see a head are kept. */
export const ECAT_HR_PLUS: PetScanner = {
  rings: 32,
  ringSpacingMm: 4.85,
  ringDiameterMm: 824,
  span: 9,
  obliqueSegments: 2,
  views: 144,
  bins: 128,
  binMm: 2.25,
  psfScale: 1,
};

/** The HR+'s resolution near the axis after Hann FBP. */
export const ECAT_HR_PLUS_FWHM_MM: number = 6.8;
const IMAGE_WIDTH_MM = 256 * 1.01;
const BIN_COUNTS = [96, 108, 128, 144, 162, 192, 216, 256, 288, 324];

/** The scanner with its bins and PSF scaled to give another image resolution over the same field of view. */
export function withImageFwhm(scanner: PetScanner, fwhmMm: number): PetScanner {
  const psfScale = fwhmMm / ECAT_HR_PLUS_FWHM_MM;
  const bins = BIN_COUNTS.find((count) => count * psfScale >= ECAT_HR_PLUS.bins - 4) as number;
  return { ...scanner, psfScale, bins, binMm: ECAT_HR_PLUS.binMm * psfScale };
}

export const planeCount = (scanner: PetScanner): number => 2 * scanner.rings - 1;
export const planeSpacingMm = (scanner: PetScanner): number => scanner.ringSpacingMm / 2;
export const fieldRadiusMm = (scanner: PetScanner): number => (scanner.bins * scanner.binMm) / 2;
export const wholeVectors = (floats: number): number => 4 * Math.ceil(floats / 4);

/** `matrix` pixels across 258.56 mm, in every plane, running to the right and forwards as is usual in NIfTI. */
export function imageGrid(scanner: PetScanner, matrix: number): Grid {
  const pixelMm = IMAGE_WIDTH_MM / matrix;
  return centredGrid([matrix, matrix, planeCount(scanner)], [-pixelMm, -pixelMm, planeSpacingMm(scanner)]);
}

export interface Segment {
  /** Axial rise per unit of transaxial length. */
  slope: number;
  firstPlane: number;
  /** Its first plane's place among a bin's values. */
  firstLane: number;
  /** For each of its planes, the ring pairs that are added up. */
  ringPairs: number[];
}

/** A sinogram is [view][bin][lane], lane fastest. Segments come in the order 0, −1, +1, −2, +2. */
export interface SinogramLayout {
  segments: Segment[];
  lanes: number;
  length: number;
}

export function sinogramLayout(scanner: PetScanner): SinogramLayout {
  const { rings, span } = scanner;
  let lanes = 0;
  const segments = range(2 * scanner.obliqueSegments + 1).map((index) => {
    const middle = span * Math.ceil(index / 2);
    const differences = range(middle - (span - 1) / 2, middle + (span + 1) / 2).map(Math.abs);
    const firstPlane = Math.min(...differences);
    // Rings a and b meet in plane a + b.
    const ringPairs = range(firstPlane, planeCount(scanner) - firstPlane).map((plane) =>
      sum(differences, (step) => Number((plane + step) % 2 === 0 && step <= plane && plane + step < 2 * rings)),
    );
    const slope = ((-1) ** index * middle * scanner.ringSpacingMm) / scanner.ringDiameterMm;
    const segment = { slope, firstPlane, firstLane: lanes, ringPairs };
    lanes += wholeVectors(ringPairs.length);
    return segment;
  });
  return { segments, lanes, length: scanner.views * scanner.bins * lanes };
}

/** The scanner as the kernels see it. */
export function sinogramShapeRecord(workspace: Workspace, scanner: PetScanner): SharedInts {
  const { segments, lanes } = sinogramLayout(scanner);
  const ringPairs = workspace.floats(lanes);
  for (const segment of segments) ringPairs.set(segment.ringPairs, segment.firstLane);
  const angles = range(scanner.views).map((view) => (Math.PI * view) / scanner.views);
  const segmentRecords = segments.map(({ firstLane, firstPlane, slope, ringPairs: planes }) => ({
    firstLane,
    firstPlane,
    laneCount: wholeVectors(planes.length),
    planesPerMm: slope / planeSpacingMm(scanner),
    oppositeLane: (segments.find((other) => other.slope === -slope) as Segment).firstLane,
  }));
  return workspace.records("PetSinogramShape", {
    ...scanner,
    lanes,
    directLanes: wholeVectors(planeCount(scanner)),
    segments: workspace.records("PetSegment", ...segmentRecords),
    segmentCount: segments.length,
    ringPairs,
    directions: workspace.floats(angles.flatMap((angle) => [Math.cos(angle), Math.sin(angle)])),
  });
}
