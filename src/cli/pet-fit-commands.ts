import { type Command, InvalidArgumentError, Option } from "commander";
import { KINETIC_MODELS } from "../core/kinetic-models.ts";
import { collect, parseNumber, parseNumbers, parseWholeNumber } from "./arguments.ts";

function parseNumberOr(word: string): (text: string) => number | string {
  return (text) => {
    if (text.toLowerCase() === word) return word;
    if (Number.isNaN(Number(text))) throw new InvalidArgumentError(`It must be a number, such as 0.5, or "${word}".`);
    return parseNumber(text);
  };
}

const parseNumberOrPath = (text: string): number | string => (Number.isNaN(Number(text)) ? text : parseNumber(text));

export function addPetFitCommand(pet: Command): void {
  pet
    .command("fit")
    .description("fit a kinetic model to region curves, with an arterial input function")
    .argument("<tacs>", "a table with frame_start, frame_end and a column for each region; or a .tac or .dft file")
    .requiredOption("--blood <file>", "arterial samples; repeat it to join the tables of one scan", collect)
    .addOption(new Option("--model <model>", "the kinetic model").choices(KINETIC_MODELS).makeOptionMandatory())
    .requiredOption("--out <dir>", "folder for the results")
    .option("--region <name>", "fit only this region; may be repeated", collect)
    .optionsGroup("Fit:")
    .option("--t-star <min|auto>", "start of Patlak's or Logan's line (default: 15)", parseNumberOr("auto"))
    .option("--delay <seconds|fit>", "moves the input later (default: fit; 0 for a line)", parseNumberOr("fit"))
    .option("--vb <fraction|fit>", "blood volume (default: fit; 0 for a line)", parseNumberOr("fit"))
    .addOption(
      new Option("--weighting <kind>", "frame weights (default: the table's, or else equal)").choices([
        "table",
        "equal",
        "duration",
      ]),
    )
    .addOption(
      new Option("--sampling <kind>", "how the model is read in a frame (default: middle)").choices(["middle", "mean"]),
    )
    .option("--starts <n>", "starting points of a compartment fit (default: 4)", parseWholeNumber)
    .option("--upper-bounds <K1,k2,k3,k4>", "per minute (default: 5,5,1,1)", parseNumbers("K1,k2,k3,k4"))
    .optionsGroup("Blood:")
    .option("--plasma-ratio <n|file>", "plasma over whole blood (default: from the samples)", parseNumberOrPath)
    .option("--parent-fraction <n|file>", "unchanged tracer in plasma (default: from the samples)", parseNumberOrPath)
    .option("--whole-blood <file>", "a curve of whole blood, whatever its column is called")
    .option("--calibration <n>", "scanner over well counter; multiplies the blood (default: 1)", parseNumber)
    .option("--dispersion <seconds>", "time constant of smearing in the sampling line (default: 0)", parseNumber)
    .option("--decay-correct-blood <radionuclide>", "for samples that are not corrected to the injection")
    .optionsGroup("Units, for tables that state none:")
    .option("--tac-unit <unit>", "such as Bq/mL")
    .option("--tac-time-unit <unit>", "s or min")
    .option("--blood-unit <unit>", "such as kBq/mL")
    .option("--blood-time-unit <unit>", "s or min")
    .action(async (path, options) => (await import("./pet-fit.ts")).petFit(path, options));
}
