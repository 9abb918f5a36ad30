import { minIndex } from "d3-array";
import { scaleInPlace } from "../../core/arrays.ts";
import type { FrameTimes } from "../../core/dynamic-scan.ts";
import {
  emptyVolume,
  type Grid,
  refineGrid,
  type Vec3,
  type Volume,
  vec3,
  voxelCount,
  voxelSizeMm,
} from "../../core/grid.ts";
import type { PetScan } from "../../formats/image-facts.ts";
import { addBlockMeans } from "../../pet/block-means.ts";
import { brightLevel } from "./display.ts";

const MOST_VOXELS = { inAFrame: 2e6, inAllFrames: 80e6 };
const KBQ_PER_BQ = 0.001;

export interface Picture {
  title: string;
  unit: string;
  volume: Volume;
  /** The top of its colour scale at first. */
  highest: number;
}

export interface PetFrames extends FrameTimes {
  /** Along the patient's axes, as large and as fine as the frames. */
  field: Grid;
  frames: Picture[];
}

function kilobecquerelPicture(title: string, volume: Volume): Picture {
  return { title, unit: "kBq/mL", volume, highest: brightLevel(volume.data, 0.9995) };
}

/** Takes over `volume`, which is in Bq/mL. */
export function activityPicture(title: string, volume: Volume): Picture {
  scaleInPlace(volume.data, KBQ_PER_BQ);
  return kilobecquerelPicture(title, volume);
}

/** Blocks of whole voxels, which grow along their shortest side until there are few enough. */
function blockGrid(scan: Grid, mostVoxels: number): { grid: Grid; counts: Vec3 } {
  const counts: [number, number, number] = [1, 1, 1];
  for (;;) {
    const shape = vec3((axis) => Math.floor(scan.shape[axis] / counts[axis]));
    const { affine } = refineGrid(
      scan,
      vec3((axis) => 1 / counts[axis]),
    );
    if (voxelCount({ shape }) <= mostVoxels) return { grid: { shape, affine }, counts };
    counts[minIndex(voxelSizeMm({ shape, affine }), (sizeMm, axis) => (shape[axis] > 1 ? sizeMm : undefined))]++;
  }
}

/** The same scan, which adds each frame to `pictures` when it is first read. So the page need not read it a second time. */
export function picturing(scan: PetScan, pictures: Picture[]): PetScan {
  const mostVoxels = Math.min(MOST_VOXELS.inAFrame, MOST_VOXELS.inAllFrames / scan.frameStartSeconds.length);
  const { grid, counts } = blockGrid(scan, mostVoxels);
  return {
    ...scan,
    async *frames(hints) {
      let frame = 0;
      for await (const data of scan.frames(hints)) {
        if (frame++ === pictures.length && data.length > 0) {
          const volume = emptyVolume(grid);
          addBlockMeans(volume, data, scan, { counts }, KBQ_PER_BQ);
          pictures.push(kilobecquerelPicture(`Frame ${frame}`, volume));
        }
        yield data;
      }
    },
  };
}
