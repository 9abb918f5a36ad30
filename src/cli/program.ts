// Files named *-commands.ts only declare options, and import their work when it runs, so that --help starts at once.
import { Command } from "commander";
import { VERSION } from "../core/results.ts";
import { addCohortCommands } from "./cohort-commands.ts";
import { addDosimetryCommands } from "./dosimetry-commands.ts";
import { addFileCommands } from "./info-commands.ts";
import { addPetFitCommand } from "./pet-fit-commands.ts";
import { addPetQuantifyCommand } from "./pet-quantify-commands.ts";
import { addReproduceCommand } from "./reproduce-commands.ts";
import { addSimulatePetCommand } from "./simulate-pet-commands.ts";
import { addSimulateSpectCommand } from "./simulate-spect-commands.ts";
import { addSpectCommands } from "./spect-commands.ts";
import { addWorkbenchCommand } from "./workbench-commands.ts";

export function buildProgram(): Command {
  const program = new Command("unspill")
    .description("True tracer activity in structures too small for a SPECT or PET scanner to resolve.")
    .version(VERSION)
    .exitOverride();

  const spect = program.command("spect").description("reconstruct SPECT projections and quantify lesions");
  addSpectCommands(spect);
  addDosimetryCommands(spect);

  const pet = program.command("pet").description("quantify dynamic brain PET");
  addPetQuantifyCommand(pet);
  addPetFitCommand(pet);

  const simulate = program.command("simulate").description("write a study with known truth");
  addSimulateSpectCommand(simulate);
  addSimulatePetCommand(simulate);

  addFileCommands(program);

  addCohortCommands(program, pet, spect);

  addReproduceCommand(program);
  addWorkbenchCommand(program);
  return program;
}
