import { range } from "d3-array";
import { Matrix } from "ml-matrix";
import { type SharedFloats, type Workspace, withWorkspace } from "../../compute/workspace.ts";
import type { Box } from "../../core/grid.ts";
import type { Operator, Patches } from "../operator.ts";
import { total } from "../osem.ts";
import type { Reconstruction } from "../reconstruct.ts";
import type { ScatterModel } from "../scatter.ts";

/** The counts, and how the reconstruction explains them. */
export interface FitData {
  operator: Operator;
  scatter: ScatterModel;
  counts: SharedFloats;
  image: SharedFloats;
  /** The image's projection plus scatter. */
  expected: SharedFloats;
  leastVariance: number;
}

/** The projection of one image on a VOI's box. */
export interface Template {
  patches: Patches;
  index: number;
}

/** The terms of equation 4, for λ = the reconstruction's counts + Σ coefficient · template. */
export interface Weighing {
  /** Σ p_j p_k / λ. */
  information: Matrix;
  /** Σ p_j (n − λ) / λ. */
  score: number[];
  /** Σ (n − λ)² / λ, and what Poisson noise would make it. */
  chiSquare: number;
  poissonChiSquare: number;
}

/** Must match the kernel's. */
const BLOCK_LENGTH = 512;
/** Of the mean count. Bins that should be empty never are, and must not outweigh the rest. */
const LEAST_VARIANCE = 0.02;

export async function prepareFitData(
  workspace: Workspace,
  { operator, scatter, counts, image }: Pick<Reconstruction, "operator" | "scatter" | "counts" | "image">,
): Promise<FitData> {
  const expected = workspace.floats(counts.length);
  await operator.forward(image, expected);
  for (let index = 0; index < expected.length; index++) expected[index] += scatter.projections[index];
  return {
    operator,
    scatter,
    counts,
    image,
    expected,
    leastVariance: (LEAST_VARIANCE * total(counts)) / counts.length,
  };
}

/** Each image's expected counts, with the scatter that it causes where the model knows it. */
export async function projectTemplates(
  workspace: Workspace,
  { operator, scatter }: FitData,
  box: Box,
  images: Float32Array[],
): Promise<Template[]> {
  const patches = await operator.forwardRegion(workspace, box, images);
  await scatter.addToPatches?.(patches, box, images);
  return images.map((_, index) => ({ patches, index }));
}

export function templateInView(
  { patches: { values, imageCount, bins, rows }, index }: Template,
  view: number,
): SharedFloats {
  const start = (view * imageCount + index) * bins * rows;
  return values.subarray(start, start + bins * rows);
}

/** The templates must share one box. λ is left in `expected`, one patch per view. */
export function weigh(
  data: FitData,
  templates: Template[],
  coefficients: number[],
  expected: SharedFloats,
  threads: number,
): Promise<Weighing> {
  const { columnLength, viewLength } = data.operator.layout;
  const { windows, firstBins, bins, rows } = templates[0].patches;
  const templateCount = templates.length;
  const entryCount = ((templateCount + 2) * (templateCount + 3)) / 2;
  return withWorkspace(threads, async (workspace) => {
    const products = workspace.floats(firstBins.length * entryCount);
    const records = templates.map((template, index) => ({
      values: templateInView(template, 0),
      viewStride: template.patches.imageCount * bins * rows,
      coefficient: coefficients[index],
    }));
    const fit = workspace.records("PatchFit", {
      windows,
      columnLength,
      viewLength,
      counts: data.counts,
      base: data.expected,
      templates: workspace.records("FitTemplate", ...records),
      templateCount,
      leastVariance: data.leastVariance,
      expected,
      products,
      scratch: workspace.floats(threads * (templateCount + 2) * BLOCK_LENGTH),
    });
    await workspace.run("weighPatch", firstBins.length, fit);

    const sums = new Float64Array(entryCount);
    for (let start = 0; start < products.length; start += entryCount) {
      for (let entry = 0; entry < entryCount; entry++) sums[entry] += products[start + entry];
    }
    const product = (a: number, b: number): number => (a >= b ? sums[(a * (a + 1)) / 2 + b] : product(b, a));
    const indices = range(templateCount);
    return {
      information: new Matrix(indices.map((row) => indices.map((column) => product(row, column)))),
      score: indices.map((index) => product(templateCount, index)),
      chiSquare: product(templateCount, templateCount),
      poissonChiSquare: product(templateCount + 1, templateCount + 1),
    };
  });
}
