import { at, floatAt, recordAt } from "./lib/arrays";

/** The `Candidate` of src/pet/kinetics/basis.ts. */
@unmanaged
export class BasisPair {
  fast: i32;
  slow: i32;
  cosine: f32;
  inverseSine: f32;
}

@unmanaged
export class BasisSearch {
  /** One row of `stride` floats for each frame. `stride` is a multiple of 16. */
  curves: usize;
  stride: i32;
  frameCount: i32;
  /** One row for each shape and a last for blood, each with a float for every frame and then a starting value. */
  shapes: usize;
  shapeCount: i32;
  pairs: usize;
  pairCount: i32;
  /** Four rows of `stride` floats: the best pair's index, its two coefficients, and the product with blood. */
  results: usize;
  voxelsPerTask: i32;
  /** Per thread: 16·(frameCount + shapeCount + 1) floats. */
  scratch: usize;
}

/** The dot products of every shape with 16 curves, which lie side by side in `block`. */
function multiplyShapes(search: BasisSearch, block: usize, products: usize): void {
  const frameCount = search.frameCount;
  for (let shape = 0; shape <= search.shapeCount; shape++) {
    const row = at(search.shapes, shape * (frameCount + 1));
    let a = f32x4.splat(floatAt(row, frameCount));
    let b = a;
    let c = a;
    let d = a;
    for (let frame = 0; frame < frameCount; frame++) {
      const weight = v128.load32_splat(at(row, frame));
      const values = at(block, frame << 4);
      a = f32x4.add(a, f32x4.mul(weight, v128.load(values)));
      b = f32x4.add(b, f32x4.mul(weight, v128.load(values, 16)));
      c = f32x4.add(c, f32x4.mul(weight, v128.load(values, 32)));
      d = f32x4.add(d, f32x4.mul(weight, v128.load(values, 48)));
    }
    const target = at(products, shape << 4);
    v128.store(target, a);
    v128.store(target, b, 16);
    v128.store(target, c, 32);
    v128.store(target, d, 48);
  }
}

/** For four voxels, the pair that explains most of the curve with no negative coefficient. Zeros where none does. */
function choosePair(search: BasisSearch, products: usize, voxel: i32): void {
  const zero = f32x4.splat(0);
  let mostExplained = zero;
  let bestIndex = zero;
  let bestFast = zero;
  let bestSlow = zero;
  for (let index = 0, count = search.pairCount, pairs = search.pairs; index < count; index++) {
    const pair = recordAt<BasisPair>(pairs, index);
    const cosine = f32x4.splat(pair.cosine);
    const inverseSine = f32x4.splat(pair.inverseSine);
    const along = v128.load(at(products, pair.fast << 4));
    const across = f32x4.mul(f32x4.sub(v128.load(at(products, pair.slow << 4)), f32x4.mul(cosine, along)), inverseSine);
    const explained = f32x4.add(f32x4.mul(along, along), f32x4.mul(across, across));
    const slow = f32x4.mul(across, inverseSine);
    const fast = f32x4.sub(along, f32x4.mul(cosine, slow));
    const isBetter = v128.and(f32x4.gt(explained, mostExplained), f32x4.ge(f32x4.pmin(fast, slow), zero));
    if (!v128.any_true(isBetter)) continue;
    mostExplained = v128.bitselect(explained, mostExplained, isBetter);
    bestIndex = v128.bitselect(f32x4.splat(<f32>index), bestIndex, isBetter);
    bestFast = v128.bitselect(fast, bestFast, isBetter);
    bestSlow = v128.bitselect(slow, bestSlow, isBetter);
  }
  v128.store(at(search.results, voxel), bestIndex);
  v128.store(at(search.results, voxel + search.stride), bestFast);
  v128.store(at(search.results, voxel + 2 * search.stride), bestSlow);
  v128.store(at(search.results, voxel + 3 * search.stride), v128.load(at(products, search.shapeCount << 4)));
}

export function searchBasis(task: i32, thread: i32, search: BasisSearch): void {
  const block = at(search.scratch, thread * 16 * (search.frameCount + search.shapeCount + 1));
  const products = at(block, 16 * search.frameCount);
  const end = min(search.stride, (task + 1) * search.voxelsPerTask);
  for (let voxel = task * search.voxelsPerTask; voxel < end; voxel += 16) {
    for (let frame = 0; frame < search.frameCount; frame++) {
      for (let lane = 0; lane < 16; lane += 4) {
        v128.store(at(block, 16 * frame + lane), v128.load(at(search.curves, frame * search.stride + voxel + lane)));
      }
    }
    multiplyShapes(search, block, products);
    for (let lane = 0; lane < 16; lane += 4) choosePair(search, at(products, lane), voxel + lane);
  }
}
