import { cross, maxIndex, sum } from "d3-array";
import { addScaled, total } from "../../core/arrays.ts";
import { averageOnto } from "../../core/average.ts";
import { refineGrid, type Volume, type VoxelArray, voxelSizeMm, voxelVolumeMl } from "../../core/grid.ts";
import type { Acquisition } from "../acquisition.ts";
import type { Outlines } from "../outlines.ts";
import type { Voi } from "./placement.ts";

/** A part of a VOI with one concentration. Label 0 is an unlabelled part. */
export interface Tissue {
  label: number;
  name: string;
  /** Of each voxel of the VOI's box. */
  fractions: Float32Array;
  /** Inside the VOI. */
  volumeMl: number;
}

/** In system FWHMs cubed. A smaller piece at the VOI's edge would get a meaningless value. */
const SLIVER_BELOW = 0.5;
/** A smaller piece is left out even beside the lesion. */
const SPECK_BELOW = 0.01;
/** Of what surrounds a voxel on a lesion's surface. */
const RIM_BELOW = 0.25;
/** From the lightest class up: µ relative to water over which a voxel passes from this class to the next. */
const CT_CLASSES: { name: string; upTo?: [number, number] }[] = [
  { name: "air", upTo: [0, 0.15] },
  { name: "lung", upTo: [0.35, 0.85] },
  { name: "soft tissue", upTo: [1.15, 1.45] },
  { name: "bone" },
];

/**
 * Shares the unlabelled part among the CT's classes, lightest first. Whatever labels took is thereby taken from the
 * densest, so a lung nodule's own shadow does not become a tissue.
 */
function splitByCt(
  unlabelled: Float32Array,
  voi: Voi,
  { anatomy, toMu, waterPerCm }: Acquisition,
): [string, Float32Array][] {
  // Averaging to half the voxel size first keeps edges, and smooths the CT's noise before it is classed.
  const density = averageOnto(anatomy as Volume<VoxelArray>, refineGrid(voi.grid, [2, 2, 2]), toMu);
  const shared = new Float32Array(unlabelled.length);
  return CT_CLASSES.map(({ name, upTo }) => {
    const denser =
      upTo &&
      averageOnto(density, voi.grid, (value) =>
        Math.min(1, Math.max(0, (value / waterPerCm - upTo[0]) / (upTo[1] - upTo[0]))),
      ).data;
    const fractions = unlabelled.map((free, index) =>
      Math.max(0, Math.min(free, 1 - (denser?.[index] ?? 0)) - shared[index]),
    );
    addScaled(shared, fractions, 1);
    return [name, fractions];
  });
}

/**
 * A gap between two outlines, or the blurred edge of a lesion's own shadow, leaves a thin unlabelled rim. Fitted by
 * itself it would compete with the lesion, so it joins the tissue that fills most of the voxels around it.
 */
function dissolveRims({ grid, distanceMm }: Voi, surroundings: Tissue[]): void {
  const voxelMm = Math.max(...voxelSizeMm(grid));
  const before = surroundings.map(({ fractions }) => fractions.slice());
  const [width, depth] = grid.shape;
  const offsets = cross([-1, 0, 1], [-width, 0, width], [-width * depth, 0, width * depth], (x, y, z) => x + y + z);
  for (let index = 0; index < distanceMm.length; index++) {
    if (distanceMm[index] > 1.01 * voxelMm) continue;
    const nearby = before.map((fractions) => sum(offsets, (offset) => fractions[index + offset]));
    const main = surroundings[maxIndex(nearby)];
    for (const [order, { label, fractions }] of surroundings.entries()) {
      if (label !== 0 || fractions === main.fractions || nearby[order] >= RIM_BELOW * sum(nearby)) continue;
      main.fractions[index] += fractions[index];
      fractions[index] = 0;
    }
  }
  for (const tissue of surroundings) tissue.volumeMl = total(tissue.fractions) * voxelVolumeMl(grid);
}

/**
 * The VOI's lesions in order, then its other labels, then its unlabelled part: whole, or split by the CT where
 * `acquisition` is given and has one. Slivers are left to the reconstruction.
 */
export function voiTissues(voi: Voi, outlines: Outlines, acquisition?: Acquisition): Tissue[] {
  const { grid, mask, distanceMm, lesions, labelFractions } = voi;
  const tissueOf = (label: number, name: string, fractions: Float32Array): Tissue => ({
    label,
    name,
    fractions,
    volumeMl: total(fractions) * voxelVolumeMl(grid),
  });
  const lesionLabels = lesions.map(({ label }) => label);
  const otherLabels = [...labelFractions.keys()].filter((label) => !lesionLabels.includes(label)).sort((a, b) => a - b);
  const unlabelled = mask.slice();
  const labelled = [...lesionLabels, ...otherLabels].map((label) => {
    const fractions = labelFractions.get(label)?.slice() ?? new Float32Array(mask.length);
    for (let index = 0; index < mask.length; index++) {
      fractions[index] *= mask[index];
      unlabelled[index] = Math.max(0, unlabelled[index] - fractions[index]);
    }
    return tissueOf(label, outlines.nameOf(label), fractions);
  });

  const resolutionMl = voi.fwhmMm ** 3 / 1000;
  const isWorthFitting = ({ fractions, volumeMl }: Tissue): boolean =>
    volumeMl >= SLIVER_BELOW * resolutionMl ||
    (volumeMl >= SPECK_BELOW * resolutionMl &&
      fractions.some((fraction, index) => fraction > 0.01 && distanceMm[index] <= voi.marginMm / 2));
  const background = tissueOf(0, "background", unlabelled);
  const parts =
    acquisition?.anatomy && isWorthFitting(background)
      ? splitByCt(unlabelled, voi, acquisition).map(([name, fractions]) => tissueOf(0, `unlabelled ${name}`, fractions))
      : [background];
  const surroundings = [...labelled.slice(lesions.length), ...parts];
  if (acquisition) dissolveRims(voi, surroundings);
  return [...labelled.slice(0, lesions.length), ...surroundings.filter(isWorthFitting)];
}

/** Σ weight · fractions over the tissues. */
export function combine(tissues: Tissue[], weights: number[], length: number): Float32Array {
  const image = new Float32Array(length);
  for (const [order, { fractions }] of tissues.entries()) addScaled(image, fractions, weights[order]);
  return image;
}
