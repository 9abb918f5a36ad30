import { type Command, Option } from "commander";
import { KINETIC_MODELS } from "../core/kinetic-models.ts";
import { collect, parseNumber } from "./arguments.ts";
import { addFitOptions, parseNumberOrPath } from "./pet-model-options.ts";

export function addPetFitCommand(pet: Command): void {
  const command = pet
    .command("fit")
    .description("fit a kinetic model to region curves, with an arterial input function")
    .argument("<tacs>", "a table with frame_start, frame_end and a column for each region; or a .tac or .dft file")
    .requiredOption("--blood <file>", "arterial samples; repeat it to join the tables of one scan", collect)
    .addOption(new Option("--model <model>", "the kinetic model").choices(KINETIC_MODELS).makeOptionMandatory())
    .requiredOption("--out <dir>", "folder for the results")
    .option("--region <name>", "fit only this region; may be repeated", collect)
    .optionsGroup("Fit:");
  const weighting = new Option("--weighting <kind>", "frame weights (default: the table's, or else equal)");
  addFitOptions(command, weighting.choices(["table", "equal", "duration"]), "middle")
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
