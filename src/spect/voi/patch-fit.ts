import { range } from "d3-array";
import { type SharedFloats, type Workspace, withWorkspace } from "../../compute/workspace.ts";
import { addScaled, total } from "../../core/arrays.ts";
import type { Box } from "../../core/grid.ts";
import type { Acquisition } from "../acquisition.ts";
import type { Operator, Patches } from "../operator.ts";
import type { Reconstruction } from "../reconstruct.ts";
import type { ScatterModel } from "../scatter.ts";

/** The counts, and how the reconstruction explains them. */
export interface FitData {
  acquisition: Acquisition;
  operator: Operator;
  scatter: ScatterModel;
  counts: SharedFloats;
  image: SharedFloats;
  /** The image's projection plus scatter. */
  expected: SharedFloats;
  leastVariance: number;
  threads: number;
}

/** The projection of one image on a VOI's box. */
export interface Template {
  patches: Patches;
  index: number;
}

/** One unknown of the fit. Terms may share a template and differ by a factor in each row of its window. */
export interface Term {
  template: Template;
  rowFactors?: Float64Array;
}

/** The sums of equation 4, for λ = the reconstruction's counts + Σ coefficient · template. */
export interface Weighing {
  coefficients: number[];
  /** Σ p_j p_k / λ. */
  information: number[][];
  /** Σ p_j (n − λ) / λ. */
  score: number[];
  /** Σ (n − λ)² / λ, and what Poisson noise would make it. */
  chiSquare: number;
  poissonChiSquare: number;
}

/** Views are summed in this many fixed sets, so the rounding does not depend on the number of threads. */
const SHARES = 8;
/** Of the mean count. Bins that should be empty never are, and must not outweigh the rest. */
const LEAST_VARIANCE = 0.02;

export async function prepareFitData(
  workspace: Workspace,
  { acquisition, operator, scatter, counts, image }: Reconstruction,
): Promise<FitData> {
  const expected = workspace.floats(counts.length);
  await operator.forward(image, expected);
  addScaled(expected, scatter.projections, 1);
  return {
    acquisition,
    operator,
    scatter,
    counts,
    image,
    expected,
    leastVariance: (LEAST_VARIANCE * total(counts)) / counts.length,
    threads: workspace.threads,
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

/** Sums the kernel's shares, and gives each pair's products row by row. */
function productsByRow(products: Float32Array, rows: number): (a: number, b: number) => Float64Array {
  const sums = new Float64Array(products.length / SHARES);
  for (let start = 0; start < products.length; start += sums.length) {
    for (let entry = 0; entry < sums.length; entry++) sums[entry] += products[start + entry];
  }
  const byEntry = range(sums.length / rows).map((entry) => sums.subarray(entry * rows, (entry + 1) * rows));
  return (a, b) => byEntry[a >= b ? (a * (a + 1)) / 2 + b : (b * (b + 1)) / 2 + a];
}

function sumOverRows(products: Float64Array, first: Float64Array, second: Float64Array): number {
  let sum = 0;
  for (let row = 0; row < products.length; row++) sum += products[row] * first[row] * second[row];
  return sum;
}

/** The terms' templates must share one box. λ is left in `expected`, one patch per view. */
export function weigh(data: FitData, terms: Term[], coefficients: number[], expected: SharedFloats): Promise<Weighing> {
  const { columnLength, viewLength } = data.operator.layout;
  const templates = [...new Set(terms.map(({ template }) => template))];
  const { windows, firstBins, bins, rows } = templates[0].patches;
  const templateCount = templates.length;
  const flat = new Float64Array(rows).fill(1);
  const places = terms.map(({ template }) => templates.indexOf(template));
  const factors = terms.map(({ rowFactors = flat }) => rowFactors);
  return withWorkspace(data.threads, async (workspace) => {
    const rowCoefficients = workspace.floats(templateCount * rows);
    for (const [index, place] of places.entries()) {
      for (let row = 0; row < rows; row++)
        rowCoefficients[place * rows + row] += coefficients[index] * factors[index][row];
    }
    const records = templates.map((template, place) => ({
      values: templateInView(template, 0),
      viewStride: template.patches.imageCount * bins * rows,
      coefficients: rowCoefficients.subarray(place * rows),
    }));
    const products = workspace.floats((SHARES * rows * (templateCount + 2) * (templateCount + 3)) / 2);
    const fit = workspace.records("PatchFit", {
      windows,
      viewCount: firstBins.length,
      columnLength,
      viewLength,
      counts: data.counts,
      base: data.expected,
      templates: workspace.records("FitTemplate", ...records),
      templateCount,
      leastVariance: data.leastVariance,
      expected,
      products,
      shares: SHARES,
      scratch: workspace.floats(workspace.threads * (templateCount + 2) * 4 * bins),
    });
    await workspace.run("weighPatches", SHARES, fit);

    const byRow = productsByRow(products, rows);
    const [residual, root] = [templateCount, templateCount + 1];
    const information = terms.map(() => terms.map(() => 0));
    for (let a = 0; a < terms.length; a++) {
      for (let b = 0; b <= a; b++) {
        information[a][b] = sumOverRows(byRow(places[a], places[b]), factors[a], factors[b]);
        information[b][a] = information[a][b];
      }
    }
    return {
      coefficients,
      information,
      score: places.map((place, index) => sumOverRows(byRow(place, residual), factors[index], flat)),
      chiSquare: sumOverRows(byRow(residual, residual), flat, flat),
      poissonChiSquare: sumOverRows(byRow(root, root), flat, flat),
    };
  });
}
