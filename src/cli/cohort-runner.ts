// The two levels of a cohort, the same for PET and SPECT.
import { readFile, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { derivativeFiles } from "../cohort/bids.ts";
import { type Cohort, type CohortOptions, type CohortStudy, mapPaths, type StudyJob } from "../cohort/cohort.ts";
import { type Absence, type CurrentResult, type GroupResults, gatherGroup } from "../cohort/group.ts";
import { groupFiles } from "../cohort/group-report.ts";
import { withoutPaths } from "../cohort/without-paths.ts";
import { InputError } from "../core/errors.ts";
import type { RunOptions } from "../core/progress.ts";
import { VERSION } from "../core/results.ts";
import type { OutputFiles } from "../formats/input-file.ts";
import { buildFingerprint } from "./build-fingerprint.ts";
import { absolutePath } from "./disk-tree.ts";
import { Inputs } from "./inputs.ts";
import { writeOutputs } from "./outputs.ts";
import { requireOwnFolder } from "./results-folder.ts";
import { StudyProcess } from "./study-process.ts";
import { StudyStore } from "./study-store.ts";

export interface StudyOutcome extends Pick<CohortStudy, "name" | "subject"> {
  /** "due" is what a dry run says of a study that it would analyse. */
  status: "done" | "current" | "due" | "failed";
  /** A new result's warnings, or why the study is due or failed. */
  notes: string[];
}

export interface CohortRunOptions extends RunOptions {
  /** Only finds what is due, and writes nothing. */
  isDryRun?: boolean;
  onStudy?: (outcome: StudyOutcome) => void;
}

/** The number of threads does not change a result. */
const sharedOptions = ({ threads: _, ...options }: CohortOptions): CohortOptions => mapPaths(options, absolutePath);

/** What the output folder needs at its top, the same whichever job writes it. Another dataset's folder is refused. */
async function topFiles({ source, modality }: Cohort, out: string): Promise<OutputFiles> {
  await requireOwnFolder(out, modality === "pet" ? "bids" : "spect cohort");
  if (modality !== "pet") return {};
  const earlier = await readFile(join(out, "dataset_description.json"), "utf8")
    .then(JSON.parse, () => undefined)
    .catch(() => ({}));
  const isOurs = earlier === undefined || earlier?.GeneratedBy?.[0]?.Name === "unspill";
  if (!isOurs || (await realpath(out).catch(() => out)) === (await realpath(source))) {
    throw new InputError(`${out} holds another dataset. Give a folder for unspill alone, such as derivatives/unspill.`);
  }
  return earlier?.GeneratedBy[0].Version === VERSION ? {} : derivativeFiles(earlier);
}

/** The participant level: analyses each study that has no current result. One that fails does not stop the others. */
export async function analyseCohort(
  cohort: Cohort,
  out: string,
  given: CohortOptions = {},
  { isDryRun, threads = given.threads, onProgress, onStudy }: CohortRunOptions = {},
): Promise<StudyOutcome[]> {
  const [options, build, worker] = [sharedOptions(given), await buildFingerprint(), new StudyProcess()];
  const top = await topFiles(cohort, out);
  if (!isDryRun) {
    await writeOutputs(out, top);
    // All at once, so that a run which is killed leaves no mixture of old and new settings for the group level.
    for (const study of cohort.studies) await new StudyStore(out, study, build).writeRequest(options);
  }

  const analyse = async (study: CohortStudy): Promise<Pick<StudyOutcome, "status" | "notes">> => {
    const store = new StudyStore(out, study, build);
    let job: StudyJob | undefined;
    let staging: string | undefined;
    try {
      job = await study.plan(options);
      const absence = await store.absence(job);
      if (!absence && isDryRun && !(await store.isRequested(options))) {
        return { status: "due", notes: ["It was last asked for with other options."] };
      }
      if (!absence) return { status: "current", notes: [] };
      if (isDryRun) return { status: "due", notes: [absence.reason] };
      staging = await store.openStaging();
      const result = await worker.run({ job, staging, threads }, (step, part) =>
        onProgress?.(`${study.name}: ${step}`, part),
      );
      await store.commit(staging, job, result);
      return { status: "done", notes: result.warnings };
    } catch (error) {
      const { message } = error as Error;
      if (!isDryRun) await store.writeRequest(options, withoutPaths(message, job)).catch(() => {});
      return { status: isDryRun ? "due" : "failed", notes: [message] };
    } finally {
      if (staging) await rm(staging, { recursive: true, force: true });
    }
  };

  const outcomes: StudyOutcome[] = [];
  try {
    for (const study of cohort.studies) {
      const outcome = { name: study.name, subject: study.subject, ...(await analyse(study)) };
      outcomes.push(outcome);
      onStudy?.(outcome);
    }
  } finally {
    worker.close();
  }
  return outcomes;
}

/**
 * The group level: writes the table and the report. A result counts only if the participant level would keep it, with
 * the options that it last had, or those given here.
 */
export async function summariseCohort(cohort: Cohort, out: string, given: CohortOptions = {}): Promise<GroupResults> {
  const build = await buildFingerprint();
  const top = await topFiles(cohort, out);
  const read = async (study: CohortStudy): Promise<CurrentResult | Absence> => {
    const store = new StudyStore(out, study, build);
    const request = await store.readRequest();
    let job: StudyJob | undefined;
    try {
      job = await study.plan({ ...request?.options, ...sharedOptions(given) });
      const absence = await store.absence(job);
      if (!absence) return await store.readResult();
      return request?.failure ? { status: "failed", reason: request.failure } : absence;
    } catch (error) {
      return { status: "failed", reason: withoutPaths((error as Error).message, job) };
    }
  };
  const gathered = await gatherGroup(cohort, read);
  const inputs = new Inputs();
  await inputs.open(cohort.source, "cohort");
  await writeOutputs(out, { ...top, ...groupFiles(gathered) }, inputs);
  return gathered.results;
}
