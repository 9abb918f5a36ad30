import { type Volume, voxelVolumeMl } from "../../core/grid.ts";
import { TISSUE_ABOVE_HU } from "./exterior.ts";

/** The tissues that density alone tells apart. Other soft tissue stays unlabelled, as background. */
export const NEIGHBOURS: { label: number; name: string; rangeHu: [number, number] }[] = [
  { label: 101, name: "lung or gas", rangeHu: [Number.NEGATIVE_INFINITY, TISSUE_ABOVE_HU] },
  { label: 102, name: "fat", rangeHu: [-200, -35] },
  { label: 103, name: "bone or contrast", rangeHu: [200, Number.POSITIVE_INFINITY] },
];

/** In voxels of 1 mm. A blurred edge between two tissues passes through a third's range, but only in a thin layer. */
const HALF_THICKNESS = 3;
const LEAST_VOLUME_ML = 2;

/** Erodes (`from` 0) or dilates (`from` 1) a mask by a cube, one axis at a time. */
function spread(mask: Uint8Array, [nx, ny, nz]: Volume["shape"], from: number): Uint8Array {
  let source = mask;
  for (const [stride, length] of [
    [1, nx],
    [nx, ny],
    [nx * ny, nz],
  ]) {
    const target = source.slice();
    for (let block = 0; block < source.length; block += stride * length) {
      for (let index = block, end = block + stride * length; index + stride < end; index++) {
        if (source[index] === source[index + stride]) continue;
        const [inside, step] = source[index] === from ? [index, stride] : [index + stride, -stride];
        for (let at = inside + step, left = HALF_THICKNESS; left > 0 && at >= block && at < end; at += step, left--)
          target[at] = from;
      }
    }
    source = target;
  }
  return source;
}

/** Labels the solid bodies of each neighbouring tissue, in a CT and an exterior mask on the label map's grid. */
export function labelNeighbours(hounsfield: Volume, exterior: Volume): Uint8Array {
  const { data, shape } = hounsfield;
  const labels = new Uint8Array(data.length);
  for (const {
    label,
    rangeHu: [lowest, highest],
  } of NEIGHBOURS) {
    const mask = new Uint8Array(data.length);
    for (let index = 0; index < data.length; index++)
      mask[index] = Number(
        data[index] > lowest && data[index] < highest && !(highest <= TISSUE_ABOVE_HU && exterior.data[index]),
      );
    const cores = spread(mask, shape, 0);
    if (!cores.includes(1)) continue;
    // Growing twice gives back the thin rims and corners of a body, which the cube cannot enter.
    const reached = spread(spread(cores, shape, 1), shape, 1);
    let count = 0;
    for (let index = 0; index < data.length; index++) count += reached[index] &= mask[index];
    if (count * voxelVolumeMl(hounsfield) < LEAST_VOLUME_ML) continue;
    for (let index = 0; index < data.length; index++) if (reached[index]) labels[index] = label;
  }
  return labels;
}
