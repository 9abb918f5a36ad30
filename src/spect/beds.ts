// A study of several bed positions. Each bed is a study of its own, on the clock of the first.
import { greatestIndex, max, min, range, sort } from "d3-array";
import { InputError } from "../core/errors.ts";
import { boundsMm, emptyVolume, type Grid, subGrid, type Vec3, type Volume, voxelSizeMm } from "../core/grid.ts";
import type { ProjectionScan } from "../core/projections.ts";
import { sampleLinear } from "../core/resample.ts";
import { formatIsoTime, parseIsoTime } from "../formats/local-time.ts";
import { decayByView } from "./calibration.ts";
import { imageGrid } from "./layout.ts";
import type { Lesion, Outlines } from "./outlines.ts";
import {
  openSpectAnalysis,
  type QuantifyOptions,
  quantifySpect,
  type SpectAnalysis,
  type SpectQuantification,
} from "./quantify.ts";
import { reconstructSpect, type SpectImage } from "./reconstruct.ts";
import type { ReconstructOptions, SpectStudy } from "./study.ts";

/** A volume, and the range of z in which it is measured. */
interface Part {
  volume: Volume;
  lowMm: number;
  highMm: number;
}

/** The scanner corrects a bed to its own start, which is not the study's. */
function withDecayLeftIn(scan: ProjectionScan): ProjectionScan {
  const decay = scan.isDecayCorrected && decayByView(scan);
  if (!decay) return scan;
  const windows = scan.windows.map((window) => {
    const viewLength = window.counts.length / decay.length;
    return { ...window, counts: window.counts.map((count, pixel) => count * decay[Math.floor(pixel / viewLength)]) };
  });
  return { ...scan, windows, isDecayCorrected: false };
}

/** Counts every view's time from the start of the earliest bed, so that all activity refers to that moment. */
function onOneClock(beds: SpectStudy[]): SpectStudy[] {
  const starts = beds.flatMap(({ scan }) => parseIsoTime(scan.startTime) ?? []);
  const isTimed = starts.length === beds.length && beds.every(({ scan }) => decayByView(scan));
  const first = min(starts) as number;
  return beds.map((bed, index) => {
    const { viewStartSeconds, warnings } = bed.scan;
    if (!isTimed) {
      const doubt =
        "The beds' times or the radionuclide are unknown, so decay from one bed to the next is not corrected.";
      return { ...bed, scan: { ...bed.scan, startTime: formatIsoTime(first), warnings: [...warnings, doubt] } };
    }
    const scan = {
      ...withDecayLeftIn(bed.scan),
      startTime: formatIsoTime(first),
      viewStartSeconds: viewStartSeconds?.map((start) => start + starts[index] - first),
    };
    return { ...bed, scan };
  });
}

function livePart(volume: Volume, { scan }: SpectStudy, [firstRow, lastRow]: [number, number]): Part {
  const topMm = boundsMm(imageGrid({ ...scan.geometry, radiiMm: [] })).highMm[2];
  const { rowMm } = scan.geometry;
  return { volume, lowMm: topMm - (lastRow + 1) * rowMm, highMm: topMm - firstRow * rowMm };
}

/** The first part's grid, lengthened by whole slices to hold them all. */
function jointGrid([{ volume: first }, ...others]: Part[]): Grid {
  const [own, sliceMm] = [boundsMm(first), voxelSizeMm(first)[2]];
  const slicesBeyond = (beyondMm: (bounds: typeof own) => number): number =>
    Math.max(0, Math.round((max(others, ({ volume }) => beyondMm(boundsMm(volume))) ?? 0) / sliceMm));
  const below = slicesBeyond(({ lowMm }) => own.lowMm[2] - lowMm[2]);
  const above = slicesBeyond(({ highMm }) => highMm[2] - own.highMm[2]);
  return subGrid(first, {
    start: [0, 0, -below],
    shape: [first.shape[0], first.shape[1], below + first.shape[2] + above],
  });
}

/** Where beds overlap, each counts by how far inside it a slice lies: a bed is least sure at its ends. */
function stitch(parts: Part[]): Volume {
  const joined = { ...parts[0].volume, ...emptyVolume(jointGrid(parts)) };
  const [width, depth, slices] = joined.shape;
  const [bottomMm, sliceMm] = [boundsMm(joined).lowMm[2], voxelSizeMm(joined)[2]];
  for (const slice of range(slices)) {
    const zMm = bottomMm + (slice + 0.5) * sliceMm;
    const depthsMm = parts.map(({ lowMm, highMm }) => Math.max(0, Math.min(zMm - lowMm, highMm - zMm)));
    const totalMm = depthsMm.reduce((a, b) => a + b);
    const plane = subGrid(joined, { start: [0, 0, slice], shape: [width, depth, 1] });
    const target = joined.data.subarray(slice * width * depth);
    for (const [index, part] of parts.entries()) {
      if (depthsMm[index] === 0) continue;
      const { data } = sampleLinear(liveSlices(part), plane);
      for (let voxel = 0; voxel < data.length; voxel++) target[voxel] += (data[voxel] * depthsMm[index]) / totalMm;
    }
  }
  return joined;
}

/** Without the dead rows, whose zeros interpolation would mix in. */
function liveSlices({ volume, lowMm, highMm }: Part): Volume {
  const [width, depth] = volume.shape;
  const [first, end] = [lowMm, highMm].map((mm) =>
    Math.round((mm - boundsMm(volume).lowMm[2]) / voxelSizeMm(volume)[2]),
  );
  const [start, shape]: Vec3[] = [
    [0, 0, first],
    [width, depth, end - first],
  ];
  return {
    ...subGrid(volume, { start, shape }),
    data: volume.data.subarray(first * width * depth, end * width * depth),
  };
}

/** A warning that not every bed gave says which did. */
function mergeWarnings(byBed: Map<number, string[]>): string[] {
  const lists = [...byBed.values()];
  const marked = [...byBed].flatMap(([bed, warnings]) =>
    warnings.map((text) => (lists.every((list) => list.includes(text)) ? text : `Bed ${bed + 1}: ${text}`)),
  );
  return [...new Set(marked)];
}

function inBed<Result>(bed: number, work: Promise<Result>): Promise<Result> {
  return work.catch((cause) => {
    throw cause instanceof InputError ? new InputError(`Bed ${bed + 1}: ${cause.message}`, { cause }) : cause;
  });
}

function joinImages(beds: SpectStudy[], images: SpectImage[]): SpectImage {
  return {
    ...images[0],
    image: stitch(images.map(({ image, settings }, bed) => livePart(image, beds[bed], settings.rows))),
    warnings: mergeWarnings(new Map(images.map(({ warnings }, bed) => [bed, warnings]))),
  };
}

/** As `reconstructSpect`, with the beds joined into one image. */
export async function reconstructSpectBeds(beds: SpectStudy[], options: ReconstructOptions = {}): Promise<SpectImage> {
  if (beds.length === 1) return reconstructSpect(beds[0], options);
  const images: SpectImage[] = [];
  for (const [bed, study] of onOneClock(beds).entries())
    images.push(await inBed(bed, reconstructSpect(study, options)));
  return joinImages(beds, images);
}

/** The bed that leaves most room between the lesion and its nearer end. */
function bestBed(beds: SpectStudy[], { lowMm, highMm }: Lesion): number {
  return greatestIndex(beds, ({ scan: { geometry } }) => {
    const zMm = geometry.centreMm[2];
    return (geometry.rows * geometry.rowMm) / 2 - Math.max(highMm[2] - zMm, zMm - lowMm[2]);
  }) as number;
}

async function quantifyByBed(
  beds: SpectStudy[],
  outlines: Outlines,
  quantify: (bed: number, outlines: Outlines) => Promise<SpectQuantification>,
): Promise<SpectQuantification> {
  const byBed = new Map<number, SpectQuantification>();
  for (const bed of beds.keys()) {
    const lesions = outlines.lesions.filter((lesion) => bestBed(beds, lesion) === bed);
    if (lesions.length > 0) byBed.set(bed, await inBed(bed, quantify(bed, { ...outlines, lesions })));
  }
  const fitted = [...byBed];
  const joined = (which: "image" | "mu"): Volume =>
    stitch(fitted.map(([bed, one]) => livePart(one[which], beds[bed], one.results.provenance.settings.rows)));
  const labels = outlines.lesions.map(({ label }) => label);
  const lesions = fitted.flatMap(([bed, { results }]) =>
    results.lesions.map((lesion) => ({ ...lesion, bed: bed + 1 })),
  );
  const [[, { results: first }]] = fitted;
  const results = {
    ...first,
    provenance: { ...first.provenance, settings: { ...first.provenance.settings, lesions: labels } },
    warnings: mergeWarnings(new Map(fitted.map(([bed, one]) => [bed, one.results.warnings]))),
    beds: fitted.map(([bed, { results }]) => ({
      bed: bed + 1,
      centreMm: beds[bed].scan.geometry.centreMm,
      attenuationShiftMm: results.attenuationShiftMm,
    })),
    lesions: sort(lesions, ({ label }) => labels.indexOf(label)),
  };
  return { results, image: joined("image"), mu: joined("mu"), fits: fitted.flatMap(([, { fits }]) => fits) };
}

/** As `quantifySpect`, with each lesion fitted in the bed that holds it best. A bed with no lesion is left out. */
export async function quantifySpectBeds(
  beds: SpectStudy[],
  outlines: Outlines,
  options: QuantifyOptions = {},
): Promise<SpectQuantification> {
  if (beds.length === 1) return quantifySpect(beds[0], outlines, options);
  const timed = onOneClock(beds);
  return quantifyByBed(beds, outlines, (bed, own) => quantifySpect(timed[bed], own, options));
}

/** As `openSpectAnalysis`, with every bed reconstructed and kept. */
export async function openSpectBeds(beds: SpectStudy[], options: ReconstructOptions = {}): Promise<SpectAnalysis> {
  if (beds.length === 1) return openSpectAnalysis(beds[0], options);
  const opened: SpectAnalysis[] = [];
  const close = (): void => {
    for (const analysis of opened) analysis.close();
  };
  try {
    for (const [bed, study] of onOneClock(beds).entries())
      opened.push(await inBed(bed, openSpectAnalysis(study, options)));
  } catch (error) {
    close();
    throw error;
  }
  return {
    ...joinImages(beds, opened),
    mu: stitch(opened.map(({ mu, settings }, bed) => livePart(mu, beds[bed], settings.rows))),
    quantify: (outlines, choices) => quantifyByBed(beds, outlines, (bed, own) => opened[bed].quantify(own, choices)),
    close,
  };
}
