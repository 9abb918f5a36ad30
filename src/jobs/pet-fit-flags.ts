import type { FitOptions } from "../pet/kinetics/estimates.ts";

export interface FitFlags extends Pick<FitOptions, "vb" | "sampling" | "starts"> {
  tStar?: number | "auto";
  delay?: number | "fit";
  upperBounds?: number[];
}

/** The flags whose names or forms differ in the library. */
export function fitOptions({ tStar, delay, upperBounds }: FitFlags): {
  [Name in "tStarMinutes" | "delaySeconds" | "upperBounds"]: FitOptions[Name];
} {
  const [k1, k2, k3, k4] = upperBounds ?? [];
  return { tStarMinutes: tStar, delaySeconds: delay, upperBounds: upperBounds && { k1, k2, k3, k4 } };
}
