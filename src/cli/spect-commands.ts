import { type Command, Option } from "commander";
import { parseNumber, parseNumbers, parseWholeNumber, threadsOption } from "./arguments.ts";

/** A parser for an option that may be given many times. */
function repeated<Value>(parse: (text: string) => Value): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

export function addReconstructOptions(command: Command): Command {
  return command
    .argument("<projections>", "DICOM NM file or folder, or Interfile header")
    .optionsGroup("Attenuation (one is needed, unless the folder holds its CT):")
    .addOption(new Option("--mu <map>", "attenuation map, in 1/cm at the photopeak").conflicts(["ct", "attenuation"]))
    .addOption(new Option("--ct <ct>", "CT in Hounsfield units").conflicts("attenuation"))
    .option("--no-attenuation", "leave attenuation uncorrected")
    .optionsGroup("Reconstruction:")
    .option("--camera <camera>", "camera file, or a name that spect cameras lists")
    .option("--window <keV>", "an energy inside the photopeak window (default: the camera's)", parseNumber)
    .addOption(
      new Option("--scatter <method>", "default: tew or dew, where the scan has the windows").choices([
        "none",
        "tew",
        "dew",
        "monte-carlo",
      ]),
    )
    .option("--scatter-factor <k>", "multiplier of the lower window for dew (default: from the widths)", parseNumber)
    .option("--histories <n>", "photons that monte-carlo follows (default: in proportion to the counts)", parseNumber)
    .option("--seed <n>", "seed for monte-carlo (default: 1)", parseWholeNumber)
    .option("--iterations <n>", "OSEM iterations (default: 10)", parseWholeNumber)
    .option("--subsets <n>", "OSEM subsets (default: 10)", parseWholeNumber)
    .option("--post-filter <mm>", "FWHM of a Gaussian applied to the image", parseNumber)
    .option(
      "--rows <first,last>",
      "detector rows to use, from 0 at the head (default: all but the dead ones)",
      parseNumbers("FIRST,LAST"),
    )
    .addOption(
      new Option("--decay-to <moment>", "what activity refers to (default: scan)").choices(["scan", "injection"]),
    )
    .addOption(threadsOption())
    .optionsGroup("Facts that the files lack, or have wrong:")
    .option("--radius <mm>", "from the axis to the collimator's face: one, or a list with one for each view", (text) =>
      text.split(",").map(parseNumber),
    )
    .option(
      "--centre <X,Y,Z>",
      "the rotation axis at the detector's middle, in patient LPS and mm",
      parseNumbers("X,Y,Z"),
    )
    .addOption(
      new Option("--angle-zero <side>", "where Interfile's angle 0 is (default: the camera's)").choices([
        "posterior",
        "anterior",
      ]),
    )
    .option("--seconds-per-view <s>", "duration of one view", parseNumber)
    .option("--window-limits <low,high>", "of a scan's only energy window, in keV", parseNumbers("LOW,HIGH"))
    .option("--radionuclide <name>", "such as Lu-177; turns decay correction on")
    .option("--scan-time <time>", "the scan's start on the scanner's clock, such as 2025-01-31T14:05")
    .addOption(new Option("--injection-time <time>", "on the same clock").conflicts("hoursSinceInjection"))
    .option("--hours-since-injection <h>", "at the start of the scan", parseNumber)
    .option("--injected-mbq <MBq>", "activity at injection, for SUV", parseNumber)
    .option("--weight-kg <kg>", "body weight, for SUV", parseNumber)
    .option("--kvp <kV>", "the CT's tube voltage (default: the file's, or 120)", parseNumber);
}

export function addSpectCommands(spect: Command): void {
  const reconstruct = spect
    .command("reconstruct")
    .description("OSEM with attenuation, scatter and the collimator's response")
    .requiredOption("--out <image>", "the image to write: .nii.gz, .nii, .hv (Interfile) or .dcm");
  addReconstructOptions(reconstruct).action(async (path, options) =>
    (await import("./spect-reconstruct.ts")).runReconstruct(path, options),
  );

  const quantify = spect
    .command("quantify")
    .description("each lesion's true concentration, fitted to the projections")
    .requiredOption("--out <dir>", "folder for the results and the report")
    .optionsGroup("Lesions (one source is needed, unless the folder holds its outlines):")
    .addOption(
      new Option(
        "--labels <labels>",
        "lesions and their neighbours: a label map, .seg.nrrd, SEG or RTSTRUCT",
      ).conflicts("sphere"),
    )
    .option("--lesions <list>", "which labels are lesions, such as 11,12 (default: all)", (text) =>
      text.split(",").map(parseWholeNumber),
    )
    .option(
      "--sphere <X,Y,Z,DIAMETER>",
      "a spherical lesion, in patient LPS and mm; repeat for more",
      repeated(parseNumbers("X,Y,Z,DIAMETER")),
    )
    .addOption(
      new Option("--point <X,Y,Z>", "outline the lesion at this point from the CT; repeat for more")
        .argParser(repeated(parseNumbers("X,Y,Z")))
        .conflicts(["labels", "lesions", "sphere"]),
    )
    .option("--assume-aligned", "accept outlines whose DICOM frame of reference is not the scan's")
    .optionsGroup("Fit:")
    .addOption(
      new Option("--method <method>", "fit the projections, or correct an image's means (default: voiest)").choices([
        "voiest",
        "pgtm",
        "gtm",
      ]),
    )
    .option("--fixed-position", "do not align the outlines and the attenuation map to the projections")
    .addOption(
      new Option(
        "--background <model>",
        "uniform, with --fixed-position, is the paper's method (default: adaptive)",
      ).choices(["adaptive", "uniform"]),
    );
  addReconstructOptions(quantify).action(async (path, options) =>
    (await import("./spect-quantify.ts")).runQuantify(path, options),
  );
}
