// What the corrections share in judging their own fit.
import { type FrameTimes, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { firstFrameFrom, patlak, patlakWeights } from "./kinetics/patlak.ts";

/** Typical of grey matter with FDG. It only weighs the error estimate. */
const INTERCEPT_OVER_KI_MINUTES = 15;
const MISFIT = { doubtful: 0.05, refused: 0.12 };
export const CHECK_SAMPLES: string =
  "Check the samples' times, unit and decay correction, the well counter's calibration, and the head for motion.";

export const percent = (share: number): string => `${formatNumber(100 * share, 2)}%`;

export const disagreement = (misfit: number): string =>
  `The blood samples disagree with the carotid curve by ${percent(misfit)}. ${CHECK_SAMPLES}`;

/** Refuses, or warns of, samples that scatter too far about the fit. */
export function checkMisfit(misfit: number): string[] {
  if (misfit > MISFIT.refused) throw new InputError(disagreement(misfit));
  return misfit > MISFIT.doubtful ? [disagreement(misfit)] : [];
}

/** Patlak's slope, over the true one, for brain whose input is `truth` but is taken to be `assumed`. */
export function relativeKi(truth: number[], assumed: number[], times: FrameTimes, tStarMinutes: number): number {
  const firstFrame = firstFrameFrom(times, tStarMinutes);
  if (![truth, assumed].every((values) => values.slice(firstFrame).every((value) => value > 0))) return Number.NaN;
  const timesSeconds = frameMiddleSeconds(times);
  const [actual, used] = [truth, assumed].map((values) =>
    patlakWeights({ timesSeconds, values }, times, { tStarMinutes }),
  );
  const brain = actual.plasma.map((plasma, frame) =>
    frame < firstFrame ? 0 : plasma * (actual.normalisedMinutes[frame] + INTERCEPT_OVER_KI_MINUTES),
  );
  return patlak(brain, used).ki;
}
