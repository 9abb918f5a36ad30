// A flipped study reconstructs to a plausible image with wrong numbers. Only the attenuation map can expose it.
import { least } from "d3-array";
import { InputError } from "../core/errors.ts";
import type { Vec3 } from "../core/grid.ts";
import { type Acquisition, prepareAcquisition } from "./acquisition.ts";
import { attenuationMisfits, fitsClearlyBetter, flipAbout, shiftBy } from "./consistency.ts";
import type { ReconstructOptions, SpectStudy } from "./study.ts";

const PIXEL_MM = 12;
const AS_GIVEN: Vec3 = [1, 1, 1];
const FLIPS: { signs: Vec3; name: string }[] = [
  { signs: [-1, -1, 1], name: "turned by 180°" },
  { signs: [-1, 1, 1], name: "mirrored left to right" },
  { signs: [1, -1, 1], name: "mirrored front to back" },
  { signs: [1, 1, -1], name: "mirrored head to foot" },
];
const [TURN] = FLIPS;

/** A misread header can also do what no flip of the map undoes. */
const MISREAD_ANGLES: { name: string; angleDeg(asReadDeg: number, firstDeg: number): number }[] = [
  { name: "with the rotation reversed", angleDeg: (angle, first) => 2 * first - angle },
  { name: "with angles counted the other way", angleDeg: (angle) => -angle },
  ...[90, 270].map((turn) => ({ name: "turned by 90°", angleDeg: (angle: number) => angle + turn })),
];
/** A wrong table height moves the axis along y. */
const MISREAD_HEIGHTS_MM = [-2 * PIXEL_MM, 2 * PIXEL_MM];

interface Verdict {
  /** The placement that the projections clearly prefer. */
  flip?: { name: string };
  /** The projections clearly prefer the map as it is to the map turned by 180°. */
  isTurnRuledOut: boolean;
}

async function compareFlips(acquisition: Acquisition, threads?: number): Promise<Verdict> {
  if (!acquisition.anatomy) return { isTurnRuledOut: false };
  const { geometry, scan } = acquisition;
  const heightsMm = scan.isGeometryUnchecked ? MISREAD_HEIGHTS_MM : [];
  const moves = [
    ...[AS_GIVEN, ...FLIPS.map(({ signs }) => signs)].map((signs) => flipAbout(geometry, signs)),
    ...heightsMm.map((mm) => shiftBy([0, mm, 0])),
  ];
  const trials: { name: string }[] = [...FLIPS, ...heightsMm.map(() => ({ name: "at another table height" }))];
  const [asGiven, ...others] = await attenuationMisfits(acquisition, moves, PIXEL_MM, threads);
  for (const misreading of scan.isGeometryUnchecked ? MISREAD_ANGLES : []) {
    const anglesDeg = geometry.anglesDeg.map((angle) => misreading.angleDeg(angle, geometry.anglesDeg[0]));
    const reread = { ...acquisition, geometry: { ...geometry, anglesDeg } };
    others.push(...(await attenuationMisfits(reread, moves.slice(0, 1), PIXEL_MM, threads)));
    trials.push(misreading);
  }
  const [turned] = others;
  const lowest = least(others, ({ chiSquare }) => chiSquare) ?? turned;
  // In a symmetric body the turn and a mirror fit alike, and only the turn can be put right.
  const best = fitsClearlyBetter(turned, asGiven) && !fitsClearlyBetter(lowest, turned) ? turned : lowest;
  return {
    flip: fitsClearlyBetter(best, asGiven) ? trials[others.indexOf(best)] : undefined,
    isTurnRuledOut: fitsClearlyBetter(asGiven, turned),
  };
}

/** The study checked against its attenuation map, with Interfile's angle 0 settled by the data where nobody stated it. */
export async function orientedAcquisition(study: SpectStudy, options: ReconstructOptions): Promise<Acquisition> {
  const acquisition = await prepareAcquisition(study, options);
  const { scan, camera, warnings } = acquisition;
  const { flip, isTurnRuledOut } = await compareFlips(acquisition, options.threads);
  const isOpen = scan.angleZero && !camera.angleZero;
  if (isOpen && flip === TURN) {
    const angleZero = scan.angleZero === "posterior" ? "anterior" : "posterior";
    const turned = await prepareAcquisition({ ...study, camera: { ...study.camera, angleZero } }, options);
    turned.warnings.push(
      `The header suggests that angle 0 is ${scan.angleZero}, but the projections fit the attenuation map only if it is ` +
        `${angleZero}, which was used. State it as the camera's angleZero.`,
    );
    return turned;
  }
  if (isOpen && scan.isAngleZeroCertain === false && !isTurnRuledOut) {
    throw new InputError(
      "Interfile writers disagree on where angle 0 is, and neither this header nor the attenuation map settles it. " +
        'Give the camera\'s angleZero, or --angle-zero: "posterior" as in STIR and DICOM, or "anterior" as in the standard.',
    );
  }
  if (flip) {
    const suspect = scan.angleZero && flip === TURN ? "the camera's angleZero" : "the angles and the CT's orientation";
    warnings.push(
      `The projections disagree with the attenuation map: they fit it better ${flip.name}. Do not use these results ` +
        `before checking ${suspect}.`,
    );
  } else if (scan.isGeometryUnchecked) {
    warnings.push(
      "This kind of file's geometry was never checked on a real one. " +
        (isTurnRuledOut ? "It agrees with the attenuation map, but look" : "Look") +
        " at the image on the CT before using the numbers.",
    );
  }
  return acquisition;
}
