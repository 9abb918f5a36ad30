import { range, sum } from "d3-array";
import type { Workspace } from "../../compute/workspace.ts";
import type { Outlines } from "../outlines.ts";
import { fixedAt, likeliestScale, type Prior, type ScaleChoice } from "./linear-fit.ts";
import { type FitData, projectTemplates, type Term, type Weighing, weigh } from "./patch-fit.ts";
import { backgroundField, lesionField } from "./smooth-fields.ts";
import { combine } from "./tissues.ts";
import { halfLaplacian, shiftImages, surfaceImage } from "./variations.ts";
import { type Solution, solveOrRefuse, type TissueModel } from "./voiest.ts";

export interface ModelOptions {
  /** Lets uptake vary smoothly in the background and in large lesions. */
  isAdaptive: boolean;
  /** For a further shift of the labels along each axis, in mm. Absent for a fixed position. */
  shiftPriors?: Prior[];
}

/** The tissue model with every further term, solved. Indices are into its coefficients. */
export interface FullFit extends Solution {
  model: TissueModel;
  priors: Prior[];
  shiftIndices: number[];
  /** For each lesion, two terms held at zero: growing its outline by 1 mm, and blurring it by 1 mm². */
  probes: { surface: Float32Array; growthIndex: number; blurIndex: number }[];
  /** The counts' variance about the fit, relative to Poisson: near 1, or near 0 for a simulation without noise. */
  dispersion: number;
  /** A coefficient's standard error, with the doubt about the fields' scales. */
  errorOf(index: number): number;
}

/** Even a cold tissue may vary by this share of the VOI's background level. */
const LEAST_VARYING_LEVEL = 0.2;
/** No model is truer than this, relative to Poisson variance. */
const LEAST_DISPERSION = 0.001;
/** With a background less even than this, the weights are taken again from the model that includes it. */
const REWEIGH_FROM_SCALE = 0.06;
/** The reconstruction outside a VOI is always noisy, so the background's scale has a prior that vanishes at zero. */
const SCALE_POWERS = { background: 2, lesion: 0 };

type Family = "plain" | "background" | "lesion";

interface FurtherTerm extends Term {
  prior: Prior;
  family: Family;
}

/** The scale of each family's spreads, chosen by the counts. */
function chooseScales(
  weighing: Weighing,
  priorsAt: (scales: Record<Family, number>) => Prior[],
  families: Set<Family>,
  solve: (priors: Prior[]) => Solution,
): { scales: Record<Family, number>; choices: ScaleChoice[]; dispersion: number } {
  const scales = { plain: 1, background: 1, lesion: 0.1 };
  const dispersion = Math.max(LEAST_DISPERSION, solve(priorsAt(scales)).chiSquare / weighing.poissonChiSquare);
  const choices: ScaleChoice[] = [];
  for (const family of ["background", "lesion"] as const) {
    if (!families.has(family)) continue;
    const choice = likeliestScale(
      weighing,
      (scale) => priorsAt({ ...scales, [family]: scale }),
      dispersion,
      SCALE_POWERS[family],
    );
    scales[family] = choice.scale;
    choices.push(choice);
  }
  return { scales, choices, dispersion };
}

/** `start` holds the tissue model's own coefficients, which scale the further terms and give the weights. */
export async function fitFullModel(
  workspace: Workspace,
  data: FitData,
  model: TissueModel,
  start: number[],
  outlines: Outlines,
  { isAdaptive, shiftPriors }: ModelOptions,
): Promise<FullFit> {
  const { voi, tissues, backgroundLevel } = model;
  const lesionCount = voi.lesions.length;
  const levels = tissues.map((_, order) => Math.max(0, start[order]) + LEAST_VARYING_LEVEL * backgroundLevel);
  const surfaces = voi.lesions.map((lesion) => surfaceImage(voi, lesion, outlines));
  const direct: { image: Float32Array; prior: Prior; family: Family }[] = [
    ...surfaces
      .flatMap((surface, order) => [surface, halfLaplacian(tissues[order].fractions, voi.grid)])
      .map((image) => ({ image, prior: fixedAt(0), family: "plain" as const })),
    ...(shiftPriors ? shiftImages(voi, tissues, start) : []).map((image, axis) => ({
      image,
      prior: (shiftPriors as Prior[])[axis],
      family: "plain" as const,
    })),
    ...(isAdaptive ? voi.lesions : []).flatMap((lesion, order) =>
      lesionField(voi, lesion, tissues[order].fractions).map(({ image, spread }) => ({
        image,
        prior: { mean: 0, spread: spread * levels[order] },
        family: "lesion" as const,
      })),
    ),
  ];
  const field = backgroundField(
    voi,
    combine(
      tissues,
      levels.map((level, order) => (isAdaptive && order >= lesionCount ? level : 0)),
      voi.mask.length,
    ),
  );
  const templates = await projectTemplates(workspace, data, voi.box, [
    ...direct.map(({ image }) => image),
    ...field.images,
  ]);
  const further: FurtherTerm[] = [
    ...direct.map(({ prior, family }, index) => ({ template: templates[index], prior, family })),
    ...field.terms(templates[0].patches).map(({ image, rowFactors, spread }) => ({
      template: templates[direct.length + image],
      rowFactors,
      prior: { mean: 0, spread },
      family: "background" as const,
    })),
  ];

  const terms = [...model.terms, ...further];
  const priorsAt = (scales: Record<Family, number>): Prior[] => [
    ...model.priors,
    ...further.map(({ prior, family }) => ({ mean: prior.mean, spread: prior.spread * scales[family] })),
  ];
  let weighing = await weigh(data, terms, [...start, ...further.map(() => 0)], model.expected);
  const solve = (priors: Prior[]): Solution => solveOrRefuse(weighing, priors, voi);
  const families = new Set(further.map(({ family }) => family));
  const { scales, choices, dispersion } = chooseScales(weighing, priorsAt, families, solve);
  const priors = priorsAt(scales);
  if (
    (["background", "lesion"] as const).some((family) => families.has(family) && scales[family] > REWEIGH_FROM_SCALE)
  ) {
    weighing = await weigh(data, terms, solve(priors).coefficients, model.expected);
  }
  const firstFurther = model.terms.length;
  const solution = solve(priors);
  return {
    ...solution,
    // Rescaled data, or a model that does not fit, scatter more than Poisson counts. Less scatter is no gain in certainty.
    errorOf: (index) =>
      Math.sqrt(
        solution.covariances(index)[index] * Math.max(1, dispersion) +
          sum(choices, ({ varianceOf }) => varianceOf(index)),
      ),
    model,
    priors,
    shiftIndices: shiftPriors ? range(3).map((axis) => firstFurther + 2 * lesionCount + axis) : [],
    probes: surfaces.map((surface, order) => ({
      surface,
      growthIndex: firstFurther + 2 * order,
      blurIndex: firstFurther + 2 * order + 1,
    })),
    dispersion,
  };
}
