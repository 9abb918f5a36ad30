import { sort, sum } from "d3-array";
import type { Camera } from "../core/camera.ts";
import { boundsMm, type Grid, type Vec3, type VoxelArray, voxelSizeMm, voxelVolumeMl } from "../core/grid.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { canonicalRadionuclide, decayFactor, halfLifeSeconds, meanDecayFactor } from "../core/radionuclides.ts";
import { type Contents, isJson, type ReadAnyOptions, readAnyFile } from "./any-file.ts";
import type { TableSummary } from "./curve-table.ts";
import { describeSeries, frameOfReferenceOf } from "./dicom/series.ts";
import { type FileKind, fileKind } from "./file-kind.ts";
import { factsOf, type ImageFacts, type PetScan } from "./image-facts.ts";
import { guessImageRole, type ImageRole } from "./image-role.ts";
import type { InputFile } from "./input-file.ts";
import type { Labels } from "./labels.ts";
import { findRuns, runLength } from "./segments.ts";
import { summariseVoxels } from "./voxels.ts";

interface GridInfo extends Grid {
  voxelMm: Vec3;
  /** The corners of the box that the voxels fill, in patient LPS. */
  lowMm: Vec3;
  highMm: Vec3;
}

interface ValueInfo {
  lowest: number;
  highest: number;
  mean: number;
}

type ProjectionInfo = ProjectionScan["geometry"] &
  Omit<ProjectionScan, "geometry" | "windows" | "viewHeads" | "viewStartSeconds"> & {
    views: number;
    heads: number;
    windows: { rangesKeV: [number, number][]; counts: number }[];
  };

type PetInfo = GridInfo &
  ImageFacts &
  Pick<PetScan, "tracer" | "isDecayCorrected" | "decayReferenceSeconds"> & {
    /** `highestSuv` is by body weight, where dose, weight and radionuclide are known. */
    frames: ({ startSeconds: number; durationSeconds: number; highestSuv?: number } & ValueInfo)[];
  };

/** What a file holds. It has no patient name, ID, birth date, free-text description or file name. */
export type FileInfo = { format: FileKind | "table" | "json"; warnings?: string[] } & (
  | ({ kind: "projections"; otherBedCentresMm?: Vec3[] } & ProjectionInfo)
  | ({ kind: "camera" } & Camera)
  | ({ kind: "image"; looksLike: ImageRole } & GridInfo & ImageFacts & ValueInfo)
  | ({ kind: "PET" } & PetInfo)
  | ({
      kind: "outlines";
      frameOfReferenceUid?: string;
      labels: { label: number; name?: string; volumeMl: number }[];
    } & GridInfo)
  | { kind: "folder"; series: { contents: string; frameOfReferenceUid?: string }[] }
  | TableSummary
);

function gridInfo(grid: Grid): GridInfo {
  return { shape: grid.shape, voxelMm: voxelSizeMm(grid), ...boundsMm(grid), affine: grid.affine };
}

/** Values that are not numbers, as some writers put outside the field of view, count as absent. */
function valueInfo(values: VoxelArray): ValueInfo {
  const { lowest, highest, total, count } = summariseVoxels(values);
  return { lowest, highest, mean: total / count };
}

function projectionInfo({
  geometry,
  windows,
  viewHeads = [0],
  viewStartSeconds: _,
  ...facts
}: ProjectionScan): ProjectionInfo {
  return {
    views: geometry.anglesDeg.length,
    heads: new Set(viewHeads).size,
    ...geometry,
    windows: windows.map(({ rangesKeV, counts }) => ({ rangesKeV, counts: sum(counts) })),
    ...facts,
  };
}

/** The body-weight SUV of 1 Bq/mL in a frame. Undefined without the dose, the weight or the radionuclide. */
export function suvPerBqPerMl(scan: PetScan, frame: number): number | undefined {
  const { injectedMBq, weightKg, injectionTime } = scan;
  const radionuclide = canonicalRadionuclide(scan.radionuclide ?? "");
  if (!injectedMBq || !weightKg || !radionuclide || !injectionTime) return undefined;
  const [halfLife, start] = [halfLifeSeconds(radionuclide), scan.frameStartSeconds[frame]];
  const left = scan.isDecayCorrected
    ? decayFactor(halfLife, scan.decayReferenceSeconds)
    : meanDecayFactor(halfLife, start, start + scan.frameDurationSeconds[frame]);
  return (1e3 * weightKg) / (1e6 * injectedMBq * left);
}

async function petInfo(scan: PetScan): Promise<PetInfo> {
  const frames: PetInfo["frames"] = [];
  const spares: Float32Array[] = [];
  for await (const values of scan.frames({ spare: () => spares.pop() })) {
    const [frame, summary] = [frames.length, valueInfo(values)];
    const suvFactor = suvPerBqPerMl(scan, frame);
    const times = { startSeconds: scan.frameStartSeconds[frame], durationSeconds: scan.frameDurationSeconds[frame] };
    frames.push({ ...times, ...summary, ...(suvFactor && { highestSuv: suvFactor * summary.highest }) });
    spares[0] = values;
  }
  const { tracer, isDecayCorrected, decayReferenceSeconds } = scan;
  return {
    ...gridInfo(scan),
    ...factsOf(scan),
    unit: "Bq/mL",
    tracer,
    isDecayCorrected,
    decayReferenceSeconds,
    frames,
  };
}

function labelInfo({ volume, names }: Labels): { label: number; name?: string; volumeMl: number }[] {
  const runs = new Map<number, number[]>([...names.keys()].filter(Boolean).map((label) => [label, []]));
  findRuns(volume.data, 0, (label) => runs.get(label) ?? runs.set(label, []).get(label));
  return sort(runs, ([label]) => label).map(([label, ofLabel]) => ({
    label,
    name: names.get(label),
    volumeMl: runLength(ofLabel) * voxelVolumeMl(volume),
  }));
}

async function describeContents(format: FileInfo["format"], contents: Contents): Promise<FileInfo> {
  switch (contents.kind) {
    case "projections": {
      const [first, ...others] = contents.beds;
      const otherBedCentresMm = others.length > 0 ? others.map(({ geometry }) => geometry.centreMm) : undefined;
      return { kind: contents.kind, format, ...projectionInfo(first), otherBedCentresMm };
    }
    case "camera":
      return { kind: contents.kind, format, ...contents.camera, warnings: [] };
    case "image": {
      const { image, kind } = contents;
      return {
        kind,
        format,
        looksLike: guessImageRole(image),
        ...gridInfo(image),
        ...factsOf(image),
        ...valueInfo(image.data),
        warnings: image.warnings ?? [],
      };
    }
    case "PET":
      return { kind: contents.kind, format, ...(await petInfo(contents.scan)), warnings: contents.scan.warnings };
    case "outlines": {
      const { volume, frameOfReferenceUid, warnings } = contents.labels;
      return {
        kind: contents.kind,
        format,
        ...gridInfo(volume),
        frameOfReferenceUid,
        labels: labelInfo(contents.labels),
        warnings,
      };
    }
    case "folder": {
      const series = contents.series.map((one) => ({
        contents: describeSeries(one),
        frameOfReferenceUid: frameOfReferenceOf(one.header),
      }));
      return { kind: contents.kind, format, series, warnings: [] };
    }
    case "table":
      return { ...(await import("./curve-table.ts")).summariseTable(contents.table), format, warnings: [] };
  }
}

/** Reads all of a file, as the commands would, and says what it holds. */
export async function describeFile(file: InputFile, options: ReadAnyOptions = {}): Promise<FileInfo> {
  return describeContents(
    (await fileKind(file)) ?? (isJson(file) ? "json" : "table"),
    await readAnyFile(file, options),
  );
}
