// The transfer matrix, measured by adding a little of each region's counts and seeing how the image changes.
import { max, range } from "d3-array";
import { withWorkspace } from "../../compute/workspace.ts";
import { type Box, voxelSizeMm } from "../../core/grid.ts";
import type { TransferMatrix } from "../../core/gtm.ts";
import { regionMean } from "../../core/region-mean.ts";
import type { Layout } from "../layout.ts";
import { type Response, systemFwhmMm } from "../response.ts";
import { type FitData, projectTemplates, templateInView } from "../voi/patch-fit.ts";
import { indexAlong, type Region } from "./regions.ts";

/** Concentrations added at once to regions too far apart to spill into each other. */
export type Perturbation = { region: Region; amount: number }[];

/** In system FWHMs. */
const APART_FROM_FWHMS = 3;
/** Of the brightest region's mean. A cold region is perturbed as if it held this much, to stay clear of rounding. */
const LEAST_LEVEL = 0.01;

/** Each region is raised by `share` of its mean in `image`, in as few perturbations as keep them apart. */
export function planPerturbations(
  { acquisition, operator, image }: FitData,
  regions: Region[],
  share: number,
): Perturbation[] {
  const { geometry, grid } = operator.layout;
  const apartMm = APART_FROM_FWHMS * systemFwhmMm(acquisition.response as Response, geometry, geometry.centreMm);
  const voxelMm = voxelSizeMm(grid);
  const gapMm = (a: Region, b: Region): number =>
    Math.hypot(
      ...voxelMm.map((size, axis) => size * Math.max(0, a.low[axis] - b.high[axis], b.low[axis] - a.high[axis])),
    );
  const levels = regions.map((region) => regionMean(image, region));
  const leastLevel = LEAST_LEVEL * (max(levels) as number);
  const plan: Perturbation[] = [];
  for (const [index, region] of regions.entries()) {
    const member = { region, amount: share * Math.max(levels[index], leastLevel) };
    const shared = plan.find((members) => members.every((other) => gapMm(region, other.region) >= apartMm));
    if (shared) shared.push(member);
    else plan.push([member]);
  }
  return plan;
}

/** Adds `factor` times the counts that an image on `box` gives, with the scatter that the model knows of. */
export function addProjection(
  data: FitData,
  projections: Float32Array,
  box: Box,
  image: Float32Array,
  factor: number,
): Promise<void> {
  const { columnLength, viewLength } = data.operator.layout;
  return withWorkspace(data.threads, async (workspace) => {
    const [template] = await projectTemplates(workspace, data, box, [image]);
    const { firstBins, firstRow, bins, rows } = template.patches;
    for (const [view, firstBin] of firstBins.entries()) {
      const patch = templateInView(template, view);
      for (let bin = 0; bin < bins; bin++) {
        const start = view * viewLength + (firstBin + bin) * columnLength + firstRow;
        for (let row = 0; row < rows; row++) projections[start + row] += factor * patch[bin * rows + row];
      }
    }
  });
}

export async function perturbationCounts(data: FitData, perturbation: Perturbation): Promise<Float32Array> {
  const counts = new Float32Array(data.counts.length);
  for (const { region, amount } of perturbation)
    await addProjection(data, counts, region.box, region.fractions, amount);
  return counts;
}

function nearestMember(layout: Layout, perturbation: Perturbation, voxel: number): number {
  const [x, y, z] = [indexAlong(layout, voxel, 0), indexAlong(layout, voxel, 1), indexAlong(layout, voxel, 2)];
  let [nearest, least] = [0, Number.POSITIVE_INFINITY];
  for (let member = 0; member < perturbation.length; member++) {
    const { low, high } = perturbation[member].region;
    const squared =
      Math.max(0, low[0] - x, x - high[0]) ** 2 +
      Math.max(0, low[1] - y, y - high[1]) ** 2 +
      Math.max(0, low[2] - z, z - high[2]) ** 2;
    if (squared < least) [nearest, least] = [member, squared];
  }
  return nearest;
}

export function emptyTransferMatrix(regions: Region[]): TransferMatrix {
  return { names: regions.map(({ name }) => name), fractions: regions.map(() => regions.map(() => 0)) };
}

/** Fills the perturbed regions' columns from the image's `change`. Each voxel's change is put down to the nearest. */
export function fillColumns(
  { fractions }: TransferMatrix,
  layout: Layout,
  regions: Region[],
  perturbation: Perturbation,
  change: Float32Array,
): void {
  for (const [row, { voxels, weights }] of regions.entries()) {
    const sums = new Float64Array(perturbation.length);
    let weightSum = 0;
    for (let entry = 0; entry < voxels.length; entry++) {
      const member = perturbation.length > 1 ? nearestMember(layout, perturbation, voxels[entry]) : 0;
      sums[member] += weights[entry] * change[voxels[entry]];
      weightSum += weights[entry];
    }
    for (const member of range(perturbation.length)) {
      const { region, amount } = perturbation[member];
      fractions[row][regions.indexOf(region)] = sums[member] / (weightSum * amount);
    }
  }
}
