// The options that pet fit and pet quantify share.
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseNumber, parseNumbers, parseWholeNumber } from "./arguments.ts";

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

export const parseNumberOrPath = (text: string): number | string =>
  Number.isNaN(Number(text)) ? text : parseNumber(text);
