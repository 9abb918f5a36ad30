import { quantile } from "d3-array";
import { smoothVolume } from "../compute/smooth.ts";
import { centredGrid, emptyVolume, type Vec3, type Volume, vec3 } from "../core/grid.ts";
import { sampleNearest } from "../core/resample.ts";
import type { PetQuantification } from "../pet/results.ts";
import type { Markup } from "./html.ts";
import { figure, figures } from "./page.ts";
import { type Plane, slicePicture } from "./slice.ts";

const CAROTID_COLOUR = "#00e5ff";
const VEIN_COLOUR = "#8a7dff";

const PIXEL_MM = 2;
const VIEW_MM: Vec3 = [200, 230, 190];
const DISPLAY_PIXELS_PER_MM = 1.6;
const SMOOTHING_MM: Vec3 = [4, 4, 4];
/** Each plane's patient axes: across, down and through. */
const PLANE_AXES: [Plane, number, number, number][] = [
  ["coronal", 0, 2, 1],
  ["sagittal", 1, 2, 0],
  ["axial", 0, 1, 2],
];

/** Raises the pixels from `first` on, `step` apart, to a row's values. */
function raiseTo(pixels: Float32Array, first: number, step: number, row: Float32Array): void {
  for (let i = 0; i < row.length; i++) if (row[i] > pixels[first + step * i]) pixels[first + step * i] = row[i];
}

/** The highest value along one axis, as a volume that is one voxel thick. */
function maximumProjection({ shape, data }: Volume, through: number, centreMm: Vec3): Volume {
  const flat = vec3((axis) => (axis === through ? 1 : shape[axis]));
  const projection = emptyVolume(centredGrid(flat, [PIXEL_MM, PIXEL_MM, PIXEL_MM], centreMm));
  const [sx, sy, sz] = [1, flat[0], flat[0] * flat[1]].map((stride, axis) => (axis === through ? 0 : stride));
  for (let k = 0, row = 0; k < shape[2]; k++) {
    for (let j = 0; j < shape[1]; j++, row += shape[0])
      raiseTo(projection.data, sy * j + sz * k, sx, data.subarray(row, row + shape[0]));
  }
  return projection;
}

function frame(
  across: number,
  down: number,
): { widthMm: number; heightMm: number; pixelMm: number; displayWidth: number } {
  return {
    widthMm: VIEW_MM[across],
    heightMm: VIEW_MM[down],
    pixelMm: PIXEL_MM,
    displayWidth: DISPLAY_PIXELS_PER_MM * VIEW_MM[across],
  };
}

/** Maximum projections of the bolus frames, with the vessels outlined. */
export async function vesselPictures({
  earlyImage,
  carotids,
  veins,
  headCentreMm: centreMm,
}: PetQuantification): Promise<Markup> {
  const view = centredGrid(
    vec3((axis) => VIEW_MM[axis] / PIXEL_MM),
    [PIXEL_MM, PIXEL_MM, PIXEL_MM],
    centreMm,
  );
  const volumes = [await smoothVolume(earlyImage, SMOOTHING_MM, 1), veins, carotids].map((volume) =>
    sampleNearest(volume, view),
  );
  return figures(
    PLANE_AXES.map(([plane, across, down, through]) => {
      const [image, veinShadow, carotidShadow] = volumes.map((volume) => maximumProjection(volume, through, centreMm));
      const outlines = [
        { volume: veinShadow, colour: VEIN_COLOUR },
        { volume: carotidShadow, colour: CAROTID_COLOUR },
      ];
      return figure(
        slicePicture(image, { plane, centreMm, ...frame(across, down), unit: "Bq/mL", outlines }),
        `Maximum projection, ${plane}`,
      );
    }),
  );
}

/** Slices through the middle of the head, on one scale. */
export function mapPictures(map: Volume, unit: string, centreMm: Vec3): Markup {
  const sample = sampleNearest(map, centredGrid([26, 32, 20], [6, 6, 6], centreMm));
  const highest = 1.2 * (quantile(sample.data, 0.995) ?? 0);
  // Off the midline, where a sagittal slice would show mostly the fissure.
  const throughMm: Vec3 = [centreMm[0] + 12, centreMm[1], centreMm[2]];
  return figures(
    PLANE_AXES.map(([plane, across, down]) =>
      figure(
        slicePicture(map, {
          plane,
          centreMm: plane === "sagittal" ? throughMm : centreMm,
          ...frame(across, down),
          thicknessMm: 4,
          highest,
          unit,
        }),
        `Slice, ${plane}`,
      ),
    ),
  );
}
