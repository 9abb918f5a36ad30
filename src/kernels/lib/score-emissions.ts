import { at, floatAt } from "./arrays";
import { Source } from "./body";
import { DepthMap, depthsAt } from "./depth-map";
import { planeLength } from "./planes";
import { middleBin, middleRow, rotated, Scorer } from "./scorer";
import { addScaled, expOfNegative, sumLanes } from "./vector-math";

/** Quadratic spline weights for three neighbours. Their variance is 1/4 wherever the point lies. */
function splineWeights(offset: f32): v128 {
  return f32x4(0.5 * (1 - offset) * (1 - offset), 0.5 + offset * (1 - offset), 0.5 * offset * offset, 0);
}

function addSpline(corner: usize, width: i32, binWeights: v128, rowWeights: v128): void {
  addScaled(corner, binWeights, f32x4.shuffle(rowWeights, rowWeights, 0, 0, 0, 0));
  addScaled(at(corner, width), binWeights, f32x4.shuffle(rowWeights, rowWeights, 1, 1, 1, 1));
  addScaled(at(corner, 2 * width), binWeights, f32x4.shuffle(rowWeights, rowWeights, 2, 2, 2, 2));
}

/**
 * Unscattered photons in the core need no sampling: every voxel is projected. `lines` holds, for each four lines,
 * vectors of their soft-tissue exponents, their bone exponents and their counts per decay in each window.
 */
export function scoreEmissions(
  scorer: Scorer,
  map: DepthMap,
  source: Source,
  lines: usize,
  lineGroups: i32,
  stacks: usize,
): void {
  const planes = scorer.planes;
  const length = planeLength(planes);
  for (let voxel = source.voxels, end = at(voxel, 4 * source.count); voxel < end; voxel += 16) {
    const across = floatAt(voxel, 1) * map.sine - floatAt(voxel, 0) * map.cosine;
    const towards = floatAt(voxel, 0) * map.sine + floatAt(voxel, 1) * map.cosine;
    const bin = across * planes.binsPerMm + middleBin(planes);
    const row = middleRow(planes) - floatAt(voxel, 2) * planes.rowsPerMm;
    if (!(bin >= 1 && row >= 1 && bin < <f32>(planes.width - 2) && row < <f32>(planes.height - 1))) continue;
    const distance = (map.radiusMm - towards) * planes.planesPerMm;
    const plane = distance < 0 ? 0 : min(<i32>distance, planes.count - 2);
    const farShare: f32 = distance < 0 ? 0 : distance - <f32>plane;
    const corner = at(stacks, <i32>bin - 1 + planes.width * (<i32>row - 1) + plane * length);
    const binWeights = splineWeights(bin - floor(bin));
    const rowWeights = splineWeights(row - floor(row));
    const depths = depthsAt(map, scorer.body, across, towards, floatAt(voxel, 2));
    for (let window = 0; window < scorer.windowCount; window++) {
      let sum = f32x4.splat(0);
      for (let group = 0; group < lineGroups; group++) {
        const line = at(lines, 4 * group * (2 + scorer.windowCount));
        const exponent = rotated(
          v128.load(line),
          v128.load(line, 16),
          f32x4.extract_lane(depths, 0),
          f32x4.extract_lane(depths, 1),
        );
        sum = f32x4.add(sum, f32x4.mul(inline.always(expOfNegative(exponent)), v128.load(at(line, 4 * window), 32)));
      }
      const counts = floatAt(voxel, 3) * sumLanes(sum);
      const near = at(corner, window * planes.count * length);
      addSpline(near, planes.width, f32x4.mul(binWeights, f32x4.splat(counts * (1 - farShare))), rowWeights);
      addSpline(at(near, length), planes.width, f32x4.mul(binWeights, f32x4.splat(counts * farShare)), rowWeights);
    }
  }
}
