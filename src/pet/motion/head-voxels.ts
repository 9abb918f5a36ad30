import { max, mean, quantile, range } from "d3-array";
import { quantileInPlace } from "../../core/arrays.ts";
import { type Vec3, type Volume, vec3, voxelCentreMm, voxelVolumeMl } from "../../core/grid.ts";
import { indicesWhere } from "../segmentation/foreground.ts";
import { blurred } from "./coarse.ts";

/** The voxels that are compared. None lies on a face of the grid. */
export interface HeadVoxels {
  voxels: Int32Array;
  centreMm: Vec3;
  /** From the centre, three for each voxel. */
  offsetsMm: Float32Array;
}

const BLUR_FWHM_MM = 18;
/** The head reaches down to this share of the level that half a brain exceeds. */
const LEVEL = { share: 0.15, halfBrainMl: 600 };
/** Below this, in a scanner with a long field, come the neck and shoulders, which do not move with the head. */
const HEAD_HEIGHT_MM = 190;
/** The edge of padding or of a mask stays put while the head moves. This level of its blur keeps about 13 mm clear. */
const BLANK_LEVEL = 0.04;
/** The sinuses lie against the cortex, so as they fade and it fills, its edge seems to move. They are left out. */
const VESSEL_SHARE = 0.2;

/** 1 inside the head, from an image of the first minute of tracer. */
export async function headMask(early: Volume): Promise<Volume> {
  const mask = await blurred(early, BLUR_FWHM_MM);
  const { data } = mask;
  const brightShare = Math.min(0.5, LEVEL.halfBrainMl / voxelVolumeMl(early) / data.length);
  const level = LEVEL.share * quantileInPlace(new Float64Array(data), 1 - brightShare);
  for (let voxel = 0; voxel < data.length; voxel++) data[voxel] = Number(data[voxel] > level);
  return mask;
}

/** From the first minute of tracer and its edges. */
export async function headVoxels(early: Volume, edges: Volume): Promise<HeadVoxels> {
  const { data } = await headMask(early);
  const { data: blank } = await blurred(
    { ...early, data: early.data.map((value) => Number(value === 0)) },
    BLUR_FWHM_MM,
  );
  const [nx, ny, nz] = early.shape;
  const isInner = (index: number, size: number): boolean => index % size > 0 && index % size < size - 1;
  const body = indicesWhere(
    data.length,
    (voxel) =>
      data[voxel] > 0 &&
      blank[voxel] < BLANK_LEVEL &&
      isInner(voxel, nx) &&
      isInner(Math.floor(voxel / nx), ny) &&
      isInner(Math.floor(voxel / nx / ny), nz),
  );
  const pointsMm = Array.from(body, (voxel) => voxelCentreMm(early, voxel));
  const lowestMm = (max(pointsMm, (point) => point[2]) ?? 0) - HEAD_HEIGHT_MM;
  const head = range(body.length).filter((place) => pointsMm[place][2] > lowestMm);
  const centreMm = vec3((axis) => mean(head, (place) => pointsMm[place][axis]) ?? 0);

  const ridges = await blurred({ ...edges, data: edges.data.map((value) => Math.max(value, 0) ** 2) }, BLUR_FWHM_MM);
  const vesselLevel = quantile(head, 1 - VESSEL_SHARE, (place) => ridges.data[body[place]]) ?? 0;
  const kept = head.filter((place) => ridges.data[body[place]] <= vesselLevel);
  return {
    voxels: Int32Array.from(kept, (place) => body[place]),
    centreMm,
    offsetsMm: new Float32Array(3 * kept.length).map(
      (_, index) => pointsMm[kept[Math.floor(index / 3)]][index % 3] - centreMm[index % 3],
    ),
  };
}
