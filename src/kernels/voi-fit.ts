import { at, recordAt } from "./lib/arrays";
import { DetectorWindow } from "./lib/spect-planes";

/** One image's patches, and its coefficient in each row of the window. */
@unmanaged
export class FitTemplate {
  values: usize;
  viewStride: i32;
  coefficients: usize;
}

/** The model λ = base + Σ coefficient · template, inside one window per view. */
@unmanaged
export class PatchFit {
  windows: usize;
  viewCount: i32;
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
  /**
   * Out, for each of `shares` sets of views: Σ a·b/λ in each row, for the lower triangle of pairs among the templates,
   * the residual n − λ and √λ.
   */
  products: usize;
  shares: i32;
  /** Per thread: four floats for each of those and each bin. */
  scratch: usize;
}

/** Four rows' sums over the bins, for two pairs at once: they share a load, and their additions overlap. */
function addProducts(products: usize, rows: i32, strip: usize, vectorCount: i32, stripBytes: usize): void {
  let entry = products;
  for (let first = 0; first < vectorCount; first++) {
    const a = strip + <usize>first * stripBytes;
    for (let second = 0; second <= first; second += 2) {
      const b = strip + <usize>second * stripBytes;
      const c = second < first ? b + stripBytes : b;
      let withB = f32x4.splat(0);
      let withC = f32x4.splat(0);
      for (let offset: usize = 0; offset < stripBytes; offset += 16) {
        const values = v128.load(a + offset);
        withB = f32x4.add(withB, f32x4.mul(values, v128.load(b + offset)));
        withC = f32x4.add(withC, f32x4.mul(values, v128.load(c + offset)));
      }
      v128.store(entry, f32x4.add(v128.load(entry), withB));
      entry = at(entry, rows);
      if (second === first) break;
      v128.store(entry, f32x4.add(v128.load(entry), withC));
      entry = at(entry, rows);
    }
  }
}

/** Fills `strip` with four rows of every vector, divided by √λ. */
function weighStrip(fit: PatchFit, view: i32, window: DetectorWindow, row: i32, strip: usize): void {
  const stripBytes = <usize>window.bins * 16;
  const patchStride = <usize>window.rows * 4;
  const inProjections = view * fit.viewLength + window.firstBin * fit.columnLength + window.firstRow + row;
  const residuals = strip + <usize>fit.templateCount * stripBytes;
  const model = residuals + stripBytes;
  for (let bin = 0; bin < window.bins; bin++) {
    v128.store(at(model, 4 * bin), v128.load(at(fit.base, inProjections + bin * fit.columnLength)));
  }
  for (let index = 0; index < fit.templateCount; index++) {
    const template = recordAt<FitTemplate>(fit.templates, index);
    const coefficients = v128.load(at(template.coefficients, row));
    const copy = strip + <usize>index * stripBytes;
    let from = at(template.values, view * template.viewStride + row);
    for (let offset: usize = 0; offset < stripBytes; offset += 16, from += patchStride) {
      const values = v128.load(from);
      v128.store(copy + offset, values);
      v128.store(model + offset, f32x4.add(v128.load(model + offset), f32x4.mul(values, coefficients)));
    }
  }
  for (let bin = 0; bin < window.bins; bin++) {
    const expected = v128.load(at(model, 4 * bin));
    v128.store(at(fit.expected, (view * window.bins + bin) * window.rows + row), expected);
    v128.store(
      at(residuals, 4 * bin),
      f32x4.sub(v128.load(at(fit.counts, inProjections + bin * fit.columnLength)), expected),
    );
    v128.store(at(model, 4 * bin), f32x4.sqrt(f32x4.pmax(expected, f32x4.splat(0))));
    const weight = f32x4.div(f32x4.splat(1), f32x4.sqrt(f32x4.pmax(expected, f32x4.splat(fit.leastVariance))));
    for (let address = at(strip, 4 * bin), end = model + stripBytes; address < end; address += stripBytes) {
      v128.store(address, f32x4.mul(v128.load(address), weight));
    }
  }
}

export function weighPatches(share: i32, thread: i32, fit: PatchFit): void {
  const vectorCount = fit.templateCount + 2;
  for (let view = share; view < fit.viewCount; view += fit.shares) {
    const window = recordAt<DetectorWindow>(fit.windows, view);
    const strip = at(fit.scratch, thread * vectorCount * 4 * window.bins);
    const products = at(fit.products, share * ((vectorCount * (vectorCount + 1)) / 2) * window.rows);
    for (let row = 0; row < window.rows; row += 4) {
      weighStrip(fit, view, window, row, strip);
      addProducts(at(products, row), window.rows, strip, vectorCount, <usize>window.bins * 16);
    }
  }
}
