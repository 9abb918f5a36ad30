import { least } from "d3-array";
import { fitLeastSquares, type LeastSquaresFit } from "../../core/least-squares.ts";

export type CurveModel = "mono-exponential" | "uptake-washout";

/** A lesion's activity at one scan, not corrected for decay. */
export interface Sample {
  hours: number;
  activity: number;
  /** From counting noise. */
  standardError: number;
}

/** A(t) ∝ exp(−λt) · (1 − exp(−kt)), scaled to its integral. A mono-exponential has an infinite uptake rate k. */
export interface Curve {
  integral: number;
  washoutPerHour: number;
  uptakePerHour: number;
}

export interface CurveOptions {
  physicalHalfLifeHours: number;
  /** The SD from scan to scan beyond counting noise, as a fraction. */
  repeatability: number;
  model?: CurveModel;
}

export interface CurveFit {
  curve: Curve;
  /** Each sample's whole standard error. */
  errors: number[];
  chiSquare: number;
  degreesOfFreedom: number;
  isAtPhysicalHalfLife: boolean;
  integralInterval: [number, number];
  halfLifeIntervalHours: [number, number];
}

const CHI_SQUARE_95 = 3.841459;
/** Akaike's price for one more parameter. */
const CHI_SQUARE_FOR_UPTAKE = 2;
/** Keeps the weights finite for noise-free results. */
const LEAST_RELATIVE_ERROR = 1e-4;
/** No interval reaches further from its estimate than this factor. */
const WIDEST_FACTOR = 1000;

function amplitude({ integral, washoutPerHour, uptakePerHour }: Curve): number {
  return integral * washoutPerHour * (1 + washoutPerHour / uptakePerHour);
}

export function activityAt(curve: Curve, hours: number): number {
  const arrived = Number.isFinite(curve.uptakePerHour) ? -Math.expm1(-curve.uptakePerHour * hours) : 1;
  return amplitude(curve) * Math.exp(-curve.washoutPerHour * hours) * arrived;
}

/** The share of the integral that lies after `hours`. */
export function shareAfter(curve: Curve, hours: number): number {
  const tail = (perHour: number): number => Math.exp(-perHour * hours) / perHour;
  const { washoutPerHour, uptakePerHour, integral } = curve;
  return (amplitude(curve) * (tail(washoutPerHour) - tail(washoutPerHour + uptakePerHour))) / integral;
}

/**
 * The parameters are ln(integral), ln(λ) and the share of uptake still to come at the first scan, exp(−kt₁). The
 * model is nearly linear in that share, and at 0 it is the mono-exponential.
 */
function curveOf([logIntegral, logWashout, toCome]: number[], firstHours: number): Curve {
  return {
    integral: Math.exp(logIntegral),
    washoutPerHour: Math.exp(logWashout),
    uptakePerHour: -Math.log(Math.max(0, toCome)) / firstHours,
  };
}

/** The best fit near `start`. `held` is the index of a parameter that stays as it starts. */
type Fitter = (start: number[], held?: number) => LeastSquaresFit;

function fitters(samples: Sample[], errors: number[], slowest: number): Record<CurveModel, Fitter> {
  const [firstHours, lastHours] = [samples[0].hours, samples[samples.length - 1].hours];
  const residuals = (parameters: number[]): number[] => {
    const curve = curveOf(parameters, firstHours);
    return samples.map(({ hours, activity }, index) => (activityAt(curve, hours) - activity) / errors[index]);
  };
  const refit = (start: number[], mostToCome: number, held?: number): LeastSquaresFit => {
    const bounds = (limits: number[]): number[] => (held === undefined ? limits : limits.with(held, start[held]));
    const [lower, upper] = [bounds([-Infinity, slowest, 0]), bounds([Infinity, Infinity, mostToCome])];
    return fitLeastSquares({ residuals, lower, upper }, start, { tolerance: 1e-7 });
  };
  // Uptake may take as long to half complete as the study lasts.
  const mostToCome = 2 ** (-firstHours / lastHours);
  return {
    "mono-exponential": (start, held) => refit(start, 0, held),
    "uptake-washout": (start, held) =>
      least(
        [
          refit(start, 0, held),
          ...[0.05, 0.7].map((share) => refit(start.with(2, share * mostToCome), mostToCome, held)),
        ],
        ({ sumOfSquares }) => sumOfSquares,
      ) as LeastSquaresFit,
  };
}

/** Where χ², refitted in the other parameters, has risen by `rise` as one parameter moves towards `limit`. */
function profileLimit(fitter: Fitter, best: LeastSquaresFit, index: number, limit: number, rise: number): number {
  const from = best.parameters[index];
  let [inside, outside, start] = [0, Math.abs(limit - from), best.parameters];
  const at = (distance: number): number => from + Math.sign(limit - from) * distance;
  // Stepping outwards from the last fit inside keeps each refit close to its start.
  while (outside - inside > 1e-5 + 0.004 * inside) {
    const distance = Math.min((inside + outside) / 2, 2 * inside + 0.1);
    const fit = fitter(start.with(index, at(distance)), index);
    if (fit.sumOfSquares - best.sumOfSquares < rise) [inside, start] = [distance, fit.parameters];
    else outside = distance;
  }
  return at(outside);
}

/** From the decline between the highest sample and the last that is above zero. */
function firstGuess(samples: Sample[], slowest: number): number[] {
  const top = least(samples, ({ activity }) => -activity) as Sample;
  const last = samples.findLast(({ activity }) => activity > 0) as Sample;
  const perHour = Math.max(Math.exp(slowest), Math.log(top.activity / last.activity) / (last.hours - top.hours) || 0);
  return [Math.log(top.activity / perHour) + perHour * top.hours, Math.log(perHour), 0];
}

/**
 * Weighted least squares with washout no slower than decay, and profile-likelihood intervals. From three samples on,
 * the intervals allow for uptake even where the mono-exponential is chosen, since the choice is itself uncertain.
 * Samples are in order of time, and two must be above zero.
 */
export function fitCurve(samples: Sample[], { physicalHalfLifeHours, repeatability, model }: CurveOptions): CurveFit {
  const slowest = Math.log(Math.LN2 / physicalHalfLifeHours);
  const widest: CurveModel = samples.length > 2 && model !== "mono-exponential" ? "uptake-washout" : "mono-exponential";
  const curveFrom = ({ parameters }: LeastSquaresFit): Curve => curveOf(parameters, samples[0].hours);
  const highest = Math.max(...samples.map(({ activity }) => activity));
  const errorsAt = (level: (sample: Sample) => number): number[] =>
    samples.map((sample) =>
      Math.hypot(sample.standardError, repeatability * level(sample), LEAST_RELATIVE_ERROR * highest),
    );

  // Weights from the measured values would favour samples that happen to read low.
  const start = firstGuess(samples, slowest);
  const measuredErrors = errorsAt(({ activity }) => activity);
  const rough = curveFrom(fitters(samples, measuredErrors, slowest)[widest](start));
  const errors = errorsAt(({ hours }) => activityAt(rough, hours));
  const fit = fitters(samples, errors, slowest);
  const [mono, best] = [fit["mono-exponential"](start), fit[widest](start)];
  const needsUptake = mono.sumOfSquares - best.sumOfSquares > (model ? 0 : CHI_SQUARE_FOR_UPTAKE);
  const chosen = needsUptake ? best : mono;

  const degreesOfFreedom = samples.length - (needsUptake ? 3 : 2) + Number(chosen.atBound[1]);
  const rise = CHI_SQUARE_95 * Math.max(1, degreesOfFreedom > 0 ? chosen.sumOfSquares / degreesOfFreedom : 1);
  const limit = (index: number, side: number, lowest: number = -Infinity): number => {
    const furthest = Math.max(lowest, best.parameters[index] + side * Math.log(WIDEST_FACTOR));
    return Math.exp(profileLimit(fit[widest], best, index, furthest, rise));
  };
  return {
    curve: curveFrom(chosen),
    errors,
    chiSquare: chosen.sumOfSquares,
    degreesOfFreedom,
    isAtPhysicalHalfLife: chosen.atBound[1],
    integralInterval: [limit(0, -1), limit(0, 1)],
    halfLifeIntervalHours: [Math.LN2 / limit(1, 1), Math.LN2 / limit(1, -1, slowest)],
  };
}
