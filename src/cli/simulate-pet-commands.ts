import { type Command, Option } from "commander";
import { parseNumber, parseNumbers, parseWholeNumber, seedOption, threadsOption } from "./arguments.ts";

export function addSimulatePetCommand(simulate: Command): void {
  simulate
    .command("pet")
    .description("write a dynamic FDG study of a head, with blood samples and its truth")
    .requiredOption("--out <dir>", "folder to write")
    .addOption(seedOption())
    .addOption(
      new Option("--size <size>", "the ECAT HR+ on 256 × 256 pixels, or a quicker scanner on 128 × 128")
        .choices(["full", "small"])
        .default("full"),
    )
    .option("--matrix <n>", "pixels across the image (default: by --size)", parseWholeNumber)
    .option("--slices <n>", "planes along the scanner, an odd number (default: 63)", parseWholeNumber)
    .option("--carotid-diameter <mm>", "diameter of the internal carotids (default: 5)", parseNumber)
    .option("--bolus-arrival <seconds>", "when tracer reaches the carotids (default: 15)", parseNumber)
    .option("--fwhm <mm>", "transaxial resolution of the image (default: 6.8)", parseNumber)
    .option("--count-level <n>", "multiplies the counts (default: 1)", parseNumber)
    .option("--noise-free", "leave noise out of the image and the blood samples")
    .option("--plasma-ratio <n>", "plasma over whole blood (default: 1.1)", parseNumber)
    .option("--sample-times <minutes>", "when venous blood is drawn (default: 20,30,45,60)", (text) =>
      text.split(",").map(parseNumber),
    )
    .option("--point-samples", "read the kinetics at mid-frame, as the paper does, instead of averaging them")
    .option(
      "--move <SECONDS,X,Y,Z,RX,RY,RZ>",
      "move the head once: the time, a shift in LPS mm, and degrees about each axis",
      parseNumbers("SECONDS,X,Y,Z,RX,RY,RZ"),
    )
    .addOption(threadsOption())
    .action(async (flags) => (await import("./simulate-pet.ts")).runSimulatePet(flags));
}
