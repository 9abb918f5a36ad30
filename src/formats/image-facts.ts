import type { DynamicScan } from "../core/dynamic-scan.ts";
import type { Volume, VoxelArray } from "../core/grid.ts";

/** What a file says about its values. Whatever it does not state is absent, and none of it names the patient. */
export interface ImageFacts {
  /** DICOM's code: "CT", "NM" or "PT". */
  modality?: string;
  /** Such as "HU", "Bq/mL", "kBq/mL" or "counts". */
  unit?: string;
  radionuclide?: string;
  /** The moment that activity refers to, in the scanner's local time, as YYYY-MM-DDThh:mm:ss. */
  referenceTime?: string;
  injectionTime?: string;
  injectedMBq?: number;
  weightKg?: number;
  kVp?: number;
  frameOfReferenceUid?: string;
}

export type PatientImage = Volume<VoxelArray> & ImageFacts & { warnings?: string[] };
export type PetScan = DynamicScan & ImageFacts;

export const FACT_TYPES: Record<keyof ImageFacts, "string" | "number"> = {
  modality: "string",
  unit: "string",
  radionuclide: "string",
  referenceTime: "string",
  injectionTime: "string",
  injectedMBq: "number",
  weightKg: "number",
  kVp: "number",
  frameOfReferenceUid: "string",
};

/** The facts among `fields`, and nothing else. */
export function factsOf(fields: object): ImageFacts {
  const types = new Map<string, string>(Object.entries(FACT_TYPES));
  return Object.fromEntries(Object.entries(fields).filter(([name, value]) => typeof value === types.get(name)));
}
