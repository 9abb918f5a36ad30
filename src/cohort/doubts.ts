// Doubts that only show when studies are laid side by side.
import { greatest, group, median } from "d3-array";
import type { Provenance } from "../core/results.ts";

/** What the group level keeps of one study's results. */
export interface StudySummary {
  name: string;
  subject: string;
  /** Studies are compared within one tracer. */
  tracer: string;
  /** Settings that must agree for values to be comparable, by the name of their option. */
  method: Record<string, string>;
  inputs: Provenance<unknown>["inputs"];
  /** What is mainly measured, with its unit. */
  outcomeLabel: string;
  /** By region. Absent for lesions, which have nothing in common between patients. */
  outcomes?: Map<string, number>;
}

export type Doubt = [study: StudySummary, doubt: string];

const FEWEST_PEERS = 5;
/** Iglewicz and Hoaglin's limit for the modified z-score. */
const OUTLIER_SCORE = 3.5;
const SD_PER_MAD = 1.4826;
/** Healthy subjects differ by about this much, however closely a small group happens to agree. */
const SMALLEST_SD = 0.1;
const SHARED_ROLES = /camera|companion/;

function otherMethods(peers: StudySummary[]): Doubt[] {
  return [...new Set(peers.flatMap(({ method }) => Object.keys(method)))].flatMap((setting) => {
    const byValue = group(
      peers.filter(({ method }) => setting in method),
      ({ method }) => method[setting],
    );
    const [usual, { length }] = greatest(byValue, ([, studies]) => studies.length) ?? ["", []];
    byValue.delete(usual);
    const others = length === 1 ? "another study has" : `${length} other studies have`;
    return [...byValue].flatMap(([value, studies]) =>
      studies.map((study): Doubt => [study, `Its ${setting} is ${value}, where ${others} ${usual}.`]),
    );
  });
}

/** A file that was copied, or a row that was, gives a plausible result for the wrong patient. */
function sharedInputs(studies: StudySummary[]): Doubt[] {
  const uses = studies.flatMap((study) =>
    study.inputs.filter(({ role }) => !SHARED_ROLES.test(role)).map((input) => ({ study, ...input })),
  );
  const doubts = new Map<StudySummary, string>();
  for (const same of group(uses, ({ sha256 }) => sha256).values()) {
    const stranger = same.find(({ study }) => study.subject !== same[0].study.subject);
    for (const { study, role } of stranger ? same : []) {
      const other = study.subject === same[0].study.subject ? stranger : same[0];
      if (!doubts.has(study)) doubts.set(study, `It has the same ${role} as ${other?.study.name}, byte for byte.`);
    }
  }
  return [...doubts];
}

/** Each study's level: the median over its regions of its value over the group's. A wrong input moves them all. */
export function relativeLevels(peers: StudySummary[]): Map<StudySummary, number> {
  const values = peers.flatMap(({ outcomes }) => [...(outcomes ?? [])]);
  const typical = new Map(
    [...group(values, ([region]) => region)].map(([region, all]) => [region, median(all, ([, value]) => value) ?? 0]),
  );
  return new Map(
    peers.flatMap((study): [StudySummary, number][] => {
      const usable = [...(study.outcomes ?? [])].filter(([region]) => Number(typical.get(region)) > 0);
      const level = median(usable, ([region, value]) => value / Number(typical.get(region)));
      return level === undefined ? [] : [[study, level]];
    }),
  );
}

function outliers(peers: StudySummary[]): Doubt[] {
  const levels = [...relativeLevels(peers)];
  if (levels.length < FEWEST_PEERS) return [];
  const distance = (level: number): number => Math.abs(Math.log(Math.max(level, Number.MIN_VALUE)));
  const spread = Math.max(SMALLEST_SD, SD_PER_MAD * (median(levels, ([, level]) => distance(level)) ?? 0));
  return levels
    .filter(([, level]) => distance(level) > OUTLIER_SCORE * spread)
    .map(([study, level]) => [study, `Its values are ${level.toPrecision(2)} times the group's median.`]);
}

/** The sets of studies whose values can be compared. */
export function peerGroups(studies: StudySummary[]): StudySummary[][] {
  return [...group(studies, ({ tracer, outcomeLabel }) => `${tracer} ${outcomeLabel}`).values()];
}

export function groupDoubts(studies: StudySummary[]): Doubt[] {
  return [
    ...peerGroups(studies).flatMap(outliers),
    ...[...group(studies, ({ tracer }) => tracer).values()].flatMap(otherMethods),
    ...sharedInputs(studies),
  ];
}
