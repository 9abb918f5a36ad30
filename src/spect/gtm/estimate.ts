// Regional means of an image, corrected by the geometric transfer matrix: m = W·A + (the image of all that is outside).
import { range, sum } from "d3-array";
import { addPoissonNoise } from "../../compute/noise.ts";
import { withWorkspace } from "../../compute/workspace.ts";
import { gtmSolver } from "../../core/gtm.ts";
import type { RunOptions } from "../../core/progress.ts";
import { regionMean } from "../../core/region-mean.ts";
import { unpackImage } from "../layout.ts";
import type { Outlines } from "../outlines.ts";
import type { Reconstruction } from "../reconstruct.ts";
import type { VoiFit } from "../voi/align.ts";
import type { FitData } from "../voi/patch-fit.ts";
import { combine } from "../voi/tissues.ts";
import { linearImaging, perturbedOsem, plus } from "./imaging.ts";
import { createRegion, type LocalTissues, localTissues } from "./regions.ts";
import { addProjection, emptyTransferMatrix, fillColumns, perturbationCounts, planPerturbations } from "./transfer.ts";

export interface GtmOptions extends Pick<RunOptions, "onProgress"> {
  method: "pgtm" | "gtm";
  /** Splits what is unlabelled by the CT. */
  isAdaptive: boolean;
}

export interface GtmFit extends Pick<VoiFit, "voi" | "tissues" | "shiftMm" | "shiftErrorMm"> {
  /** A 95% interval's half-width, in standard errors. */
  quantile975: number;
}

/** The paper's 10% leaves the linear range, and reads a small lesion up to 3% low. */
export const PERTURBATION: number = 0.01;
/** Standard errors come from so many draws of counting noise, so their intervals take Student's t. */
const NOISE = { draws: 16, quantile975: 2.119905 };

/** g_out with the scatter: the counts that the reconstruction explains by anything but the regions. */
async function countsFromOutside(data: FitData, locals: LocalTissues[]): Promise<Float32Array> {
  const counts = data.expected.slice();
  for (const { voi, tissues } of locals) {
    const { data: image } = unpackImage(data.operator.layout, data.image, voi.box);
    const shares = combine(
      tissues,
      tissues.map(() => 1),
      image.length,
    );
    await addProjection(
      data,
      counts,
      voi.box,
      image.map((value, index) => value * shares[index]),
      -1,
    );
  }
  return counts;
}

function countingNoise({ counts, threads }: FitData, seed: number): Promise<Float32Array> {
  return withWorkspace(threads, async (workspace) => {
    const drawn = workspace.floats(counts);
    await addPoissonNoise(workspace, drawn, seed);
    return plus(drawn, counts, -1);
  });
}

/** Each VOI's tissues by the perturbation-based or the classic method, with the outlines where `aligned` put them. */
export function fitByGtm(
  reconstruction: Reconstruction,
  data: FitData,
  outlines: Outlines,
  aligned: VoiFit[],
  options: GtmOptions,
): Promise<GtmFit[]> {
  const { layout } = data.operator;
  const locals = localTissues(data, outlines, aligned, options.isAdaptive);
  const regions = locals.flatMap(({ voi, tissues }) => tissues.map((tissue) => createRegion(layout, voi.box, tissue)));
  const plan = planPerturbations(data, regions, PERTURBATION);
  return withWorkspace(data.threads, async (workspace) => {
    const imaging = await (options.method === "pgtm" ? perturbedOsem : linearImaging)(workspace, reconstruction);
    let runs = 0;
    const respond: typeof imaging.respond = (...change) => {
      options.onProgress?.("Measuring spill-over", runs++ / (plan.length + 1 + NOISE.draws));
      return imaging.respond(...change);
    };
    const meansOf = (image: Float32Array): number[] => regions.map((region) => regionMean(image, region));
    const meansDueTo = async (counts: Float32Array, holdsScatter: boolean): Promise<number[]> => {
      const change = await respond(
        counts.map((count) => PERTURBATION * count),
        holdsScatter ? PERTURBATION : 0,
      );
      return meansOf(change).map((mean) => mean / PERTURBATION);
    };

    const matrix = emptyTransferMatrix(regions);
    for (const perturbation of plan) {
      fillColumns(matrix, layout, regions, perturbation, await respond(await perturbationCounts(data, perturbation)));
    }
    const solve = gtmSolver(matrix);
    // OSEM's image scales with the counts and the scatter together, so it is the sum of its responses to their parts.
    const spilledIn = await meansDueTo(await countsFromOutside(data, locals), true);
    const draws: number[][] = [];
    for (const draw of range(NOISE.draws)) draws.push(await meansDueTo(await countingNoise(data, draw + 1), false));
    const { concentrations, covariance } = solve(
      meansOf(imaging.image).map((mean, region) => mean - spilledIn[region]),
      regions.map((_, a) => regions.map((_, b) => sum(draws, (draw) => draw[a] * draw[b]) / NOISE.draws)),
    );
    const variances = (covariance as number[][]).map((row, region) => row[region]);
    let next = 0;
    return locals.map(({ voi, tissues }, order) => {
      const { shiftMm, shiftErrorMm, dispersion } = aligned[order];
      const fitted = tissues.map((tissue) => {
        const region = next++;
        // Rescaled counts scatter more than Poisson draws from them do.
        const standardError = Math.sqrt(variances[region] * Math.max(1, dispersion));
        return { ...tissue, concentration: concentrations[region], standardError };
      });
      return { voi, tissues: fitted, shiftMm, shiftErrorMm, quantile975: NOISE.quantile975 };
    });
  });
}
