import type { DynamicScan } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import type { VoxelArray } from "../core/grid.ts";
import { becquerelsPerMlPer } from "../core/units.ts";

/** Any human scan peaks above this in Bq/mL, and none does in kBq/mL. */
const LOWEST_PEAK_BQ_PER_ML = 5000;

/** Frames of a format that need not state its unit. Without one they pass as Bq/mL only if nothing else is credible. */
export function inBecquerelsPerMl(
  name: string,
  image: { frameCount: number; frames(): AsyncGenerator<VoxelArray> },
  unit: string | undefined,
): Pick<DynamicScan, "frames" | "warnings"> {
  const factor = unit === undefined ? 1 : becquerelsPerMlPer(unit);
  if (!factor)
    throw new InputError(`The unit of ${name} is "${unit}", but must be a concentration, such as Bq/mL or kBq/mL.`);
  return {
    warnings: unit
      ? []
      : ["The image states no unit. Its values are taken as Bq/mL; if they are not, give --image-unit."],
    async *frames() {
      let [peak, framesRead] = [0, 0];
      for await (const stored of image.frames()) {
        const values = stored instanceof Float32Array ? stored : new Float32Array(stored);
        for (let voxel = 0; voxel < values.length; voxel++) {
          values[voxel] *= factor;
          if (values[voxel] > peak) peak = values[voxel];
        }
        if (++framesRead === image.frameCount && !unit && peak < LOWEST_PEAK_BQ_PER_ML) {
          throw new InputError(
            `${name} states no unit, and its values are too low for Bq/mL. Give --image-unit, such as kBq/mL.`,
          );
        }
        yield values;
      }
    },
  };
}
