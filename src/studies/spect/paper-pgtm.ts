// pGTM as the paper ran it (section 2.6): some tumours, and all the rest of the phantom as one background.
import { gtmSolver, type TransferMatrix } from "../../core/gtm.ts";
import { regionMean } from "../../core/region-mean.ts";
import { torsoBody } from "../../phantoms/torso.ts";
import { plus } from "../../spect/gtm/imaging.ts";
import { createRegion, type Region } from "../../spect/gtm/regions.ts";
import { emptyTransferMatrix, fillColumns, perturbationCounts, planPerturbations } from "../../spect/gtm/transfer.ts";
import type { Outlines } from "../../spect/outlines.ts";
import type { Response } from "../../spect/response.ts";
import type { FitData } from "../../spect/voi/patch-fit.ts";
import { placeVoi } from "../../spect/voi/placement.ts";
import type { StoppedOsem } from "./stopped-osem.ts";

const PAPER_PERTURBATION = 0.1;

/** The tumours, and last the background. */
export function paperRegions({ operator: { layout }, acquisition }: FitData, outlines: Outlines): Region[] {
  const tumours = outlines.lesions.map((lesion) => {
    const { box, labelFractions } = placeVoi([lesion], outlines, layout, acquisition.response as Response);
    return createRegion(layout, box, {
      name: lesion.name,
      fractions: labelFractions.get(lesion.label) as Float32Array,
    });
  });
  let rest: Float32Array = torsoBody(layout.grid).data;
  for (const fractions of outlines.fractions(layout.grid).values()) rest = plus(rest, fractions, -1);
  const whole = { start: [0, 0, 0], shape: layout.grid.shape } as const;
  return [...tumours, createRegion(layout, whole, { name: "background", fractions: rest })];
}

/** The matrix at each of `stops`. Each region is raised by `share` of its mean in `data`. */
export async function paperMatrices(
  osem: StoppedOsem,
  data: FitData,
  regions: Region[],
  stops: number[],
  share: number = PAPER_PERTURBATION,
): Promise<TransferMatrix[]> {
  const matrices = stops.map(() => emptyTransferMatrix(regions));
  for (const perturbation of planPerturbations(data, regions, share)) {
    const perturbed = await osem.reconstruct(plus(data.counts, await perturbationCounts(data, perturbation)), stops);
    for (const [order, stop] of stops.entries()) {
      const change = plus(perturbed.get(stop) as Float32Array, osem.images.get(stop) as Float32Array, -1);
      fillColumns(matrices[order], data.operator.layout, regions, perturbation, change);
    }
  }
  return matrices;
}

export function correctTumours(matrix: TransferMatrix, regions: Region[], image: Float32Array): number[] {
  return gtmSolver(matrix)(regions.map((region) => regionMean(image, region))).concentrations.slice(0, -1);
}
