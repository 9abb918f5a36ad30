// The options that pet fit and pet quantify share.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { FitOptions } from "../pet/kinetics/estimates.ts";
import { parseNumber, parseNumbers, parseWholeNumber } from "./arguments.ts";

export interface FitFlags extends Pick<FitOptions, "vb" | "sampling" | "starts"> {
  tStar?: number | "auto";
  delay?: number | "fit";
  upperBounds?: number[];
}

function parseNumberOr(word: string): (text: string) => number | string {
  return (text) => {
    if (text.toLowerCase() === word) return word;
    if (Number.isNaN(Number(text))) throw new InvalidArgumentError(`It must be a number, such as 0.5, or "${word}".`);
    return parseNumber(text);
  };
}

export function addFitOptions(command: Command, weighting: Option, defaultSampling: string): Command {
  return command
    .option("--t-star <min|auto>", "start of Patlak's or Logan's line (default: 15)", parseNumberOr("auto"))
    .option("--delay <seconds|fit>", "moves the input later (default: fit; 0 for a line)", parseNumberOr("fit"))
    .option("--vb <fraction|fit>", "blood volume (default: fit; 0 for a line)", parseNumberOr("fit"))
    .addOption(weighting)
    .addOption(
      new Option("--sampling <kind>", `how the model is read in a frame (default: ${defaultSampling})`).choices([
        "middle",
        "mean",
      ]),
    )
    .option("--starts <n>", "starting points of a compartment fit (default: 4)", parseWholeNumber)
    .option("--upper-bounds <K1,k2,k3,k4>", "per minute (default: 5,5,1,1)", parseNumbers("K1,k2,k3,k4"));
}

/** The flags whose names or forms differ in the library. */
export function fitOptions({ tStar, delay, upperBounds }: FitFlags): {
  [Name in "tStarMinutes" | "delaySeconds" | "upperBounds"]: FitOptions[Name];
} {
  const [k1, k2, k3, k4] = upperBounds ?? [];
  return { tStarMinutes: tStar, delaySeconds: delay, upperBounds: upperBounds && { k1, k2, k3, k4 } };
}

export const parseNumberOrPath = (text: string): number | string =>
  Number.isNaN(Number(text)) ? text : parseNumber(text);
