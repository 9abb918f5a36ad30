import { greatest, sum } from "d3-array";
import { weightedMean } from "../../core/arrays.ts";
import { type Box, type Vec3, vec3 } from "../../core/grid.ts";
import type { WeightedVoxels } from "../../core/label-fractions.ts";
import type { Layout } from "../layout.ts";
import { type Lesion, type Outlines, shiftOutlines } from "../outlines.ts";
import type { Response } from "../response.ts";
import type { VoiFit } from "../voi/align.ts";
import type { FitData } from "../voi/patch-fit.ts";
import { placeVoi, type Voi } from "../voi/placement.ts";
import { combine, type Tissue, voiTissues } from "../voi/tissues.ts";

/** A part of the image with one concentration. `voxels` index an image as the layout stores it. */
export interface Region extends WeightedVoxels {
  name: string;
  /** Of each voxel of `box`, which leaves room for the region's blur. */
  fractions: Float32Array;
  box: Box;
  /** The first and last voxel that it reaches along each axis of the layout's grid. */
  low: Vec3;
  high: Vec3;
}

export interface LocalTissues {
  voi: Voi;
  tissues: Tissue[];
}

/** Calls `visit` for each voxel of the box that may hold activity, with its index in the box and in an image. */
function forVoxelsOf(
  { columnAt, columnLength, geometry }: Layout,
  { start, shape }: Box,
  visit: (index: number, voxel: number) => void,
): void {
  for (let y = 0; y < shape[1]; y++) {
    for (let x = 0; x < shape[0]; x++) {
      const column = columnAt[(start[1] + y) * geometry.bins + start[0] + x];
      for (let z = 0; column >= 0 && z < shape[2]; z++) {
        visit(x + shape[0] * (y + shape[1] * z), column * columnLength + start[2] + z);
      }
    }
  }
}

/** An image's voxel, as an index along one axis of the layout's grid. */
export function indexAlong({ positions, columnLength, geometry }: Layout, voxel: number, axis: number): number {
  if (axis === 2) return voxel % columnLength;
  const position = positions[Math.floor(voxel / columnLength)];
  return axis === 0 ? position % geometry.bins : Math.floor(position / geometry.bins);
}

export function createRegion(
  layout: Layout,
  box: Box,
  { name, fractions }: Pick<Tissue, "name" | "fractions">,
): Region {
  const [voxels, weights]: number[][] = [[], []];
  forVoxelsOf(layout, box, (index, voxel) => {
    if (!(fractions[index] > 0)) return;
    voxels.push(voxel);
    weights.push(fractions[index]);
  });
  const extreme = (pick: (a: number, b: number) => number, start: number): Vec3 =>
    vec3((axis) => voxels.reduce((most, voxel) => pick(most, indexAlong(layout, voxel, axis)), start));
  return {
    name,
    fractions,
    box,
    voxels: new Int32Array(voxels),
    weights: new Float32Array(weights),
    low: extreme(Math.min, Number.POSITIVE_INFINITY),
    high: extreme(Math.max, 0),
  };
}

/** In system FWHMs cubed, and as the mean share of the voxels that it occupies. */
const THIN_BELOW = { volume: 0.5, fullness: 0.3 };

/** A CT class can be a mere rim of partly filled voxels, whose mean in the image says nothing of its own. */
function withoutThinClasses(tissues: Tissue[], { fwhmMm }: Voi): Tissue[] {
  const isThin = ({ label, fractions, volumeMl }: Tissue): boolean =>
    label === 0 &&
    (1000 * volumeMl < THIN_BELOW.volume * fwhmMm ** 3 || weightedMean(fractions, fractions) < THIN_BELOW.fullness);
  const [thin, kept] = [tissues.filter(isThin), tissues.filter((tissue) => !isThin(tissue))];
  const host = greatest(
    kept.filter(({ label }) => label === 0),
    ({ volumeMl }) => volumeMl,
  );
  if (!host) return kept;
  const parts = [host, ...thin];
  const fractions = combine(
    parts,
    parts.map(() => 1),
    host.fractions.length,
  );
  return kept.with(kept.indexOf(host), { ...host, fractions, volumeMl: sum(parts, ({ volumeMl }) => volumeMl) });
}

/**
 * The tissues around each group of lesions, with the outlines moved by its shift. All are solved together, so a voxel
 * in two VOIs goes to the nearer.
 */
export function localTissues(
  { acquisition, operator: { layout } }: FitData,
  outlines: Outlines,
  groups: Pick<VoiFit, "voi" | "shiftMm">[],
  isSplitByCt: boolean,
): LocalTissues[] {
  const vois = groups.map(({ voi, shiftMm }) => {
    const moved = shiftOutlines(outlines, shiftMm);
    const lesions = voi.lesions.map(({ label }) => moved.lesions.find((lesion) => lesion.label === label) as Lesion);
    return placeVoi(lesions, moved, layout, acquisition.response as Response);
  });
  const owners = new Int32Array(layout.imageLength);
  const nearestMm = new Float32Array(layout.imageLength).fill(Number.POSITIVE_INFINITY);
  for (const [order, voi] of vois.entries()) {
    forVoxelsOf(layout, voi.box, (index, voxel) => {
      if (!(voi.mask[index] && voi.distanceMm[index] < nearestMm[voxel])) return;
      nearestMm[voxel] = voi.distanceMm[index];
      owners[voxel] = order;
    });
  }
  return vois.map((voi, order) => {
    forVoxelsOf(layout, voi.box, (index, voxel) => {
      if (owners[voxel] !== order) voi.mask[index] = 0;
    });
    return { voi, tissues: withoutThinClasses(voiTissues(voi, outlines, isSplitByCt ? acquisition : undefined), voi) };
  });
}
