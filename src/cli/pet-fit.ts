import type { BloodQuantity, BloodSamples } from "../core/blood.ts";
import type { KineticModel } from "../core/kinetic-models.ts";
import { readBlood } from "../formats/blood-table.ts";
import { readRegionCurves } from "../formats/region-table.ts";
import { mergeBlood } from "../pet/kinetics/blood-input.ts";
import { type FitRegionsOptions, fitRegions } from "../pet/kinetics/fit-regions.ts";
import { kineticsFiles, kineticsTable, kineticsUnits } from "../report/kinetics.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { printLine, printTable, printWarnings } from "./terminal.ts";

interface Flags extends Pick<FitRegionsOptions, "vb" | "weighting" | "sampling" | "starts" | "calibration"> {
  blood: string[];
  model: KineticModel;
  out: string;
  region?: string[];
  tStar?: number | "auto";
  delay?: number | "fit";
  upperBounds?: number[];
  plasmaRatio?: number | string;
  parentFraction?: number | string;
  wholeBlood?: string;
  dispersion?: number;
  decayCorrectBlood?: string;
  tacUnit?: string;
  tacTimeUnit?: string;
  bloodUnit?: string;
  bloodTimeUnit?: string;
}

async function readRecordings(inputs: Inputs, flags: Flags): Promise<BloodSamples> {
  const read = async (path: string, holds?: BloodQuantity): Promise<BloodSamples> => {
    const file = await inputs.open(path, "blood samples");
    return readBlood(file, { activityUnit: flags.bloodUnit, timeUnit: flags.bloodTimeUnit, holds });
  };
  const recordings: BloodSamples[] = [];
  for (const path of flags.blood) recordings.push(await read(path));
  for (const quantity of ["wholeBlood", "plasmaRatio", "parentFraction"] as const) {
    const path = flags[quantity];
    if (typeof path === "string") recordings.push(await read(path, quantity));
  }
  return mergeBlood(recordings);
}

const unlessPath = (value: number | string | undefined): number | undefined =>
  typeof value === "string" ? undefined : value;

export async function petFit(path: string, flags: Flags): Promise<void> {
  const inputs = new Inputs();
  const file = await inputs.open(path, "region curves");
  const curves = await readRegionCurves(file, { activityUnit: flags.tacUnit, timeUnit: flags.tacTimeUnit });
  const [k1, k2, k3, k4] = flags.upperBounds ?? [];
  const results = fitRegions(curves, await readRecordings(inputs, flags), flags.model, {
    ...flags,
    regions: flags.region,
    tStarMinutes: flags.tStar,
    delaySeconds: flags.delay,
    upperBounds: flags.upperBounds && { k1, k2, k3, k4 },
    plasmaRatio: unlessPath(flags.plasmaRatio),
    parentFraction: unlessPath(flags.parentFraction),
    dispersionSeconds: flags.dispersion,
    decayCorrect: flags.decayCorrectBlood,
  });
  results.provenance.inputs = await inputs.checksums();
  await writeOutputs(flags.out, kineticsFiles(results), inputs);

  const { columns, rows } = kineticsTable(results);
  printTable(columns, rows);
  printLine(kineticsUnits(results));
  printWarnings(results.warnings);
}
