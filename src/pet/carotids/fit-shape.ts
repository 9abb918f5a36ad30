// Fits the carotids' widths and the image's resolution to the map of arterial blood. A thin tube under a wide blur looks
// much like a wide tube under a thin one, so one of the two is always held: the blood samples then settle which it is.
import { groups, mean, range, sum } from "d3-array";
import { averageOnto } from "../../core/average.ts";
import {
  affineDeterminant,
  refineGrid,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
  voxelCentreMm,
  voxelSizeMm,
} from "../../core/grid.ts";
import { fitLeastSquares } from "../../core/least-squares.ts";
import { indicesWhere } from "../segmentation/foreground.ts";
import { gaussianBlur } from "./blur.ts";
import { fitPath } from "./fit-path.ts";
import { type FitRows, residualsOf, rowsAround, scaleTo } from "./fit-rows.ts";
import { type ArterialMap, arterialMap, blurNeighbours, type Scene } from "./scene.ts";
import { moved, type Tube, tubePoints, tubeSampling, type VesselPoint } from "./tube.ts";

/** What is known of the resolution beforehand, along the patient's axes. */
export interface ResolutionPrior {
  fwhmMm: Vec3;
  isFwhmGiven: boolean;
}

/** The carotids as the model sees them. */
export interface VesselShape {
  points: VesselPoint[];
  /** Where the carotids were traced. */
  tubes?: Tube[];
  radiusMm: number;
  fwhmMm: Vec3;
}

type TubeShape = Required<VesselShape>;

/** Standard deviations of logarithms: of the FWHM, and of the axial FWHM over the transaxial. */
const FWHM_DOUBT = { given: { doubt: 0.07, ratioDoubt: 0.05 }, unknown: { doubt: 0.4, ratioDoubt: 0.2 } };
const FWHM_MM = { least: 1.5, most: 15 };
const RADIUS_MM = { least: 0.75, most: 7 };
/** The standard deviation of a logarithm that is held. */
const HELD = 0.003;
/** The two sides' radii usually agree to this share. */
const ASYMMETRY = 0.15;
/** A mask from another scanner is expected to lie this far from the PET's vessels. */
const MASK_SHIFT_MM = 1.5;
const FIT_OPTIONS = { mostIterations: 6, tolerance: 1e-3 };

interface Family {
  start: number[];
  lower: number[];
  upper: number[];
  points(parameters: number[]): VesselPoint[];
  penalties(parameters: number[]): number[];
}

/** Fits a family of shapes together with two factors on the prior's FWHM: transaxial and axial. */
function fitFamily(
  scene: Scene,
  rows: FitRows,
  family: Family,
  prior: { fwhmMm: Vec3; doubt: number; ratioDoubt: number },
): { parameters: number[]; fwhmMm: Vec3 } {
  const fwhmWith = ([across, along]: number[]): Vec3 =>
    vec3((axis) => prior.fwhmMm[axis] * Math.exp(axis < 2 ? across : along));
  const factorsFor = (widthsMm: Vec3): number[] => [0, 2].map((axis) => Math.log(widthsMm[axis] / prior.fwhmMm[axis]));
  const { doubt, ratioDoubt } = prior;
  const problem = {
    residuals: (all: number[]): number[] => {
      const [across, along, ...own] = all;
      const image = gaussianBlur(rows, scene.sigmaMm(fwhmWith(all)))(family.points(own));
      const residuals = residualsOf(rows, image, scaleTo(rows, image));
      residuals.push(across / doubt, (along - across) / ratioDoubt, ...family.penalties(own));
      return residuals;
    },
    lower: [...factorsFor(vec3(() => FWHM_MM.least)), ...family.lower],
    upper: [...factorsFor(vec3(() => FWHM_MM.most)), ...family.upper],
  };
  const fit = fitLeastSquares(problem, [0, 0, ...family.start], FIT_OPTIONS);
  return { parameters: fit.parameters.slice(2), fwhmMm: fwhmWith(fit.parameters) };
}

const pointsOf = (tubes: Tube[], sigmaMm: Vec3): VesselPoint[] =>
  tubes.flatMap((tube) => tubePoints(tube, tubeSampling(tube, Math.min(...sigmaMm))));

/** Holds either the resolution or the tubes' mean radius, and fits the other. */
function fitWidths(
  scene: Scene,
  map: ArterialMap,
  tubes: Tube[],
  startMm: Vec3,
  held: "resolution" | "radius",
): TubeShape {
  const sigmaMm = scene.sigmaMm(startMm);
  const start = tubes.map((tube) => Math.log(tube.radiusMm));
  const samplings = tubes.map((tube) =>
    tubeSampling({ ...tube, radiusMm: (held === "radius" ? 1 : 1.4) * tube.radiusMm }, Math.min(...sigmaMm)),
  );
  const resized = (logRadii: number[]): Tube[] =>
    tubes.map((tube, side) => ({ ...tube, radiusMm: Math.exp(logRadii[side]) }));
  const rows = rowsAround(
    scene,
    map,
    tubes.flatMap((tube) => tube.centreLineMm),
    Math.max(...tubes.map((tube) => tube.radiusMm)),
    sigmaMm,
  );
  const { parameters, fwhmMm } = fitFamily(
    scene,
    rows,
    {
      start,
      lower: tubes.map(() => Math.log(RADIUS_MM.least)),
      upper: tubes.map(() => Math.log(RADIUS_MM.most)),
      points: (logRadii) => resized(logRadii).flatMap((tube, side) => tubePoints(tube, samplings[side])),
      penalties: (logRadii) => [
        ((mean(logRadii) ?? 0) - (mean(start) ?? 0)) / (held === "radius" ? HELD : 1),
        (logRadii[0] - logRadii[logRadii.length - 1]) / ASYMMETRY,
      ],
    },
    { fwhmMm: startMm, ...(held === "radius" ? FWHM_DOUBT.unknown : { doubt: HELD, ratioDoubt: HELD }) },
  );
  const fitted = resized(parameters);
  return {
    tubes: fitted,
    points: pointsOf(fitted, scene.sigmaMm(fwhmMm)),
    radiusMm: Math.exp(mean(parameters) ?? 0),
    fwhmMm,
  };
}

function fitPaths(scene: Scene, map: ArterialMap, tubes: Tube[], fwhmMm: Vec3): Tube[] {
  const sigmaMm = scene.sigmaMm(fwhmMm);
  return tubes.map((tube, side) => {
    const rows = rowsAround(scene, map, tube.centreLineMm, tube.radiusMm, sigmaMm);
    const [own, other] = [[tube], tubes.toSpliced(side, 1)].map((some) =>
      gaussianBlur(rows, sigmaMm)(pointsOf(some, sigmaMm)),
    );
    const { amplitude, level } = scaleTo(
      rows,
      own.map((value, row) => value + other[row]),
    );
    const values = rows.values.map((value, row) => value - level - amplitude * other[row]);
    return fitPath(tube, { ...rows, values }, sigmaMm, amplitude);
  });
}

const mapOf = async (scene: Scene, fwhmMm: Vec3): Promise<ArterialMap> =>
  arterialMap(scene, await blurNeighbours(scene, fwhmMm), fwhmMm);

/** Improves tubes by turns: their widths or the resolution, then their paths. */
export async function fitTubes(
  scene: Scene,
  tubes: Tube[],
  startMm: Vec3,
  held: "resolution" | "radius",
  rounds: number,
): Promise<TubeShape> {
  const map = await mapOf(scene, startMm);
  let shape = fitWidths(scene, map, tubes, startMm, held);
  for (let round = 0; round < rounds; round++) {
    shape = fitWidths(scene, map, fitPaths(scene, map, shape.tubes, shape.fwhmMm), shape.fwhmMm, held);
  }
  return shape;
}

/** A mask as a point for each voxel of the scene, and its radius as twice its volume over its surface. */
function maskPoints(scene: Scene, mask: Volume<VoxelArray>): { points: VesselPoint[]; radiusMm: number } {
  const fine = refineGrid(scene, [2, 2, 2]);
  const { data } = averageOnto(mask, fine, (value) => Number(value > 0));
  const filled = indicesWhere(data.length, (voxel) => data[voxel] > 0);
  const [nx, ny] = fine.shape;
  const parentOf = (voxel: number): string =>
    [voxel % nx, Math.floor(voxel / nx) % ny, Math.floor(voxel / (nx * ny))].map((index) => index >> 1).join();
  const points = groups(filled, parentOf).map(([, voxels]): VesselPoint => {
    const total = sum(voxels, (voxel) => data[voxel]);
    return {
      atMm: vec3((axis) => sum(voxels, (voxel) => data[voxel] * voxelCentreMm(fine, voxel)[axis]) / total),
      volumeMm3: total * Math.abs(affineDeterminant(fine.affine)),
    };
  });
  const [strides, sizeMm] = [[1, fine.shape[0], fine.shape[0] * fine.shape[1]], voxelSizeMm(fine)];
  const near = new Set([...filled].flatMap((voxel) => strides.flatMap((stride) => [voxel - stride, voxel + stride])));
  const surface = sum(near, (voxel) =>
    Math.hypot(
      ...strides.map(
        (stride, axis) =>
          ((data[voxel + stride] ?? data[voxel]) - (data[voxel - stride] ?? data[voxel])) / (2 * sizeMm[axis]),
      ),
    ),
  );
  return { points, radiusMm: (2 * sum(filled, (voxel) => data[voxel])) / surface };
}

/** Keeps a mask's shape, and fits the resolution and a small shift. */
export async function fitMask(scene: Scene, mask: Volume<VoxelArray>, prior: ResolutionPrior): Promise<VesselShape> {
  const { points, radiusMm } = maskPoints(scene, mask);
  const shifted = (shiftMm: number[]): VesselPoint[] =>
    points.map(({ atMm, volumeMm3 }) => ({
      atMm: moved(
        atMm,
        vec3((axis) => shiftMm[axis]),
        1,
      ),
      volumeMm3,
    }));
  const rows = rowsAround(
    scene,
    await mapOf(scene, prior.fwhmMm),
    points.map(({ atMm }) => atMm),
    0,
    scene.sigmaMm(prior.fwhmMm),
  );
  const most = range(3).map(() => 4 * MASK_SHIFT_MM);
  const { parameters, fwhmMm } = fitFamily(
    scene,
    rows,
    {
      start: [0, 0, 0],
      lower: most.map((length) => -length),
      upper: most,
      points: shifted,
      penalties: (shiftMm) => shiftMm.map((length) => length / MASK_SHIFT_MM),
    },
    { fwhmMm: prior.fwhmMm, ...FWHM_DOUBT[prior.isFwhmGiven ? "given" : "unknown"] },
  );
  return { points: shifted(parameters), radiusMm, fwhmMm };
}
