// The `unspill/node` entry point: files on disk, for library users in Node.

export type { BidsSelection } from "../cohort/bids.ts";
export type { Cohort, CohortOptions, CohortStudy } from "../cohort/cohort.ts";
export type { GroupEntry, GroupResults } from "../cohort/group.ts";
export { checkpointFolder } from "./checkpoint-folder.ts";
export { analyseCohort, type CohortRunOptions, type StudyOutcome, summariseCohort } from "./cohort-runner.ts";
export { Inputs } from "./inputs.ts";
export { openBidsCohort, openSpectCohort } from "./open-cohort.ts";
export { writeOutputs } from "./outputs.ts";
