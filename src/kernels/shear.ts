import { at, floatAt } from "./lib/arrays";

/** Resamples along one axis: voxel (x, y, z) reads the source `offset + perX·x + perY·y + perZ·z` voxels further on. */
@unmanaged
export class Shear {
  source: usize;
  target: usize;
  /** At least 4. */
  nx: i32;
  ny: i32;
  nz: i32;
  axis: i32;
  offset: f32;
  perX: f32;
  perY: f32;
  perZ: f32;
}

function clampIndex(index: i32, length: i32): i32 {
  return max(0, min(index, length - 1));
}

/** Four neighbours in a row, whose end values go on beyond it. */
function alongRow(row: usize, first: i32, length: i32): v128 {
  if (first >= 0 && first + 4 <= length) return v128.load(at(row, first));
  return f32x4(
    floatAt(row, clampIndex(first, length)),
    floatAt(row, clampIndex(first + 1, length)),
    floatAt(row, clampIndex(first + 2, length)),
    floatAt(row, clampIndex(first + 3, length)),
  );
}

/** The cubic through the values at −1, 0, 1 and 2, read at t. Unlike a straight line, it does not widen the PSF. */
function cubic(before: v128, first: v128, second: v128, after: v128, t: v128): v128 {
  const one = f32x4.splat(1);
  const rise = f32x4.sub(second, first);
  const bend = f32x4.sub(rise, f32x4.sub(first, before));
  const twist = f32x4.sub(f32x4.sub(f32x4.sub(after, second), rise), bend);
  const curve = f32x4.add(
    f32x4.mul(bend, f32x4.splat(0.5)),
    f32x4.mul(f32x4.mul(twist, f32x4.splat(1.0 / 6)), f32x4.add(t, one)),
  );
  return f32x4.add(first, f32x4.mul(t, f32x4.add(rise, f32x4.mul(f32x4.sub(t, one), curve))));
}

/** A task is one plane. Four voxels share their whole step, which keeps t between −1 and 2 while |perX| < 2/3. */
export function shearPlane(z: i32, _thread: i32, shear: Shear): void {
  const nx = shear.nx;
  const stride = shear.axis === 1 ? nx : nx * shear.ny;
  const length = shear.axis === 1 ? shear.ny : shear.nz;
  const spread = f32x4.mul(f32x4.splat(shear.perX), f32x4(-1.5, -0.5, 0.5, 1.5));
  for (let y = 0; y < shear.ny; y++) {
    const start = nx * (y + shear.ny * z);
    const row = at(shear.source, start);
    const position = shear.axis === 1 ? y : z;
    const rowOffset = shear.offset + shear.perX * 1.5 + shear.perY * <f32>y + shear.perZ * <f32>z;
    for (let next = 0; next < nx; next += 4) {
      const x = min(next, nx - 4);
      const offset = rowOffset + shear.perX * <f32>x;
      const step = <i32>floor(offset);
      const t = f32x4.add(f32x4.splat(offset - <f32>step), spread);
      let values: v128;
      if (shear.axis === 0) {
        const first = x + step;
        values = inline.always(
          cubic(
            inline.always(alongRow(row, first - 1, nx)),
            inline.always(alongRow(row, first, nx)),
            inline.always(alongRow(row, first + 1, nx)),
            inline.always(alongRow(row, first + 2, nx)),
            t,
          ),
        );
      } else {
        const line = at(row, x - position * stride);
        const first = position + step;
        const before = v128.load(at(line, stride * clampIndex(first - 1, length)));
        const low = v128.load(at(line, stride * clampIndex(first, length)));
        const high = v128.load(at(line, stride * clampIndex(first + 1, length)));
        const after = v128.load(at(line, stride * clampIndex(first + 2, length)));
        values = inline.always(cubic(before, low, high, after, t));
      }
      v128.store(at(shear.target, start + x), values);
    }
  }
}
