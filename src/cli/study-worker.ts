// The process in which a cohort's studies are analysed, one at a time.
import type { StudyJob } from "../cohort/cohort.ts";
import { InputError } from "../core/errors.ts";
import type { RunOptions } from "../core/progress.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { writeOutputs } from "./outputs.ts";
import { digest, StudyInputs } from "./study-inputs.ts";
import type { StagedResult } from "./study-store.ts";
import { gzipImage } from "./zlib.ts";

export interface WorkOrder {
  job: StudyJob;
  staging: string;
  threads?: number;
}

export type WorkerMessage =
  { progress: [step: string, fraction: number] } | { result: StagedResult } | { failure: string; isRefusal: boolean };

const send = (message: WorkerMessage): unknown => process.send?.(message, () => {});
const onProgress: RunOptions["onProgress"] = (...progress) => send({ progress });

async function quantify(
  { job, threads }: WorkOrder,
  inputs: StudyInputs,
): Promise<{ files: OutputFiles; results: { warnings: string[] } }> {
  const [{ path }] = job.files;
  if (job.modality === "spect") {
    const { quantifySpectFiles } = await import("../jobs/spect-quantify.ts");
    return quantifySpectFiles(path, { attenuation: true, ...job.options, threads }, inputs, onProgress);
  }
  const [{ quantifyPetFiles }, { petFiles }] = await Promise.all([
    import("../jobs/pet-quantify.ts"),
    import("../report/pet-files.ts"),
  ]);
  const quantification = await quantifyPetFiles(
    path,
    { motionCorrection: true, ...job.options, threads },
    inputs,
    onProgress,
  );
  const { results } = quantification;
  results.warnings.push(...job.warnings);
  return { files: await petFiles(quantification, gzipImage), results };
}

async function stage(order: WorkOrder): Promise<StagedResult> {
  const inputs = new StudyInputs(order.job);
  const { files, results } = await quantify(order, inputs);
  await writeOutputs(order.staging, files);
  return {
    files: Object.fromEntries(Object.entries(files).map(([name, contents]) => [name, digest(contents)])),
    sightings: inputs.sightings(),
    inputPaths: inputs.paths(),
    warnings: results.warnings,
  };
}

process.on("disconnect", () => process.exit());
process.on("message", (order: WorkOrder) =>
  stage(order).then(
    (result) => send({ result }),
    (error: Error) => {
      const isRefusal = error instanceof InputError;
      send({ failure: isRefusal ? error.message : String(error.stack), isRefusal });
    },
  ),
);
