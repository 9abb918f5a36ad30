import { InputError } from "../../core/errors.ts";
import { becquerelsPerMlPer } from "../../core/units.ts";
import type { Attributes } from "./attributes.ts";
import type { Slice } from "./slices.ts";
import { weightKg } from "./tracer.ts";

type BodyMass = (kg: number, cm: number) => [male: number, female: number];

/** In kg, by SUVType, as DICOM PS3.16 defines them (context group 85). */
const BODY_MASSES: Record<string, BodyMass> = {
  LBM: (kg, cm) => [1.1 * kg - 120 * (kg / cm) ** 2, 1.07 * kg - 148 * (kg / cm) ** 2],
  LBMJAMES128: (kg, cm) => [1.1 * kg - 128 * (kg / cm) ** 2, 1.07 * kg - 148 * (kg / cm) ** 2],
  LBMJANMA: (kg, cm) => [(9270 * kg) / (6680 + (216e4 * kg) / cm ** 2), (9270 * kg) / (8780 + (244e4 * kg) / cm ** 2)],
  IBW: (_, cm) => [48 + 1.06 * (cm - 152), 45.5 + 0.91 * (cm - 152)],
};

/** What the dose was divided by: grams, or cm² of body surface (Du Bois). NaN where the header lacks what it takes. */
function suvNormaliser(header: Attributes, type: string): number {
  const [kg, size] = [weightKg(header) ?? Number.NaN, header.number("PatientSize") || Number.NaN];
  const cm = size < 3 ? 100 * size : size;
  if (type === "BW") return 1000 * kg;
  if (type === "BSA") return 71.84 * kg ** 0.425 * cm ** 0.725;
  const [male, female] = Object.hasOwn(BODY_MASSES, type) ? BODY_MASSES[type](kg, cm) : [Number.NaN, Number.NaN];
  const sex = header.text("PatientSex");
  return 1000 * (sex === "M" ? male : sex === "F" ? female : (male + female) / 2);
}

/** Bq/mL in one unit of a slice's scaled values. `doseBq` is what was left at the time that they are corrected to. */
export function becquerelsPerMlIn(header: Attributes, slice: Slice, doseBq: number): number {
  const unit = slice.unit ?? header.text("Units") ?? "no stated unit";
  const fromSuv = (type: string): number => {
    const factor = doseBq / suvNormaliser(header, type);
    if (factor > 0) return factor;
    throw new InputError(
      `${header.fileName} is in SUV (${type}), but lacks the dose, times or body size to undo that. Export it in Bq/mL.`,
    );
  };
  if (unit === "GML") return fromSuv(header.text("SUVType") ?? "BW");
  if (unit === "CM2ML") return fromSuv("BSA");
  const codedType = /\{SUV(.+)\}$/.exec(unit)?.[1];
  if (codedType) return fromSuv(codedType.toUpperCase().replace(/\W/g, ""));
  const { philipsActivityScale, philipsSuvScale } = slice;
  if (unit === "CNTS" && philipsActivityScale) return philipsActivityScale;
  if (unit === "CNTS" && philipsSuvScale) return philipsSuvScale * fromSuv("BW");
  const factor = becquerelsPerMlPer(unit);
  if (factor) return factor;
  throw new InputError(
    `${header.fileName} is in ${unit}, which is not a calibrated concentration. Export it in Bq/mL.`,
  );
}
