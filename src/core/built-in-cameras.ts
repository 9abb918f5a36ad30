import type { Camera } from "./camera.ts";

const SYMBIA = "Siemens Symbia";
const DISCOVERY = "GE Infinia and Discovery 670";

/** The camera, then hole length, hole diameter and septal thickness in mm, then the record in SIMIND's database. */
const COLLIMATORS: Record<string, [string, number, number, number, string]> = {
  "siemens-lehr": [`${SYMBIA}, low energy high resolution`, 24.05, 1.11, 0.16, "SY-LEHR"],
  "siemens-leap": [`${SYMBIA}, low energy all purpose`, 24.05, 1.45, 0.2, "SY-LEAP"],
  "siemens-leuhr": ["Siemens e.cam, low energy ultra-high resolution", 35.8, 1.16, 0.13, "SE-LEUR"],
  "siemens-melp": [`${SYMBIA}, medium energy`, 40.64, 2.94, 1.14, "SY-ME"],
  "siemens-he": [`${SYMBIA}, high energy`, 59.7, 4, 2, "SY-HE"],
  "ge-lehr": [`${DISCOVERY}, low energy high resolution`, 35, 1.5, 0.2, "GI-LEHR"],
  "ge-lehrs": ["GE 870 DR, low energy high resolution and sensitivity", 32, 1.43, 0.13, "G8-LHRS"],
  "ge-legp": ["GE Infinia, low energy general purpose", 35, 1.9, 0.2, "GI-LEGP"],
  "ge-elegp": ["GE Infinia and 870 DR, extended low energy general purpose", 40, 2.5, 0.4, "GI-ELEG"],
  "ge-megp": [`${DISCOVERY}, medium energy general purpose`, 58, 3, 1.05, "GI-MEGP"],
  "ge-hegp": [`${DISCOVERY}, high energy general purpose`, 66, 4, 1.8, "GI-HEGP"],
};

/** Nominal, for a 3/8 inch crystal. */
const INTRINSIC_FWHM_MM = 3.8;

/** By name. None has a photopeak, because a collimator serves several, or a sensitivity, which each site must measure. */
export const BUILT_IN_CAMERAS: ReadonlyMap<string, Camera> = new Map(
  Object.entries(COLLIMATORS).map(([key, [name, holeLengthMm, holeDiameterMm, septalThicknessMm, record]]) => [
    key,
    {
      name,
      source: `SIMIND collimator database, ${record}`,
      collimator: { holeLengthMm, holeDiameterMm, septalThicknessMm },
      intrinsicFwhmMm: INTRINSIC_FWHM_MM,
    },
  ]),
);

/** Letter case and the separator do not matter: "GE MEGP" is "ge-megp". */
export function builtInCamera(name: string): Camera | undefined {
  return structuredClone(BUILT_IN_CAMERAS.get(name.toLowerCase().replace(/[\s_]+/g, "-")));
}
