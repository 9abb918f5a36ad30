import { range, sum } from "d3-array";
import { RECORD_FIELDS } from "../../compute/kernels.generated.ts";
import { type SharedFloats, type SharedInts, type Workspace, withWorkspace } from "../../compute/workspace.ts";
import type { Volume } from "../../core/grid.ts";
import { createSource, type Source } from "./body.ts";
import { type Blur, planBlur } from "./core-blur.ts";
import { planBatches } from "./histories.ts";
import { lineWeights } from "./in-air.ts";
import { ENERGY_STEPS, energyStep, LOWEST_KEV, STEPS_PER_KEV, totalPerMm } from "./materials.ts";
import { type ResponseTable, tabulateResponse } from "./response-table.ts";
import type { Scene } from "./scene.ts";

/** As in src/kernels/lib/depth-map.ts. */
const DEPTH_UNIT = 1 / 2048;
const LOCATED_FLOATS = 512;
/** Scoring a history in this many views costs about as much as tracing it. */
const VIEWS_PER_HISTORY = 20;

export interface ViewOptions {
  /** Default: all. */
  views?: number[];
  /** Leaves out the blur of the core. Default: false. */
  isSharp?: boolean;
}

export interface DirectOptions extends ViewOptions {
  /** Each voxel is the mean of a finer object, as the analytic projector takes it, and not an even block. Default: false. */
  holdsMeans?: boolean;
}

export interface SamplingOptions extends ViewOptions {
  histories: number;
  seed: number;
  onProgress?: (fraction: number) => void;
}

/** The variance-reduced mode. Both projections add to `counts`, which is laid out as `splitCounts` reads it. */
export interface ForcedDetection {
  table: ResponseTable;
  /** From the number of decays in each voxel. */
  createSource(owner: Workspace, decays: Volume): Source;
  /** Unscattered photons in the core of the response. These are summed over every voxel, with no sampling. */
  addDirect(source: Source, counts: SharedFloats, options?: DirectOptions): Promise<void>;
  /** All other photons: those scattered in the body, and those that reach the crystal from outside the core. */
  addSampled(source: Source, counts: SharedFloats, options: SamplingOptions): Promise<void>;
}

function depthExponents(workspace: Workspace, photopeakKeV: number): SharedFloats {
  const exponents = workspace.floats(2 * ENERGY_STEPS);
  for (const [lane, material] of (["softTissue", "bone"] as const).entries()) {
    const atPeak = totalPerMm(material, energyStep(photopeakKeV) / STEPS_PER_KEV);
    for (const step of range(energyStep(LOWEST_KEV), ENERGY_STEPS)) {
      exponents[2 * step + lane] = (-DEPTH_UNIT * totalPerMm(material, step / STEPS_PER_KEV)) / atPeak;
    }
  }
  return exponents;
}

/** The table that `scoreEmissions` reads. */
function lineVectors({ lines, windows }: Scene, exponents: Float32Array, coreEfficiency: Float32Array): number[] {
  const columns = lines.map(([keV, perDecay]) => {
    const step = energyStep(keV);
    const counts = windows.map((_, window) => perDecay * coreEfficiency[window * ENERGY_STEPS + step]);
    return [exponents[2 * step], exponents[2 * step + 1], ...counts];
  });
  return range(0, lines.length, 4).flatMap((first) =>
    range(2 + windows.length).flatMap((field) => range(first, first + 4).map((line) => columns[line]?.[field] ?? 0)),
  );
}

/** The addresses of one `ViewScratch` for each thread. */
function createScratches(workspace: Workspace, { body, windows }: Scene, blur: Blur): SharedInts {
  const unset = Object.fromEntries(Object.keys(RECORD_FIELDS.DepthMap).map((field) => [field, 0]));
  const addresses = range(workspace.threads).map(() => {
    const map = {
      ...(unset as Record<keyof typeof RECORD_FIELDS.DepthMap, number>),
      cells: workspace.ints(body.depthCells),
      running: workspace.floats(2 * body.slices),
    };
    return workspace.records("ViewScratch", {
      map: workspace.records("DepthMap", map),
      stacks: workspace.floats(windows.length * blur.planeCount * blur.planeLength),
      blur: workspace.floats(2 * blur.planeLength + 3 * blur.width),
      located: workspace.floats(LOCATED_FLOATS),
    }).byteOffset;
  });
  return workspace.ints(addresses);
}

export async function prepareForcedDetection(workspace: Workspace, scene: Scene): Promise<ForcedDetection> {
  const { geometry, physics, body, head, windows } = scene;
  const allViews = range(geometry.anglesDeg.length);
  const table = await tabulateResponse(workspace, scene);
  const blur = planBlur(workspace, geometry, table, head.intrinsicSigmaMm, body.reachMm);
  const exponents = depthExponents(workspace, scene.photopeakKeV);
  const scorer = workspace.records("Scorer", {
    physics,
    body: body.record,
    planes: blur.planes,
    windowCount: windows.length,
    exponents,
    ...table.scorerFields,
  });
  const scratches = createScratches(workspace, scene, blur);
  const viewRun = (owner: Workspace, counts: SharedFloats): SharedInts =>
    owner.records("ViewRun", { scorer, views: scene.views, viewCount: allViews.length, scratches, counts });
  const lines = workspace.floats(lineVectors(scene, exponents, table.scorerFields.coreEfficiency));
  const scatterLadder = blur.core(workspace, 0);

  return {
    table,
    createSource: (owner, decays) =>
      createSource(owner, decays, scene.lines, geometry.centreMm, lineWeights(scene, table)),
    addDirect: (source, counts, { views = allViews, isSharp, holdsMeans } = {}) =>
      withWorkspace(workspace.threads, (owner) => {
        // A block spreads its photons, whereas taking means has already spread them once too often.
        const voxelMm2 = ((holdsMeans ? -1 : 1) * sum(source.spreadMm2)) / 2;
        // The pixel's 1/12 belongs in the result; the 1/4 that splatting adds does not.
        const addedMm2 = voxelMm2 - (geometry.binMm ** 2 + geometry.rowMm ** 2) / 12;
        const lineGroups = Math.ceil(scene.lines.length / 4);
        const ladder = isSharp ? blur.sharp : blur.core(owner, addedMm2);
        return owner.run(
          "scoreDirectPhotons",
          views.length,
          viewRun(owner, counts),
          owner.ints(views),
          source.record,
          lines,
          lineGroups,
          ladder,
        );
      }),

    // Every view has its own true angle. A batch serves every n-th view, so nothing is interpolated between views.
    addSampled: (source, counts, { histories, seed, onProgress, views = allViews, isSharp }) =>
      withWorkspace(workspace.threads, async (owner) => {
        if (source.photons === 0) return;
        const groups = Math.ceil(views.length / VIEWS_PER_HISTORY);
        const batches = await planBatches(owner, scene, source, { histories, groups, seed });
        const run = viewRun(owner, counts);
        for (let index = 0; index < batches.count; index++) {
          const batch = await batches.trace(index);
          const chosen = owner.ints(views.filter((_, place) => place % groups === index % groups));
          const scale = (source.photons * groups) / (batch.histories * batches.count);
          await owner.run(
            "scoreHistories",
            chosen.length,
            run,
            chosen,
            batch.collisions.record,
            batch.escapes.record,
            isSharp ? blur.sharp : scatterLadder,
            blur.tail,
            scale,
          );
          onProgress?.((index + 1) / batches.count);
        }
      }),
  };
}
