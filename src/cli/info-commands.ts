import { type Command, Option } from "commander";
import type { BloodQuantity } from "../core/blood.ts";

const QUANTITIES: Record<string, BloodQuantity> = {
  plasma: "plasma",
  "whole-blood": "wholeBlood",
  aif: "parentPlasma",
  "parent-fraction": "parentFraction",
  "plasma-ratio": "plasmaRatio",
};

function readOptions<Flags extends { holds: string }>(flags: Flags): Omit<Flags, "holds"> & { holds?: BloodQuantity } {
  return { ...flags, holds: QUANTITIES[flags.holds] };
}

function withUnitOptions(command: Command): Command {
  return command
    .optionsGroup("For files that do not say:")
    .option("--image-unit <unit>", "of a PET image, such as kBq/mL")
    .option("--activity-unit <unit>", "of a table, such as kBq/mL")
    .option("--time-unit <unit>", "of a table: s or min")
    .addOption(
      new Option("--holds <quantity>", 'what a blood table\'s column "value" is').choices(Object.keys(QUANTITIES)),
    );
}

export function addFileCommands(program: Command): void {
  const info = program
    .command("info")
    .description("say what a file or DICOM folder holds, as unspill reads it")
    .argument("<file>", "projections, an image, a PET scan, outlines, a table or a camera file")
    .option("--json", "print every field as JSON");
  withUnitOptions(info).action(async (path, flags) => (await import("./info.ts")).runInfo(path, readOptions(flags)));

  const convert = program
    .command("convert")
    .description("write a file in another format, without the patient's name or ID")
    .argument("<in>", "any file or DICOM folder that info reads")
    .argument("<out>", "images: .nii.gz, .nii, .hv, .dcm or a DICOM folder; projections: .hs or .dcm; tables: .tsv");
  withUnitOptions(convert).action(async (path, out, flags) =>
    (await import("./convert.ts")).runConvert(path, out, readOptions(flags)),
  );
}
