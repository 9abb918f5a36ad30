// The basis-function method: each voxel takes the best point of a fine grid over the rates.
import { withWorkspace } from "../../compute/workspace.ts";
import { gather } from "../../core/arrays.ts";
import { frameEndSeconds } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import type { CompartmentModel } from "../../core/kinetic-models.ts";
import { dot } from "../../core/small-matrix.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import type { FrameSource } from "../frame-source.ts";
import { type Basis, candidateParameters, logSpaced, makeBasis } from "./basis.ts";
import type { BloodInput } from "./compartments.ts";
import { type EstimateName, MODEL_RATES, macroParameters } from "./estimates.ts";
import type { FrameReader } from "./input-curve.ts";

/** A value for each voxel of the mask. */
export type MaskedMaps = Partial<Record<EstimateName, Float32Array>>;

export interface MapProblem {
  source: FrameSource;
  /** The indices of the voxels to fit. */
  voxels: Int32Array;
  input: BloodInput;
  reader: FrameReader;
  rootWeights: number[];
  vb: number | "fit";
  threads?: number;
}

const VOXELS_PER_TASK = 2048;
/** Four times a head's voxels in 38 frames of the HRRT. */
const MOST_HELD_VALUES = 400e6;
const FASTEST_RATE_PER_MIN = 3;
/**
 * The slowest rate, times the scan's length. A slower one cannot be told from trapping in a noisy voxel: it would send
 * a two-tissue VT towards infinity, and stand in for an irreversible model's Ki.
 */
const SLOWEST_DECAY: Record<CompartmentModel, number> = { "1tcm": 0.2, "2tcm": 0.5, "2tcm-irreversible": 3 };

function mapBasis(model: CompartmentModel, { source, input, reader, rootWeights, vb }: MapProblem): Basis {
  const scanMinutes = (frameEndSeconds(source.scan).at(-1) as number) / SECONDS_PER_MINUTE;
  const slowest = Math.min(SLOWEST_DECAY[model] / scanMinutes, 0.1);
  const ratesPerMin = logSpaced(slowest, FASTEST_RATE_PER_MIN, model === "1tcm" ? 256 : 121);
  if (model !== "2tcm") return makeBasis(model, input, reader, { rootWeights, vb, ratesPerMin });
  // VT hangs on the slow rate, so the fast one can do with a coarser grid.
  const fastRates = new Set(ratesPerMin.filter((rate, index) => rate > 0.04 && index % 2 === 0));
  const isPair = (fast: number, slow: number): boolean => fastRates.has(fast) && slow < Math.min(0.2, fast / 1.5);
  return makeBasis(model, input, reader, { rootWeights, vb, ratesPerMin, isPair });
}

/** The kernel's rows. They take the weights, and a fixed vB's share of each product, so curves go in as they are. */
function shapeRows({ functions, blood, vb }: Basis, rootWeights: number[]): number[] {
  return [...functions.map(({ shape }) => shape), blood].flatMap((shape) => [
    ...shape.map((value, frame) => value * rootWeights[frame]),
    vb === "fit" ? 0 : -vb * dot(shape, blood),
  ]);
}

function mapsFrom(basis: Basis, results: Float32Array, count: number): MaskedMaps {
  const stride = results.length / 4;
  const [k1, k2, k3, k4, vb, ki, vt] = Array.from({ length: 7 }, () => new Float32Array(count));
  for (let voxel = 0; voxel < count; voxel++) {
    const [fast, slow] = [results[stride + voxel], results[2 * stride + voxel]];
    if (!(fast + slow > 0)) continue;
    const found = candidateParameters(basis, basis.candidates[results[voxel]], fast, slow, results[3 * stride + voxel]);
    const macro = macroParameters(found);
    k1[voxel] = found.k1;
    k2[voxel] = found.k2;
    k3[voxel] = found.k3 ?? 0;
    k4[voxel] = found.k4 ?? 0;
    vb[voxel] = found.vb;
    ki[voxel] = macro.ki ?? 0;
    vt[voxel] = macro.vt ?? 0;
  }
  const rates = { k1, k2, k3, k4 };
  return {
    ...(basis.model !== "1tcm" && { ki }),
    ...(basis.model !== "2tcm-irreversible" && { vt }),
    ...Object.fromEntries(MODEL_RATES[basis.model].map((name) => [name, rates[name]])),
    ...(basis.vb === "fit" && { vb }),
  };
}

export function compartmentMaps(model: CompartmentModel, problem: MapProblem): Promise<MaskedMaps> {
  const { source, voxels, rootWeights, threads } = problem;
  const frameCount = rootWeights.length;
  if (voxels.length * frameCount > MOST_HELD_VALUES) {
    throw new InputError(`${voxels.length} voxels in ${frameCount} frames are too many to fit. Give a smaller mask.`);
  }
  const basis = mapBasis(model, problem);
  return withWorkspace(threads, async (workspace) => {
    const stride = 16 * Math.ceil(voxels.length / 16);
    const curves = workspace.floats(stride * frameCount);
    for await (const [frame, values] of source.sweep(0, () => false))
      gather(values, voxels, curves.subarray(frame * stride));
    const results = workspace.floats(4 * stride);
    const shapeCount = basis.functions.length;
    const search = workspace.records("BasisSearch", {
      ...{ curves, stride, frameCount, shapeCount, results },
      shapes: workspace.floats(shapeRows(basis, rootWeights)),
      pairs: workspace.records("BasisPair", ...basis.candidates),
      pairCount: basis.candidates.length,
      voxelsPerTask: VOXELS_PER_TASK,
      scratch: workspace.floats(workspace.threads * 16 * (frameCount + shapeCount + 1)),
    });
    await workspace.run("searchBasis", Math.ceil(stride / VOXELS_PER_TASK), search);
    return mapsFrom(basis, results, voxels.length);
  });
}
