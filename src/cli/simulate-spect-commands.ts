import { type Command, Option } from "commander";
import { parseNumber, parseWholeNumber, seedOption, threadsOption } from "./arguments.ts";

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
    .option("--activity <map>", "activity in kBq/mL, in place of the torso; needs --mu")
    .option("--mu <map>", "attenuation in 1/cm, for --activity")
    .optionsGroup("Acquisition:")
    .option("--camera <camera>", "camera file (default: the paper's)")
    .option("--views <n>", "over 360° (default: 120)", parseWholeNumber)
    .option("--bins <n>", "pixels across the detector (default: 128)", parseWholeNumber)
    .option("--rows <n>", "pixels along the axis (default: as many as bins)", parseWholeNumber)
    .option("--pixel-mm <mm>", "default: 4", parseNumber)
    .option("--radius <mm>", "a circular orbit (default: 20 mm from the body)", parseNumber)
    .option("--counts <n>", "expected total (default: 30e6)", parseNumber)
    .option("--seconds-per-view <s>", "in place of --counts", parseNumber)
    .option("--refinement <n>", "project on a grid this many times finer (default: 1)", parseWholeNumber)
    .action(async (options) => (await import("./simulate-spect.ts")).runSimulateSpect(options));
}
