import { InputError } from "./errors.ts";
import { SECONDS_PER_DAY, SECONDS_PER_HOUR, SECONDS_PER_MINUTE } from "./units.ts";

const [MINUTES, HOURS, DAYS] = [SECONDS_PER_MINUTE, SECONDS_PER_HOUR, SECONDS_PER_DAY];

/**
 * The element's English name and the half-life in seconds, by canonical name. Each lies within 0.2% of NUBASE2020
 * (Kondev et al. 2021), and Tc-99m's within 0.2% of ICRP Publication 107.
 */
const RADIONUCLIDES: Record<string, [element: string, halfLifeSeconds: number]> = {
  "C-11": ["carbon", 20.364 * MINUTES],
  "N-13": ["nitrogen", 9.965 * MINUTES],
  "O-15": ["oxygen", 122.24],
  "F-18": ["fluorine", 109.77 * MINUTES],
  "Na-22": ["sodium", 950.3 * DAYS],
  "Sc-44": ["scandium", 4.042 * HOURS],
  "Co-57": ["cobalt", 271.74 * DAYS],
  "Cu-61": ["copper", 3.339 * HOURS],
  "Cu-62": ["copper", 9.673 * MINUTES],
  "Cu-64": ["copper", 12.701 * HOURS],
  "Cu-67": ["copper", 61.83 * HOURS],
  "Ga-67": ["gallium", 3.2617 * DAYS],
  "Ga-68": ["gallium", 67.71 * MINUTES],
  "Ge-68": ["germanium", 270.95 * DAYS],
  "Rb-82": ["rubidium", 75.45],
  "Y-86": ["yttrium", 14.74 * HOURS],
  "Y-90": ["yttrium", 64.05 * HOURS],
  "Zr-89": ["zirconium", 78.41 * HOURS],
  "Tc-99m": ["technetium", 6.0067 * HOURS],
  "In-111": ["indium", 2.8047 * DAYS],
  "I-123": ["iodine", 13.2235 * HOURS],
  "I-124": ["iodine", 4.176 * DAYS],
  "I-125": ["iodine", 59.4 * DAYS],
  "I-131": ["iodine", 8.0252 * DAYS],
  "Xe-133": ["xenon", 5.2475 * DAYS],
  "Ba-133": ["barium", 3853.7 * DAYS],
  "Sm-153": ["samarium", 46.284 * HOURS],
  "Tb-161": ["terbium", 6.953 * DAYS],
  "Ho-166": ["holmium", 26.824 * HOURS],
  "Lu-177": ["lutetium", 6.647 * DAYS],
  "Re-186": ["rhenium", 3.7183 * DAYS],
  "Re-188": ["rhenium", 17.004 * HOURS],
  "Tl-201": ["thallium", 3.0421 * DAYS],
  "Pb-203": ["lead", 51.92 * HOURS],
  "Pb-212": ["lead", 10.64 * HOURS],
  "At-211": ["astatine", 7.214 * HOURS],
  "Ra-223": ["radium", 11.43 * DAYS],
  "Ac-225": ["actinium", 9.92 * DAYS],
};

/** NFKD turns superscripts, as in "⁹⁹ᵐTc", into plain characters. */
function lettersAndDigits(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^a-z0-9]/g, "");
}

function spellings(name: string): string[] {
  const [symbol, mass] = name.toLowerCase().split("-");
  // Scanners often drop the m of Tc-99m. The ground state is never imaged, so nothing else can be meant.
  const masses = [mass, mass.replace("m", "")];
  return [symbol, RADIONUCLIDES[name][0]].flatMap((element) => masses.flatMap((a) => [element + a, a + element]));
}

const NAME_BY_SPELLING: Map<string, string> = new Map(
  Object.keys(RADIONUCLIDES).flatMap((name) => spellings(name).map((spelling) => [spelling, name] as const)),
);

/** "F18", "18F" and "^18^Fluorine" all give "F-18". An unknown spelling gives undefined. */
export function canonicalRadionuclide(spelling: string): string | undefined {
  return NAME_BY_SPELLING.get(lettersAndDigits(spelling));
}

/** The canonical name, or a refusal that lists the known ones. */
export function requireRadionuclide(spelling: string): string {
  const name = canonicalRadionuclide(spelling);
  if (name) return name;
  throw new InputError(`The radionuclide "${spelling}" is not one of ${Object.keys(RADIONUCLIDES).join(", ")}.`);
}

export function halfLifeSeconds(radionuclide: string): number {
  return RADIONUCLIDES[requireRadionuclide(radionuclide)][1];
}

/** The fraction of activity left after `elapsedSeconds`. Divide by it to correct for decay. */
export function decayFactor(halfLife: number, elapsedSeconds: number): number {
  return 2 ** (-elapsedSeconds / halfLife);
}

/** The mean of `decayFactor` over an acquisition, with times counted from the moment that activity refers to. */
export function meanDecayFactor(halfLife: number, startSeconds: number, endSeconds: number): number {
  const exponent = (Math.LN2 * (endSeconds - startSeconds)) / halfLife;
  return decayFactor(halfLife, startSeconds) * (exponent === 0 ? 1 : -Math.expm1(-exponent) / exponent);
}
