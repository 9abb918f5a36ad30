import { dot } from "../../core/small-matrix.ts";
import { type Basis, type Candidate, candidateParameters, logSpaced, makeBasis } from "./basis.ts";
import type { CompartmentProblem, Parameters } from "./compartment-residuals.ts";
import { FrameReader } from "./input-curve.ts";

const TRIAL_RATES = logSpaced(0.002, 4, 20);

interface GridPoint extends Pick<Candidate, "fast" | "slow"> {
  delayIndex: number;
  misfit: number;
  parameters(): Parameters;
}

/** The candidates whose amplitudes come out positive. */
function scoreCandidates(basis: Basis, weighted: number[], delayIndex: number, delaySeconds: number): GridPoint[] {
  const bloodProduct = dot(weighted, basis.blood);
  const bloodAmount = basis.vb === "fit" ? bloodProduct / basis.bloodSquared : basis.vb;
  const rest = weighted.map((value, frame) => value - bloodAmount * basis.blood[frame]);
  const total = dot(rest, rest);
  const products = basis.functions.map(({ shape }) => dot(shape, rest));
  const points: GridPoint[] = [];
  for (const candidate of basis.candidates) {
    const { fast, slow, cosine, inverseSine } = candidate;
    const along = inverseSine === 0 ? Math.max(0, products[fast]) : products[fast];
    const across = (products[slow] - cosine * along) * inverseSine;
    const slowCoefficient = across * inverseSine;
    const fastCoefficient = along - cosine * slowCoefficient;
    if (fastCoefficient < 0 || slowCoefficient < 0) continue;
    const parameters = (): Parameters => ({
      ...candidateParameters(basis, candidate, fastCoefficient, slowCoefficient, bloodProduct),
      delaySeconds,
    });
    points.push({ fast, slow, delayIndex, misfit: total - along * along - across * across, parameters });
  }
  return points;
}

/** The best points of a grid over the rates and the delay, kept apart so that they do not all share one valley. */
export function findStarts(problem: CompartmentProblem, trialDelays: number[], count: number): Parameters[] {
  const { model, tissue, input, frames, rootWeights, vb, sampling } = problem;
  const weighted = tissue.map((value, frame) => value * rootWeights[frame]);
  let points = trialDelays.flatMap((delay, delayIndex) => {
    const reader = new FrameReader(frames, sampling, delay);
    const basis = makeBasis(model, input, reader, { rootWeights, vb, ratesPerMin: TRIAL_RATES });
    return scoreCandidates(basis, weighted, delayIndex, delay);
  });
  const starts: Parameters[] = [];
  while (starts.length < count && points.length > 0) {
    const best = points.reduce((a, b) => (b.misfit < a.misfit ? b : a));
    starts.push(best.parameters());
    points = points.filter(
      ({ fast, slow, delayIndex }) =>
        delayIndex !== best.delayIndex || Math.abs(fast - best.fast) > 2 || Math.abs(slow - best.slow) > 3,
    );
  }
  return starts;
}
