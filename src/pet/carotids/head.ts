import { max } from "d3-array";
import { boxBetween } from "../../core/box.ts";
import { type Grid, subGrid, type Vec3, vec3, voxelCentreMm, voxelSizeMm } from "../../core/grid.ts";
import { type DynamicImage, type Foreground, meanImage } from "../segmentation/foreground.ts";
import { cutOut } from "./patch.ts";

/** Slices with less than this share of the fullest slice's activity lie outside the head. */
const OCCUPIED_SHARE = 0.05;
const MARGIN_MM = 14;
/** The head's centre is taken over this height from its top, so that a neck and shoulders do not move it. */
const HEAD_HEIGHT_MM = 160;
const SAMPLE_STRIDE = 16;
/** Where internal carotids can lie, from the head's centre in LPS. It allows for about 25° of tilt about any axis. */
const CAROTID_ZONE = { lowMm: [-65, -70, Number.NEGATIVE_INFINITY], highMm: [65, 45, 25] };

/** Cuts away the air around the head, which is most of a typical field of view. */
export function cropToHead<Image extends DynamicImage>(image: Image): Image {
  const { data, shape } = meanImage(image);
  const profiles = shape.map((size) => new Float64Array(size));
  for (let k = 0, voxel = 0; k < shape[2]; k++) {
    for (let j = 0; j < shape[1]; j++) {
      for (let i = 0; i < shape[0]; i++, voxel++) {
        profiles[0][i] += data[voxel];
        profiles[1][j] += data[voxel];
        profiles[2][k] += data[voxel];
      }
    }
  }
  const ranges = profiles.map((profile, axis) => {
    const least = OCCUPIED_SHARE * (max(profile) ?? 0);
    const margin = MARGIN_MM / voxelSizeMm(image)[axis];
    const first = profile.findIndex((total) => total >= least);
    const last = profile.findLastIndex((total) => total >= least);
    return [first - margin, last + margin];
  });
  const box = boxBetween(
    image,
    vec3((axis) => ranges[axis][0]),
    vec3((axis) => ranges[axis][1]),
  );
  return {
    ...image,
    ...subGrid(image, box),
    frames: image.frames.map((frame) => cutOut(frame, image, box)),
  };
}

function centroidMm(grid: Grid, voxels: ArrayLike<number>): Vec3 {
  const total = [0, 0, 0];
  for (let index = 0; index < voxels.length; index++) {
    const point = voxelCentreMm(grid, voxels[index]);
    for (let axis = 0; axis < 3; axis++) total[axis] += point[axis];
  }
  return vec3((axis) => total[axis] / voxels.length);
}

export function headCentreMm(foreground: Foreground): Vec3 {
  const sample = foreground.voxels.filter((_, place) => place % SAMPLE_STRIDE === 0);
  const heightOf = (voxel: number): number => voxelCentreMm(foreground, voxel)[2];
  const lowestMm = (max(sample, heightOf) ?? 0) - HEAD_HEIGHT_MM;
  return centroidMm(
    foreground,
    sample.filter((voxel) => heightOf(voxel) > lowestMm),
  );
}

/** Tests a voxel. The zone holds the jugular veins too, but leaves out the sagittal and most of the transverse sinuses. */
export function carotidZone(
  { shape: [nx, ny], affine }: Grid,
  centreMm: Vec3,
  lowerBoundMm: number = Number.NEGATIVE_INFINITY,
): (voxel: number) => boolean {
  const lowMm = vec3((axis) =>
    Math.max(centreMm[axis] + CAROTID_ZONE.lowMm[axis], axis === 2 ? lowerBoundMm : Number.NEGATIVE_INFINITY),
  );
  const highMm = vec3((axis) => centreMm[axis] + CAROTID_ZONE.highMm[axis]);
  return (voxel) => {
    const i = voxel % nx;
    const j = Math.floor(voxel / nx) % ny;
    const k = Math.floor(voxel / (nx * ny));
    for (let axis = 0; axis < 3; axis++) {
      const row = affine[axis];
      const atMm = row[0] * i + row[1] * j + row[2] * k + row[3];
      if (atMm < lowMm[axis] || atMm > highMm[axis]) return false;
    }
    return true;
  };
}
