// A hot spot beside a lesion that nobody outlined. The image proposes it, and the projections confirm it.
import { quantile } from "d3-array";
import { smoothVolume } from "../../compute/smooth.ts";
import type { Workspace } from "../../compute/workspace.ts";
import { weightedMean } from "../../core/arrays.ts";
import { type Vec3, type Volume, voxelCentreMm } from "../../core/grid.ts";
import { forVoxelsNear, sphereFractions } from "../../phantoms/sphere.ts";
import { FREE, solveWeighing, standardError } from "./linear-fit.ts";
import { type FitData, projectTemplates, weigh } from "./patch-fit.ts";
import type { TissueModel } from "./voiest.ts";

/** Lengths in system FWHMs. */
const SMOOTHING = 0.5;
const CLEAR_OF_LESION = 0.4;
const SHELL = { inner: 0.8, outer: 1.1 };
/** An organ's edge has its own level in nearly half of the shell around it, so it never stands above this share. */
const SHELL_QUANTILE = 0.75;
/** Of the lesion's own contrast in the image. Less would hardly move the estimate. */
const LEAST_PROMINENCE = 0.25;
/** In standard errors. The candidate is the best of some hundred places. */
const LEAST_SIGNIFICANCE = 5;

/** How far the image at a voxel stands above the shell around it, away from the lesions. */
function prominence({ voi }: TissueModel, image: Volume, peak: number): number {
  const shell: number[] = [];
  const around = { centreMm: voxelCentreMm(image, peak), diameterMm: 2 * SHELL.outer * voi.fwhmMm };
  forVoxelsNear(image, around, (index, x, y, z) => {
    const radius = Math.hypot(x, y, z) / voi.fwhmMm;
    const isClear = voi.distanceMm[index] > CLEAR_OF_LESION * voi.fwhmMm;
    if (isClear && radius >= SHELL.inner && radius <= SHELL.outer) shell.push(image.data[index]);
  });
  return image.data[peak] - (quantile(shell, SHELL_QUANTILE) ?? Number.POSITIVE_INFINITY);
}

async function proposeSpot(model: TissueModel, start: number[], threads: number): Promise<Vec3 | undefined> {
  const { voi, tissues, backgroundLevel } = model;
  const widthMm = SMOOTHING * voi.fwhmMm;
  const image = await smoothVolume({ ...voi.grid, data: model.image }, [widthMm, widthMm, widthMm], threads);
  let [peak, mostExcess] = [-1, 0];
  for (let index = 0; index < image.data.length; index++) {
    if (!voi.mask[index] || voi.distanceMm[index] <= CLEAR_OF_LESION * voi.fwhmMm) continue;
    let excess = image.data[index];
    for (let order = 0; order < tissues.length; order++) excess -= start[order] * tissues[order].fractions[index];
    if (excess > mostExcess) [peak, mostExcess] = [index, excess];
  }
  if (peak < 0) return undefined;
  const contrasts = voi.lesions.map((_, order) => weightedMean(image.data, tissues[order].fractions) - backgroundLevel);
  const least = LEAST_PROMINENCE * Math.max(backgroundLevel, Math.min(...contrasts));
  return Math.min(mostExcess, prominence(model, image, peak)) > least ? voxelCentreMm(image, peak) : undefined;
}

/** Where such a spot lies, if there is one. `start` holds the tissue model's coefficients. */
export async function findHotNeighbour(
  workspace: Workspace,
  data: FitData,
  model: TissueModel,
  start: number[],
): Promise<Vec3 | undefined> {
  const { voi, terms, priors } = model;
  const centreMm = await proposeSpot(model, start, data.threads);
  if (!centreMm) return undefined;
  const spot = sphereFractions(voi.grid, { centreMm, diameterMm: voi.fwhmMm });
  const [template] = await projectTemplates(workspace, data, voi.box, [spot]);
  const weighing = await weigh(data, [...terms, { template }], [...start, 0], workspace.floats(model.expected.length));
  const fit = solveWeighing(weighing, [...priors, FREE]);
  const isReal = fit && fit.coefficients[terms.length] > LEAST_SIGNIFICANCE * standardError(fit, terms.length);
  return isReal ? centreMm : undefined;
}
