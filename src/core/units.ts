export const FWHM_PER_SIGMA: number = Math.sqrt(8 * Math.LN2);
export const RADIANS_PER_DEGREE: number = Math.PI / 180;
