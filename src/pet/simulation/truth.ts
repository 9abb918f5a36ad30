import { range, sum } from "d3-array";
import { withWorkspace } from "../../compute/workspace.ts";
import type { Vec3, Volume } from "../../core/grid.ts";
import { BRAIN_STRUCTURES } from "../../phantoms/head/structures.ts";
import { DEFAULT_T_STAR_MINUTES, patlak, patlakWeights } from "../kinetics/patlak.ts";
import type { ProjectedComponent } from "./acquire.ts";
import type { FdgKinetics } from "./fdg.ts";
import { PAPER_FRAMES, type PetSimulationSettings, scannerFor } from "./options.ts";
import { pointFwhmMm, pointSource } from "./point-source.ts";
import { projectPet } from "./projector.ts";
import { createReconstructor, type Reconstructor } from "./reconstructor.ts";
import { imageGrid } from "./scanner.ts";

export interface TrueRegion {
  label: number;
  name: string;
  /** Patlak on `frameMeans` with the exact input, so that blur in the brain cancels. In mL/cm³/min. */
  ki: number;
  /** In µmol/100 cm³/min. */
  cmrglc: number;
  /** K₁k₃/(k₂ + k₃) of the tissue itself. */
  tissueKiBeforeBlur: number;
  /** The region's mean in each frame without noise or movement, in Bq/mL. */
  frameMeans: number[];
}

export const SUBJECT: { glucoseMmolPerL: number; lumpedConstant: number; tStarMinutes: number } = {
  glucoseMmolPerL: 5,
  lumpedConstant: 0.65,
  tStarMinutes: DEFAULT_T_STAR_MINUTES,
};

function meansByLabel(labels: Uint8Array, image: Float32Array): number[] {
  const [sums, counts] = range(2).map(() => new Float64Array(BRAIN_STRUCTURES.length + 1));
  for (let voxel = 0; voxel < labels.length; voxel++) {
    if (labels[voxel] === 0) continue;
    sums[labels[voxel]] += image[voxel];
    counts[labels[voxel]]++;
  }
  return Array.from(sums, (total, label) => total / counts[label]);
}

export async function trueRegions(
  reconstruct: Reconstructor,
  components: ProjectedComponent[],
  labels: Volume<Uint8Array>,
  { plasma, tissues, sampling }: FdgKinetics,
): Promise<TrueRegion[]> {
  const componentMeans: number[][] = [];
  const scales = components.map(() => 1);
  for await (const image of reconstruct(scales, (index, into) => into.set(components[index].sinogram))) {
    componentMeans.push(meansByLabel(labels.data, image));
  }
  const line = patlakWeights(plasma, PAPER_FRAMES, { sampling });
  return BRAIN_STRUCTURES.map(({ label, name }, index) => {
    const frameMeans = PAPER_FRAMES.frameStartSeconds.map((_, frame) =>
      sum(components, ({ weights }, component) => weights[frame] * componentMeans[component][label]),
    );
    const { ki } = patlak(frameMeans, line);
    const { k1, k2, k3 } = tissues[index];
    const cmrglc = (100 * ki * SUBJECT.glucoseMmolPerL) / SUBJECT.lumpedConstant;
    return { label, name, ki, cmrglc, tissueKiBeforeBlur: (k1 * k3) / (k2 + k3), frameMeans };
  });
}

/** As far from the axis as the carotids, and off the bins' own positions. */
const PROBE_MM: Vec3 = [21.715, -11.615, 0];
const PROBE_MATRIX = 256;

/** The resolution of a reconstructed point source, on the paper's pixels whatever the study's are. */
export function imageFwhmMm(
  settings: PetSimulationSettings,
  threads?: number,
): Promise<{ transaxial: number; axial: number }> {
  const scanner = scannerFor(settings);
  return withWorkspace(threads, async (workspace) => {
    const sinogram = await projectPet(workspace, scanner, pointSource(scanner, PROBE_MM));
    const images = createReconstructor(workspace, scanner, PROBE_MATRIX)([1], (_, into) => into.set(sinogram));
    const [x, y, axial] = pointFwhmMm({ ...imageGrid(scanner, PROBE_MATRIX), data: (await images.next()).value });
    return { transaxial: (x + y) / 2, axial };
  });
}
