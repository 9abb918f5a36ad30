// What every DICOM file that we write has in common. Load it lazily: dcmjs takes a fifth of a second to import.
import { data as dcmjs } from "dcmjs";
import type { VoxelArray } from "../../core/grid.ts";
import { canonicalRadionuclide, halfLifeSeconds } from "../../core/radionuclides.ts";
import { VERSION } from "../../core/results.ts";
import type { ImageFacts } from "../image-facts.ts";
import { parseIsoTime } from "../local-time.ts";
import { withoutAbsent } from "../scan-checks.ts";

export type Dataset = Record<string, unknown>;

const EXPLICIT_LITTLE_ENDIAN = "1.2.840.10008.1.2.1";
const IMPLEMENTATION_UID = "2.25.208314569517843217460938115420771936254";
const STORAGE_CLASSES = {
  CT: "1.2.840.10008.5.1.4.1.1.2",
  NM: "1.2.840.10008.5.1.4.1.1.20",
  PT: "1.2.840.10008.5.1.4.1.1.128",
};

/** Attributes that the standard wants present, even if empty. */
const UNKNOWN_POSTURE = { PatientOrientationCodeSequence: [], PatientGantryRelationshipCodeSequence: [] };
const EMPTY_ATTRIBUTES = {
  CT: { PatientPosition: "", AcquisitionNumber: "" },
  NM: {
    ...UNKNOWN_POSTURE,
    CountsAccumulated: "",
    EnergyWindowInformationSequence: [],
    RotationInformationSequence: [],
  },
  PT: { ...UNKNOWN_POSTURE, CollimatorType: "" },
};

function newUid(): string {
  return `2.25.${BigInt(`0x${crypto.randomUUID().replaceAll("-", "")}`)}`;
}

/** A decimal string holds 16 characters. */
export function decimal(value: number): string {
  return `${Number(value.toPrecision(9))}`;
}

/** DICOM's date and time, to the millisecond. */
export function dateAndTime(seconds: number | undefined): [date: string, time: string] {
  if (seconds === undefined) return ["", ""];
  const [date, time] = new Date(Math.round(1000 * seconds)).toISOString().replace(/[-:Z]/g, "").split("T");
  return [date, time];
}

/** A new study and series with an empty name and ID, in the frame of reference that the image came with. */
export function seriesAttributes(
  modality: keyof typeof STORAGE_CLASSES,
  facts: ImageFacts,
  seriesSeconds: number | undefined,
): Dataset {
  const [date, time] = dateAndTime(seriesSeconds);
  return {
    SpecificCharacterSet: "ISO_IR 192",
    SOPClassUID: STORAGE_CLASSES[modality],
    Modality: modality,
    Manufacturer: "unspill",
    SoftwareVersions: VERSION,
    PatientName: "",
    PatientID: "",
    PatientBirthDate: "",
    PatientSex: "",
    PatientWeight: facts.weightKg && decimal(facts.weightKg),
    StudyInstanceUID: newUid(),
    StudyDate: date,
    StudyTime: time,
    StudyID: "",
    AccessionNumber: "",
    ReferringPhysicianName: "",
    SeriesInstanceUID: newUid(),
    SeriesNumber: 1,
    SeriesDate: date,
    SeriesTime: time,
    AcquisitionDate: date,
    AcquisitionTime: time,
    InstanceNumber: 1,
    FrameOfReferenceUID: facts.frameOfReferenceUid ?? newUid(),
    PositionReferenceIndicator: "",
    Laterality: "",
    ...EMPTY_ATTRIBUTES[modality],
  };
}

/** The standard states the dose in MBq for NM and in Bq for PET. */
export function tracerAttributes(
  facts: ImageFacts & { tracer?: string },
  dosePerMBq: number,
  injection: number | undefined = parseIsoTime(facts.injectionTime),
): Dataset {
  const radionuclide = canonicalRadionuclide(facts.radionuclide ?? "");
  const [date, time] = dateAndTime(injection);
  const item = {
    Radiopharmaceutical: facts.tracer?.slice(0, 64),
    RadiopharmaceuticalStartTime: time,
    RadiopharmaceuticalStartDateTime: date + time,
    RadionuclideTotalDose: facts.injectedMBq && decimal(facts.injectedMBq * dosePerMBq),
    RadionuclideHalfLife: radionuclide && decimal(halfLifeSeconds(radionuclide)),
    RadionuclideCodeSequence: radionuclide
      ? [{ CodeValue: radionuclide, CodingSchemeDesignator: "99UNSPILL", CodeMeaning: radionuclide }]
      : [],
  };
  return { RadiopharmaceuticalInformationSequence: [withoutAbsent(item)] };
}

/** 16 bits a value: exact for whole numbers that fit, and otherwise in even steps up to the largest. */
export function pixelAttributes(values: VoxelArray, factor: number = 1): Dataset & { RescaleSlope: string } {
  let [largest, isSigned, isWhole] = [0, false, true];
  for (let index = 0; index < values.length; index++) {
    if (Math.abs(values[index]) > largest) largest = Math.abs(values[index]);
    if (values[index] < 0) isSigned = true;
    if (values[index] !== Math.floor(values[index])) isWhole = false;
  }
  const levels = isSigned ? 32767 : 65535;
  const step = isWhole && largest <= levels ? 1 : largest / levels || 1;
  const stored = new (isSigned ? Int16Array : Uint16Array)(values.length);
  for (let index = 0; index < values.length; index++) stored[index] = Math.round(values[index] / step);
  return {
    SamplesPerPixel: 1,
    PhotometricInterpretation: "MONOCHROME2",
    BitsAllocated: 16,
    BitsStored: 16,
    HighBit: 15,
    PixelRepresentation: Number(isSigned),
    RescaleIntercept: "0",
    RescaleSlope: decimal(step * factor),
    PixelData: [stored.buffer],
  };
}

export function encodeDicom(attributes: Dataset): Uint8Array<ArrayBuffer> {
  const SOPInstanceUID = newUid();
  const file = new dcmjs.DicomDict(
    dcmjs.DicomMetaDictionary.denaturalizeDataset({
      FileMetaInformationVersion: [new Uint8Array([0, 1]).buffer],
      MediaStorageSOPClassUID: attributes.SOPClassUID,
      MediaStorageSOPInstanceUID: SOPInstanceUID,
      TransferSyntaxUID: EXPLICIT_LITTLE_ENDIAN,
      ImplementationClassUID: IMPLEMENTATION_UID,
    }),
  );
  file.dict = dcmjs.DicomMetaDictionary.denaturalizeDataset(
    withoutAbsent({ ...attributes, SOPInstanceUID, _vrMap: { PixelData: "OW" } }),
  );
  return new Uint8Array(file.write());
}
