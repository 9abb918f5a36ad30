import type { Command } from "commander";

function withUnitOptions(command: Command): Command {
  return command
    .optionsGroup("Units, for files that state none:")
    .option("--image-unit <unit>", "of a PET image, such as kBq/mL")
    .option("--activity-unit <unit>", "of a table, such as kBq/mL")
    .option("--time-unit <unit>", "of a table: s or min");
}

export function addFileCommands(program: Command): void {
  const info = program
    .command("info")
    .description("say what a file or DICOM folder holds, as unspill reads it")
    .argument("<file>", "projections, an image, a PET scan, outlines or a table")
    .option("--json", "print every field as JSON");
  withUnitOptions(info).action(async (path, flags) => (await import("./info.ts")).runInfo(path, flags));

  const convert = program
    .command("convert")
    .description("write a file in another format, without the patient's name or ID")
    .argument("<in>", "any file or DICOM folder that info reads")
    .argument("<out>", "images: .nii.gz, .nii, .hv, .dcm or a DICOM folder; projections: .hs or .dcm; tables: .tsv");
  withUnitOptions(convert).action(async (path, out, flags) =>
    (await import("./convert.ts")).runConvert(path, out, flags),
  );
}
