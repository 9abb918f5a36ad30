import { sum } from "d3-array";
import type { Foreground } from "../segmentation/foreground.ts";
import { projectCurves, robustSpread, type VesselCurves } from "./vessel-curves.ts";

export interface BloodMap {
  /** How much of one blood curve each foreground voxel holds. */
  shares: Float32Array;
  /** Their standard deviation in tissue. */
  noise: number;
}

/** Keeps an almost empty first frame from taking all the weight. */
const LEAST_NOISE_SHARE = 0.2;

/**
 * Fits curve − tissue = a·artery + v·vein in every voxel by weighted least squares. A share is fitted alone where the
 * other would be negative, which spares most of the noise that separating two similar curves costs.
 */
export function unmixBlood(
  foreground: Foreground,
  { tissue, artery, vein }: VesselCurves,
): { arterial: BloodMap; venous: BloodMap } {
  const floor = LEAST_NOISE_SHARE * Math.max(...tissue);
  const weights = tissue.map((level, frame) => foreground.frameDurationSeconds[frame] / Math.max(level, floor));
  const dot = (a: number[], b: number[]): number => sum(weights, (weight, frame) => weight * a[frame] * b[frame]);
  const excess = (curve: number[]): number[] => curve.map((value, frame) => value - tissue[frame]);
  const fittedAlone = (curve: number[] | undefined): Float32Array => {
    if (!curve) return new Float32Array(foreground.voxels.length);
    const pure = excess(curve);
    const filter = pure.map((value, frame) => (weights[frame] * value) / dot(pure, pure));
    const offset = dot(tissue, pure) / dot(pure, pure);
    return projectCurves(foreground, filter, offset);
  };
  const [arterial, venous] = [fittedAlone(artery), fittedAlone(vein)];
  const maps = {
    arterial: { shares: arterial, noise: robustSpread(arterial).deviation },
    venous: { shares: venous, noise: robustSpread(venous).deviation },
  };
  if (!artery || !vein) return maps;
  const [a, v] = [excess(artery), excess(vein)];
  const [veinAsArtery, arteryAsVein] = [dot(a, v) / dot(a, a), dot(a, v) / dot(v, v)];
  const determinant = 1 - veinAsArtery * arteryAsVein;
  for (let place = 0; place < arterial.length; place++) {
    const jointArterial = (arterial[place] - veinAsArtery * venous[place]) / determinant;
    const jointVenous = (venous[place] - arteryAsVein * arterial[place]) / determinant;
    arterial[place] = Math.min(arterial[place], Math.max(jointArterial, 0));
    venous[place] = Math.min(venous[place], Math.max(jointVenous, 0));
  }
  return maps;
}
