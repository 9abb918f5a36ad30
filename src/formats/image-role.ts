import type { VoxelArray } from "../core/grid.ts";
import type { PatientImage } from "./image-facts.ts";

export type ImageRole = "CT" | "attenuation map" | "outlines" | "volume";

/** Air lies between these in HU, and so does the padding around a CT's field. */
const AIR_HU = [-3100, -900];
/** The densest voxel of a patient at any photopeak, in 1/cm, from soft tissue at 511 keV to a metal implant. */
const HIGHEST_MU_PER_CM = [0.05, 2];

function surveyValues(data: VoxelArray): Record<"lowest" | "highest" | "fractions" | "filled" | "repeats", number> {
  let [lowest, highest, fractions, filled, repeats] = [0, 0, 0, 0, 0];
  for (let voxel = 1; voxel < data.length; voxel++) {
    const value = data[voxel];
    if (!value) continue;
    filled++;
    if (value === data[voxel - 1]) repeats++;
    else if (value < lowest) lowest = value;
    else if (value > highest) highest = value;
    if (value !== Math.floor(value)) fractions++;
  }
  return { lowest, highest, fractions, filled, repeats };
}

/** What an image most likely is, from its values where its file does not say. Show it as a choice that can be changed. */
export function guessImageRole({ data, modality, unit }: PatientImage): ImageRole {
  if (modality === "CT") return "CT";
  if (unit) return "volume";
  const { lowest, highest, fractions, filled, repeats } = surveyValues(data);
  const isWithin = (value: number, [low, high]: number[]): boolean => value >= low && value <= high;
  if (isWithin(lowest, AIR_HU)) return "CT";
  if (lowest === 0 && fractions === 0 && repeats >= filled / 3) return "outlines";
  return isWithin(highest, HIGHEST_MU_PER_CM) ? "attenuation map" : "volume";
}
