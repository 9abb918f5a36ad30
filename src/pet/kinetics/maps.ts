import { type DynamicScan, frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { emptyVolume, type Grid, type Volume, voxelCount } from "../../core/grid.ts";
import { isGraphical, type KineticModel } from "../../core/kinetic-models.ts";
import { dot } from "../../core/small-matrix.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { FrameSource } from "../frame-source.ts";
import { patlakMap } from "../ki-map.ts";
import { indicesWhere } from "../segmentation/foreground.ts";
import { compartmentMaps, type MapProblem, type MaskedMaps } from "./compartment-maps.ts";
import type { BloodInput } from "./compartments.ts";
import type { EstimateName, FitOptions } from "./estimates.ts";
import { fitSettings, rootsOf } from "./fit-curve.ts";
import { requireScanFromInjection } from "./graphical-fit.ts";
import { FrameReader } from "./input-curve.ts";
import { firstFrameFrom, type PatlakOptions, patlakWeights } from "./patlak.ts";

/** For a fitted delay or an automatic t*, fit the whole region's curve with `fitCurve` and pass on what it found. */
export interface MapOptions extends PatlakOptions, Pick<FitOptions, "vb"> {
  /** Non-zero in the voxels to fit, on the scan's grid. Default: all. */
  mask?: ArrayLike<number>;
  /** One for each frame. Patlak's line is unweighted. Default: the frames' durations. */
  weights?: number[];
  /** Default: all cores. */
  threads?: number;
}

/** Zero outside the mask, and where a voxel has no fit. */
export type KineticMaps = Partial<Record<EstimateName, Volume>>;

type LineProblem = MapProblem & { vb: number };

function maskedVoxels(mask: ArrayLike<number> | undefined, count: number): Int32Array {
  if (mask && mask.length !== count) throw new InputError("The mask is not on the scan's grid.");
  const voxels = indicesWhere(count, (voxel) => !mask || Boolean(mask[voxel]));
  if (voxels.length === 0) throw new InputError("The mask is empty.");
  return voxels;
}

function mapOf(grid: Grid, voxels: Int32Array, values: Float32Array): Volume {
  const map = emptyVolume(grid);
  for (let index = 0; index < voxels.length; index++) map.data[voxels[index]] = values[index];
  return map;
}

async function patlakMaps(
  { source, voxels, input, reader, vb }: LineProblem,
  options: PatlakOptions,
): Promise<MaskedMaps> {
  const weights = patlakWeights(input.plasma, source.scan, options);
  const bloodSlope = dot(weights.ki, reader.values(input.wholeBlood ?? input.plasma));
  const { data } = await patlakMap(source, weights);
  const ki = new Float32Array(voxels.length);
  for (let index = 0; index < ki.length; index++) ki[index] = (data[voxels[index]] - vb * bloodSlope) / (1 - vb);
  return { ki };
}

/**
 * Logan's plot divides by the noisy curve, which lowers a voxel's VT. This fits the same line as C = a·∫Cp + b·∫C, with
 * VT = −a/b (the multilinear form, MA1), from running sums.
 */
async function loganMaps(problem: LineProblem, tStarMinutes: number): Promise<MaskedMaps> {
  const { source, voxels, input, reader, rootWeights, vb } = problem;
  const firstFrame = firstFrameFrom(source.scan, tStarMinutes);
  const middles = [0, ...frameMiddleSeconds(source.scan)];
  const [blood, plasmaAreas] = [reader.values(input.wholeBlood ?? input.plasma), reader.convolved(input.plasma, 0)];
  const [previous, area, areaArea, areaPlasma, tissueArea, tissuePlasma] = Array.from({ length: 6 }, () =>
    new Float64Array(voxels.length).fill(0),
  );
  let plasmaPlasma = 0;
  const addFrame = (frame: number, values: Float32Array): void => {
    const halfStep = (middles[frame + 1] - middles[frame]) / SECONDS_PER_MINUTE / 2;
    const weight = frame < firstFrame ? 0 : rootWeights[frame] ** 2;
    const plasmaArea = plasmaAreas[frame];
    plasmaPlasma += weight * plasmaArea ** 2;
    for (let index = 0; index < voxels.length; index++) {
      const tissue = values[voxels[index]] - vb * blood[frame];
      area[index] += halfStep * (previous[index] + tissue);
      previous[index] = tissue;
      if (weight === 0) continue;
      areaArea[index] += weight * area[index] ** 2;
      areaPlasma[index] += weight * area[index] * plasmaArea;
      tissueArea[index] += weight * tissue * area[index];
      tissuePlasma[index] += weight * tissue * plasmaArea;
    }
  };
  for await (const [frame, values] of source.sweep(0, () => false)) addFrame(frame, values);
  const vt = new Float32Array(voxels.length);
  for (let index = 0; index < vt.length; index++) {
    // Cramer's rule, whose determinant cancels. Where b is not negative, nothing washes out and there is no VT.
    const a = tissuePlasma[index] * areaArea[index] - tissueArea[index] * areaPlasma[index];
    const b = tissueArea[index] * plasmaPlasma - tissuePlasma[index] * areaPlasma[index];
    if (b < 0) vt[index] = -a / b / (1 - vb);
  }
  return { vt };
}

/** Fits a model in every voxel of a mask, in one pass over the frames. `input` is in the scan's unit. */
export async function kineticMaps(
  scanOrSource: DynamicScan | FrameSource,
  input: BloodInput,
  model: KineticModel,
  options: MapOptions = {},
): Promise<KineticMaps> {
  const source = scanOrSource instanceof FrameSource ? scanOrSource : new FrameSource(scanOrSource);
  const { scan } = source;
  const { delaySeconds = 0, mask, weights = scan.frameDurationSeconds, threads } = options;
  const { vb, sampling, tStarMinutes } = fitSettings(model, { ...options, delaySeconds });
  if (model !== "patlak") requireScanFromInjection(scan);
  if (isGraphical(model) && vb === "fit") throw new InputError("A Patlak or Logan map needs a fixed blood volume.");
  const voxels = maskedVoxels(mask, voxelCount(scan));
  const reader = new FrameReader(scan, sampling, delaySeconds);
  const problem = { source, voxels, input, reader, rootWeights: rootsOf(weights, scan), vb, threads };
  const fitVoxels = (): Promise<MaskedMaps> => {
    if (model === "patlak") return patlakMaps(problem as LineProblem, options);
    return model === "logan"
      ? loganMaps(problem as LineProblem, tStarMinutes as number)
      : compartmentMaps(model, problem);
  };
  try {
    const maps = Object.entries(await fitVoxels()).map(([name, values]) => [name, mapOf(scan, voxels, values)]);
    return Object.fromEntries(maps);
  } finally {
    if (source !== scanOrSource) await source.close();
  }
}
