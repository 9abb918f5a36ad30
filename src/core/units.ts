export const FWHM_PER_SIGMA: number = Math.sqrt(8 * Math.LN2);
export const RADIANS_PER_DEGREE: number = Math.PI / 180;
export const SECONDS_PER_MINUTE: number = 60;
export const SECONDS_PER_HOUR: number = 3600;
export const SECONDS_PER_DAY: number = 86400;

const TIME_UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1e-3],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(mins?|minutes?)$/, SECONDS_PER_MINUTE],
  [/^(h|hrs?|hours?)$/, SECONDS_PER_HOUR],
  [/^(d|days?)$/, SECONDS_PER_DAY],
];

// Letter case is unreliable in files, so "m" is read as the prefix in use: mega for becquerel, milli for curie.
const BECQUERELS: Map<string, number> = new Map(
  Object.entries({ bq: 1, kbq: 1e3, mbq: 1e6, gbq: 1e9, nci: 37, uci: 37e3, mci: 37e6, ci: 37e9 }),
);
const MILLILITRES: Map<string, number> = new Map(
  Object.entries({ ml: 1, cc: 1, cm3: 1, ccm: 1, l: 1e3, ul: 1e-3, mm3: 1e-3 }),
);

/** NFKC turns "³" into "3", and the micro sign into a Greek mu. */
function plainUnit(unit: string): string {
  return unit
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s.^]/g, "")
    .replace(/μ|micro/g, "u");
}

/** Seconds in one `unit`, such as "min". An unknown unit gives undefined, here and below. */
export function secondsPer(unit: string): number | undefined {
  return TIME_UNITS.find(([pattern]) => pattern.test(plainUnit(unit)))?.[1];
}

/** Bq/mL in one `unit`, such as "kBq/cc", "nCi/mL" or DICOM's "BQML". */
export function becquerelsPerMlPer(unit: string): number | undefined {
  const [, activity, volume] = /^(\w?(?:bq|ci))(?:\/|_|per)?(\w+)$/.exec(plainUnit(unit)) ?? [];
  const [becquerels, millilitres] = [BECQUERELS.get(activity), MILLILITRES.get(volume)];
  return becquerels && millilitres && becquerels / millilitres;
}

/** Of glucose. */
export const MG_PER_DL_PER_MMOL_PER_L: number = 18.016;
