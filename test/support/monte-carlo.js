// Checks of the Monte Carlo engine. The unit tests run them briefly, and scripts/measure-monte-carlo.js at length.
import { mean, range, sum } from "d3-array";
import { withWorkspace } from "../../dist/compute/workspace.js";
import { attenuationPerCm } from "../../dist/core/attenuation-coefficients.js";
import { centredGrid, emptyVolume, transformPoint } from "../../dist/core/grid.js";
import { builtInCamera, quantifySpect, simulateSpect, sphereOutlines, transportPhotons } from "../../dist/index.js";
import { sphereFractions } from "../../dist/phantoms/sphere.js";
import { createSource } from "../../dist/spect/monte-carlo/body.js";
import { planBatches } from "../../dist/spect/monte-carlo/histories.js";
import { createScene } from "../../dist/spect/monte-carlo/scene.js";

export const WATER_PER_CM = 0.1537;
export const PAPER_CAMERA = {
  collimator: { holeLengthMm: 25, holeDiameterMm: 1.97, septalThicknessMm: 0.27 },
  intrinsicFwhmMm: 3.5,
};
export const TECHNETIUM = {
  radionuclide: "Tc-99m",
  photopeakKeV: 140.5,
  windows: [[[126, 154]]],
  camera: PAPER_CAMERA,
};

export function volumeOf(shape, voxelMm, valueAt) {
  const volume = emptyVolume(centredGrid(shape, [voxelMm, voxelMm, voxelMm]));
  let index = 0;
  for (const k of range(shape[2])) {
    for (const j of range(shape[1]))
      for (const i of range(shape[0])) volume.data[index++] = valueAt(...transformPoint(volume.affine, [i, j, k]));
  }
  return volume;
}

export const VACUUM = volumeOf([1, 1, 1], 4, () => 0);
/** A million decays, so that counts read as cps/MBq. */
export const POINT = volumeOf([1, 1, 1], 0.01, () => 1e6);

export function orbit(views, radiusMm, bins, binMm) {
  const anglesDeg = range(views).map((view) => (360 * view) / views);
  return {
    bins,
    rows: bins,
    binMm,
    rowMm: binMm,
    anglesDeg,
    radiiMm: anglesDeg.map(() => radiusMm),
    centreMm: [0, 0, 0],
  };
}

/** Each photon that leaves `muPerCm` from a point source at the origin, with how often it scattered. */
export function escapingPhotons(muPerCm, histories) {
  return withWorkspace(2, async (workspace) => {
    const scene = createScene(workspace, {
      ...TECHNETIUM,
      windows: [[[70, 154]]],
      muPerCm,
      geometry: orbit(1, 300, 8, 4),
    });
    const source = createSource(workspace, POINT, [[140.5, 1]], [0, 0, 0]);
    const batches = await planBatches(workspace, scene, source, { histories, groups: 1, seed: 1 });
    const photons = [];
    for (const index of range(batches.count)) {
      const batch = await batches.trace(index);
      const { pages, record } = batch.escapes;
      const bits = new Int32Array(pages.buffer, pages.byteOffset, pages.length);
      for (let vertex = 0; vertex < 256 * record[0]; vertex++) {
        const at = 32 * (vertex >> 2) + (vertex & 3);
        const [x, y, z, dx, dy, keV, weight, dz] = [0, 4, 8, 12, 16, 20, 24, 28].map((field) => pages[at + field]);
        const cosine = (x * dx + y * dy + z * dz) / Math.hypot(x, y, z);
        if (weight > 0)
          photons.push({ order: bits[at + 20] & 3, keV, cosine, share: weight / batch.histories / batches.count });
      }
    }
    return photons;
  });
}

export async function transmissionThroughWater(radiusMm, histories) {
  const side = Math.ceil(radiusMm / 1.5) + 2;
  const ball = volumeOf([side, side, side], 3, (...point) => (Math.hypot(...point) < radiusMm ? WATER_PER_CM : 0));
  const photons = await escapingPhotons(ball, histories);
  return {
    measured: sum(photons, ({ order, share }) => (order === 0 ? share : 0)),
    expected: Math.exp((-WATER_PER_CM * radiusMm) / 10),
  };
}

const comptonKeV = (cosine) => 140.5 / (1 + (140.5 / 510.999) * (1 - cosine));

/** The chance of leaving the shell from 84 to 96 mm after scattering in it. It is least for paths along the shell. */
function escapeFromShell(cosine) {
  const perMm = attenuationPerCm("water", comptonKeV(cosine)) / 100;
  return mean(range(84.5, 96), (radiusMm) => {
    const halfChord = (sphereMm) => Math.sqrt(Math.max(0, sphereMm ** 2 - radiusMm ** 2 * (1 - cosine ** 2)));
    return Math.exp(-perMm * (halfChord(96) - radiusMm * cosine - (cosine < 0 ? 2 * halfChord(84) : 0)));
  });
}

/** Single Compton scatters in a thin shell, in bands of angle from 37° up, where electron binding no longer counts. */
export async function comptonScatter(histories) {
  const shell = volumeOf([66, 66, 66], 3, (...point) =>
    Math.abs(Math.hypot(...point) - 90) < 6 ? WATER_PER_CM / 10 : 0,
  );
  const scattered = (await escapingPhotons(shell, histories)).filter(
    ({ order, keV, cosine }) => order === 1 && keV < 140.4 && cosine < 0.8,
  );
  const kleinNishina = (cosine) => {
    const kept = comptonKeV(cosine) / 140.5;
    return kept ** 2 * (kept + 1 / kept - 1 + cosine ** 2);
  };
  const integral = (from, to) =>
    sum(range(from + 0.0005, to, 0.001), (cosine) => kleinNishina(cosine) * escapeFromShell(cosine));
  const bands = [-1, -0.55, -0.1, 0.35].map((from) => {
    const inside = scattered.filter(({ cosine }) => cosine >= from && cosine < from + 0.45);
    return {
      ratio: inside.length / scattered.length / (integral(from, from + 0.45) / integral(-1, 0.8)),
      error: 1 / Math.sqrt(inside.length),
    };
  });
  return {
    bands,
    worstKeV: scattered.reduce((worst, { keV, cosine }) => Math.max(worst, Math.abs(keV - comptonKeV(cosine))), 0),
  };
}

/**
 * An opaque collimator before a crystal that stops everything. Two hexagons of width d, a length L apart, pass
 * √3/(8π)·(d/L)²·(d/(d+t))² of all photons, with a variance of slope of 5/36·(d/L)² along any axis.
 */
export async function geometricResponse(collimator, distanceMm, options) {
  const { holeLengthMm: length, holeDiameterMm: hole, septalThicknessMm: septum } = collimator;
  const geometry = orbit(1, distanceMm, 80, 1);
  const camera = { collimator, crystalThicknessMm: 1000 };
  // The source spans many holes, so that their pattern averages out.
  const source = volumeOf([1, 1, 1], 9, () => 1);
  const [{ primary }] = await transportPhotons(source, {
    ...TECHNETIUM,
    windows: [[[100, 200]]],
    camera,
    geometry,
    muPerCm: VACUUM,
    hasIdealHead: true,
    ...options,
  });
  const variance =
    sum(primary, (count, pixel) => count * (((pixel % 80) - 39.5) ** 2 + (Math.floor(pixel / 80) - 39.5) ** 2)) /
    sum(primary) /
    2;
  const meanDepthMm = 3.8;
  return {
    efficiency:
      sum(primary) / 0.8908 / ((Math.sqrt(3) / (8 * Math.PI)) * (hole / length) ** 2 * (hole / (hole + septum)) ** 2),
    sigma:
      Math.sqrt(variance - (9 ** 2 + 1) / 12) /
      ((Math.sqrt(5) / 6) * (hole / length) * (distanceMm + length + meanDepthMm)),
  };
}

/** SIMIND 8 gives 10.66 cps/MBq for this camera. */
export async function simindSensitivity(options) {
  const [{ primary }] = await transportPhotons(POINT, {
    muPerCm: VACUUM,
    geometry: orbit(1, 100, 32, 4),
    camera: {
      collimator: { holeLengthMm: 40.64, holeDiameterMm: 2.94, septalThicknessMm: 1.14 },
      crystalThicknessMm: 9.525,
      energyResolutionPercent: 10,
    },
    radionuclide: "Lu-177",
    photopeakKeV: 208.4,
    windows: [[[187.2, 228.8]]],
    hasIdealHead: true,
    ...options,
  });
  return sum(primary);
}

/** A small chest of soft tissue, lung and bone, with an off-centre source. */
export const CHEST = {
  muPerCm: (waterPerCm) =>
    volumeOf([40, 32, 30], 5, (x, y) => {
      if (Math.hypot(x / 100, y / 80) > 1) return 0;
      return waterPerCm * (Math.hypot(x + 45, y) < 35 ? 0.3 : Math.hypot(x, y - 45) < 18 ? 1.6 : 1);
    }),
  decays: volumeOf([40, 32, 30], 5, (x, y, z) => (Math.hypot(x - 25, y - 10, z) < 25 ? 1e6 : 0)),
};

export const SPHERES = [
  { centreMm: [0, 0, 0], diameterMm: 30 },
  { centreMm: [-110, 0, 30], diameterMm: 30 },
  { centreMm: [60, -82, -30], diameterMm: 24 },
  { centreMm: [80, 50, 40], diameterMm: 40 },
];
export const [SPHERE_LEVEL, BACKGROUND_LEVEL] = [160, 10];

/** SPHERES in a 30 × 22 cm cylinder of water, seen by a built-in camera. */
export function simulateSpheres(radionuclide, photopeakKeV, cameraName, options) {
  const body = volumeOf([132, 100, 100], 2.4, (x, y) => Number(Math.hypot(x / 150, y / 110) < 1));
  const inSpheres = new Float32Array(body.data.length);
  for (const sphere of SPHERES) sphereFractions(body, sphere, inSpheres);
  const activity = body.data.map(
    (inside, index) => inside * BACKGROUND_LEVEL + inSpheres[index] * (SPHERE_LEVEL - BACKGROUND_LEVEL),
  );
  const waterPerCm = attenuationPerCm("water", photopeakKeV);
  return simulateSpect({
    projector: "monte-carlo",
    radionuclide,
    camera: { ...builtInCamera(cameraName), photopeakKeV },
    maps: {
      activity: { ...body, data: activity },
      mu: { ...body, data: body.data.map((inside) => inside * waterPerCm) },
    },
    views: 40,
    bins: 80,
    rows: 64,
    pixelMm: 4.8,
    totalCounts: 5e6,
    histories: 4e6,
    seed: 9,
    ...options,
  });
}

/** Each sphere's estimate over the truth, without noise. */
export async function sphereRecoveries({ noisefree, camera, mu }, options) {
  const { results } = await quantifySpect(
    { scan: noisefree, camera, attenuation: { mu } },
    sphereOutlines(SPHERES),
    options,
  );
  return results.lesions.map(({ concentration }) => concentration / SPHERE_LEVEL);
}
