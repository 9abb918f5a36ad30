import { deviation, mean, range } from "d3-array";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { composeAffines, scalingAffine, translateGrid } from "../../dist/core/grid.js";
import { openSpectAnalysis, quantifySpect, reconstructSpect, sphereOutlines } from "../../dist/index.js";
import { withNoise } from "../../dist/spect/simulate.js";
import { LESION_KBQ_PER_ML, SPHERES, simulateSmallTorso, studyOf } from "../support/small-torso.js";

const OUTLINES = sphereOutlines(SPHERES);
const movedBy = (shiftMm) =>
  sphereOutlines(
    SPHERES.map((one) => ({ ...one, centreMm: one.centreMm.map((value, axis) => value + shiftMm[axis]) })),
  );
const worstError = ({ lesions }) =>
  Math.max(...lesions.map(({ concentration }) => Math.abs(concentration / LESION_KBQ_PER_ML - 1)));
const resultsOf = async (...given) => (await quantifySpect(...given)).results;

let simulation;
let analysis;
const refit = async (...given) => (await analysis.quantify(...given)).results;
beforeAll(async () => {
  simulation = await simulateSmallTorso();
  analysis = await openSpectAnalysis(studyOf(simulation));
});
afterAll(() => analysis.close());

describe("the estimate", () => {
  test("is the true concentration where the image reads low, in soft tissue and in lung", async () => {
    const results = await refit(OUTLINES);
    expect(worstError(results)).toBeLessThan(0.025);
    expect(results.warnings).toEqual([]);
    for (const lesion of results.lesions) {
      expect(lesion.imageMean).toBeLessThan(0.8 * LESION_KBQ_PER_ML);
      expect(lesion.activityMBq).toBeCloseTo((lesion.concentration * lesion.volumeMl) / 1000, 9);
    }
  });

  test("finds outlines that are 5 mm off, unless their position is fixed", async () => {
    const aligned = await refit(movedBy([3, -3, 3]));
    expect(worstError(aligned)).toBeLessThan(0.025);
    expect(aligned.attenuationShiftMm).toEqual([0, 0, 0]);
    for (const { shiftMm } of aligned.lesions) expect(shiftMm).toEqual([-3, 3, -3].map((mm) => expect.closeTo(mm, 0)));
    const fixed = await refit(movedBy([3, -3, 3]), { isPositionFixed: true, background: "uniform" });
    expect(worstError(fixed)).toBeGreaterThan(0.1);
    expect(fixed.lesions[0].shiftMm).toEqual([0, 0, 0]);
  });

  test("moves the attenuation map where the CT as a whole is off", async () => {
    const attenuation = { mu: translateGrid(simulation.mu, [0, 6, 0]) };
    const results = await resultsOf(studyOf(simulation, { attenuation }), movedBy([0, 6, 0]));
    expect(Math.hypot(...results.attenuationShiftMm.map((mm, axis) => mm - [0, -6, 0][axis]))).toBeLessThan(1);
    expect(worstError(results)).toBeLessThan(0.03);
  });

  test("predicts what a larger outline and a wider response would give", async () => {
    // An adaptive background would also change its scale, which the prediction holds still.
    const uniform = { background: "uniform" };
    const [{ alternatives }] = (await refit(OUTLINES, uniform)).lesions;
    const [larger] = (await refit(sphereOutlines([{ ...SPHERES[0], diameterMm: 22 }, SPHERES[1]]), uniform)).lesions;
    expect(Math.abs(alternatives.outlineLarger.concentration / larger.concentration - 1)).toBeLessThan(0.03);
    expect(Math.abs(alternatives.outlineLarger.activityMBq / larger.activityMBq - 1)).toBeLessThan(0.03);
    const { collimator, intrinsicFwhmMm } = simulation.camera;
    const camera = {
      ...simulation.camera,
      collimator: { ...collimator, holeDiameterMm: 1.1 * collimator.holeDiameterMm },
      intrinsicFwhmMm: 1.1 * intrinsicFwhmMm,
    };
    const [wider] = (await resultsOf(studyOf(simulation, { camera }), OUTLINES, uniform)).lesions;
    expect(Math.abs(alternatives.psfWider.concentration / wider.concentration - 1)).toBeLessThan(0.02);
  });

  test("scatters as its standard error says", async () => {
    const sparse = await simulateSmallTorso(SPHERES, { totalCounts: 5e5, views: 30 });
    const scores = [];
    for (const seed of range(16)) {
      const { lesions } = await resultsOf(studyOf(sparse, { scan: await withNoise(sparse.noisefree, seed) }), OUTLINES);
      scores.push(...lesions.map((lesion) => (lesion.concentration - LESION_KBQ_PER_ML) / lesion.standardError));
    }
    // Three standard deviations of each statistic, for 32 scores.
    expect(Math.abs(mean(scores))).toBeLessThan(0.53);
    expect(Math.abs(deviation(scores) - 1)).toBeLessThan(0.38);
  });

  test("is the same on one thread and two", async () => {
    const study = studyOf(simulation, { scan: simulation.noisy });
    const [one, two] = [
      await resultsOf(study, OUTLINES, { threads: 1 }),
      await resultsOf(study, OUTLINES, { threads: 2 }),
    ];
    for (const [order, { concentration }] of one.lesions.entries()) {
      expect(Math.abs(two.lesions[order].concentration / concentration - 1)).toBeLessThan(1e-4);
    }
  });
});

describe("a neighbour 25 mm away", () => {
  const all = [...SPHERES, { centreMm: [52, 36, 4], diameterMm: 20 }];

  test("is warned of without an outline, and fitted together with one", async () => {
    const paired = await simulateSmallTorso(all);
    expect((await resultsOf(studyOf(paired), OUTLINES)).warnings).toEqual([
      expect.stringMatching(/hot spot.*sphere 1/),
    ]);
    const results = await resultsOf(studyOf(paired), sphereOutlines(all));
    expect(worstError(results)).toBeLessThan(0.025);
    expect(results.lesions[0].tissues.map(({ label }) => label)).toContain(3);
    expect(results.warnings).toEqual([]);
  });
});

describe("a study that does not fit its model", () => {
  const turned = (scan, isAngleZeroCertain) => ({
    ...scan,
    geometry: { ...scan.geometry, anglesDeg: scan.geometry.anglesDeg.map((angle) => angle + 180) },
    angleZero: "anterior",
    isAngleZeroCertain,
  });
  const silentCamera = () => ({ ...simulation.camera, angleZero: undefined });

  test("warns of a camera that is too sharp", async () => {
    const camera = { ...simulation.camera, collimator: { ...simulation.camera.collimator, holeLengthMm: 40 } };
    const { warnings } = await resultsOf(studyOf(simulation, { camera, scan: simulation.noisy }), OUTLINES);
    expect(warnings.join()).toMatch(/more blurred than the model/);
  });

  test("has its angle 0 settled by the attenuation map where nobody stated it", async () => {
    const study = studyOf(simulation, { scan: turned(simulation.noisefree, false), camera: silentCamera() });
    const results = await resultsOf(study, OUTLINES);
    expect(worstError(results)).toBeLessThan(0.025);
    expect(results.warnings).toEqual([expect.stringMatching(/only if it is posterior/)]);
  });

  test("warns where the stated angle 0 disagrees with the map", async () => {
    const camera = { ...simulation.camera, angleZero: "anterior" };
    const { warnings } = await reconstructSpect(
      studyOf(simulation, { scan: turned(simulation.noisefree, true), camera }),
    );
    expect(warnings.join()).toMatch(/turned by 180°/);
  });

  test("warns of a map that is mirrored left to right", async () => {
    const { mu } = simulation;
    const mirrored = { ...mu, affine: composeAffines(scalingAffine([-1, 1, 1], [0, 0, 0]), mu.affine) };
    const { warnings } = await reconstructSpect(studyOf(simulation, { attenuation: { mu: mirrored } }), {
      iterations: 1,
    });
    expect(warnings.join()).toMatch(/mirrored left to right/);
  });

  test("refuses a map that was made for 511 keV", async () => {
    const mu = { ...simulation.mu, data: simulation.mu.data.map((value) => (value * 0.096) / 0.154) };
    await expect(reconstructSpect(studyOf(simulation, { attenuation: { mu } }))).rejects.toThrow(/at the photopeak/);
  });

  test("is refused where its counts were stored as rates", async () => {
    const { noisy } = simulation;
    const windows = [{ rangesKeV: [], counts: noisy.windows[0].counts.map((count) => count / noisy.secondsPerView) }];
    await expect(reconstructSpect(studyOf(simulation, { scan: { ...noisy, windows } }))).rejects.toThrow(/rates/);
  });

  test("asks for angle 0 where neither the header nor a map can settle it", async () => {
    const study = { scan: turned(simulation.noisefree, false), camera: silentCamera(), attenuation: "none" };
    await expect(reconstructSpect(study)).rejects.toThrow(/angleZero/);
  });
});

describe("scatter windows", () => {
  /** A flat spectrum of scatter with this many counts per keV in each pixel, under a 28 keV photopeak. */
  function withScatter(perKeV, rangesKeV) {
    const [{ counts }] = simulation.noisefree.windows;
    const beside = rangesKeV.map(([low, high]) => ({
      rangesKeV: [[low, high]],
      counts: counts.map(() => perKeV * (high - low)),
    }));
    const peak = {
      rangesKeV: [[126, 154]],
      counts: counts.map((count) => count + 28 * perKeV * (rangesKeV.length / 2)),
    };
    return studyOf(simulation, { scan: { ...simulation.noisefree, isScatterFree: false, windows: [peak, ...beside] } });
  }

  test.each([
    [
      "tew",
      [
        [119, 126],
        [154, 158],
      ],
    ],
    ["dew", [[106, 126]]],
  ])("%s is chosen from the windows, and scaled by their widths", async (scatter, rangesKeV) => {
    const results = await resultsOf(withScatter(1, rangesKeV), OUTLINES);
    expect(results.provenance.settings.scatter).toBe(scatter);
    expect(worstError(results)).toBeLessThan(0.025);
    const softTissue = results.lesions[0].tissues.find(({ name }) => /soft tissue|background/.test(name));
    expect(Math.abs(softTissue.concentration / 10 - 1)).toBeLessThan(0.03);
  });
});
