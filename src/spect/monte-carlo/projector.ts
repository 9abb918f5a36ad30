import { range, sum } from "d3-array";
import { type SharedFloats, type Workspace, withWorkspace } from "../../compute/workspace.ts";
import type { Camera } from "../../core/camera.ts";
import { type Box, subGrid, transformPoint, type Vec3, type Volume, vec3, voxelCount } from "../../core/grid.ts";
import { pixelsPerView } from "../../core/projections.ts";
import { GUARD_SLICES, type Layout, packImage, packProjections, unpackImage } from "../layout.ts";
import type { ForwardOperator, Operator, Patches } from "../operator.ts";
import { analyticProjector } from "../projector.ts";
import { equivalentSigmaSlope } from "./core-blur.ts";
import { prepareForcedDetection, type SamplingOptions } from "./forced-detection.ts";
import { countsInAir } from "./in-air.ts";
import { applyHalo, type Halo, simulateHalo } from "./local-scatter.ts";
import { countsLength, createScene, splitCounts } from "./scene.ts";
import { fitSeed, type MonteCarloSettings } from "./settings.ts";

/** Scatter needs no finer map of the body, and this one stays in the processor's cache. */
const FINEST_VOXEL_MM = 6;
/** A patient goes on past the field of view, and scatters into it from about this far. */
const BEYOND_FIELD_MM = 80;
/** Guard slices are poorly measured, so this many slices inside the field stand for what lies beyond it. */
const END_SLICES = 4;
/** Scatter changes little over this distance, so a VOI keeps its simulation while it is aligned. */
const SAME_HALO_WITHIN_MM = 10;

export interface MonteCarloProjectorOptions extends MonteCarloSettings {
  camera: Camera;
  /** On the layout's grid. */
  muPerCm: Float32Array;
  /** For each view, the counts that one voxel of unit value gives in air, penetration included. */
  gains: number[];
}

export type Sampling = Omit<SamplingOptions, "seed">;

/** OSEM back projects through `primary` alone, as is usual: scatter changes the path far more than the solution. */
export interface MonteCarloProjector extends ForwardOperator {
  /** Unscattered photons in the core of the simulated response. */
  primary: Operator;
  /** How many photons a projection follows. */
  histories: number;
  /** Overwrites `projections` with all other photons. */
  forwardScatter(image: SharedFloats, projections: SharedFloats, sampling: Sampling): Promise<void>;
  /** For each pixel, the chance that a photon along its ray collides in the body. */
  silhouette: Float32Array;
  /** Adds all other photons to patches of primary counts. */
  addScatterToPatches(patches: Patches, box: Box): Promise<void>;
  /** A quick stand-in for `forwardScatter`, with no sampling, in which every voxel scatters like `sample`'s hottest tissue. */
  typicalScatter(sample: SharedFloats): Promise<(image: SharedFloats, projections: SharedFloats) => Promise<void>>;
}

/** `volume` with `slices` more at each end, all filled by `endSlice`. */
function lengthened(volume: Volume, slices: number, endSlice: (end: number) => Float32Array): Volume {
  const [nx, ny, nz] = volume.shape;
  const grid = subGrid(volume, { start: [0, 0, -slices], shape: [nx, ny, nz + 2 * slices] });
  const data = new Float32Array(voxelCount(grid));
  data.set(volume.data, slices * nx * ny);
  for (const end of [0, 1]) {
    const values = endSlice(end);
    for (const slice of range(slices)) data.set(values, (end * (slices + nz) + slice) * nx * ny);
  }
  return { ...grid, data };
}

/** The mean of the `count` slices at one end. */
function meanOfEnd({ shape: [nx, ny, nz], data }: Volume, end: number, count: number): Float32Array {
  const mean = new Float32Array(nx * ny);
  for (const slice of range(count)) {
    const start = (end ? nz - 1 - slice : slice) * nx * ny;
    for (let position = 0; position < mean.length; position++) mean[position] += data[start + position] / count;
  }
  return mean;
}

/** The voxel with the most activity times µ, away from the poorly measured ends. */
function hottestTissue(
  { geometry, positions, columnLength }: Layout,
  image: Float32Array,
  muPerCm: Float32Array,
): Vec3 {
  const { bins, rows } = geometry;
  const margin = Math.min(END_SLICES, Math.floor((rows - 1) / 2));
  let [highest, voxel]: [number, Vec3] = [0, [bins / 2, bins / 2, GUARD_SLICES + (rows - 1) / 2]];
  for (const [column, position] of positions.entries()) {
    for (let slice = GUARD_SLICES + margin; slice < GUARD_SLICES + rows - margin; slice++) {
      const value = image[column * columnLength + slice] * muPerCm[position + slice * bins * bins];
      if (value > highest) [highest, voxel] = [value, [position % bins, Math.floor(position / bins), slice]];
    }
  }
  return voxel;
}

/** A projector for the counts of one window, as the simulated camera records them. It lives as long as `workspace`. */
export async function monteCarloProjector(
  workspace: Workspace,
  layout: Layout,
  options: MonteCarloProjectorOptions,
): Promise<MonteCarloProjector> {
  const { camera, radionuclide, photopeakKeV, windowKeV, histories, seed, gains } = options;
  const { geometry, grid, viewLength } = layout;
  const { threads } = workspace;
  const mu = { ...grid, data: options.muPerCm };
  const slicesBeyond = Math.ceil(BEYOND_FIELD_MM / geometry.rowMm);
  const muEnds = [0, 1].map((end) => meanOfEnd(mu, end, 1));
  const muPerCm = lengthened(mu, slicesBeyond, (end) => muEnds[end]);
  const scene = createScene(workspace, {
    muPerCm,
    geometry,
    camera,
    radionuclide,
    photopeakKeV,
    windows: [windowKeV],
    finestVoxelMm: FINEST_VOXEL_MM,
  });
  const detection = await prepareForcedDetection(workspace, scene);

  // Only ratios come from the simulation, so the gains may hold a measured sensitivity or none.
  const inAir = countsInAir(scene, detection.table);
  const coreGains = gains.map((gain) => (gain * inAir.core) / inAir.all);
  const sigmaSlope = equivalentSigmaSlope(detection.table.core);
  const primary = await analyticProjector(workspace, layout, {
    response: camera.psf
      ? { ...camera.psf, intrinsicSigmaMm: 0 }
      : {
          sigmaSlope,
          sigmaAtFaceMm: sigmaSlope * detection.table.depthMm,
          intrinsicSigmaMm: scene.head.intrinsicSigmaMm,
        },
    muPerCm: mu.data,
    gains: coreGains,
  });

  // Σ µ·Δ·exp(−∫µ) along a ray is 1 − exp(−∫µ) over all of it.
  const silhouette = workspace.floats(layout.projectionsLength);
  await withWorkspace(threads, (owner) => primary.forward(packImage(owner, layout, mu.data), silhouette));
  for (const [view, gain] of coreGains.entries()) {
    for (let index = view * viewLength; index < (view + 1) * viewLength; index++)
      silhouette[index] *= geometry.binMm / 10 / gain;
  }

  const forwardScatter: MonteCarloProjector["forwardScatter"] = (image, projections, sampling) =>
    withWorkspace(threads, async (owner) => {
      const seen = unpackImage(layout, image);
      const activity = lengthened(seen, GUARD_SLICES + slicesBeyond, (end) =>
        meanOfEnd(seen, end, Math.min(END_SLICES, geometry.rows)).map((value, position) =>
          muEnds[end][position] > 0 ? value : 0,
        ),
      );
      const counts = owner.floats(countsLength(scene));
      await detection.addSampled(detection.createSource(owner, activity), counts, {
        ...sampling,
        seed: fitSeed(seed),
      });
      const [{ primary: stray, scatter }] = splitCounts(scene, counts);
      for (const [view, gain] of gains.entries()) {
        for (let pixel = view * pixelsPerView(geometry), end = pixel + pixelsPerView(geometry); pixel < end; pixel++) {
          scatter[pixel] = ((scatter[pixel] + stray[pixel]) * gain) / inAir.all;
        }
      }
      projections.set(packProjections(owner, layout, scatter));
    });

  const halos: { centreMm: Vec3; halo: Halo }[] = [];
  const haloAt = async (voxel: Vec3): Promise<Halo> => {
    const centreMm = transformPoint(grid.affine, voxel);
    const known = halos.find(
      (other) => Math.hypot(...vec3((axis) => other.centreMm[axis] - centreMm[axis])) < SAME_HALO_WITHIN_MM,
    );
    if (known) return known.halo;
    const halo = await simulateHalo(scene, detection, centreMm, fitSeed(seed), threads);
    halos.push({ centreMm, halo });
    return halo;
  };
  const addScatterToPatches: MonteCarloProjector["addScatterToPatches"] = async (patches, box) =>
    applyHalo(patches, await haloAt(vec3((axis) => box.start[axis] + (box.shape[axis] - 1) / 2)), geometry, {
      keepsPrimary: true,
      threads,
    });

  return {
    layout,
    primary,
    histories,
    forwardScatter,
    addScatterToPatches,
    silhouette,
    async typicalScatter(sample) {
      const halo = await haloAt(hottestTissue(layout, sample, mu.data));
      // Only what passes through the septa reaches past the body's edge.
      const strayShare = Math.min(1, (inAir.all / inAir.core - 1) / (sum(halo.flat()) / halo.length) || 0);
      return async (image, values) => {
        await primary.forward(image, values);
        await applyHalo(
          { values, bins: geometry.bins, rows: layout.columnLength, firstRow: 0, imageCount: 1 },
          halo,
          geometry,
          { keepsPrimary: false, threads },
        );
        for (let index = 0; index < values.length; index++)
          values[index] *= strayShare + (1 - strayShare) * silhouette[index];
      };
    },
    forward: (image, projections, views) =>
      withWorkspace(threads, async (owner) => {
        const scatter = owner.floats(projections.length);
        await forwardScatter(image, scatter, { histories, views: views && [...views] });
        await primary.forward(image, projections, views);
        for (const view of views ?? range(gains.length)) {
          for (let index = view * viewLength; index < (view + 1) * viewLength; index++)
            projections[index] += scatter[index];
        }
      }),
    async forwardRegion(owner, box, images) {
      const patches = await primary.forwardRegion(owner, box, images);
      await addScatterToPatches(patches, box);
      return patches;
    },
  };
}
