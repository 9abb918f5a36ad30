import { sum } from "d3-array";
import { total, weightedMean } from "../../core/arrays.ts";
import { dot } from "../../core/small-matrix.ts";
import { FWHM_PER_SIGMA } from "../../core/units.ts";
import type { Acquisition } from "../acquisition.ts";
import { locateInView, type Response, responseSigmaMm } from "../response.ts";
import type { FullFit } from "./full-model.ts";
import { FREE, solveWeighing, standardError } from "./linear-fit.ts";
import { combine } from "./tissues.ts";
import { surfaceMultiple } from "./variations.ts";

export interface Alternative {
  concentration: number;
  volumeMl: number;
}

/** What the estimate would be with the outline 1 mm larger or smaller, and the response 10% wider or narrower. */
export type Alternatives<Value = Alternative> = Record<
  "outlineLarger" | "outlineSmaller" | "psfWider" | "psfNarrower",
  Value
>;

export interface LesionEstimate {
  concentration: number;
  standardError: number;
  alternatives: Alternatives;
  /** How much wider the response would have to be to fit the lesion best, as a fraction, and that in standard errors. */
  widening: { fraction: number; significance: number };
}

const OUTLINE_CHANGE_MM = 1;
const PSF_CHANGE = 0.1;
/** Of the contrast. Fits to noise-free data from a finer grid are off by about this much, however many the counts. */
const VOXEL_ERROR = 0.01;
/** Of the surroundings. A fainter edge says nothing about the blur. */
const LEAST_EDGE = 0.5;
/** A shift within a slice shows in the views at half its square, on average; an axial one shows in full. */
const SHIFT_VISIBILITY = [0.5, 0.5, 1];

/** The response's variance as the fit feels it: sharp views weigh most. */
function effectiveVariance({ geometry, response }: Acquisition, fit: FullFit, order: number): number {
  const { centreMm } = fit.model.voi.lesions[order];
  const variances = geometry.anglesDeg.map(
    (_, view) => responseSigmaMm(response as Response, locateInView(geometry, view, centreMm).distanceMm) ** 2,
  );
  return sum(variances, (variance) => 1 / variance) / sum(variances, (variance) => variance ** -2);
}

/**
 * The share of contrast that the fitted shift leaves out, and the variance that it adds beyond first order. A step δ that
 * is modelled linearly loses δ²/4σ² of a blob of variance σ². Chasing noise along k free axes adds a χ² with k degrees
 * of freedom to the square of the contrast in standard errors.
 */
function shiftEffects(fit: FullFit, order: number, contrast: number): { share: number; variance: number } {
  const { model, shiftIndices, coefficients, priors, dispersion } = fit;
  const { fwhmMm, lesions } = model.voi;
  const blobVariance = (fwhmMm / FWHM_PER_SIGMA) ** 2 + Math.cbrt((750 * lesions[order].volumeMl) / Math.PI) ** 2 / 5;
  const stepSquared = sum(shiftIndices, (index, axis) => SHIFT_VISIBILITY[axis] * coefficients[index] ** 2);
  const freeAxes = sum(shiftIndices, (index) => 1 - (standardError(fit, index) / priors[index].spread) ** 2);
  const variance = dispersion * standardError(fit, order) ** 2;
  const chased = ((freeAxes / lesions.length) * variance) / (2 * (contrast ** 2 + variance));
  return { share: stepSquared / (4 * blobVariance) - chased, variance: chased * variance };
}

export function estimateLesion(acquisition: Acquisition, fit: FullFit, order: number): LesionEstimate {
  const { model, coefficients, weighing, priors } = fit;
  const { voi, tissues } = model;
  const { surface, growthIndex, blurIndex } = fit.probes[order];
  const [outsideActivity, outside] = [coefficients, tissues.map(() => 1)].map((weights) =>
    combine(tissues, weights.with(order, 0), surface.length),
  );
  const surroundings = weightedMean(outsideActivity, surface) / weightedMean(outside, surface) || 0;
  const fitted = coefficients[order] - surroundings;
  const fromShift = shiftEffects(fit, order, fitted);
  const contrast = fitted * (1 + fromShift.share);

  // With `multiple` of a probe added to the lesion's template, the contrast C' solves C' = C − multiple · C' · leak.
  const covariances = fit.covariances(order);
  const refit = (index: number, multiple: number): number =>
    surroundings + contrast / (1 + multiple * dot(covariances, weighing.information[index]));
  const { volumeMl } = voi.lesions[order];
  const grown = (offsetMm: number): Alternative => {
    const multiple = surfaceMultiple(tissues[order].fractions, surface, offsetMm);
    return {
      concentration: refit(growthIndex, multiple),
      volumeMl: volumeMl * (1 + (multiple * total(surface)) / total(tissues[order].fractions)),
    };
  };
  const variance = effectiveVariance(acquisition, fit, order);
  const widened = (change: number): Alternative => ({
    concentration: refit(blurIndex, variance * ((1 + change) ** 2 - 1)),
    volumeMl,
  });

  const hasEdge = Math.abs(contrast) > LEAST_EDGE * Math.abs(surroundings);
  const freed = hasEdge ? solveWeighing(weighing, priors.with(blurIndex, FREE)) : undefined;
  const blur = freed?.coefficients[blurIndex] ?? 0;
  return {
    concentration: surroundings + contrast,
    standardError: Math.hypot(fit.errorOf(order), Math.sqrt(fromShift.variance), VOXEL_ERROR * contrast),
    alternatives: {
      outlineLarger: grown(OUTLINE_CHANGE_MM),
      outlineSmaller: grown(-OUTLINE_CHANGE_MM),
      psfWider: widened(PSF_CHANGE),
      psfNarrower: widened(-PSF_CHANGE),
    },
    widening: {
      fraction: freed
        ? Math.sqrt(Math.max(0, 1 + blur / (freed.coefficients[order] - surroundings) / variance)) - 1
        : 0,
      significance: freed
        ? Math.abs(blur) / (standardError(freed, blurIndex) * Math.sqrt(Math.max(1, fit.dispersion)))
        : 0,
    },
  };
}
