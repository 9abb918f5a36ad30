import type { Volume } from "../../core/grid.ts";

/** Thicker than a couch's shell or a blanket, and thinner than a chest wall. */
const BODY_WALL_MM = 9;
const AIR_BELOW_HU = -930;
export const TISSUE_ABOVE_HU: number = -400;

/**
 * 1 where a voxel can be reached along x or y from the air at the side of a slice without crossing a body wall. Couch
 * foam and bedding have the density of lung, and only this tells them apart.
 */
export function exteriorMask(hounsfield: Volume, voxelMm: number): Volume<Uint8Array> {
  const {
    data,
    shape: [nx, ny, nz],
  } = hounsfield;
  const mask = new Uint8Array(data.length);
  const walk = (first: number, step: number, count: number): void => {
    if (data[first] > AIR_BELOW_HU) return;
    for (let index = first, wallMm = 0, left = count; left > 0 && wallMm < BODY_WALL_MM; index += step, left--) {
      mask[index] = 1;
      wallMm = data[index] > TISSUE_ABOVE_HU ? wallMm + voxelMm : 0;
    }
  };
  for (let slice = 0; slice < nx * ny * nz; slice += nx * ny) {
    for (let j = 0; j < ny; j++) {
      walk(slice + j * nx, 1, nx);
      walk(slice + j * nx + nx - 1, -1, nx);
    }
    for (let i = 0; i < nx; i++) {
      walk(slice + i, nx, ny);
      walk(slice + i + nx * (ny - 1), -nx, ny);
    }
  }
  return { ...hounsfield, data: mask };
}
