import { type Workspace, withWorkspace } from "../../compute/workspace.ts";
import { type Vec3, vec3 } from "../../core/grid.ts";
import { type Lesion, type Outlines, shiftLesion, shiftOutlines } from "../outlines.ts";
import type { Response } from "../response.ts";
import { type FullFit, fitFullModel } from "./full-model.ts";
import { estimateLesion, type LesionEstimate } from "./lesion-estimate.ts";
import { findHotNeighbour } from "./neighbour.ts";
import type { FitData } from "./patch-fit.ts";
import { checkInsideBody, placeVoi, type Voi } from "./placement.ts";
import { type LesionProfiles, lesionProfiles } from "./profiles.ts";
import { type Tissue, voiTissues } from "./tissues.ts";
import { fitTissues, tissueModel } from "./voiest.ts";

export interface FittedTissue extends Tissue {
  concentration: number;
  standardError: number;
}

export interface VoiFit {
  /** Placed around the moved outlines. */
  voi: Voi;
  /** The VOI's lesions come first, in order, as they do in `estimates` and `profiles`. */
  tissues: FittedTissue[];
  estimates: LesionEstimate[];
  profiles: LesionProfiles[];
  /** How far the outlines were moved, in LPS. Its errors are absent where the position was held. */
  shiftMm: Vec3;
  shiftErrorMm?: Vec3;
  /** The shift ran off or would not settle, so the position was held. */
  isLost?: boolean;
  /** χ² about the fit over what Poisson noise would make it. */
  dispersion: number;
  /** A hot spot in the VOI that has no outline. */
  hotNeighbourMm?: Vec3;
}

export interface FitOptions {
  isAdaptive: boolean;
  isFixed: boolean;
  /** The shift that the search starts from and shrinks towards. Default: none. */
  expectedShiftMm?: Vec3;
}

/** The usual misregistration of SPECT and CT along one axis. */
export const SHIFT_SPREAD_MM: number = 4;
export const LONGEST_SHIFT_MM: number = 12;
const MOST_STEPS = 10;
/** In system FWHMs. The first step can overshoot, and the last is carried by the linear term. */
const LONGEST_STEP = 0.3;
const SETTLED_STEP = 0.06;
/** In standard errors. The full model weighs once more, so the default fit need not wait for λ. */
const SETTLED_WEIGHTS = { paper: 0.01, adaptive: Number.POSITIVE_INFINITY };
const NO_SHIFT: Vec3 = [0, 0, 0];

/** One Gauss-Newton step: the fit with the outlines moved by `placedMm`, and linear in any further shift. */
async function fitAt(
  workspace: Workspace,
  data: FitData,
  lesions: Lesion[],
  outlines: Outlines,
  placedMm: Vec3,
  options: FitOptions,
): Promise<FullFit> {
  const { acquisition, operator } = data;
  const { isAdaptive, isFixed, expectedShiftMm = NO_SHIFT } = options;
  const moved = shiftOutlines(outlines, placedMm);
  const movedLesions = lesions.map((lesion) => shiftLesion(lesion, placedMm));
  const voi = placeVoi(movedLesions, moved, operator.layout, acquisition.response as Response);
  checkInsideBody(voi);
  const model = await tissueModel(workspace, data, voi, voiTissues(voi, moved, isAdaptive ? acquisition : undefined));
  const { coefficients } = await fitTissues(data, model, SETTLED_WEIGHTS[isAdaptive ? "adaptive" : "paper"]);
  const shiftPriors = isFixed
    ? undefined
    : placedMm.map((placed, axis) => ({ mean: expectedShiftMm[axis] - placed, spread: SHIFT_SPREAD_MM }));
  return fitFullModel(workspace, data, model, coefficients, moved, { isAdaptive, shiftPriors });
}

const stepOf = ({ coefficients, shiftIndices }: FullFit): Vec3 => vec3((axis) => coefficients[shiftIndices[axis]] ?? 0);

async function summarise(workspace: Workspace, data: FitData, fit: FullFit, placedMm: Vec3): Promise<VoiFit> {
  const { model, shiftIndices, coefficients, errorOf } = fit;
  const { voi, terms, tissues } = model;
  const estimates = voi.lesions.map((_, order) => estimateLesion(data.acquisition, fit, order));
  return {
    voi,
    tissues: tissues.map((tissue, index) => ({
      ...tissue,
      concentration: estimates[index]?.concentration ?? coefficients[index],
      standardError: estimates[index]?.standardError ?? errorOf(index),
    })),
    estimates,
    profiles: voi.lesions.map(({ centreMm }, order) =>
      lesionProfiles(data, model.expected, {
        centreMm,
        fwhmMm: voi.fwhmMm,
        template: terms[order].template,
        concentration: fit.weighing.coefficients[order],
      }),
    ),
    shiftMm: vec3((axis) => placedMm[axis] + stepOf(fit)[axis]),
    shiftErrorMm: shiftIndices.length > 0 ? vec3((axis) => errorOf(shiftIndices[axis])) : undefined,
    dispersion: fit.dispersion,
    hotNeighbourMm: await findHotNeighbour(workspace, data, model, coefficients.slice(0, terms.length)),
  };
}

const isHot = ({ coefficients, model }: FullFit): boolean => coefficients[0] > model.backgroundLevel;

/** Fits a group of lesions' concentrations, and their shift against the projections unless it is fixed. */
export async function fitLesions(
  data: FitData,
  lesions: Lesion[],
  outlines: Outlines,
  options: FitOptions,
): Promise<VoiFit> {
  let placedMm = options.expectedShiftMm ?? NO_SHIFT;
  let wasHot: boolean | undefined;
  for (let count = 0; count < MOST_STEPS; count++) {
    const outcome = await withWorkspace(data.threads, async (workspace) => {
      const fit = await fitAt(workspace, data, lesions, outlines, placedMm, options);
      wasHot ??= isHot(fit);
      // A lesion that turns from hot to cold as it moves has found something else.
      if (isHot(fit) !== wasHot) return "lost";
      const stepMm = stepOf(fit);
      const stepFwhms = Math.hypot(...stepMm) / fit.model.voi.fwhmMm;
      if (stepFwhms <= SETTLED_STEP) return summarise(workspace, data, fit, placedMm);
      // Later steps are halved, which ends a swing between two places.
      const damping = Math.min(count < 4 ? 1 : 0.5, LONGEST_STEP / stepFwhms);
      placedMm = vec3((axis) => placedMm[axis] + damping * stepMm[axis]);
      return Math.hypot(...placedMm) > LONGEST_SHIFT_MM ? "lost" : "moved";
    });
    if (outcome === "lost") break;
    if (outcome !== "moved") return outcome;
  }
  return { ...(await fitLesions(data, lesions, outlines, { ...options, isFixed: true })), isLost: true };
}
