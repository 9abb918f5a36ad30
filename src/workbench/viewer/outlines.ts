import type { Volume, VoxelArray } from "../../core/grid.ts";
import { sampleNearest } from "../../core/resample.ts";
import { type Plane, sliceGrid } from "../../report/slice.ts";
import { mmPerPixel, paneSize, pointAt } from "./view.ts";

export type Rgba = readonly [number, number, number, number];

export interface OutlineLayer {
  volume: Volume<VoxelArray>;
  colourOf(label: number): Rgba;
}

/** The style sheet's swatches repeat these. */
export const COLOURS = {
  selected: [0, 229, 255, 255],
  lesion: [125, 255, 125, 255],
  tissue: [150, 170, 255, 120],
  carotid: [0, 229, 255, 255],
  vein: [160, 145, 255, 255],
  region: [255, 224, 102, 70],
  picked: [255, 90, 200, 255],
} satisfies Record<string, Rgba>;

const RIM_OPACITY = 120;

/** Marks the pixels just inside each label, so the line follows the very voxels that are fitted. */
export function drawOutlines(canvas: HTMLCanvasElement, plane: Plane, layers: OutlineLayer[]): void {
  const [pane, pixelMm] = [paneSize.value, mmPerPixel()];
  const centreMm = pointAt(plane, pane.width / 2, pane.height / 2);
  const [widthMm, heightMm] = [pane.width, pane.height].map((pixels) => (pixels - 0.5) * pixelMm);
  const grid = sliceGrid({ plane, centreMm, widthMm, heightMm, pixelMm });
  const [width, height] = grid.shape;
  [canvas.width, canvas.height] = [width, height];
  const picture = new ImageData(width, height);
  for (const { volume, colourOf } of layers) {
    const { data } = sampleNearest(volume, grid);
    for (let row = 1; row < height - 1; row++) {
      for (let pixel = row * width + 1, end = pixel + width - 2; pixel < end; pixel++) {
        const label = data[pixel];
        if (label === 0) continue;
        const isInner =
          data[pixel - 1] === label &&
          data[pixel + 1] === label &&
          data[pixel - width] === label &&
          data[pixel + width] === label;
        if (isInner) continue;
        const colour = colourOf(label);
        picture.data.set(colour, 4 * pixel);
        // A dark rim keeps a solid line visible on bright uptake. Untouched pixels are black already.
        for (const step of colour[3] === 255 ? [-1, 1, -width, width] : [])
          picture.data[4 * (pixel + step) + 3] ||= RIM_OPACITY;
      }
    }
  }
  canvas.getContext("2d")?.putImageData(picture, 0, 0);
}
