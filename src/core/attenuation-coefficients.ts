import { bisectRight, sum } from "d3-array";
import { MATERIAL_DATA, type MaterialName } from "./cross-section-data.ts";

export const PHOTOPEAK_RANGE_KEV: [number, number] = [25, 600];

export function interpolateLogLog(knots: number[], values: number[], at: number): number {
  const upper = Math.min(knots.length - 1, Math.max(1, bisectRight(knots, at)));
  const share = Math.log(at / knots[upper - 1]) / Math.log(knots[upper] / knots[upper - 1]);
  return values[upper - 1] * (values[upper] / values[upper - 1]) ** share;
}

/** Photoelectric, Compton and coherent, at the material's own density. */
export function partialsPerCm(material: MaterialName, energyKeV: number): number[] {
  const { energiesKeV, photoelectricPerCm, comptonPerCm, coherentPerCm } = MATERIAL_DATA[material];
  return [photoelectricPerCm, comptonPerCm, coherentPerCm].map((perCm) =>
    interpolateLogLog(energiesKeV, perCm, energyKeV),
  );
}

/** For a narrow beam, so with coherent scatter. Bone is ICRP cortical bone at 1.85 g/mL. */
export function attenuationPerCm(material: MaterialName, energyKeV: number): number {
  return sum(partialsPerCm(material, energyKeV));
}
