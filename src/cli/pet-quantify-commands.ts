import { type Command, Option } from "commander";
import { KINETIC_MODELS } from "../core/kinetic-models.ts";
import { CORRECTION_NAMES, SEGMENTATION_NAMES } from "../pet/methods.ts";
import { collect, parseNumber, parseNumbers, threadsOption } from "./arguments.ts";
import { addFitOptions, parseNumberOrPath } from "./pet-model-options.ts";

export function addPetQuantifyCommand(pet: Command): void {
  const command = pet
    .command("quantify")
    .description("find the carotids in a dynamic brain scan, recover the input function, and map Ki and CMRglc")
    .argument("<pet>", "a DICOM folder, an ECAT 7 file, or a 4D NIfTI with its BIDS sidecar or .sif file")
    .requiredOption("--out <dir>", "folder for the results")
    .option(
      "--blood <file>",
      "one or more late venous samples, or a full arterial curve; repeat it to join tables",
      collect,
    )
    .option("--labels <labels>", "regions to report: a label map with names in a .tsv, .seg.nrrd, SEG or RTSTRUCT")
    .option("--glucose <mmol/L>", "plasma glucose; without it there is no CMRglc", parseNumber)
    .option("--lumped-constant <n>", "for CMRglc (default: 0.65)", parseNumber)
    .option(
      "--fwhm <x,y,z>",
      "the image's resolution in mm (default: fitted to the carotids and samples)",
      parseNumbers("X,Y,Z"),
    )
    .option(
      "--plasma-ratio <n|file>",
      "plasma over whole blood (default: from the samples, or 1.1 for FDG)",
      parseNumberOrPath,
    )
    .option(
      "--parent-fraction <n|file>",
      "unchanged tracer in plasma (default: from the samples, or 1 for FDG)",
      parseNumberOrPath,
    )
    .option("--whole-blood <file>", "a curve of whole blood, whatever its column is called")
    .option("--calibration <n>", "scanner over well counter; multiplies the blood (default: 1)", parseNumber)
    .addOption(
      new Option("--segmentation <method>", "how to find the vessels (default: vessel)").choices(SEGMENTATION_NAMES),
    )
    .addOption(
      new Option("--correction <method>", "partial-volume correction (default: model)").choices(CORRECTION_NAMES),
    )
    .option("--vessel-mask <mask>", "your own carotid mask, on any grid; with --fwhm, no blood is needed")
    .option("--lower-bound <z>", "take carotids only from above this patient z, in mm", parseNumber)
    .option("--tracer <name>", "the tracer, where the scan does not name it")
    .option("--radionuclide <name>", "the radionuclide, where the scan does not name it")
    .option(
      "--scan-start <seconds>",
      "from the injection to the first frame, in place of what the scan says",
      parseNumber,
    )
    .option("--image-unit <unit>", "unit of a scan that states none, such as kBq/mL")
    .option("--assume-aligned", "accept outlines that miss the uptake, or have another DICOM frame of reference")
    .option("--blood-unit <unit>", "activity unit of a blood table that states none, such as kBq/mL")
    .option("--blood-time-unit <unit>", "time unit of a blood table that states none: s or min")
    .option("--decay-correct-blood <radionuclide>", "for samples that are not corrected to the injection")
    .addOption(
      new Option("--blood-decay-corrected", "the samples are corrected, though the image suggests not").conflicts(
        "decayCorrectBlood",
      ),
    )
    .addOption(threadsOption())
    .optionsGroup("Brain:")
    .option("--no-motion-correction", "measure head motion, but leave the frames as they are")
    .addOption(
      new Option(
        "--brain-correction <method>",
        "partial-volume correction of the regions; gtm needs --fwhm (default: none)",
      ).choices(["gtm", "none"]),
    )
    .addOption(new Option("--model <model>", "the kinetic model (default: patlak)").choices(KINETIC_MODELS));
  const weighting = new Option("--weighting <kind>", "frame weights (default: duration)");
  addFitOptions(command, weighting.choices(["equal", "duration"]), "mean").action(async (path, options) =>
    (await import("./pet-quantify.ts")).petQuantify(path, options),
  );
}
