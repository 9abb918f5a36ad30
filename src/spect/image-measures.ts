import { mean } from "d3-array";
import { weightedMean } from "../core/arrays.ts";
import { type Grid, invertAffine, subGrid, transformPoint, type Volume, vec3 } from "../core/grid.ts";
import { sampleNearest } from "../core/resample.ts";
import type { Lesion, Outlines } from "./outlines.ts";
import { boxAround } from "./voi/placement.ts";

/** The SPECT paper's two measures from the image alone, with no correction for blur. */
export interface ImageMeasures {
  /** Weighted by the fraction of each voxel inside the outline. */
  imageMean: number;
  /** Over the eight voxels around the lesion's centre. It is not the clinic's 1 mL SUVpeak. */
  imagePeak: number;
}

/** `field` is the part of the image's grid that was measured. */
export function imageMeasures(image: Volume, field: Grid, lesion: Lesion, outlines: Outlines): ImageMeasures {
  const around = subGrid(field, boxAround(field, [lesion], 0));
  const centre = transformPoint(invertAffine(field.affine), lesion.centreMm);
  const start = vec3((axis) => Math.max(0, Math.min(field.shape[axis] - 2, Math.floor(centre[axis] + 1e-6))));
  return {
    imageMean: weightedMean(
      sampleNearest(image, around).data,
      outlines.fractions(around).get(lesion.label) as Float32Array,
    ),
    imagePeak: mean(sampleNearest(image, subGrid(field, { start, shape: [2, 2, 2] })).data) as number,
  };
}
