import { type Grid, scalingAffine } from "../../core/grid.ts";

/** Tissues of one class wash free tracer out at the same rate. */
export type TissueClass = "grey" | "white" | "soft";

export interface HeadStructure {
  label: number;
  name: string;
  tissue: TissueClass;
  /** Delivery and uptake, relative to the class. */
  uptake: number;
}

type Parcel = [name: string, tissue: TissueClass, uptake: number];

/** Parcel n has label 2n + 1 on the left and 2n + 2 on the right. */
const PAIRED: Parcel[] = [
  ["frontal", "grey", 1.03],
  ["parietal", "grey", 1.02],
  ["temporal", "grey", 0.88],
  ["occipital", "grey", 1],
  ["insula", "grey", 0.95],
  ["cingulate", "grey", 1.08],
  ["hippocampus", "grey", 0.7],
  ["caudate", "grey", 1.1],
  ["putamen", "grey", 1.18],
  ["thalamus", "grey", 1.05],
  ["cerebellum", "grey", 0.82],
  ["white-matter", "white", 1],
];
const UNPAIRED: Parcel[] = [
  ["brainstem", "grey", 0.6],
  ["bone-and-fluid", "soft", 0.4],
  ["soft-tissue", "soft", 1],
];

export const LAST_PAIRED_LABEL: number = 2 * PAIRED.length;

export const HEAD_STRUCTURES: HeadStructure[] = [
  ...PAIRED.flatMap(([name, ...rest]) => ["left", "right"].map((side): Parcel => [`${side}-${name}`, ...rest])),
  ...UNPAIRED,
].map(([name, tissue, uptake], index) => ({ label: index + 1, name, tissue, uptake }));

export const BRAIN_STRUCTURES: HeadStructure[] = HEAD_STRUCTURES.filter(({ tissue }) => tissue !== "soft");

/** The stored half of the symmetric atlas: the patient's left, in LPS mm from the origin of MNI space. */
export const HALF_ATLAS_GRID: Grid = {
  shape: [58, 142, 156],
  affine: scalingAffine([1.5, 1.5, 1.5], [0.75, -90, -135]),
};
