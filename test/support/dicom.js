// Small DICOM files, described attribute by attribute. They share nothing with unspill's own writers.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import dcmjs from "dcmjs";
import codecs from "dcmjs-codecs";

const { DicomDict, DicomMetaDictionary } = dcmjs.data;
// It logs an error for each attribute that may be signed or unsigned.
dcmjs.log.getLogger("validation.dcmjs").setLevel("silent");
export const SYNTAX = {
  implicit: "1.2.840.10008.1.2",
  explicit: "1.2.840.10008.1.2.1",
  rle: "1.2.840.10008.1.2.5",
  jpegLossless: "1.2.840.10008.1.2.4.70",
  jpegLs: "1.2.840.10008.1.2.4.80",
  jpeg2000: "1.2.840.10008.1.2.4.90",
};
export const PATIENT = { PatientName: "Doe^Jane", PatientID: "ID-778899", PatientBirthDate: "19510203" };
export const FRAME_OF_REFERENCE = "2.25.100";

let instances = 0;
const given = (attributes) => Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));

/** `raw` holds private attributes by tag, as `{ vr, Value }`. */
export function dicom({ syntax = SYNTAX.explicit, raw, ...attributes }) {
  const identity = { SOPClassUID: "1.2.840.10008.5.1.4.1.1.7", SOPInstanceUID: `2.25.9${++instances}` };
  const file = new DicomDict(DicomMetaDictionary.denaturalizeDataset({ TransferSyntaxUID: syntax }));
  const study = { StudyInstanceUID: "2.25.1", FrameOfReferenceUID: FRAME_OF_REFERENCE };
  const all = given({ ...PATIENT, ...identity, ...study, ...attributes, _vrMap: { PixelData: "OW" } });
  file.dict = { ...DicomMetaDictionary.denaturalizeDataset(all), ...raw };
  return new Uint8Array(file.write());
}

export async function compressed(bytes, syntax) {
  await codecs.NativeCodecs.initializeAsync();
  const transcoder = new codecs.Transcoder(bytes.slice().buffer);
  transcoder.transcode(syntax);
  return new Uint8Array(transcoder.getDicomPart10());
}

export function pixels(Columns, Rows, values) {
  const bits = 8 * values.BYTES_PER_ELEMENT;
  return {
    Columns,
    Rows,
    SamplesPerPixel: 1,
    PhotometricInterpretation: "MONOCHROME2",
    BitsAllocated: bits,
    BitsStored: bits,
    HighBit: bits - 1,
    PixelRepresentation: Number(values instanceof Int16Array),
    PixelData: [values.slice().buffer],
  };
}

export const drug = (nuclide, attributes) => ({
  RadiopharmaceuticalInformationSequence: [{ RadionuclideCodeSequence: [{ CodeMeaning: nuclide }], ...attributes }],
});

/** Projections. `heads` are detector items, and `counts` run window by window, then head by head. */
export function nmFile({ bins, rows, views, heads, windowsKeV, counts, rotation, ...attributes }) {
  const frames = windowsKeV.flatMap((_, window) =>
    heads.flatMap((_, head) => Array.from({ length: views }, (_, view) => [window + 1, head + 1, view + 1])),
  );
  return dicom({
    Modality: "NM",
    ImageType: ["ORIGINAL", "PRIMARY", "TOMO", "EMISSION"],
    NumberOfFrames: frames.length,
    EnergyWindowVector: frames.map(([window]) => window),
    DetectorVector: frames.map(([, head]) => head),
    AngularViewVector: frames.map(([, , view]) => view),
    EnergyWindowInformationSequence: windowsKeV.map(([EnergyWindowLowerLimit, EnergyWindowUpperLimit]) => ({
      EnergyWindowRangeSequence: [{ EnergyWindowLowerLimit, EnergyWindowUpperLimit }],
    })),
    DetectorInformationSequence: heads.map(given),
    RotationInformationSequence: [given({ RotationDirection: "CC", ActualFrameDuration: 20000, ...rotation })],
    ...pixels(bins, rows, counts),
    ...attributes,
  });
}

/** One axial slice. */
export function slice(columns, rows, values, zMm, attributes) {
  return dicom({
    Modality: "CT",
    SeriesInstanceUID: "2.25.2",
    ImageType: ["ORIGINAL", "PRIMARY", "AXIAL"],
    ImageOrientationPatient: [1, 0, 0, 0, 1, 0],
    ImagePositionPatient: [-10, -20, zMm],
    PixelSpacing: [2, 3],
    ...pixels(columns, rows, values),
    ...attributes,
  });
}

/** `outlines` maps a name to its contours, each a list of points. They are numbered from 1. */
export function rtStruct(outlines, frameOfReference = FRAME_OF_REFERENCE) {
  return dicom({
    Modality: "RTSTRUCT",
    FrameOfReferenceUID: undefined,
    StructureSetROISequence: Object.keys(outlines).map((ROIName, index) => ({
      ROINumber: index + 1,
      ROIName,
      ReferencedFrameOfReferenceUID: frameOfReference,
    })),
    ROIContourSequence: Object.values(outlines).map((contours, index) => ({
      ReferencedROINumber: index + 1,
      ContourSequence: contours.map((points) => ({
        ContourGeometricType: "CLOSED_PLANAR",
        ContourData: points.flat().map((mm) => mm.toFixed(3)),
      })),
    })),
  });
}

/** A binary segmentation of a label map that lies along the patient's axes, without its empty slices. */
export function segmentation({ shape: [columns, rows, slices], affine, data }, names) {
  const length = columns * rows;
  const frames = names
    .flatMap((_, index) => Array.from({ length: slices }, (_, z) => ({ label: index + 1, z })))
    .filter(({ label, z }) => data.subarray(z * length, (z + 1) * length).includes(label));
  const bits = new Uint8Array(2 * Math.ceil((frames.length * length) / 16));
  for (const [frame, { label, z }] of frames.entries()) {
    for (let pixel = 0, bit = frame * length; pixel < length; pixel++, bit++)
      if (data[z * length + pixel] === label) bits[bit >> 3] |= 1 << (bit & 7);
  }
  return dicom({
    Modality: "SEG",
    SegmentationType: "BINARY",
    NumberOfFrames: frames.length,
    SegmentSequence: names.map((SegmentLabel, index) => ({ SegmentNumber: index + 1, SegmentLabel })),
    SharedFunctionalGroupsSequence: {
      PlaneOrientationSequence: { ImageOrientationPatient: [1, 0, 0, 0, 1, 0] },
      PixelMeasuresSequence: { PixelSpacing: [affine[1][1], affine[0][0]], SliceThickness: affine[2][2] },
    },
    PerFrameFunctionalGroupsSequence: frames.map(({ label, z }) => ({
      SegmentIdentificationSequence: { ReferencedSegmentNumber: label },
      PlanePositionSequence: { ImagePositionPatient: [affine[0][3], affine[1][3], affine[2][3] + z * affine[2][2]] },
    })),
    ...pixels(columns, rows, bits),
    BitsAllocated: 1,
    BitsStored: 1,
    HighBit: 0,
  });
}

export const numbered = (files, stem = "") => Object.fromEntries(files.map((file, index) => [`${stem}${index}`, file]));

export function saveFiles(folder, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}
