import { canonicalRadionuclide } from "../../core/radionuclides.ts";
import { SECONDS_PER_DAY, SECONDS_PER_HOUR } from "../../core/units.ts";
import { formatIsoTime, parseLocalTime } from "../local-time.ts";
import type { Attributes } from "./attributes.ts";

/** No dose is above this in MBq or below it in Bq. The standard says MBq for NM and Bq for PET; files do both. */
const LARGEST_DOSE_MBQ = 50_000;

/** Seconds on the scanner's clock. */
export function acquisitionSeconds(header: Attributes): number | undefined {
  const date = header.text("AcquisitionDate") ?? header.text("SeriesDate") ?? header.text("StudyDate");
  return parseLocalTime(date, header.text("AcquisitionTime")) ?? header.dateTime("AcquisitionDateTime");
}

export function radionuclideOf(header: Attributes): string | undefined {
  const meaning = header
    .item("RadiopharmaceuticalInformationSequence")
    ?.item("RadionuclideCodeSequence")
    ?.text("CodeMeaning");
  return meaning && canonicalRadionuclide(meaning);
}

export function injectedMBq(header: Attributes): number | undefined {
  const dose = header.item("RadiopharmaceuticalInformationSequence")?.number("RadionuclideTotalDose");
  if (!dose || dose < 0) return undefined;
  return dose > LARGEST_DOSE_MBQ ? dose / 1e6 : dose;
}

/** Some scanners store it in grams. */
export function weightKg(header: Attributes): number | undefined {
  const weight = header.number("PatientWeight");
  if (!weight || weight < 0) return undefined;
  return weight >= 1000 ? weight / 1000 : weight;
}

/** The injection as the file dates it. */
export function datedInjectionSeconds(header: Attributes): number | undefined {
  return header.item("RadiopharmaceuticalInformationSequence")?.dateTime("RadiopharmaceuticalStartDateTime");
}

/** The injection's time of day, on the day that puts it before the scan or at most an hour into it. */
export function undatedInjectionSeconds(header: Attributes, scanSeconds: number): number | undefined {
  const drug = header.item("RadiopharmaceuticalInformationSequence");
  const time = drug?.text("RadiopharmaceuticalStartTime") ?? drug?.text("RadiopharmaceuticalStartDateTime")?.slice(8);
  const sameDay = parseLocalTime(formatIsoTime(scanSeconds)?.slice(0, 10), time);
  if (sameDay === undefined) return undefined;
  return sameDay - SECONDS_PER_DAY * Math.ceil((sameDay - scanSeconds - SECONDS_PER_HOUR) / SECONDS_PER_DAY);
}
