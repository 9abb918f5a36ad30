import { randomUniform } from "d3-random";
import {
  composeAffines,
  emptyVolume,
  type Grid,
  scalingAffine,
  transformPoint,
  type Vec3,
  type Volume,
  vec3,
  voxelCount,
} from "../../core/grid.ts";
import type { Random } from "../../core/random.ts";
import { sampleNearest } from "../../core/resample.ts";
import { type RigidMove, rigidAffine } from "../../core/rigid.ts";
import { loadHeadAtlas } from "./atlas.ts";
import { BRAIN_STRUCTURES } from "./structures.ts";
import { vesselFractions } from "./tubes.ts";
import { headVessels, type Vessel } from "./vessels.ts";

/** One subject's head, in patient coordinates with the middle of the scanner at the origin. */
export interface HeadPhantom {
  /** The labels of `HEAD_STRUCTURES`. */
  labels: Volume<Uint8Array>;
  vessels: Vessel[];
}

/** What a head holds: a value for each label of `HEAD_STRUCTURES`, in their order, and for the blood. */
export interface HeadValues {
  structures: number[];
  arteries: number;
  veins: number;
}

/** The point of MNI space that lies near the middle of the scanner, in LPS. The neck then reaches the lowest planes. */
const CENTRE_MM: Vec3 = [0, 16, -7];
const POSE = { shiftMm: [6, 6, 5], rotationDegrees: [8, 4, 6] };
/** The atlas is larger than most heads. */
const SCALE = { lowest: 0.9, highest: 1 };

/** A head whose size, pose and vessel paths are drawn from `random`. */
export async function headPhantom(carotidDiameterMm: number, random: Random): Promise<HeadPhantom> {
  const either = randomUniform.source(random)(-1, 1);
  const size = randomUniform.source(random)(SCALE.lowest, SCALE.highest);
  const scale = vec3(size);
  const centring = scalingAffine(
    scale,
    vec3((axis) => -scale[axis] * CENTRE_MM[axis]),
  );
  const pose = rigidAffine({
    shiftMm: vec3((axis) => either() * POSE.shiftMm[axis]),
    rotationDegrees: vec3((axis) => either() * POSE.rotationDegrees[axis]),
  });
  const atlasToPatient = composeAffines(pose, centring);
  const atlas = await loadHeadAtlas();
  return {
    labels: { ...atlas, affine: composeAffines(atlasToPatient, atlas.affine) },
    vessels: headVessels(carotidDiameterMm, atlasToPatient, random),
  };
}

export function moveHead({ labels, vessels }: HeadPhantom, move: RigidMove): HeadPhantom {
  const affine = rigidAffine(move);
  return {
    labels: { ...labels, affine: composeAffines(affine, labels.affine) },
    vessels: vessels.map((vessel) => ({
      ...vessel,
      centrelineMm: vessel.centrelineMm.map((point) => transformPoint(affine, point)),
    })),
  };
}

/** Places the head on a grid once, and returns a function that fills it with values. Each fill replaces the last. */
export function headPainter({ labels, vessels }: HeadPhantom, grid: Grid): (values: HeadValues) => Volume {
  const tissues = sampleNearest(labels, grid).data;
  const groups = [vessels.filter(({ kind }) => kind !== "vein"), vessels.filter(({ kind }) => kind === "vein")];
  const blood = vesselFractions(groups, grid);
  const volume = emptyVolume(grid);
  return ({ structures, arteries, veins }) => {
    const { data } = volume;
    const byLabel = Float32Array.of(0, ...structures);
    for (let voxel = 0; voxel < data.length; voxel++) data[voxel] = byLabel[tissues[voxel] | 0];
    for (const [group, value] of [arteries, veins].entries()) {
      for (const [voxel, fraction] of blood[group]) data[voxel] += fraction * (value - byLabel[tissues[voxel] | 0]);
    }
    return volume;
  };
}

/** 1 in the voxels that lie at least half inside a vessel of this kind. */
export function vesselMask({ vessels }: HeadPhantom, kind: Vessel["kind"], grid: Grid): Volume<Uint8Array> {
  const data = new Uint8Array(voxelCount(grid));
  const [fractions] = vesselFractions([vessels.filter((vessel) => vessel.kind === kind)], grid);
  for (const [voxel, fraction] of fractions) data[voxel] = Number(fraction >= 0.5);
  return { shape: grid.shape, affine: grid.affine, data };
}

/** The brain structure at each voxel's centre, but 0 where a vessel fills half of the voxel. */
export function brainRegions({ labels, vessels }: HeadPhantom, grid: Grid): Volume<Uint8Array> {
  const data = new Uint8Array(sampleNearest(labels, grid).data);
  for (let voxel = 0; voxel < data.length; voxel++) if (data[voxel] > BRAIN_STRUCTURES.length) data[voxel] = 0;
  for (const [voxel, fraction] of vesselFractions([vessels], grid)[0]) if (fraction >= 0.5) data[voxel] = 0;
  return { shape: grid.shape, affine: grid.affine, data };
}
