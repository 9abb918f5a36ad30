import { pairs, range } from "d3-array";
import { randomUniform } from "d3-random";
import { type Affine, distanceMm, transformPoint, type Vec3, vec3 } from "../../core/grid.ts";
import type { Random } from "../../core/random.ts";

export interface Vessel {
  kind: "carotid" | "artery" | "vein";
  diameterMm: number;
  centrelineMm: Vec3[];
}

// Control points in MNI space: mm from the midline, forwards and upwards.
const path = (text: string): Vec3[] => text.split(";").map((point) => vec3((axis) => Number(point.split(",")[axis])));

const CAROTID_NECK = path("27,-10,-135; 27,-14,-105; 26,-16,-85; 28,-18,-68");
const CAROTID_PETROUS = path("29,-19,-57; 26,-16,-50; 20,-10,-48; 14,-5,-44");
const CAROTID_SIPHON = path("13,-4,-35; 13,0,-30; 14,7,-31; 13,12,-27; 12,9,-21; 14,3,-17");
const VERTEBRAL = path("24,-34,-135; 24,-36,-100; 27,-42,-86; 14,-46,-76; 11,-35,-66; 5,-24,-55");
const BASILAR = path("0,-18,-49; 0,-11,-38; 0,-10,-27; 0,-12,-18");
const SAGITTAL_SINUS = path(
  "0,69,20; 0,58,44; 0,33,65; 0,0,77; 0,-35,81; 0,-65,70; 0,-88,46; 0,-101,16; 0,-103,-6; 0,-97,-23",
);
const STRAIGHT_SINUS = path("0,-48,8; 0,-64,-1; 0,-82,-13");
const TRANSVERSE_SINUS = path("21,-96,-26; 43,-84,-28; 57,-63,-31; 59,-46,-36; 53,-41,-49; 43,-37,-57");
const JUGULAR = path("35,-31,-56; 37,-28,-70; 39,-25,-95; 41,-20,-135");

const PIECE_MM = 1.5;
/** Each control point moves by up to this much along each axis. */
const WANDER_MM = { neck: 3, skull: 1.5 };

/** A Catmull-Rom spline through the points, in short straight pieces. */
function spline(points: Vec3[]): Vec3[] {
  const pieces = pairs(points).flatMap(([from, to], index) => {
    const [before, after] = [points[index - 1] ?? from, points[index + 2] ?? to];
    const count = Math.ceil(distanceMm(from, to) / PIECE_MM);
    return range(count).map((piece) => {
      const t = piece / count;
      return vec3((axis) => {
        const [a, b, c, d] = [before[axis], from[axis], to[axis], after[axis]];
        return b + (t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))) / 2;
      });
    });
  });
  return [...pieces, points[points.length - 1]];
}

/** One subject's vessels in patient coordinates. Where they overlap, the earlier one holds the blood. */
export function headVessels(carotidDiameterMm: number, atlasToPatient: Affine, random: Random): Vessel[] {
  const uniform = (lowest: number, highest: number): number => randomUniform.source(random)(lowest, highest)();
  const vary = (points: Vec3[], side: number, wanderMm: number, outwardsMm: number = 0): Vec3[] =>
    points.map(([x, y, z]) => {
      const point = [side * (x + outwardsMm), -y, z];
      return transformPoint(
        atlasToPatient,
        vec3((axis) => point[axis] + uniform(-wanderMm, wanderMm)),
      );
    });
  const vessel = (kind: Vessel["kind"], diameterMm: number, ...parts: Vec3[][]): Vessel => ({
    kind,
    diameterMm,
    centrelineMm: spline(parts.flat()),
  });
  const { neck, skull } = WANDER_MM;
  const basilar = vary(BASILAR, 1, skull);
  const sagittal = vary(SAGITTAL_SINUS, 1, skull);
  const confluence = sagittal.slice(-1);
  // A wide carotid pushes the jugular vein aside.
  const roomMm = Math.max(0, carotidDiameterMm - 5) / 2;
  const sides = [1, -1];
  return [
    ...sides.map((side) => {
      const outwardsMm = uniform(-1.5, 1.5);
      const inSkull = vary([...CAROTID_PETROUS, ...CAROTID_SIPHON], side, skull, outwardsMm);
      return vessel("carotid", carotidDiameterMm, vary(CAROTID_NECK, side, neck, outwardsMm), inSkull);
    }),
    vessel("artery", uniform(3, 4), basilar),
    ...sides.map((side) => vessel("artery", uniform(2.2, 3.2), vary(VERTEBRAL, side, skull), basilar.slice(0, 1))),
    vessel("vein", uniform(7, 9), sagittal),
    vessel("vein", uniform(3.5, 4.5), vary(STRAIGHT_SINUS, 1, skull), confluence),
    ...sides.map((side) =>
      vessel(
        "vein",
        uniform(8, 10),
        confluence,
        vary(TRANSVERSE_SINUS, side, skull),
        vary(JUGULAR, side, skull, roomMm),
      ),
    ),
  ];
}
