import { range } from "d3-array";
import { invertAffine, transformPoint, type Vec3 } from "../../core/grid.ts";
import { GUARD_SLICES } from "../layout.ts";
import { locateInView } from "../response.ts";
import { type FitData, type Template, templateInView } from "./patch-fit.ts";

/** Counts along a line through a lesion, in a strip one FWHM wide, summed over the views with the lesion aligned. */
export interface Profile {
  offsetsMm: number[];
  measured: number[];
  fitted: number[];
  /** The fit with no activity in the lesion. */
  withoutLesion: number[];
}

export interface LesionProfiles {
  transaxial: Profile;
  axial: Profile;
}

interface FittedLesion {
  centreMm: Vec3;
  fwhmMm: number;
  template: Template;
  concentration: number;
}

/** `expected` holds the fitted counts, one patch per view. */
export function lesionProfiles(
  { operator: { layout }, counts }: FitData,
  expected: Float32Array,
  lesion: FittedLesion,
): LesionProfiles {
  const { geometry, columnLength, viewLength } = layout;
  const { firstBins, bins, firstRow, rows } = lesion.template.patches;
  const centreRow = Math.round(transformPoint(invertAffine(layout.grid.affine), lesion.centreMm)[2]) - firstRow;
  const centreBins = firstBins.map(
    (firstBin, view) => Math.round(locateInView(geometry, view, lesion.centreMm).bin) - firstBin,
  );
  const [stripBins, stripRows] = [geometry.binMm, geometry.rowMm].map((pixelMm) =>
    Math.floor(lesion.fwhmMm / 2 / pixelMm),
  );
  const binOffsets = (reach: number): number[] =>
    range(-Math.min(reach, ...centreBins), Math.min(reach, bins - 1 - Math.max(...centreBins)) + 1);
  const rowOffsets = (reach: number): number[] =>
    range(-Math.min(reach, centreRow), Math.min(reach, rows - 1 - centreRow) + 1).filter((offset) => {
      const detectorRow = firstRow + centreRow + offset - GUARD_SLICES;
      return detectorRow >= 0 && detectorRow < geometry.rows;
    });

  const profile = (along: number[], across: number[], isAxial: boolean): Profile => {
    const [measured, fitted, withoutLesion] = range(3).map(() => along.map(() => 0));
    for (const [view, centreBin] of centreBins.entries()) {
      const own = templateInView(lesion.template, view);
      for (let point = 0; point < along.length; point++) {
        for (const side of across) {
          const bin = centreBin + (isAxial ? side : along[point]);
          const row = centreRow + (isAxial ? along[point] : side);
          const model = expected[(view * bins + bin) * rows + row];
          measured[point] += counts[view * viewLength + (firstBins[view] + bin) * columnLength + firstRow + row];
          fitted[point] += model;
          withoutLesion[point] += model - lesion.concentration * own[bin * rows + row];
        }
      }
    }
    return {
      offsetsMm: along.map((offset) => offset * (isAxial ? geometry.rowMm : geometry.binMm)),
      measured,
      fitted,
      withoutLesion,
    };
  };
  return {
    transaxial: profile(binOffsets(bins), rowOffsets(stripRows), false),
    axial: profile(rowOffsets(rows), binOffsets(stripBins), true),
  };
}
