import type { DynamicScan } from "../../core/dynamic-scan.ts";
import { voxelCount } from "../../core/grid.ts";
import { gzip } from "../../formats/byte-reader.ts";
import type { OutputFiles } from "../../formats/input-file.ts";
import { encodeNiftiGz, encodeNiftiHeader } from "../../formats/nifti.ts";
import { encodeJson, encodeTsv } from "../../formats/results-files.ts";
import { summariseVoxels } from "../../formats/voxels.ts";
import type { PetSimulationOptions } from "./options.ts";
import { type PetStudy, type SimulatedBlood, simulatePetStudy } from "./simulate.ts";

export interface PetEncodingOptions {
  /** Compresses the 4D image. Default: `CompressionStream`, which works everywhere but is slow on noise. */
  gzip?: (bytes: Uint8Array<ArrayBuffer>) => Promise<Uint8Array<ArrayBuffer>>;
}

/** Steps between zero and the largest value. Finer ones would only store more digits of noise. */
const LEVELS = 2047;

function largestMagnitude(frame: Float32Array): number {
  const { lowest, highest } = summariseVoxels(frame);
  return Math.max(-lowest, highest);
}

function quantise(frame: Float32Array, slope: number, target: Int16Array): void {
  for (let voxel = 0; voxel < frame.length; voxel++) target[voxel] = Math.floor(frame[voxel] / slope + 0.5);
}

/** Integers with one slope, which is a whole number of Bq/mL. */
async function encodeScan(scan: DynamicScan): Promise<Uint8Array<ArrayBuffer>> {
  let largest = 1;
  const spare = new Float32Array(voxelCount(scan));
  const frames = (): AsyncGenerator<Float32Array> => scan.frames({ spare: () => spare });
  for await (const frame of frames()) largest = Math.max(largest, largestMagnitude(frame));
  const slope = Math.ceil(largest / LEVELS);
  const frameCount = scan.frameStartSeconds.length;
  const header = encodeNiftiHeader({ shape: scan.shape, affine: scan.affine }, new Int16Array(), frameCount, "", slope);
  const bytes = new Uint8Array(header.length + Int16Array.BYTES_PER_ELEMENT * voxelCount(scan) * frameCount);
  bytes.set(header);
  const data = new Int16Array(bytes.buffer, header.length);
  let start = 0;
  for await (const frame of frames()) {
    quantise(frame, slope, data.subarray(start));
    start += frame.length;
  }
  return bytes;
}

function sidecar(scan: DynamicScan): string {
  return encodeJson({
    TracerName: scan.tracer,
    TracerRadionuclide: scan.radionuclide,
    Units: "Bq/mL",
    InjectedRadioactivity: 140,
    InjectedRadioactivityUnits: "MBq",
    ModeOfAdministration: "bolus",
    TimeZero: "12:00:00",
    ScanStart: 0,
    InjectionStart: 0,
    ImageDecayCorrected: scan.isDecayCorrected,
    ImageDecayCorrectionTime: scan.decayReferenceSeconds,
    FrameTimesStart: scan.frameStartSeconds,
    FrameDuration: scan.frameDurationSeconds,
  });
}

function bloodFiles(stem: string, { plasma, wholeBlood }: SimulatedBlood): OutputFiles {
  const units = { time: "s", plasma_radioactivity: "Bq/mL", whole_blood_radioactivity: "Bq/mL" };
  const rows = plasma.timesSeconds.map((seconds, sample) =>
    [seconds, plasma.values[sample], wholeBlood.values[sample]].map((value) => Number(value.toFixed(2))),
  );
  const columns = Object.fromEntries(Object.entries(units).map(([column, unit]) => [column, { Units: unit }]));
  return { [`${stem}.tsv`]: encodeTsv(Object.keys(units), rows), [`${stem}.json`]: encodeJson(columns) };
}

function truthJson({ settings, truth }: PetStudy): string {
  return encodeJson({
    carotidDiameterMm: settings.carotidDiameterMm,
    imageFwhmMm: truth.imageFwhmMm,
    glucoseMmolPerL: truth.glucoseMmolPerL,
    lumpedConstant: truth.lumpedConstant,
    tStarMin: truth.tStarMinutes,
    units: { ki: "mL/cm3/min", cmrglc: "umol/100 cm3/min", plasmaFrameMeans: "Bq/mL", frameMeans: "Bq/mL" },
    plasmaFrameMeans: truth.plasmaFrameMeans,
    regions: Object.fromEntries(truth.regions.map(({ label, ...region }) => [label, region])),
    settings,
  });
}

/** The files that `pet quantify` reads, and the truth under `truth/`. */
export async function encodePetStudy(study: PetStudy, options: PetEncodingOptions = {}): Promise<OutputFiles> {
  const { scan, truth } = study;
  const [pet, regions, carotids, veins, angiogram] = await Promise.all([
    encodeScan(scan).then(options.gzip ?? gzip),
    ...[study.regions, truth.carotids, truth.veins, truth.angiogramMask].map((mask) => encodeNiftiGz(mask)),
  ]);
  return {
    "pet.nii.gz": pet,
    "pet.json": sidecar(scan),
    "regions.nii.gz": regions,
    "regions.tsv": encodeTsv(["index", "name"], [...study.regionNames]),
    ...bloodFiles("venous_blood", study.venousBlood),
    "truth/carotids.nii.gz": carotids,
    "truth/veins.nii.gz": veins,
    "truth/angiogram-mask.nii.gz": angiogram,
    ...bloodFiles("truth/arterial_blood", truth.arterialBlood),
    "truth/truth.json": truthJson(study),
  };
}

/** What `unspill simulate pet` writes. */
export async function simulatePet(options: PetSimulationOptions & PetEncodingOptions = {}): Promise<OutputFiles> {
  const study = await simulatePetStudy(options);
  options.onProgress?.("Compressing", 0);
  return encodePetStudy(study, options);
}
