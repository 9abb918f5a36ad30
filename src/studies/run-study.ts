import type { RunOptions } from "../core/progress.ts";
import { type ResultsHeader, resultsHeader } from "../core/results.ts";
import { type CheckpointStore, checkpointed } from "./checkpoints.ts";
import type { Finding, Section, Study, StudyContext } from "./study.ts";

export interface ReproduceOptions extends RunOptions {
  /** Runs every experiment on a small case, whose numbers are not comparable with the paper's. */
  isQuick?: boolean;
  /** Lets an interrupted run resume. */
  checkpoints?: CheckpointStore;
}

export interface ComparedFinding extends Finding {
  /** Whether ours and the published number differ by more than sampling error. Absent where they are not compared. */
  differs?: boolean;
}

export interface Reproduction extends ResultsHeader<{ isQuick: boolean }> {
  title: string;
  introduction: string[];
  sections: Section<ComparedFinding>[];
}

/** Standard errors of the difference. */
export const AGREEMENT_LIMIT: number = 2;

function compare(finding: Finding, isQuick: boolean): ComparedFinding {
  const { value, samplingError = 0, published, publishedError = 0 } = finding;
  const differs =
    isQuick || typeof published !== "number"
      ? undefined
      : !(Math.abs(value - published) <= AGREEMENT_LIMIT * Math.hypot(samplingError, publishedError));
  return { ...finding, differs, explanation: differs ? finding.explanation : undefined };
}

function doubts({ title, findings }: Section<ComparedFinding>): string[] {
  return findings.flatMap(({ quantity, value, differs, explanation }) => {
    if (!Number.isFinite(value)) return `${title}: "${quantity}" could not be computed.`;
    return differs && !explanation ? `${title}: "${quantity}" differs from the paper, for no known reason.` : [];
  });
}

/** Runs a paper's experiments in order and compares each finding with the published one. */
export async function runStudy(study: Study, options: ReproduceOptions = {}): Promise<Reproduction> {
  const { isQuick = false, threads } = options;
  const { title, introduction, experiments } = study;
  const once = checkpointed(options.checkpoints);
  const sections: Section<ComparedFinding>[] = [];
  for (const [index, experiment] of experiments.entries()) {
    const step: StudyContext["step"] = (name, settings, work) =>
      once({ title, isQuick, study: study.settings, name, settings }, () => {
        const onProgress = (_: string, fraction: number): void =>
          options.onProgress?.(`Experiment ${index + 1} of ${experiments.length}: ${name}`, fraction);
        onProgress(name, 0);
        return work({ threads, onProgress });
      });
    const section = await experiment({ isQuick, step });
    sections.push({ ...section, findings: section.findings.map((finding) => compare(finding, isQuick)) });
  }
  const warnings = sections.flatMap(doubts);
  if (isQuick) warnings.unshift("This quick run used a small case. Its numbers are not comparable with the paper's.");
  return { ...resultsHeader({ isQuick, ...study.settings }, warnings), title, introduction, sections };
}
