import { InputError } from "../core/errors.ts";
import { petStudy } from "./pet/pet-study.ts";
import { type ReproduceOptions, type Reproduction, runStudy } from "./run-study.ts";
import { spectStudy } from "./spect/study.ts";
import type { Study } from "./study.ts";

export type Paper = "spect" | "pet";

const STUDIES: Record<Paper, (isQuick: boolean) => Study> = { spect: spectStudy, pet: petStudy };

/** Runs the experiments of the SPECT or the PET paper, and puts our results beside the published ones. */
export async function reproducePaper(paper: Paper, options: ReproduceOptions = {}): Promise<Reproduction> {
  const study = STUDIES[paper];
  if (!study) throw new InputError(`There are no experiments for "${paper}".`);
  return runStudy(study(options.isQuick ?? false), options);
}
