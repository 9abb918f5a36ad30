import { greatest, least } from "d3-array";
import { total } from "../../core/arrays.ts";
import { InputError, requireIntegerInRange } from "../../core/errors.ts";
import { requireRadionuclide } from "../../core/radionuclides.ts";
import { emissionLines, MONTE_CARLO_RADIONUCLIDES, STRONG_LINE_PER_DECAY } from "./emission-lines.ts";
import type { WindowKeV } from "./head.ts";

/** Everything that a fit's simulation rests on, whether stated or assumed. */
export interface MonteCarloSettings {
  radionuclide: string;
  photopeakKeV: number;
  windowKeV: WindowKeV;
  histories: number;
  seed: number;
}

/** A window is centred on its line to within this fraction. */
const PEAK_TOLERANCE = 0.035;
const USUAL_HALF_WIDTH = 0.1;

export const checkHistories = (histories: number): number =>
  requireIntegerInRange("--histories", histories, 1000, 1e11);

function strongLinesKeV(radionuclide: string): number[] {
  return emissionLines(radionuclide).flatMap(([keV, perDecay]) => (perDecay >= STRONG_LINE_PER_DECAY ? [keV] : []));
}

/** The line that gives the first window most photons or, with no window, the radionuclide's strongest. */
export function imagedLineKeV(radionuclide: string, [low, high]: [number, number] = [0, Infinity]): number {
  const lines = emissionLines(radionuclide);
  const line = greatest(
    lines.filter(([keV, perDecay]) => keV > low && keV < high && perDecay >= STRONG_LINE_PER_DECAY),
    ([, perDecay]) => perDecay,
  );
  if (!line)
    throw new InputError(`The first window, ${low} to ${high} keV, must hold a strong line of ${radionuclide}.`);
  return line[0];
}

/** The stated radionuclide, if it has a line at the photopeak or in the window; otherwise the one that has. */
export function radionuclideAt(photopeakKeV: number, windowKeV: WindowKeV, stated?: string): string {
  const offPeak = (name: string): number =>
    Math.min(...strongLinesKeV(name).map((keV) => Math.abs(keV / photopeakKeV - 1)));
  const name = stated ? requireRadionuclide(stated) : (least(MONTE_CARLO_RADIONUCLIDES, offPeak) as string);
  const isInWindow = strongLinesKeV(name).some((keV) => windowKeV.some(([low, high]) => keV > low && keV < high));
  if (offPeak(name) <= PEAK_TOLERANCE || (stated && isInWindow)) return name;
  throw new InputError(
    stated
      ? `${name} has no strong line at ${photopeakKeV} keV, so its scatter cannot be simulated. Check --radionuclide and the window.`
      : `Monte Carlo needs the radionuclide, and none of ${MONTE_CARLO_RADIONUCLIDES.join(", ")} has a line at ${photopeakKeV} keV: give --radionuclide.`,
  );
}

/** Between these fractions of the photopeak's energy, which scanners round down: 126 to 154 keV for Tc-99m. */
export function windowAround(
  photopeakKeV: number,
  from: number = -USUAL_HALF_WIDTH,
  to: number = USUAL_HALF_WIDTH,
): WindowKeV {
  const limit = (fraction: number): number => Math.round(10 * Math.floor(photopeakKeV) * (1 + fraction)) / 10;
  return [[limit(from), limit(to)]];
}

export interface ScanFacts {
  radionuclide?: string;
  photopeakKeV?: number;
  rangesKeV: WindowKeV;
  counts: Float32Array;
  hasBody: boolean;
}

/** Sampling noise then stays a fixed, small part of the counting noise. */
const HISTORIES_PER_COUNT = 0.15;
const HISTORIES = { fewest: 1e6, most: 6e7 };
/** Keeps a fit from drawing the random numbers that simulated its data with the same seed. */
const FIT_SEED_MASK = 0x5bd1e995;

export const fitSeed = (seed: number): number => (seed ^ FIT_SEED_MASK) >>> 0;

/** Fills in what a scan does not state, and says so in `warnings`. */
export function monteCarloSettings(
  facts: ScanFacts,
  options: { histories?: number; seed?: number },
  warnings: string[],
): MonteCarloSettings {
  const { photopeakKeV, rangesKeV, counts } = facts;
  if (!facts.hasBody) throw new InputError("Monte Carlo follows photons through the body, so it needs --ct or --mu.");
  if (!photopeakKeV)
    throw new InputError("Monte Carlo needs the photopeak's energy: give --window KEV, or the camera's photopeakKeV.");
  const radionuclide = radionuclideAt(photopeakKeV, rangesKeV, facts.radionuclide);
  const windowKeV = rangesKeV.length > 0 ? rangesKeV : windowAround(photopeakKeV);
  if (!facts.radionuclide)
    warnings.push(
      `The scan names no radionuclide, so Monte Carlo takes ${radionuclide} from the photopeak at ${photopeakKeV} keV.`,
    );
  if (rangesKeV.length === 0) {
    warnings.push(
      `The scan states no energy window, so Monte Carlo assumes ${windowKeV[0].join("–")} keV. Give --window-limits if it was another.`,
    );
  }
  const histories = Math.min(
    HISTORIES.most,
    Math.max(HISTORIES.fewest, Math.round(HISTORIES_PER_COUNT * total(counts))),
  );
  return {
    radionuclide,
    photopeakKeV,
    windowKeV,
    histories: checkHistories(options.histories ?? histories),
    seed: options.seed ?? 1,
  };
}
