import { basename, dirname } from "node:path";
import { InputError } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { encodeJson } from "../formats/results-files.ts";
import { readStudy, reconstructOptions, type StudyArguments } from "../jobs/spect-study.ts";
import { type Assay, calibrateCamera } from "../spect/sensitivity.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { printLine, printWarnings, showProgress } from "./terminal.ts";

interface CalibrateArguments extends StudyArguments {
  out: string;
  activityMbq: number;
  assayTime?: string;
  hoursSinceAssay?: number;
  volumeMl?: number;
  sphere?: number[];
}

function uniformPhantom({ volumeMl, sphere }: CalibrateArguments): Assay["uniform"] {
  if (volumeMl === undefined && !sphere) return undefined;
  if (volumeMl === undefined || !sphere) throw new InputError("--volume-ml and --sphere go together.");
  const [x, y, z, diameterMm] = sphere;
  return { volumeMl, sphere: { centreMm: [x, y, z], diameterMm } };
}

export async function runCalibrate(path: string, stated: CalibrateArguments): Promise<void> {
  const { out, activityMbq, assayTime, hoursSinceAssay } = stated;
  if (!/\.json$/i.test(out)) throw new InputError("--out must end in .json.");
  const assay = {
    activityMBq: activityMbq,
    time: assayTime,
    hoursBeforeScan: hoursSinceAssay,
    uniform: uniformPhantom(stated),
  };
  const inputs = new Inputs();
  const study = await readStudy(path, stated, inputs);
  const { camera, activityAtScanMBq, warnings } = await calibrateCamera(
    study,
    assay,
    reconstructOptions(stated, showProgress),
  );
  await writeOutputs(dirname(out), { [basename(out)]: encodeJson(camera) }, inputs);
  printWarnings(warnings);
  printLine(
    `Wrote ${out}: ${formatNumber(camera.sensitivityCpsPerMBq, 4)} cps/MBq per head, from ${formatNumber(activityAtScanMBq, 4)} MBq of ${study.scan.radionuclide} at the start of the scan.`,
  );
}
