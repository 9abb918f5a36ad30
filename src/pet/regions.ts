import { InputError } from "../core/errors.ts";
import { type Grid, type Volume, type VoxelArray, voxelVolumeMl } from "../core/grid.ts";
import { labelVoxels, type WeightedVoxels } from "../core/label-fractions.ts";

export interface Region extends WeightedVoxels {
  label: number;
  name: string;
  /** Inside the PET's field of view. */
  volumeMl: number;
}

/** The finest parcellations have about a thousand. */
const MOST_LABELS = 5000;
/** A region with more than this share outside the field of view is named in a warning. */
const OUTSIDE_SHARE = 0.1;

function countLabels({ data }: Volume<VoxelArray>): Map<number, number> {
  const counts = new Map<number, number>();
  for (let start = 0, end = 1; start < data.length; start = end++) {
    const label = data[start];
    while (end < data.length && data[end] === label) end++;
    if (!label) continue;
    counts.set(label, (counts.get(label) ?? 0) + end - start);
    if (!Number.isInteger(label) || counts.size > MOST_LABELS) {
      throw new InputError(
        `The label map must hold at most ${MOST_LABELS} different whole numbers. If it was resampled, use nearest neighbours.`,
      );
    }
  }
  return counts;
}

/** Places a label map on the PET's grid by patient coordinates, keeping the fraction of each voxel that a label fills. */
export function placeRegions(
  labels: Volume<VoxelArray>,
  names: Map<number, string> | undefined,
  grid: Grid,
): { regions: Region[]; warnings: string[] } {
  const counts = countLabels(labels);
  const nameOf = (label: number): string => names?.get(label) ?? `label ${label}`;
  const regions = Array.from(labelVoxels(labels, grid), ([label, { voxels, weights }]) => ({
    label,
    name: nameOf(label),
    volumeMl: weights.reduce((total, weight) => total + weight, 0) * voxelVolumeMl(grid),
    voxels,
    weights,
  })).sort((a, b) => a.label - b.label);
  if (regions.length === 0) {
    throw new InputError("No label lies inside the PET. The label map must be in the PET's patient coordinates.");
  }
  const inside = new Map(regions.map(({ label, volumeMl }) => [label, volumeMl]));
  const cut = [...counts].filter(
    ([label, count]) => (inside.get(label) ?? 0) < (1 - OUTSIDE_SHARE) * count * voxelVolumeMl(labels),
  );
  const warning = `These regions lie partly or wholly outside the PET, and only their part inside is measured: ${cut.map(([label]) => nameOf(label)).join(", ")}.`;
  return { regions, warnings: cut.length > 0 ? [warning] : [] };
}
