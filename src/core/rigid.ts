import { type Affine, composeAffines, scalingAffine, transformPoint, type Vec3, vec3 } from "./grid.ts";
import { RADIANS_PER_DEGREE } from "./units.ts";

/** Turns about x, then y, then z through the origin, by the right-hand rule in LPS; then a shift. */
export interface RigidMove {
  shiftMm: Vec3;
  rotationDegrees: Vec3;
}

export function rigidAffine({ shiftMm, rotationDegrees }: RigidMove): Affine {
  const [[cx, sx], [cy, sy], [cz, sz]] = rotationDegrees.map((degrees) =>
    [Math.cos, Math.sin].map((part) => part(degrees * RADIANS_PER_DEGREE)),
  );
  return [
    [cy * cz, sx * sy * cz - cx * sz, cx * sy * cz + sx * sz, shiftMm[0]],
    [cy * sz, sx * sy * sz + cx * cz, cx * sy * sz - sx * cz, shiftMm[1]],
    [-sy, sx * cy, cx * cy, shiftMm[2]],
  ];
}

/** The move with its turns about `centreMm`. */
export function rigidAffineAbout({ shiftMm, rotationDegrees }: RigidMove, centreMm: Vec3): Affine {
  const toCentre = scalingAffine(
    [1, 1, 1],
    vec3((axis) => -centreMm[axis]),
  );
  return composeAffines(
    rigidAffine({ shiftMm: vec3((axis) => shiftMm[axis] + centreMm[axis]), rotationDegrees }),
    toCentre,
  );
}

/** The inverse of `rigidAffineAbout`, for turns of less than 90°. */
export function rigidMoveAbout(affine: Affine, centreMm: Vec3): RigidMove {
  const movedMm = transformPoint(affine, centreMm);
  const radians = [
    Math.atan2(affine[2][1], affine[2][2]),
    -Math.asin(affine[2][0]),
    Math.atan2(affine[1][0], affine[0][0]),
  ];
  return {
    shiftMm: vec3((axis) => movedMm[axis] - centreMm[axis]),
    rotationDegrees: vec3((axis) => radians[axis] / RADIANS_PER_DEGREE),
  };
}
