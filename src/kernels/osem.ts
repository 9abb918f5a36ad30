import { at, intAt } from "./lib/arrays";

/** Adds the other `count` − 1 images to the first, over one chunk. */
export function sumImages(chunk: i32, _thread: i32, images: usize, count: i32, length: i32, chunkLength: i32): void {
  const total = <usize>intAt(images, 0);
  for (let other = 1; other < count; other++) {
    const image = <usize>intAt(images, other);
    for (let index = chunk * chunkLength, end = min(length, index + chunkLength); index < end; index += 4) {
      v128.store(at(total, index), f32x4.add(v128.load(at(total, index)), v128.load(at(image, index))));
    }
  }
}

/** image ← image · correction / sensitivity, but at least `least`, wherever the subset sees the voxel. */
export function updateImage(
  chunk: i32,
  _thread: i32,
  image: usize,
  correction: usize,
  sensitivity: usize,
  length: i32,
  chunkLength: i32,
  least: f32,
): void {
  for (let index = chunk * chunkLength, end = min(length, index + chunkLength); index < end; index += 4) {
    const value = v128.load(at(image, index));
    const seen = v128.load(at(sensitivity, index));
    const updated = f32x4.pmax(f32x4.mul(value, f32x4.div(v128.load(at(correction, index)), seen)), f32x4.splat(least));
    v128.store(at(image, index), v128.bitselect(updated, value, f32x4.gt(seen, f32x4.splat(0))));
  }
}
