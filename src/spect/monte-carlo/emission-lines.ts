import { InputError } from "../../core/errors.ts";
import { requireRadionuclide } from "../../core/radionuclides.ts";

export type EmissionLine = readonly [keV: number, perDecay: number];

/**
 * Photons of 20 to 800 keV that at least 1 decay in 10,000 emits, with K X-rays grouped into α and β. From ICRP
 * Publication 107, except the γ lines of Lu-177: its 208 keV yield has since been revised from 11.0%, so they follow
 * ENSDF (Kondev 2019).
 */
const LINES: Record<string, EmissionLine[]> = {
  "Tc-99m": [
    [20.6, 0.0118],
    [140.511, 0.8906],
    [142.63, 0.000187],
  ],
  "Lu-177": [
    [55.49, 0.04487],
    [63.68, 0.01157],
    [71.642, 0.00164],
    [112.95, 0.0623],
    [136.725, 0.00047],
    [208.366, 0.1041],
    [249.674, 0.001997],
    [321.316, 0.002186],
  ],
  "I-123": [
    [27.37, 0.7148],
    [31.1, 0.1547],
    [158.97, 0.833],
    [182.61, 0.000129],
    [192.17, 0.000198],
    [247.96, 0.000708],
    [281.03, 0.000791],
    [330.7, 0.000116],
    [346.35, 0.001258],
    [440.02, 0.004282],
    [505.33, 0.003157],
    [528.96, 0.01391],
    [538.54, 0.003815],
    [624.57, 0.000833],
    [687.95, 0.000267],
    [735.78, 0.000616],
    [783.59, 0.000591],
  ],
  "In-111": [
    [23.08, 0.6899],
    [26.16, 0.1415],
    [171.28, 0.9065],
    [245.35, 0.9409],
  ],
  "I-131": [
    [29.67, 0.03995],
    [33.76, 0.00888],
    [80.185, 0.02623],
    [177.214, 0.002696],
    [272.498, 0.000578],
    [284.305, 0.06136],
    [318.088, 0.000776],
    [324.651, 0.000212],
    [325.789, 0.002737],
    [358.4, 0.000163],
    [364.489, 0.817],
    [404.814, 0.000547],
    [503.004, 0.003603],
    [636.989, 0.07173],
    [642.719, 0.002173],
    [722.911, 0.01773],
  ],
};

/** Lines at least this strong are imaged. */
export const STRONG_LINE_PER_DECAY: number = 0.05;

export const MONTE_CARLO_RADIONUCLIDES: string[] = Object.keys(LINES);

export function emissionLines(radionuclide: string): EmissionLine[] {
  const name = requireRadionuclide(radionuclide);
  if (LINES[name]) return LINES[name];
  throw new InputError(`Monte Carlo has emission lines for ${MONTE_CARLO_RADIONUCLIDES.join(", ")}, but not ${name}.`);
}
