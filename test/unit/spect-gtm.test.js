import { deviation, mean, range } from "d3-array";
import { beforeAll, describe, expect, test } from "vitest";
import { quantifySpect, spectResultFiles, sphereOutlines } from "../../dist/index.js";
import { withNoise } from "../../dist/spect/simulate.js";
import { LESION_KBQ_PER_ML, SPHERES, simulateSmallTorso, studyOf } from "../support/small-torso.js";

const OUTLINES = sphereOutlines(SPHERES);
const FEW_VIEWS = { views: 30 };
const ratios = ({ results }) => results.lesions.map(({ concentration }) => concentration / LESION_KBQ_PER_ML);
const worstError = (quantification) => Math.max(...ratios(quantification).map((ratio) => Math.abs(ratio - 1)));

let simulation;
beforeAll(async () => {
  simulation = await simulateSmallTorso(SPHERES, FEW_VIEWS);
});

describe.each(["pgtm", "gtm"])("%s", (method) => {
  test("gives the true concentration where the image reads low, under as much scatter as primary counts", async () => {
    const { counts } = simulation.noisefree.windows[0];
    const scatter = mean(counts);
    const windows = [
      { rangesKeV: [[126, 154]], counts: counts.map((count) => count + scatter) },
      { rangesKeV: [[98, 126]], counts: counts.map(() => 2 * scatter) },
    ];
    const scan = { ...simulation.noisefree, windows, isScatterFree: false };
    const quantification = await quantifySpect(studyOf(simulation, { scan }), OUTLINES, { method, iterations: 4 });
    expect(worstError(quantification)).toBeLessThan(0.03);
    const { provenance, lesions } = quantification.results;
    expect(provenance.settings).toMatchObject({ method, scatter: "dew" });
    expect(lesions[0].imageMean).toBeLessThan(0.7 * LESION_KBQ_PER_ML);
    expect(lesions[0].alternatives).toBeUndefined();
    expect((await spectResultFiles(quantification))["report.html"]).not.toMatch(/undefined|NaN/);
  });
});

test("pGTM tells apart lesions that spill into each other, from outlines that are 5 mm off", async () => {
  const spheres = [SPHERES[0], { centreMm: [30, 11, 4], diameterMm: 16 }];
  const moved = spheres.map((sphere) => ({ ...sphere, centreMm: sphere.centreMm.map((mm) => mm + 3) }));
  const study = studyOf(await simulateSmallTorso(spheres, FEW_VIEWS));
  expect(worstError(await quantifySpect(study, sphereOutlines(moved), { method: "pgtm", iterations: 4 }))).toBeLessThan(
    0.03,
  );
});

test("pGTM takes simulated scatter into its matrix", async () => {
  const photons = await simulateSmallTorso(SPHERES, { ...FEW_VIEWS, projector: "monte-carlo", histories: 1e6 });
  const options = { method: "pgtm", scatter: "monte-carlo", histories: 3e5, iterations: 5 };
  expect(worstError(await quantifySpect(studyOf(photons), OUTLINES, options))).toBeLessThan(0.05);
});

test("pGTM's standard error is the spread over noise realisations", async () => {
  const coarse = await simulateSmallTorso(SPHERES, { views: 16, bins: 32, rows: 14, pixelMm: 7.5, totalCounts: 1e6 });
  const options = { method: "pgtm", iterations: 3, subsets: 4, isPositionFixed: true, threads: 1 };
  const runs = [];
  for (const seed of range(100, 130)) {
    const scan = await withNoise(coarse.noisefree, seed);
    runs.push((await quantifySpect(studyOf(coarse, { scan }), OUTLINES, options)).results.lesions);
  }
  const spreadOverError = mean(
    range(2),
    (order) =>
      deviation(runs, (lesions) => lesions[order].concentration) /
      mean(runs, (lesions) => lesions[order].standardError),
  );
  // Sixty estimates fix a spread to 9%.
  expect(Math.abs(spreadOverError - 1)).toBeLessThan(0.25);
});
