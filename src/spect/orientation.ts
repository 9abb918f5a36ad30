// A flipped study reconstructs to a plausible image with wrong numbers. Only the attenuation map can expose it.
import { minIndex } from "d3-array";
import { InputError } from "../core/errors.ts";
import type { Vec3 } from "../core/grid.ts";
import { type Acquisition, prepareAcquisition } from "./acquisition.ts";
import {
  differsBeyondNoise,
  FINE_PIXEL_MM,
  fitsClearlyBetter,
  flipAbout,
  type MapMove,
  type Misfit,
  misfitMeter,
  shiftBy,
} from "./consistency.ts";
import type { ReconstructOptions, SpectStudy } from "./study.ts";

const PIXEL_MM = 12;
const AS_GIVEN: Vec3 = [1, 1, 1];
const FLIPS: { signs: Vec3; name: string }[] = [
  { signs: [-1, -1, 1], name: "turned by 180°" },
  { signs: [-1, 1, 1], name: "mirrored left to right" },
  { signs: [1, -1, 1], name: "mirrored front to back" },
  { signs: [1, 1, -1], name: "mirrored head to foot" },
];

/** A misread header can also do what no flip of the map undoes. */
const MISREAD_ANGLES: { name: string; angleDeg(asReadDeg: number, firstDeg: number): number }[] = [
  { name: "with the rotation reversed", angleDeg: (angle, first) => 2 * first - angle },
  { name: "with angles counted the other way", angleDeg: (angle) => -angle },
  ...[90, 270].map((turn) => ({ name: "turned by 90°", angleDeg: (angle: number) => angle + turn })),
];
/** A wrong table height moves the axis along y. */
const MISREAD_HEIGHTS_MM = [-2 * PIXEL_MM, 2 * PIXEL_MM];

interface Trial {
  name: string;
  misfit(pixelMm: number): Promise<Misfit>;
}

interface Verdict {
  /** The placement that the projections clearly prefer. */
  better?: string;
  /** Whether they clearly prefer the map turned by 180°, or clearly as it is. */
  isTurned: boolean;
  isTurnRuledOut: boolean;
}

/** As given first, then turned by 180°. */
function trialsFor(acquisition: Acquisition, threads?: number): Trial[] {
  const { geometry, scan } = acquisition;
  const asGiven = new Map<number, ReturnType<typeof misfitMeter>>();
  const moved = (name: string, move: MapMove): Trial => ({
    name,
    misfit(pixelMm) {
      const meter = asGiven.get(pixelMm) ?? misfitMeter(acquisition, pixelMm, threads);
      asGiven.set(pixelMm, meter);
      return meter(move);
    },
  });
  const misreadings = scan.isGeometryUnchecked ? MISREAD_ANGLES : MISREAD_ANGLES.slice(0, scan.angleZero ? 1 : 0);
  return [
    ...[{ name: "as given", signs: AS_GIVEN }, ...FLIPS].map(({ name, signs }) =>
      moved(name, flipAbout(geometry, signs)),
    ),
    ...(scan.isGeometryUnchecked ? MISREAD_HEIGHTS_MM : []).map((mm) =>
      moved("at another table height", shiftBy([0, mm, 0])),
    ),
    ...misreadings.map(({ name, angleDeg }): Trial => {
      const anglesDeg = geometry.anglesDeg.map((angle) => angleDeg(angle, geometry.anglesDeg[0]));
      const reread = { ...acquisition, geometry: { ...geometry, anglesDeg } };
      return { name, misfit: (pixelMm) => misfitMeter(reread, pixelMm, threads)(flipAbout(geometry, AS_GIVEN)) };
    }),
  ];
}

async function compareFlips(acquisition: Acquisition, threads?: number): Promise<Verdict> {
  if (!acquisition.anatomy) return { isTurned: false, isTurnRuledOut: false };
  const trials = trialsFor(acquisition, threads);
  const misfits: Misfit[] = [];
  for (const trial of trials) misfits.push(await trial.misfit(PIXEL_MM));
  const [asGiven, turned] = misfits;
  const lowest = minIndex(misfits, ({ chiSquare }) => chiSquare);
  // In a symmetric body the turn and a mirror fit alike, and only the turn can be put right.
  const isTurned = fitsClearlyBetter(turned, asGiven) && !fitsClearlyBetter(misfits[lowest], turned);
  // The coarse pixels' own error can hide a real difference, so a close call is tried again on fine ones.
  const isBetter =
    fitsClearlyBetter(misfits[lowest], asGiven) ||
    (differsBeyondNoise(misfits[lowest], asGiven) &&
      fitsClearlyBetter(await trials[lowest].misfit(FINE_PIXEL_MM), await trials[0].misfit(FINE_PIXEL_MM)));
  return {
    better: isTurned ? trials[1].name : isBetter ? trials[lowest].name : undefined,
    isTurned,
    isTurnRuledOut: fitsClearlyBetter(asGiven, turned),
  };
}

/** The study checked against its attenuation map, with Interfile's angle 0 settled by the data where nobody stated it. */
export async function orientedAcquisition(study: SpectStudy, options: ReconstructOptions): Promise<Acquisition> {
  const acquisition = await prepareAcquisition(study, options);
  const { scan, camera, warnings } = acquisition;
  const { better, isTurned, isTurnRuledOut } = await compareFlips(acquisition, options.threads);
  const isOpen = scan.angleZero && !camera.angleZero;
  if (isOpen && isTurned) {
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
  if (better) {
    const suspect = scan.angleZero && isTurned ? "the camera's angleZero" : "the angles and the CT's orientation";
    warnings.push(
      `The projections disagree with the attenuation map: they fit it better ${better}. Do not use these results ` +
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
