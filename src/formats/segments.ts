import { sort } from "d3-array";
import { requireIntegerInRange } from "../core/errors.ts";
import { formatNumber } from "../core/format-number.ts";
import { type Grid, type Volume, type VoxelArray, voxelCount, voxelVolumeMl } from "../core/grid.ts";

const HIGHEST_LABEL = 65535;

export interface Labels {
  /** 0 where nothing is outlined. */
  volume: Volume<VoxelArray>;
  names: Map<number, string>;
  frameOfReferenceUid?: string;
  /** Says which outlines gave up what to one another. */
  warnings: string[];
}

/** One outline, which may overlap others. */
export interface Segment {
  label: number;
  name?: string;
  /** In pairs: the index of a run's first voxel, and of the voxel after its last. */
  runs: number[];
}

/** Adds each run of one value other than 0 to the list that `runsOf` gives for that value. */
export function findRuns(
  values: VoxelArray,
  firstVoxel: number,
  runsOf: (value: number) => number[] | undefined,
): void {
  for (let start = 0, end = 1; start < values.length; start = end++) {
    const value = values[start];
    while (end < values.length && values[end] === value) end++;
    if (value !== 0) runsOf(value)?.push(firstVoxel + start, firstVoxel + end);
  }
}

export function runLength(runs: number[]): number {
  let size = 0;
  for (let run = 0; run < runs.length; run += 2) size += runs[run + 1] - runs[run];
  return size;
}

/** Fills the voxels that are still free, and counts the others by the label that holds them. */
function claim(data: VoxelArray, { label, runs }: Segment): Map<number, number> {
  const lost = new Map<number, number>();
  for (let run = 0; run < runs.length; run += 2) {
    for (let start = runs[run], last = runs[run + 1], end = start; start < last; start = end) {
      const holder = data[start];
      while (end < last && data[end] === holder) end++;
      if (holder === 0) data.fill(label, start, end);
      else if (holder !== label) lost.set(holder, (lost.get(holder) ?? 0) + end - start);
    }
  }
  return lost;
}

/** One label per voxel. Where outlines overlap the smaller one wins, so a lesion inside an organ stays whole. */
export function mergeSegments(fileName: string, grid: Grid, segments: Segment[]): Labels {
  for (const { label } of segments)
    requireIntegerInRange(`An outline's number in ${fileName}`, label, 1, HIGHEST_LABEL);
  const data = new (segments.every(({ label }) => label < 256) ? Uint8Array : Uint16Array)(voxelCount(grid));
  const names = new Map(segments.flatMap(({ label, name }) => (name ? [[label, name] as const] : [])));
  const title = (label: number): string => `${label}${names.has(label) ? ` (${names.get(label)})` : ""}`;
  const millilitres = (voxels: number): string => `${formatNumber(voxels * voxelVolumeMl(grid))} mL`;
  const warnings = [];
  for (const segment of sort(segments, ({ runs }) => runLength(runs))) {
    const [size, lost] = [runLength(segment.runs), [...claim(data, segment)]];
    if (size === 0) warnings.push(`Outline ${title(segment.label)} is empty.`);
    if (lost.length === 0) continue;
    const losses = lost.map(([label, voxels]) => `${millilitres(voxels)} to ${title(label)}`).join(", ");
    const kept = size - lost.reduce((total, [, voxels]) => total + voxels, 0);
    warnings.push(
      `Outline ${title(segment.label)} overlaps smaller ones. It gives ${losses}, and keeps ${kept > 0 ? millilitres(kept) : "nothing"}.`,
    );
  }
  return { volume: { shape: grid.shape, affine: grid.affine, data }, names, warnings };
}
