import { range } from "d3-array";
import { CholeskyDecomposition, Matrix } from "ml-matrix";
import { withWorkspace } from "../../compute/workspace.ts";
import { InputError } from "../../core/errors.ts";
import { unpackImage } from "../layout.ts";
import type { Outlines } from "../outlines.ts";
import { type FitData, projectTemplates, weigh } from "./patch-fit.ts";
import type { Voi } from "./placement.ts";
import { type LesionProfiles, lesionProfiles } from "./profiles.ts";
import { type Tissue, voiTissues } from "./tissues.ts";

export interface FittedTissue extends Tissue {
  concentration: number;
  standardError: number;
}

export interface VoiFit {
  voi: Voi;
  /** The VOI's lesions come first, in order. */
  tissues: FittedTissue[];
  profiles: LesionProfiles[];
}

const MOST_ITERATIONS = 20;
/** λ is iterated until no concentration moves by more than this many standard errors. */
const SETTLED_BELOW = 0.01;

/**
 * Equation 5 of the SPECT paper: λ = Σ A_j p_j + g_out, solved for A with weights 1/λ, and λ iterated.
 * g_out is the whole reconstruction's projection less that of its part inside the VOI.
 */
export function fitVoi(data: FitData, voi: Voi, outlines: Outlines, threads?: number): Promise<VoiFit> {
  return withWorkspace(threads, async (workspace) => {
    const tissues = voiTissues(voi, outlines);
    const replaced = unpackImage(data.operator.layout, data.image, voi.box).data.map(
      (value, index) => value * tissues.reduce((sum, { fractions }) => sum + fractions[index], 0),
    );
    const templates = await projectTemplates(workspace, data, voi.box, [
      ...tissues.map(({ fractions }) => fractions),
      replaced,
    ]);
    const { bins, rows, firstBins } = templates[0].patches;
    const expected = workspace.floats(firstBins.length * bins * rows);
    const free = range(tissues.length);

    // The first weights come from the reconstruction itself: weighting by the counts would bias the result.
    let coefficients = templates.map(() => 0);
    let errors: number[] = [];
    for (let iteration = 0, isSettled = false; !isSettled && iteration < MOST_ITERATIONS; iteration++) {
      const { information, score } = await weigh(data, templates, coefficients, expected, workspace.threads);
      const factors = new CholeskyDecomposition(information.selection(free, free));
      if (!factors.isPositiveDefinite())
        throw new InputError(`The tissues around ${voi.lesions[0].name} cannot be told apart.`);
      const covariance = factors.solve(Matrix.eye(free.length));
      const pull = free.map(
        (index) => score[index] + information.get(index, free.length) * (1 + coefficients[free.length]),
      );
      const steps = covariance.mmul(Matrix.columnVector(pull)).to1DArray();
      errors = covariance.diag().map(Math.sqrt);
      coefficients = [...steps.map((step, index) => coefficients[index] + step), -1];
      isSettled = iteration > 0 && steps.every((step, index) => Math.abs(step) < SETTLED_BELOW * errors[index]);
    }
    return {
      voi,
      tissues: tissues.map((tissue, index) => ({
        ...tissue,
        concentration: coefficients[index],
        standardError: errors[index],
      })),
      profiles: voi.lesions.map(({ centreMm }, index) =>
        lesionProfiles(data, expected, {
          centreMm,
          fwhmMm: voi.fwhmMm,
          template: templates[index],
          concentration: coefficients[index],
        }),
      ),
    };
  });
}
