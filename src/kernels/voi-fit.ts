import { at, floatAt, recordAt, setFloat } from "./lib/arrays";
import { DetectorWindow } from "./lib/spect-planes";
import { sumLanes } from "./lib/vector-math";

/** One image's patches, and its coefficient in the model. */
@unmanaged
export class FitTemplate {
  values: usize;
  viewStride: i32;
  coefficient: f32;
}

/** The model λ = base + Σ coefficient · template, inside one window per view. */
@unmanaged
export class PatchFit {
  windows: usize;
  columnLength: i32;
  viewLength: i32;
  /** Whole projections. */
  counts: usize;
  base: usize;
  templates: usize;
  templateCount: i32;
  leastVariance: f32;
  /** Out: λ, as one patch per view. */
  expected: usize;
  /** Out, per view: the lower triangle of Σ a·b/λ over the templates, the residual n − λ and √λ, row by row. */
  products: usize;
  /** Per thread: `BLOCK_LENGTH` floats for each of those. */
  scratch: usize;
}

/** Short enough that a block of every template stays in the cache. */
const BLOCK_LENGTH = 512;

function dot(first: usize, second: usize, count: i32): f32 {
  let even = f32x4.splat(0);
  let odd = f32x4.splat(0);
  for (let offset: usize = 0, end = <usize>count * 4; offset < end; offset += 32) {
    even = f32x4.add(even, f32x4.mul(v128.load(first + offset), v128.load(second + offset)));
    odd = f32x4.add(odd, f32x4.mul(v128.load(first + offset, 16), v128.load(second + offset, 16)));
  }
  return sumLanes(f32x4.add(even, odd));
}

function addProducts(products: usize, block: usize, vectorCount: i32, length: i32): void {
  for (let vector = 0; length % 8 !== 0 && vector < vectorCount; vector++) {
    v128.store(at(block, vector * BLOCK_LENGTH + length), f32x4.splat(0));
  }
  for (let row = 0, entry = 0; row < vectorCount; row++) {
    for (let column = 0; column <= row; column++, entry++) {
      setFloat(
        products,
        entry,
        floatAt(products, entry) + dot(at(block, row * BLOCK_LENGTH), at(block, column * BLOCK_LENGTH), length),
      );
    }
  }
}

/** Writes four bins of each vector, divided by √λ, at `block`. */
function weighBins(fit: PatchFit, view: i32, inPatch: i32, inProjections: i32, block: usize): v128 {
  let expected = v128.load(at(fit.base, inProjections));
  for (let index = 0; index < fit.templateCount; index++) {
    const template = recordAt<FitTemplate>(fit.templates, index);
    const values = v128.load(at(template.values, view * template.viewStride + inPatch));
    v128.store(at(block, index * BLOCK_LENGTH), values);
    expected = f32x4.add(expected, f32x4.mul(values, f32x4.splat(template.coefficient)));
  }
  v128.store(
    at(block, fit.templateCount * BLOCK_LENGTH),
    f32x4.sub(v128.load(at(fit.counts, inProjections)), expected),
  );
  v128.store(at(block, (fit.templateCount + 1) * BLOCK_LENGTH), f32x4.sqrt(f32x4.pmax(expected, f32x4.splat(0))));
  const weight = f32x4.div(f32x4.splat(1), f32x4.sqrt(f32x4.pmax(expected, f32x4.splat(fit.leastVariance))));
  for (let index = 0; index < fit.templateCount + 2; index++) {
    const address = at(block, index * BLOCK_LENGTH);
    v128.store(address, f32x4.mul(v128.load(address), weight));
  }
  return expected;
}

export function weighPatch(view: i32, thread: i32, fit: PatchFit): void {
  const window = recordAt<DetectorWindow>(fit.windows, view);
  const vectorCount = fit.templateCount + 2;
  const block = at(fit.scratch, thread * vectorCount * BLOCK_LENGTH);
  const products = at(fit.products, (view * vectorCount * (vectorCount + 1)) / 2);
  const expected = at(fit.expected, view * window.bins * window.rows);
  let filled = 0;
  for (let bin = 0; bin < window.bins; bin++) {
    const column = view * fit.viewLength + (window.firstBin + bin) * fit.columnLength + window.firstRow;
    for (let row = 0; row < window.rows; row += 4) {
      const inPatch = bin * window.rows + row;
      v128.store(at(expected, inPatch), weighBins(fit, view, inPatch, column + row, at(block, filled)));
      filled += 4;
      if (filled === BLOCK_LENGTH) {
        addProducts(products, block, vectorCount, filled);
        filled = 0;
      }
    }
  }
  addProducts(products, block, vectorCount, filled);
}
