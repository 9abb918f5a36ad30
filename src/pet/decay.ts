import { scaleInPlace } from "../core/arrays.ts";
import { BLOOD_ACTIVITIES, BLOOD_QUANTITIES, type BloodSamples } from "../core/blood.ts";
import { mapCurve } from "../core/curve.ts";
import { type DynamicScan, frameEndSeconds } from "../core/dynamic-scan.ts";
import { InputError } from "../core/errors.ts";
import { decayFactor, halfLifeSeconds, meanDecayFactor } from "../core/radionuclides.ts";

function requireHalfLife(radionuclide: string | undefined): number {
  if (radionuclide) return halfLifeSeconds(radionuclide);
  throw new InputError("Decay must be corrected, but the scan does not name its radionuclide. Give --radionuclide.");
}

/** The scan with its frames corrected for decay to the injection. */
export function scanAtInjection(scan: DynamicScan, radionuclide: string | undefined): DynamicScan {
  if (scan.isDecayCorrected && scan.decayReferenceSeconds === 0) return scan;
  const halfLife = requireHalfLife(radionuclide);
  const factors = frameEndSeconds(scan).map((end, frame) =>
    scan.isDecayCorrected
      ? decayFactor(halfLife, scan.decayReferenceSeconds)
      : meanDecayFactor(halfLife, scan.frameStartSeconds[frame], end),
  );
  return {
    ...scan,
    isDecayCorrected: true,
    decayReferenceSeconds: 0,
    async *frames(hints) {
      let frame = 0;
      for await (const values of scan.frames(hints)) yield scaleInPlace(values, 1 / factors[frame++]);
    },
  };
}

/** Samples that are timed from, and perhaps corrected to, `timeZeroSeconds`: timed from and corrected to the injection. */
export function bloodAtInjection(
  blood: BloodSamples,
  timeZeroSeconds: number,
  { isBloodDecayCorrected, radionuclide }: { isBloodDecayCorrected: boolean; radionuclide?: string },
): BloodSamples {
  if (isBloodDecayCorrected && timeZeroSeconds === 0) return blood;
  const halfLife = requireHalfLife(radionuclide);
  const result = { ...blood };
  for (const quantity of BLOOD_QUANTITIES) {
    const curve = blood[quantity];
    if (!curve) continue;
    const shifted = { ...curve, timesSeconds: curve.timesSeconds.map((seconds) => seconds + timeZeroSeconds) };
    result[quantity] = BLOOD_ACTIVITIES.includes(quantity)
      ? mapCurve(
          shifted,
          (value, seconds) => value / decayFactor(halfLife, isBloodDecayCorrected ? timeZeroSeconds : seconds),
        )
      : shifted;
  }
  return result;
}
