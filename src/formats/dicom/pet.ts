import type { FrameHints } from "../../core/dynamic-scan.ts";
import { InputError } from "../../core/errors.ts";
import { type Grid, voxelCount } from "../../core/grid.ts";
import { decayFactor, halfLifeSeconds, meanDecayFactor } from "../../core/radionuclides.ts";
import { factsOf, type PetScan } from "../image-facts.ts";
import { formatIsoTime } from "../local-time.ts";
import { readAhead } from "../read-ahead.ts";
import { rescaleVoxels } from "../voxels.ts";
import type { Attributes } from "./attributes.ts";
import { frameClockTimes, injectionSeconds, scanReferenceSeconds, slicesByFrame, withBedStarts } from "./pet-times.ts";
import { becquerelsPerMlIn } from "./pet-units.ts";
import { readFrame } from "./pixels.ts";
import type { Series } from "./series.ts";
import { requireSamePlanes, type Slice, stackGrid } from "./slices.ts";
import { injectedMBq, radionuclideOf, weightKg } from "./tracer.ts";

/** Rounded times and half-lives move a decay factor by less than this. */
const DECAY_FACTOR_TOLERANCE = 0.02;

export function isAttenuationCorrected(header: Attributes): boolean {
  return header.texts("CorrectedImage").includes("ATTN") || header.text("AttenuationCorrected") === "YES";
}

function statedDecayCorrection(header: Attributes): string | undefined {
  const enhanced = header.text("DecayCorrected");
  if (enhanced) return enhanced === "YES" ? "START" : "NONE";
  const corrections = header.texts("CorrectedImage");
  return (
    header.text("DecayCorrection") ??
    (corrections.length === 0 ? undefined : corrections.includes("DECY") ? "START" : "NONE")
  );
}

/** The mean decay over a slice's own acquisition, counted from `reference`. */
function sliceDecay(
  { startSeconds = 0, durationSeconds = 0 }: Partial<Slice>,
  halfLife: number,
  reference: number,
): number {
  return meanDecayFactor(halfLife, startSeconds - reference, startSeconds - reference + durationSeconds);
}

/** Compares the factor that the scanner says it applied to the first file with the one that our times imply. */
function isDecayFactorOdd(header: Attributes, first: Slice, halfLife: number | undefined, reference: number): boolean {
  const stated = header.number("DecayFactor") ?? 1;
  return (
    halfLife !== undefined &&
    stated > 1 &&
    Math.abs(stated * sliceDecay(first, halfLife, reference) - 1) > DECAY_FACTOR_TOLERANCE
  );
}

async function* readFrames(
  grid: Grid,
  frames: Slice[][],
  factors: number[][],
  { firstNeeded = 0, spare }: FrameHints = {},
): AsyncGenerator<Float32Array> {
  for (const [frame, slices] of frames.entries()) {
    if (frame < firstNeeded) {
      yield new Float32Array();
      continue;
    }
    const values = spare?.() ?? new Float32Array(voxelCount(grid));
    let index = 0;
    for await (const stored of readAhead(slices, (slice) => readFrame(slice.pixels, slice.frame))) {
      const [{ slope, intercept }, factor] = [slices[index], factors[frame][index]];
      const plane = values.subarray(index++ * stored.length);
      const scaled = rescaleVoxels(stored, slope * factor, intercept * factor, plane);
      if (scaled !== plane) plane.set(scaled);
    }
    yield values;
  }
}

/** A classic or enhanced PET series in Bq/mL, static or dynamic. */
export function openDicomPet(series: Series): PetScan {
  const { name, header } = series;
  requireSamePlanes(name, series.slices);
  const slices = withBedStarts(header, series.slices);
  const frames = slicesByFrame(name, slices);
  const grid = stackGrid(name, frames[0]);
  const { frameStartSeconds: starts, frameDurationSeconds } = frameClockTimes(name, frames);
  const [drug, radionuclide] = [header.item("RadiopharmaceuticalInformationSequence"), radionuclideOf(header)];
  const halfLife = drug?.number("RadionuclideHalfLife") || (radionuclide ? halfLifeSeconds(radionuclide) : undefined);
  const hasClock = slices[0].startSeconds !== undefined;
  const injection = hasClock ? injectionSeconds(header, starts[0], halfLife) : undefined;
  const zero = injection ?? starts[0];
  const correction = statedDecayCorrection(header);
  if (!/^(START|ADMIN|NONE)$/.test(correction ?? "START"))
    throw new InputError(`${name} has an unknown DecayCorrection.`);
  const reference =
    correction === "ADMIN"
      ? zero
      : (header.dateTime("DecayCorrectionDateTime") ?? scanReferenceSeconds(header, frames[0], halfLife));
  const doseBq =
    1e6 *
    (injectedMBq(header) ?? Number.NaN) *
    (correction === "ADMIN" ? 1 : decayFactor(halfLife ?? Number.NaN, reference - (injection ?? Number.NaN)));
  // Uncorrected beds were taken at different times. Each is brought to what it would have read at its frame's time.
  const toFrameTime = (slice: Slice, frame: number): number =>
    correction === "NONE" && halfLife && frames[frame].some(({ startSeconds }) => startSeconds !== slice.startSeconds)
      ? meanDecayFactor(halfLife, 0, frameDurationSeconds[frame]) / sliceDecay(slice, halfLife, starts[frame])
      : 1;
  const factors = frames.map((ofFrame, frame) =>
    ofFrame.map((slice) => becquerelsPerMlIn(header, slice, doseBq) * toFrameTime(slice, frame)),
  );
  const warnings = [
    injection === undefined &&
      "The PET series has no usable injection time, so the scan is taken to start at the injection. If not, give --scan-start.",
    !correction &&
      "The PET series does not say whether it is corrected for decay. It is taken to be, to the start of the scan.",
    correction === "START" &&
      isDecayFactorOdd(header, slices[0], halfLife, reference) &&
      "The PET series' DecayFactor does not fit its times, so the moment that its values refer to is doubtful.",
    !isAttenuationCorrected(header) && "The PET series does not say that it is corrected for attenuation.",
  ].filter((warning) => warning !== false);
  return {
    ...grid,
    frameStartSeconds: starts.map((start) => start - zero),
    frameDurationSeconds,
    tracer: drug?.text("Radiopharmaceutical") ?? drug?.item("RadiopharmaceuticalCodeSequence")?.text("CodeMeaning"),
    isDecayCorrected: correction !== "NONE",
    decayReferenceSeconds: reference - zero,
    ...factsOf({
      radionuclide,
      referenceTime: hasClock && correction !== "NONE" ? formatIsoTime(Math.round(reference)) : undefined,
      injectionTime: formatIsoTime(injection),
      injectedMBq: injectedMBq(header),
      weightKg: weightKg(header),
      frameOfReferenceUid: header.text("FrameOfReferenceUID"),
    }),
    warnings,
    frames: (hints) => readFrames(grid, frames, factors, hints),
  };
}
