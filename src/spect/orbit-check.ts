import { transformPoint, type Volume } from "../core/grid.ts";
import type { ProjectionGeometry } from "../core/projections.ts";
import { RADIANS_PER_DEGREE } from "../core/units.ts";
import type { Acquisition } from "./acquisition.ts";

/** Less than this may be a voxel's corner, or a contoured orbit's one stated mean radius. */
const INTRUSION_TO_WARN_MM = 10;

/** For each angle, how far voxels above `threshold` reach from the axis towards the detector. */
export function reachTowardsDetectorMm(
  { anglesDeg, centreMm }: Pick<ProjectionGeometry, "anglesDeg" | "centreMm">,
  volume: Volume,
  threshold: number,
): number[] {
  const [width, depth] = volume.shape;
  const [lowest, highest] = [new Int32Array(depth).fill(width), new Int32Array(depth).fill(-1)];
  for (let line = 0; line < volume.data.length / width; line++) {
    const y = line % depth;
    for (let x = 0; x < lowest[y]; x++) if (volume.data[line * width + x] > threshold) lowest[y] = x;
    for (let x = width - 1; x > highest[y]; x--) if (volume.data[line * width + x] > threshold) highest[y] = x;
  }
  const outline = Array.from(highest).flatMap((high, y) =>
    high < 0 ? [] : [lowest[y], high].map((x) => transformPoint(volume.affine, [x, y, 0])),
  );
  return anglesDeg.map((angle) => {
    const [sine, cosine] = [Math.sin(angle * RADIANS_PER_DEGREE), Math.cos(angle * RADIANS_PER_DEGREE)];
    return Math.max(0, ...outline.map(([x, y]) => (x - centreMm[0]) * sine + (y - centreMm[1]) * cosine));
  });
}

export function warnOfTissueBehindFace({ geometry, mu, waterPerCm, warnings }: Acquisition): void {
  const reaches = reachTowardsDetectorMm(geometry, mu, 0.7 * waterPerCm);
  const intrusionMm = Math.max(...reaches.map((reach, view) => reach - geometry.radiiMm[view]));
  if (intrusionMm > INTRUSION_TO_WARN_MM) {
    warnings.push(
      `Tissue lies up to ${Math.round(intrusionMm)} mm behind the collimator's face. Check the orbit's radii and the CT's position.`,
    );
  }
}
