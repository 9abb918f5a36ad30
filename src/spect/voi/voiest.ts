import { range } from "d3-array";
import type { SharedFloats, Workspace } from "../../compute/workspace.ts";
import { weightedMean } from "../../core/arrays.ts";
import { InputError } from "../../core/errors.ts";
import { unpackImage } from "../layout.ts";
import { FREE, fixedAt, type LinearFit, type Prior, solveWeighing, standardError } from "./linear-fit.ts";
import { type FitData, projectTemplates, type Term, type Weighing, weigh } from "./patch-fit.ts";
import type { Voi } from "./placement.ts";
import { combine, type Tissue } from "./tissues.ts";

/** A VOI's tissues as terms of the fit, in order, and last the part of the reconstruction that they replace. */
export interface TissueModel {
  voi: Voi;
  tissues: Tissue[];
  terms: Term[];
  priors: Prior[];
  /** The reconstruction on the VOI's grid. */
  image: Float32Array;
  /** Its mean in the outer half of the VOI. */
  backgroundLevel: number;
  /** λ, one patch per view, as last weighed. */
  expected: SharedFloats;
}

export interface Solution extends LinearFit {
  weighing: Weighing;
}

const MOST_ITERATIONS = 20;
/** A class from the CT may be a thin rim on the lesion. A wide prior, in background levels, keeps it from competing. */
const CT_CLASS_SPREAD = 3;

/**
 * Equation 1 of the SPECT paper, λ = Σ A_j p_j + g_out. g_out is the whole reconstruction's projection less that of its
 * part inside the VOI, which is the term fixed at −1.
 */
export async function tissueModel(
  workspace: Workspace,
  data: FitData,
  voi: Voi,
  tissues: Tissue[],
): Promise<TissueModel> {
  const { data: image } = unpackImage(data.operator.layout, data.image, voi.box);
  const replaced = combine(
    tissues,
    tissues.map(() => 1),
    image.length,
  ).map((share, index) => share * image[index]);
  const templates = await projectTemplates(workspace, data, voi.box, [
    ...tissues.map(({ fractions }) => fractions),
    replaced,
  ]);
  const outerHalf = voi.mask.map((inside, index) => (voi.distanceMm[index] > voi.marginMm / 2 ? inside : 1e-6));
  const backgroundLevel = weightedMean(image, outerHalf);
  const hasClasses = tissues.filter(({ label }) => label === 0).length > 1;
  const classPrior = { mean: backgroundLevel, spread: CT_CLASS_SPREAD * backgroundLevel };
  const { bins, rows, firstBins } = templates[0].patches;
  return {
    voi,
    tissues,
    terms: templates.map((template) => ({ template })),
    priors: [...tissues.map(({ label }) => (label === 0 && hasClasses ? classPrior : FREE)), fixedAt(-1)],
    image,
    backgroundLevel,
    expected: workspace.floats(firstBins.length * bins * rows),
  };
}

export function solveOrRefuse(weighing: Weighing, priors: Prior[], { lesions }: Voi): Solution {
  const fit = solveWeighing(weighing, priors);
  if (!fit)
    throw new InputError(
      `The counts cannot tell apart the tissues around ${lesions[0].name}. Merge its thinnest labels.`,
    );
  return { ...fit, weighing };
}

/**
 * Equation 5, with λ iterated until no tissue moves by more than `settledBelow` standard errors. The first weights
 * come from the reconstruction: weighting by the counts themselves would bias the result by tens of percent.
 */
export async function fitTissues(
  data: FitData,
  { voi, tissues, terms, priors, expected }: TissueModel,
  settledBelow: number,
): Promise<Solution> {
  for (let iteration = 1, coefficients = terms.map(() => 0); ; iteration++) {
    const solution = solveOrRefuse(await weigh(data, terms, coefficients, expected), priors, voi);
    const isSettled = range(tissues.length).every(
      (index) =>
        Math.abs(solution.coefficients[index] - coefficients[index]) <= settledBelow * standardError(solution, index),
    );
    if (isSettled || iteration === MOST_ITERATIONS) return solution;
    coefficients = solution.coefficients;
  }
}
