import { groups, median } from "d3-array";
import { InputError } from "../../core/errors.ts";
import { distanceMm, vec3 } from "../../core/grid.ts";
import type { Scan } from "./scans.ts";

type ScanLesion = Scan["lesions"][number];

/** One lesion in one scan. */
export interface Sighting {
  scan: Scan;
  lesion: ScanLesion;
}

/** The names that lesions get where the user gave none. */
const AUTOMATIC_NAME = /^(label|sphere|point) \d+$/;
/** Breathing and posture move one lesion against the others by less than this. */
const MOST_DRIFT_MM = 25;

const plainName = ({ name }: ScanLesion): string => name.trim().toLowerCase();

function isNamed({ lesions }: Scan): boolean {
  return (
    new Set(lesions.map(plainName)).size === lesions.length && !lesions.some(({ name }) => AUTOMATIC_NAME.test(name))
  );
}

/** Scans have their own origins, so only the lesions' places among each other can show a mix-up. */
function checkPlaces(matched: Sighting[][], first: Scan, later: Scan, warnings: string[]): void {
  const shared = matched.flatMap((sightings) => {
    const [from, to] = [first, later].map((wanted) => sightings.find(({ scan }) => scan === wanted)?.lesion.centreMm);
    return from && to ? [{ name: sightings[0].lesion.name, from, to }] : [];
  });
  const offsetMm = vec3((axis) => median(shared, ({ from, to }) => to[axis] - from[axis]) ?? 0);
  for (const { name, from, to } of shared) {
    const movedMm = vec3((axis) => to[axis] - offsetMm[axis]);
    const apartMm = (centreMm: readonly number[]): number =>
      distanceMm(
        movedMm,
        vec3((axis) => centreMm[axis]),
      );
    if (apartMm(from) <= MOST_DRIFT_MM) continue;
    const other = shared.find((candidate) => apartMm(candidate.from) < Math.min(MOST_DRIFT_MM, apartMm(from) / 2));
    if (other) {
      throw new InputError(
        `"${name}" lies in time point ${later.number} where "${other.name}" lies in time point ${first.number}. Give each lesion the same label or name in all.`,
      );
    }
    warnings.push(
      `${name} has moved ${Math.round(apartMm(from))} mm against the other lesions in time point ${later.number}. Is it the same lesion?`,
    );
  }
}

/** By name where the user named every lesion, and otherwise by label. */
export function matchLesions(scans: Scan[], warnings: string[]): { by: "name" | "label"; matched: Sighting[][] } {
  const by = scans.every(isNamed) ? "name" : "label";
  const matched = groups(
    scans.flatMap((scan) => scan.lesions.map((lesion) => ({ scan, lesion }))),
    ({ lesion }) => (by === "name" ? plainName(lesion) : lesion.label),
  ).map(([, sightings]) => sightings);
  for (const sightings of matched) {
    const names = sightings.flatMap(({ lesion }) => (AUTOMATIC_NAME.test(lesion.name) ? [] : plainName(lesion)));
    if (new Set(names).size > 1) {
      throw new InputError(
        `Label ${sightings[0].lesion.label} is named ${[...new Set(names)].join(" and ")}. Give each lesion the same label or name in all time points.`,
      );
    }
  }
  for (const later of scans.slice(1)) checkPlaces(matched, scans[0], later, warnings);
  return { by, matched };
}
