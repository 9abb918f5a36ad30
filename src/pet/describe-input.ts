// The parts of results.json that describe the input function and the vessels that it came from.
import { mean } from "d3-array";
import { type FrameTimes, frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { type Grid, invertAffine, transformPoint, type Vec3, voxelVolumeMl } from "../core/grid.ts";
import { type BloodModel, parentFractionsAt, plasmaInput } from "./blood-model.ts";
import { lineLengthMm, resampleLine, type Tube } from "./carotids/tube.ts";
import type { CorrectedBlood } from "./correction.ts";
import { maskVoxels } from "./region-curves.ts";
import type { CarotidSide, PetResults } from "./results.ts";

const CENTRE_LINE_STEP_MM = 1;

export function describeInput(corrected: CorrectedBlood, blood: BloodModel, times: FrameTimes): PetResults["input"] {
  const { wholeBlood, wholeBloodErrors, wholeBloodReadings, recovery, spillIn, kiError, curve } = corrected;
  const timesSeconds = frameMiddleSeconds(times);
  const inPlasma = (values: number[]): number[] => plasmaInput({ timesSeconds, values }, blood).values;
  return {
    frameMeans: inPlasma(wholeBlood),
    standardErrors: wholeBloodErrors && inPlasma(wholeBloodErrors),
    wholeBloodFrameMeans: wholeBlood,
    wholeBloodReadings,
    curve: {
      timesSeconds: curve.timesSeconds,
      wholeBlood: curve.values,
      parentPlasma: plasmaInput(curve, blood).values,
      parentFractions: parentFractionsAt(blood, curve.timesSeconds),
    },
    recovery,
    spillIn,
    kiError,
    samples: blood.wholeBlood,
  };
}

/** The part of a tube in the scan and above the bound. Beyond them, the fit lets it run on. */
function partInView(tube: Tube, grid: Grid, lowerBoundMm: number): Tube {
  const toVoxels = invertAffine(grid.affine);
  const isInView = (point: Vec3): boolean =>
    point[2] >= lowerBoundMm &&
    transformPoint(toVoxels, point).every((index, axis) => index >= -0.5 && index <= grid.shape[axis] - 0.5);
  return { ...tube, centreLineMm: resampleLine(tube.centreLineMm, CENTRE_LINE_STEP_MM).filter(isInView) };
}

function describeSides(tubes: Tube[], midlineMm: number): CarotidSide[] {
  const acrossMm = tubes.map(({ centreLineMm }) => mean(centreLineMm, ([x]) => x) ?? 0);
  const divideMm = tubes.length > 1 ? (mean(acrossMm) ?? 0) : midlineMm;
  return tubes
    .map(
      ({ centreLineMm, radiusMm }, index): CarotidSide => ({
        side: acrossMm[index] > divideMm ? "left" : "right",
        diameterMm: 2 * radiusMm,
        lengthMm: lineLengthMm(centreLineMm),
        centreLineMm,
      }),
    )
    .sort((a, b) => a.side.localeCompare(b.side));
}

export function describeCarotids(
  { carotids, carotid, shape }: CorrectedBlood,
  midlineMm: number,
  lowerBoundMm: number = Number.NEGATIVE_INFINITY,
): Pick<PetResults["carotids"], "volumeMl" | "frameMeans" | "sides" | "fittedFwhmMm"> {
  return {
    volumeMl: maskVoxels(carotids).voxels.length * voxelVolumeMl(carotids),
    sides:
      shape?.tubes &&
      describeSides(
        shape.tubes.map((tube) => partInView(tube, carotids, lowerBoundMm)),
        midlineMm,
      ),
    fittedFwhmMm: shape?.fwhmMm,
    frameMeans: carotid,
  };
}
