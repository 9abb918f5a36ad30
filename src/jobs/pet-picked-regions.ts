// The PET paper's own way to the carotids: the user sets LMA's number of regions, and picks among them.
import type { DynamicScan } from "../core/dynamic-scan.ts";
import type { Vec3, Volume } from "../core/grid.ts";
import { valueAt } from "../core/value-at.ts";
import { readBolus } from "../pet/bolus.ts";
import type { Mask } from "../pet/carotids/find-vessels.ts";
import { cropToHead } from "../pet/carotids/head.ts";
import { calmEndSlices } from "../pet/carotids/noise.ts";
import { FrameSource } from "../pet/frame-source.ts";
import { extractForeground } from "../pet/segmentation/foreground.ts";
import { type LmaSegmentation, segmentLma } from "../pet/segmentation/lma.ts";
import { fwhmAlongGrid, resolveSettings } from "../pet/settings.ts";
import type { PetFlags } from "./pet-quantify.ts";

export async function segmentFirstPass(
  scan: DynamicScan,
  { fwhm, tracer, threads }: PetFlags,
): Promise<LmaSegmentation> {
  const fwhmMm = fwhmAlongGrid(scan, resolveSettings(scan, { fwhmMm: fwhm, tracer }).fwhmMm);
  const source = new FrameSource(scan, 0);
  const head = cropToHead(await readBolus(source).finally(() => source.close()));
  calmEndSlices(head);
  return segmentLma(await extractForeground(head, { fwhmMm, threads }));
}

/** The regions that hold the points. */
export function pickedMask(regions: Volume<Int32Array>, pointsMm: Vec3[]): Mask {
  const picked = new Set(pointsMm.map((pointMm) => valueAt(regions, pointMm)).filter((label) => label > 0));
  return { ...regions, data: Uint8Array.from(regions.data, (label) => Number(picked.has(label))) };
}
