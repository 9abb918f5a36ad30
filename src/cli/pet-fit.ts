import type { KineticModel } from "../core/kinetic-models.ts";
import { readRegionCurves } from "../formats/region-table.ts";
import { type BloodFlags, readRecordings, unlessPath } from "../jobs/pet-blood.ts";
import { type FitFlags, fitOptions } from "../jobs/pet-fit-flags.ts";
import { type FitRegionsOptions, fitRegions } from "../pet/kinetics/fit-regions.ts";
import { kineticsFiles, kineticsTable, kineticsUnits } from "../report/kinetics.ts";
import { Inputs } from "./inputs.ts";
import { writeResults } from "./results-folder.ts";
import { printLine, printTable, printWarnings } from "./terminal.ts";

interface Flags extends BloodFlags, FitFlags, Pick<FitRegionsOptions, "weighting" | "calibration"> {
  model: KineticModel;
  out: string;
  region?: string[];
  dispersion?: number;
  tacUnit?: string;
  tacTimeUnit?: string;
}

export async function petFit(path: string, flags: Flags): Promise<void> {
  const inputs = new Inputs();
  const file = await inputs.open(path, "region curves");
  const curves = await readRegionCurves(file, { activityUnit: flags.tacUnit, timeUnit: flags.tacTimeUnit });
  const results = fitRegions(curves, (await readRecordings(inputs, flags)) ?? {}, flags.model, {
    ...flags,
    regions: flags.region,
    ...fitOptions(flags),
    plasmaRatio: unlessPath(flags.plasmaRatio),
    parentFraction: unlessPath(flags.parentFraction),
    dispersionSeconds: flags.dispersion,
    decayCorrect: flags.decayCorrectBlood,
  });
  results.provenance.inputs = await inputs.checksums();
  await writeResults(flags.out, "pet fit", kineticsFiles(results), inputs);

  const { columns, rows } = kineticsTable(results);
  printTable(columns, rows);
  printLine(kineticsUnits(results));
  printWarnings(results.warnings);
}
