import { bisectRight, least, range, sum } from "d3-array";
import type { SharedFloats, SharedInts, Workspace } from "../../compute/workspace.ts";
import { type EmissionLine, STRONG_LINE_PER_DECAY } from "./emission-lines.ts";
import { type Head, type WindowKeV, windowAcceptance } from "./head.ts";
import { ENERGY_STEPS, energyStep, STEPS_PER_KEV } from "./materials.ts";

const CORE_RINGS = 20;
const TAIL_RINGS = 32;
/** 80° from the holes. Flatter photons are not followed. */
const STEEPEST_SLOPE = 5.7;
const NODE_RATIO = 1.08;
/** Either side of lead's K edge. */
const EDGE_NODES_KEV = [87.5, 88.5];
const RAYS = { perCoreRing: 3000, perTailRing: 500, perHemisphere: 15_000, timesAtLines: 6, timesForXRays: 4 };
/** Lead's lowest K X-ray. Where these can be counted they come mostly from wide angles, which then need more rays. */
const X_RAY_KEV = 72.8;
/** Columns of a beam's sums. */
const [ABSORBED, DETECTED, SHIFT, PARTIAL] = [0, 1, 2, 3];

/** Directions between two cones about the holes. */
export interface Ring {
  /** The root mean square tangent of the angle to the holes. */
  slope: number;
  /** Of 4π. */
  solidShare: number;
}

/** A head's response by energy and direction, averaged over the holes' pattern and azimuth. */
export interface ResponseTable {
  /** As the `Scorer` record describes them. */
  scorerFields: {
    coreEfficiency: SharedFloats;
    coreSlope: number;
    ringsPerLog: number;
    ringCount: number;
    tail: SharedFloats;
  };
  /** The core's rings at the photopeak, with each one's share of its counts. */
  core: (Ring & { share: number })[];
  tailRings: Ring[];
  /** How far behind the collimator's face the core's photons are recorded. */
  depthMm: number;
}

export interface ResponseOptions {
  physics: SharedInts;
  head: Head;
  lines: EmissionLine[];
  windows: WindowKeV[];
  photopeakKeV: number;
  cutoffKeV: number;
  photons: SharedFloats;
}

/** Energies at which the head is simulated: the strong lines, and enough others to interpolate between. */
function energyNodes({ lines, cutoffKeV }: ResponseOptions): { keV: number; isLine: boolean }[] {
  const highestKeV = Math.max(...lines.map(([keV]) => keV));
  const strong = lines.filter(([, perDecay]) => perDecay >= STRONG_LINE_PER_DECAY).map(([keV]) => keV);
  const count = Math.ceil(Math.log(highestKeV / cutoffKeV) / Math.log(NODE_RATIO));
  const spaced = range(count + 1).map((node) => cutoffKeV * (highestKeV / cutoffKeV) ** (node / count));
  const others = [...spaced, ...EDGE_NODES_KEV.filter((keV) => keV > cutoffKeV && keV < highestKeV)];
  return [
    ...strong.map((keV) => ({ keV, isLine: true })),
    ...others
      .filter((keV) => strong.every((line) => Math.abs(keV / line - 1) > 0.02))
      .map((keV) => ({ keV, isLine: false })),
  ].sort((a, b) => a.keV - b.keV);
}

/** sin²(θ/2), in which solid angle is uniform. */
const halfOf = (slope: number): number => Math.sin(Math.atan(slope) / 2) ** 2;

/** For each node and ring, the means per ray. */
async function traceBeams(
  workspace: Workspace,
  options: ResponseOptions,
  nodes: ReturnType<typeof energyNodes>,
  edges: number[],
  acceptance: SharedFloats,
): Promise<Float32Array[][]> {
  const { physics, head, windows, photons, cutoffKeV } = options;
  const perHemisphere = RAYS.perHemisphere * (cutoffKeV < X_RAY_KEV ? RAYS.timesForXRays : 1);
  const beams = nodes.map(({ keV, isLine }) =>
    range(edges.length - 1).map((ring) => {
      const [innerHalf, outerHalf] = [halfOf(edges[ring]), halfOf(edges[ring + 1])];
      const rays =
        ring < CORE_RINGS ? RAYS.perCoreRing : RAYS.perTailRing + 2 * perHemisphere * (outerHalf - innerHalf);
      return {
        keV,
        innerHalf,
        outerHalf,
        rays: Math.round(rays * (isLine ? RAYS.timesAtLines : 1)),
        sums: workspace.floats(PARTIAL + windows.length),
      };
    }),
  );
  const run = {
    physics,
    head: head.record,
    beams: workspace.records("Beam", ...beams.flat()),
    windowCount: windows.length,
    acceptance,
    energySteps: ENERGY_STEPS,
    photons,
  };
  await workspace.run("traceBeam", beams.flat().length, workspace.records("BeamRun", run));
  return beams.map((rings) => rings.map(({ sums, rays }) => sums.map((total) => total / rays)));
}

/**
 * Simulates the head once, with the code that the analogue mode uses. Between nodes, only the chance of full
 * absorption is interpolated: how much of that peak falls in a window changes too fast, and is worked out exactly.
 */
export async function tabulateResponse(workspace: Workspace, options: ResponseOptions): Promise<ResponseTable> {
  const { head, windows, photopeakKeV, cutoffKeV, lines } = options;
  const ringCount = head.hasTail ? TAIL_RINGS : 0;
  const ringsPerLog = TAIL_RINGS / Math.log(STEEPEST_SLOPE / head.coreSlope);
  const edges = [
    ...range(CORE_RINGS + 1).map((edge) => (head.coreSlope * edge) / CORE_RINGS),
    ...range(1, ringCount + 1).map((edge) => head.coreSlope * Math.exp(edge / ringsPerLog)),
  ];
  const rings = range(edges.length - 1).map((ring) => ({
    slope: Math.hypot(edges[ring], edges[ring + 1]) / Math.SQRT2,
    solidShare: halfOf(edges[ring + 1]) - halfOf(edges[ring]),
  }));
  const nodes = energyNodes(options);
  const acceptance = windowAcceptance(workspace, head, windows);
  const means = await traceBeams(workspace, options, nodes, edges, acceptance);

  const coreEfficiency = workspace.floats(windows.length * ENERGY_STEPS);
  const tail = workspace.floats(ENERGY_STEPS * ringCount * (windows.length + 1));
  const nodesKeV = nodes.map(({ keV }) => keV);
  for (const step of range(energyStep(cutoffKeV), energyStep(Math.max(...lines.map(([keV]) => keV))) + 1)) {
    const keV = step / STEPS_PER_KEV;
    const upper = Math.min(nodes.length - 1, bisectRight(nodesKeV, keV));
    const lower = Math.max(0, upper - 1);
    const share = upper > lower ? Math.min(1, (keV - nodesKeV[lower]) / (nodesKeV[upper] - nodesKeV[lower])) : 0;
    for (const [ring, { solidShare }] of rings.entries()) {
      const mean = (column: number): number =>
        (1 - share) * means[lower][ring][column] + share * means[upper][ring][column];
      const row = (step * ringCount + ring - CORE_RINGS) * (windows.length + 1);
      if (ring >= CORE_RINGS) tail[row] = mean(SHIFT) / mean(DETECTED) || 0;
      for (let window = 0; window < windows.length; window++) {
        const chance = mean(ABSORBED) * acceptance[window * ENERGY_STEPS + step] + mean(PARTIAL + window);
        if (ring < CORE_RINGS) coreEfficiency[window * ENERGY_STEPS + step] += solidShare * chance;
        else tail[row + 1 + window] = chance;
      }
    }
  }

  const atPeak = means[least(range(nodes.length), (node) => Math.abs(nodesKeV[node] - photopeakKeV)) as number];
  const overCore = (value: (ring: number) => number): number =>
    sum(range(CORE_RINGS), (ring) => rings[ring].solidShare * value(ring));
  const absorbed = overCore((ring) => atPeak[ring][ABSORBED]);
  return {
    scorerFields: { coreEfficiency, coreSlope: head.coreSlope, ringsPerLog, ringCount, tail },
    core: rings
      .slice(0, CORE_RINGS)
      .map((ring, index) => ({ ...ring, share: (ring.solidShare * atPeak[index][ABSORBED]) / absorbed })),
    tailRings: rings.slice(CORE_RINGS),
    depthMm: overCore((ring) => atPeak[ring][SHIFT]) / overCore((ring) => atPeak[ring][DETECTED] * rings[ring].slope),
  };
}
