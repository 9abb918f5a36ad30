import { randomNormal } from "d3-random";
import { withWorkspace } from "../../compute/workspace.ts";
import { type Curve, interpolate } from "../../core/curve.ts";
import type { DynamicScan } from "../../core/dynamic-scan.ts";
import { refineGrid, type Volume, vec3, voxelSizeMm } from "../../core/grid.ts";
import { type Random, seededRandom } from "../../core/random.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { brainRegions, headPhantom, moveHead, vesselMask } from "../../phantoms/head/head.ts";
import type { Vessel } from "../../phantoms/head/vessels.ts";
import { acquireFrames, projectHead, spliceAt } from "./acquire.ts";
import { temporalComponents } from "./components.ts";
import { type FdgKinetics, fdgKinetics } from "./fdg.ts";
import {
  PAPER_FRAMES,
  type PetSimulationOptions,
  type PetSimulationSettings,
  scannerFor,
  simulationSettings,
} from "./options.ts";
import { createReconstructor } from "./reconstructor.ts";
import { imageGrid } from "./scanner.ts";
import { imageFwhmMm, SUBJECT, type TrueRegion, trueRegions } from "./truth.ts";

/** Bq/mL, corrected for decay to the injection. */
export interface SimulatedBlood {
  plasma: Curve;
  wholeBlood: Curve;
}

/** For scoring only. Masks and vessels show the head before any movement. */
export interface PetTruth {
  /** On the PET grid: the voxels at least half inside an internal carotid, or inside a sinus or jugular vein. */
  carotids: Volume<Uint8Array>;
  veins: Volume<Uint8Array>;
  /** The carotids at about 1 mm, as from an angiogram. */
  angiogramMask: Volume<Uint8Array>;
  vessels: Vessel[];
  arterialBlood: SimulatedBlood;
  /** What each frame holds of the plasma input: its mean, or with `pointSamples` its middle. */
  plasmaFrameMeans: number[];
  regions: TrueRegion[];
  imageFwhmMm: { transaxial: number; axial: number };
  glucoseMmolPerL: number;
  lumpedConstant: number;
  tStarMinutes: number;
}

export interface PetStudy {
  settings: PetSimulationSettings;
  scan: DynamicScan;
  /** The brain's structures on the PET grid, and their names. */
  regions: Volume<Uint8Array>;
  regionNames: Map<number, string>;
  venousBlood: SimulatedBlood;
  truth: PetTruth;
}

/** The standard deviation of a blood sample, as a fraction. */
const SAMPLE_NOISE = 0.02;

/** Venous FDG has matched arterial by the time that samples are drawn. Both columns come from one tube's count. */
function drawSamples(kinetics: FdgKinetics, settings: PetSimulationSettings, random: Random): SimulatedBlood {
  const timesSeconds = settings.sampleMinutes.map((minutes) => minutes * SECONDS_PER_MINUTE);
  const error = randomNormal.source(random)(1, settings.noiseFree ? 0 : SAMPLE_NOISE);
  const errors = timesSeconds.map(() => error());
  const sample = (curve: Curve): Curve => ({
    timesSeconds,
    values: timesSeconds.map((seconds, index) => errors[index] * interpolate(curve, seconds)),
  });
  return { plasma: sample(kinetics.plasma), wholeBlood: sample(kinetics.wholeBlood) };
}

function scanOf(grid: Volume<Uint8Array>, frames: Float32Array[]): DynamicScan {
  return {
    shape: grid.shape,
    affine: grid.affine,
    ...structuredClone(PAPER_FRAMES),
    tracer: "FDG",
    radionuclide: "F18",
    isDecayCorrected: true,
    decayReferenceSeconds: 0,
    warnings: [],
    async *frames(hints) {
      for (const frame of frames) {
        const copy = hints?.spare?.() ?? new Float32Array(frame.length);
        copy.set(frame);
        yield copy;
      }
    },
  };
}

/** A dynamic FDG study of a head, in memory, with its truth. `encodePetStudy` turns it into files. */
export async function simulatePetStudy(options: PetSimulationOptions = {}): Promise<PetStudy> {
  const { threads, onProgress } = options;
  const settings = simulationSettings(options);
  const scanner = scannerFor(settings);
  const grid = imageGrid(scanner, settings.matrix);
  // The subject is drawn before any noise, so that a seed is the same subject under every setting.
  const random = seededRandom(settings.seed);
  const head = await headPhantom(settings.carotidDiameterMm, random);
  const kinetics = fdgKinetics(settings, random);
  const components = temporalComponents(kinetics.frameValues);
  const regions = brainRegions(head, grid);
  const frames: Float32Array[] = [];
  const measuredRegions = await withWorkspace(threads, async (workspace) => {
    const still = await projectHead(workspace, head, components, settings, (done) => onProgress?.("Projecting", done));
    let scanned = still;
    if (settings.movement) {
      const report = (done: number): void => onProgress?.("Projecting the moved head", done);
      const moved = await projectHead(workspace, moveHead(head, settings.movement), components, settings, report);
      scanned = spliceAt(settings.movement.atSeconds, still, moved);
    }
    const reconstruct = createReconstructor(workspace, scanner, settings.matrix);
    for await (const frame of acquireFrames(workspace, reconstruct, scanned, settings, random)) {
      frames.push(frame);
      onProgress?.("Reconstructing", frames.length / PAPER_FRAMES.frameStartSeconds.length);
    }
    return trueRegions(reconstruct, still, regions, kinetics);
  });
  const toMillimetre = vec3((axis) => Math.max(1, Math.round(voxelSizeMm(grid)[axis])));
  return {
    settings,
    scan: scanOf(regions, frames),
    regions,
    regionNames: new Map(measuredRegions.map(({ label, name }) => [label, name])),
    venousBlood: drawSamples(kinetics, settings, random),
    truth: {
      carotids: vesselMask(head, "carotid", grid),
      veins: vesselMask(head, "vein", grid),
      angiogramMask: vesselMask(head, "carotid", refineGrid(grid, toMillimetre)),
      vessels: head.vessels,
      arterialBlood: { plasma: kinetics.plasma, wholeBlood: kinetics.wholeBlood },
      plasmaFrameMeans: kinetics.frameValues.plasma,
      regions: measuredRegions,
      imageFwhmMm: await imageFwhmMm(settings, threads),
      ...SUBJECT,
    },
  };
}
