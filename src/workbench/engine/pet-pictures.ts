import type { FrameTimes } from "../../core/dynamic-scan.ts";
import type { Volume } from "../../core/grid.ts";
import { averageOnto } from "../../core/resample.ts";
import type { PetScan } from "../../formats/image-facts.ts";
import { brightLevel, displayGrid, spacingMm } from "./display.ts";

const MOST_VOXELS = { inAFrame: 1.5e6, inAllFrames: 60e6 };
const BQ_PER_KBQ = 1000;

export interface Picture {
  title: string;
  unit: string;
  volume: Volume;
  /** The top of its colour scale at first. */
  highest: number;
}

export interface PetFrames extends FrameTimes {
  frames: Picture[];
}

/** Takes over `volume`, which is in Bq/mL. */
export function activityPicture(title: string, volume: Volume): Picture {
  const { data } = volume;
  for (let voxel = 0; voxel < data.length; voxel++) data[voxel] /= BQ_PER_KBQ;
  return { title, unit: "kBq/mL", volume, highest: brightLevel(data, 0.9995) };
}

/** The same scan, which adds each frame to `pictures` when it is first read. So the page need not read it a second time. */
export function picturing(scan: PetScan, pictures: Picture[]): PetScan {
  const { shape, affine, frameStartSeconds } = scan;
  const mostVoxels = Math.min(MOST_VOXELS.inAFrame, MOST_VOXELS.inAllFrames / frameStartSeconds.length);
  const grid = displayGrid(scan, spacingMm(scan), mostVoxels);
  return {
    ...scan,
    async *frames(...hints) {
      let frame = 0;
      for await (const data of scan.frames(...hints)) {
        if (frame++ === pictures.length && data.length > 0) {
          const volume = averageOnto({ shape, affine, data }, grid, (value) => value || 0);
          pictures.push(activityPicture(`Frame ${frame}`, volume));
        }
        yield data;
      }
    },
  };
}
