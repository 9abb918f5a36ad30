import { range } from "d3-array";
import type { SharedInts, Workspace } from "../../compute/workspace.ts";
import { attenuationPerCm, interpolateLogLog, partialsPerCm } from "../../core/attenuation-coefficients.ts";
import { MATERIAL_DATA, type MaterialData, type MaterialName, TRANSFERS_KEV } from "../../core/cross-section-data.ts";

// The order of materials and the table sizes are those of src/kernels/lib/photon.ts.
const TISSUES: MaterialName[] = ["air", "lung", "softTissue", "bone"];
const MATERIALS: MaterialName[] = [...TISSUES, "lead", "sodiumIodide", "glass"];
export const STEPS_PER_KEV: number = 2;
export const ENERGY_STEPS: number = 1601;
export const LOWEST_KEV: number = 20;
const TRANSFER_STEPS = 512;
const STEPS_PER_ROOT_KEV = 18;
const ELECTRON_KEV = 510.999;
const COEFFICIENT_FIELDS = 6;
const OPAQUE_PER_MM = 1e6;

export const energyStep = (keV: number): number => Math.round(keV * STEPS_PER_KEV);

export const totalPerMm = (material: MaterialName, keV: number): number => attenuationPerCm(material, keV) / 10;

const transferKeV = (step: number): number => (step / STEPS_PER_ROOT_KEV) ** 2;

/** `FormFactors` records. S and F² are constant within a step, for sampling and for forced detection alike. */
function formFactorTable({ incoherentFunction, formFactorSquared }: MaterialData): Float32Array {
  const table = new Float32Array(3 * TRANSFER_STEPS);
  let cumulative = 0;
  for (let step = 0; step < TRANSFER_STEPS; step++) {
    const middleKeV = transferKeV(step + 0.5);
    const squared = interpolateLogLog(TRANSFERS_KEV, formFactorSquared, middleKeV);
    const incoherent =
      interpolateLogLog(TRANSFERS_KEV, incoherentFunction, middleKeV) / Math.max(...incoherentFunction);
    table.set([Math.min(1, incoherent), squared, cumulative], 3 * step);
    cumulative += squared * (transferKeV(step + 1) ** 2 - transferKeV(step) ** 2);
  }
  return table;
}

/** The means over all directions of Klein-Nishina times S, and of (1 + cos²θ) times F². */
function meanAngularWeights(forms: Float32Array, keV: number): [number, number] {
  let [compton, coherent] = [0, 0];
  for (let step = 0, low = 0; low < 1; step++) {
    const high = Math.min(1, (transferKeV(step + 1) / keV) ** 2);
    const half = (low + high) / 2;
    const sineSquared = 4 * half * (1 - half);
    const kept = 1 / (1 + (2 * keV * half) / ELECTRON_KEV);
    compton += (high - low) * forms[3 * step] * kept * (kept * (kept - sineSquared) + 1);
    coherent += (high - low) * forms[3 * step + 1] * (2 - sineSquared);
    low = high;
  }
  return [compton, coherent];
}

export interface PhysicsOptions {
  photopeakKeV: number;
  highestKeV: number;
  cutoffKeV: number;
  hasOpaqueSepta: boolean;
}

/** `Coefficients` records, by energy step. */
function coefficientTable(material: MaterialName, forms: Float32Array, options: PhysicsOptions): Float32Array {
  const data = MATERIAL_DATA[material];
  const table = new Float32Array(COEFFICIENT_FIELDS * ENERGY_STEPS);
  const unit = TISSUES.includes(material) ? totalPerMm(material, energyStep(options.photopeakKeV) / STEPS_PER_KEV) : 1;
  for (const step of range(energyStep(LOWEST_KEV), energyStep(options.highestKeV) + 1)) {
    const keV = step / STEPS_PER_KEV;
    const [photoelectric, compton, coherent] = partialsPerCm(material, keV).map((perCm) => perCm / 10);
    const total = photoelectric + compton + coherent;
    const xRays = data.kXRays && keV > data.kXRays.edgeKeV ? data.kXRays.perAbsorption * photoelectric : 0;
    const [comptonMean, coherentMean] = meanAngularWeights(forms, keV);
    const shares = [compton, coherent, xRays, compton / comptonMean, coherent / coherentMean].map(
      (part) => part / total,
    );
    const isOpaque = material === "lead" && options.hasOpaqueSepta;
    table.set(isOpaque ? [OPAQUE_PER_MM] : [total / unit, ...shares], COEFFICIENT_FIELDS * step);
  }
  return table;
}

/** A `Physics` record. */
export function createPhysics(workspace: Workspace, options: PhysicsOptions): SharedInts {
  const coefficients = workspace.floats(MATERIALS.length * COEFFICIENT_FIELDS * ENERGY_STEPS);
  const formFactors = workspace.floats(MATERIALS.length * 3 * TRANSFER_STEPS);
  const xRays = workspace.floats(MATERIALS.length * 3);
  for (const [index, material] of MATERIALS.entries()) {
    const forms = formFactorTable(MATERIAL_DATA[material]);
    formFactors.set(forms, index * forms.length);
    coefficients.set(coefficientTable(material, forms, options), index * COEFFICIENT_FIELDS * ENERGY_STEPS);
    const { kXRays } = MATERIAL_DATA[material];
    if (kXRays) xRays.set([kXRays.alphaKeV, kXRays.betaKeV, kXRays.alphaShare], 3 * index);
  }
  return workspace.records("Physics", { coefficients, formFactors, xRays, cutoffKeV: options.cutoffKeV });
}
