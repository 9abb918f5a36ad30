// What every DICOM file that we write has in common. Load it lazily: dcmjs is slow to import.
import { sum } from "d3-array";
import { data as dcmjs } from "dcmjs";
import type { VoxelArray } from "../../core/grid.ts";
import { canonicalRadionuclide, halfLifeSeconds } from "../../core/radionuclides.ts";
import { VERSION } from "../../core/results.ts";
import type { ImageFacts } from "../image-facts.ts";
import { parseIsoTime } from "../local-time.ts";
import { withoutAbsent } from "../scan-checks.ts";
import { bytesOf, summariseVoxels } from "../voxels.ts";

export type Dataset = Record<string, unknown>;

const EXPLICIT_LITTLE_ENDIAN = "1.2.840.10008.1.2.1";
const IMPLEMENTATION_UID = "2.25.208314569517843217460938115420771936254";
const FILE_META = {
  FileMetaInformationVersion: [new Uint8Array([0, 1]).buffer],
  TransferSyntaxUID: EXPLICIT_LITTLE_ENDIAN,
  ImplementationClassUID: IMPLEMENTATION_UID,
};
const PREAMBLE = new TextEncoder().encode("DICM".padStart(132, "\0"));
/** The last element's tag and value representation. dcmjs would copy the pixels several times. */
const PIXEL_DATA_START = new Uint8Array([0xe0, 0x7f, 0x10, 0, ...new TextEncoder().encode("OW"), 0, 0]);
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

function isWhole(values: VoxelArray): boolean {
  for (let index = 0; index < values.length; index++) if (values[index] !== Math.floor(values[index])) return false;
  return true;
}

/** As the low 16 bits. The offset makes every number of steps positive, so that truncating rounds it. */
function countSteps(values: VoxelArray, step: number): Uint16Array {
  const { length } = values;
  const stored = new Uint16Array(length);
  for (let index = 0; index < length; index++) stored[index] = values[index] / step + 65536.5;
  return stored;
}

/** 16 bits a value: exact for whole numbers that fit, and otherwise in even steps up to the largest. */
function quantised(values: VoxelArray): { stored: VoxelArray; step: number; isSigned: boolean } {
  if (values instanceof Int16Array) return { stored: values, step: 1, isSigned: true };
  const { lowest, highest } = summariseVoxels(values);
  const [largest, isSigned] = [Math.max(0, -lowest, highest), lowest < 0];
  const levels = isSigned ? 32767 : 65535;
  const step = largest <= levels && isWhole(values) ? 1 : largest / levels || 1;
  return { stored: countSteps(values, step), step, isSigned };
}

export function pixelAttributes(values: VoxelArray, factor: number = 1): Dataset & { RescaleSlope: string } {
  const { stored, step, isSigned } = quantised(values);
  return {
    SamplesPerPixel: 1,
    PhotometricInterpretation: "MONOCHROME2",
    BitsAllocated: 16,
    BitsStored: 16,
    HighBit: 15,
    PixelRepresentation: Number(isSigned),
    RescaleIntercept: "0",
    RescaleSlope: decimal(step * factor),
    PixelData: stored,
  };
}

interface Element {
  value: unknown;
  tag: string;
  bytes: Uint8Array;
}

function encodeElement(keyword: string, value: unknown): Element {
  const element = dcmjs.DicomMetaDictionary.denaturalizeDataset({ [keyword]: value });
  const stream = new dcmjs.WriteBufferStream(256, true);
  dcmjs.DicomMessage.write(element, stream, EXPLICIT_LITTLE_ENDIAN);
  return { value, tag: Object.keys(element)[0], bytes: new Uint8Array(stream.getBuffer()) };
}

/** Encodes the files of one series. An attribute is encoded again only where its value is not the previous file's. */
export function dicomEncoder(): (attributes: Dataset) => Uint8Array<ArrayBuffer> {
  const previous = new Map<string, Element>();
  const encode = (...parts: Dataset[]): Uint8Array[] => {
    const elements = [];
    for (const [keyword, value] of parts.flatMap(Object.entries)) {
      if (value === undefined || keyword === "PixelData") continue;
      if (previous.get(keyword)?.value !== value) previous.set(keyword, encodeElement(keyword, value));
      elements.push(previous.get(keyword) as Element);
    }
    return elements.sort((a, b) => (a.tag < b.tag ? -1 : 1)).map(({ bytes }) => bytes);
  };
  return (attributes) => {
    const SOPInstanceUID = newUid();
    const meta = encode(FILE_META, {
      MediaStorageSOPClassUID: attributes.SOPClassUID,
      MediaStorageSOPInstanceUID: SOPInstanceUID,
    });
    const pixels = bytesOf(attributes.PixelData as VoxelArray);
    const pieces = [
      PREAMBLE,
      ...encode({ FileMetaInformationGroupLength: sum(meta, ({ length }) => length) }),
      ...meta,
      ...encode(attributes, { SOPInstanceUID }),
      PIXEL_DATA_START,
      bytesOf(Uint32Array.of(pixels.length)),
      pixels,
    ];
    const file = new Uint8Array(sum(pieces, ({ length }) => length));
    let filled = 0;
    for (const piece of pieces) {
      file.set(piece, filled);
      filled += piece.length;
    }
    return file;
  };
}

export function encodeDicom(attributes: Dataset): Uint8Array<ArrayBuffer> {
  return dicomEncoder()(attributes);
}
