import { type Command, Option } from "commander";
import { parseNumber, parseNumbers } from "./arguments.ts";
import { addReconstructOptions } from "./spect-commands.ts";

export function addDosimetryCommands(spect: Command): void {
  spect
    .command("time-course")
    .description("effective half-life and time-integrated activity, from several time points")
    .argument("<results...>", "each time point's results.json from spect quantify, or its folder")
    .requiredOption("--out <dir>", "folder for the results and the report")
    .addOption(
      new Option("--model <model>", "default: uptake-washout where it fits the points better").choices([
        "mono-exponential",
        "uptake-washout",
      ]),
    )
    .option("--repeatability <percent>", "SD from scan to scan beyond counting noise (default: 5)", parseNumber)
    .option("--calibration-error <percent>", "SD common to all scans (default: 0)", parseNumber)
    .optionsGroup("Facts that the files lack, or have wrong:")
    .addOption(
      new Option("--hours <list>", "from injection to each scan, in the files' order, such as 4,24,96")
        .argParser((text) => text.split(",").map(parseNumber))
        .conflicts("injectionTime"),
    )
    .option("--injection-time <time>", "on the scanner's clock, such as 2025-01-31T14:05")
    .option("--radionuclide <name>", "such as Lu-177")
    .action(async (paths, options) => (await import("./spect-time-course.ts")).runTimeCourse(paths, options));

  const calibrate = spect
    .command("calibrate")
    .description("the camera's sensitivity, from a scan of known activity")
    .requiredOption("--out <camera>", "the camera file to write (.json)")
    .optionsGroup("The source:")
    .requiredOption("--activity-mbq <MBq>", "as assayed, less what stayed in the syringe", parseNumber)
    .addOption(
      new Option("--assay-time <time>", "on the scanner's clock, such as 2025-01-31T14:05").conflicts(
        "hoursSinceAssay",
      ),
    )
    .option("--hours-since-assay <h>", "at the start of the scan", parseNumber)
    .option("--volume-ml <mL>", "of a uniform phantom, to calibrate on the concentration in --sphere", parseNumber)
    .option("--sphere <X,Y,Z,DIAMETER>", "well inside that phantom, in LPS and mm", parseNumbers("X,Y,Z,DIAMETER"));
  addReconstructOptions(calibrate).action(async (path, options) =>
    (await import("./spect-calibrate.ts")).runCalibrate(path, options),
  );

  spect
    .command("cameras")
    .description("list the built-in cameras, or print one as a camera file")
    .argument("[name]", "a built-in camera")
    .action(async (name) => (await import("./spect-cameras.ts")).runCameras(name));
}
