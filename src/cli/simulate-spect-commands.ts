import { type Command, InvalidArgumentError, Option } from "commander";
import { parseNumber, parseWholeNumber, seedOption, threadsOption } from "./arguments.ts";

function parseWindows(text: string): number[][] {
  const windows = text.split(",").map((window) => window.split(/[-–]/));
  if (windows.some((limits) => limits.length !== 2))
    throw new InvalidArgumentError("It must have the form 126-154,92-126.");
  return windows.map((limits) => limits.map(parseNumber));
}

export function addSimulateSpectCommand(simulate: Command): void {
  simulate
    .command("spect")
    .description("the SPECT paper's torso with 20 spheres, or your own maps")
    .requiredOption("--out <dir>", "folder for the study")
    .addOption(seedOption())
    .addOption(threadsOption())
    .optionsGroup("Object:")
    .addOption(
      new Option("--contrast <ratio>", "sphere to background (default: 8)")
        .argParser(parseNumber)
        .conflicts("activity"),
    )
    .addOption(new Option("--lumpy", "an uneven background").conflicts("activity"))
    .addOption(
      new Option("--spheres <n>", "9 gives the paper's Monte Carlo phantom (default: 20)")
        .argParser(parseWholeNumber)
        .conflicts("activity"),
    )
    .option("--activity <map>", "activity in kBq/mL, in place of the torso; needs --mu")
    .option("--mu <map>", "attenuation in 1/cm, for --activity")
    .optionsGroup("Acquisition:")
    .option("--camera <camera>", "camera file, or with monte-carlo a built-in camera (default: the paper's)")
    .option("--views <n>", "over 360° (default: 120)", parseWholeNumber)
    .option("--bins <n>", "pixels across the detector (default: 128)", parseWholeNumber)
    .option("--rows <n>", "pixels along the axis (default: as many as bins)", parseWholeNumber)
    .option("--pixel-mm <mm>", "default: 4", parseNumber)
    .option("--radius <mm>", "a circular orbit (default: 20 mm from the body)", parseNumber)
    .option("--counts <n>", "expected total (default: 30e6)", parseNumber)
    .option("--seconds-per-view <s>", "in place of --counts", parseNumber)
    .option("--refinement <n>", "project on a grid this many times finer (default: 1)", parseWholeNumber)
    .optionsGroup("Physics:")
    .addOption(
      new Option("--projector <name>", "monte-carlo adds scatter and penetration (default: analytic)").choices([
        "analytic",
        "monte-carlo",
      ]),
    )
    .option("--radionuclide <name>", "Tc-99m, Lu-177, I-123, In-111 or I-131 (default: from the camera's photopeak)")
    .option(
      "--windows <list>",
      "in keV, the photopeak's first, such as 126-154,92-126 (default: 20%, and 5% either side)",
      parseWindows,
    )
    .option("--histories <n>", "photons to follow (default: 12e6)", parseNumber)
    .action(async (options) => (await import("./simulate-spect.ts")).runSimulateSpect(options));
}
