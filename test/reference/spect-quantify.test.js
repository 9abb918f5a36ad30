import { join } from "node:path";
import { mean, sum } from "d3-array";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { withWorkspace } from "../../dist/compute/workspace.js";
import { composeAffines, scalingAffine, translateGrid, voxelVolumeMl } from "../../dist/core/grid.js";
import {
  averageOnto,
  labelOutlines,
  openSpectAnalysis,
  quantifySpect,
  readCamera,
  readProjections,
  readVolume,
  reconstructSpect,
} from "../../dist/index.js";
import { prepareAcquisition } from "../../dist/spect/acquisition.js";
import { createLayout, packImage, unpackProjections } from "../../dist/spect/layout.js";
import { analyticProjector } from "../../dist/spect/projector.js";
import { REFERENCE, readJson, scratchFolder, succeeds } from "../support/cli.js";

const LESIONS = [11, 12, 13, 14];
const OPTIONS = { scatter: "none" };
const folder = scratchFolder();
const open = (...path) => new Inputs().open(join(REFERENCE, "spect", ...path), "reference");

async function readCase(name, projections = "noisefree.hs") {
  const [mu, labels, lesions] = await Promise.all(
    ["mu", "labels", "lesions"].map(async (stem) => readVolume(await open(name, `${stem}.nii.gz`))),
  );
  const [scan, camera] = [
    await readProjections(await open(name, projections)),
    await readCamera(await open(name, "camera.json")),
  ];
  const truth = readJson(REFERENCE, "spect", name, "truth.json").labels;
  /** A cold lesion's error is taken relative to the background. */
  const worstError = ({ results }) =>
    Math.max(
      ...results.lesions.map(({ label, concentration }) => {
        const wanted = truth[label].concentration;
        return Math.abs(concentration - wanted) / (wanted || truth[1].concentration);
      }),
    );
  return { study: { scan, camera, attenuation: { mu } }, labels, lesions, truth, worstError };
}

describe.each(["torso", "thorax"])("%s without noise", (name) => {
  let given;
  let analysis;
  beforeAll(async () => {
    given = await readCase(name);
    analysis = await openSpectAnalysis(given.study, OPTIONS);
  });
  afterAll(() => analysis.close());

  test("is what the truth projects to", async () => {
    const { geometry, mu, response, calibration, peak } = await prepareAcquisition(given.study, OPTIONS);
    const layout = createLayout(geometry);
    const activity = averageOnto(given.labels, layout.grid, (label) => given.truth[label]?.concentration ?? 0);
    const ours = await withWorkspace(undefined, async (workspace) => {
      const gains = calibration.countsPerMl.map((perMl) => perMl * voxelVolumeMl(layout.grid));
      const operator = await analyticProjector(workspace, layout, { response, muPerCm: mu.data, gains });
      const projections = workspace.floats(layout.projectionsLength);
      await operator.forward(packImage(workspace, layout, activity.data), projections);
      return unpackProjections(layout, projections);
    });
    const squares = sum(ours, (count, pixel) => (count - peak.counts[pixel]) ** 2);
    expect(Math.abs(sum(ours) / sum(peak.counts) - 1)).toBeLessThan(0.005);
    expect(Math.sqrt(squares / sum(peak.counts, (count) => count ** 2))).toBeLessThan(0.015);
  });

  test.each([
    ["by default", "labels", {}, 0.025],
    ["by the paper's method", "labels", { background: "uniform", isPositionFixed: true }, 0.025],
    ["from the lesions' outlines alone", "lesions", {}, 0.05],
    ["by pGTM", "labels", { method: "pgtm" }, 0.05],
  ])("gives every lesion %s", async (_, map, choices, tolerance) => {
    const quantification = await analysis.quantify(labelOutlines({ volume: given[map] }, LESIONS), choices);
    expect(given.worstError(quantification)).toBeLessThan(tolerance);
    expect(quantification.results.warnings).toEqual([]);
  });

  test.each([[[0, 6, 0]], [[0, 0, -6]], [[-3.4, 3.4, 3.4]]])(
    "gives every hot lesion with labels moved by %j mm",
    async (shiftMm) => {
      const hot = LESIONS.filter((label) => given.truth[label].concentration > 0);
      const outlines = labelOutlines({ volume: translateGrid(given.labels, shiftMm) }, hot);
      expect(given.worstError(await analysis.quantify(outlines))).toBeLessThan(0.03);
    },
  );
});

describe("thorax", () => {
  test.each([[[6, 0, 0]], [[0, 0, 6]]])("survives a CT that is off by %j mm", async (shiftMm) => {
    const { study, labels, worstError } = await readCase("thorax");
    const moved = { ...study, attenuation: { mu: translateGrid(study.attenuation.mu, shiftMm) } };
    const outlines = labelOutlines({ volume: translateGrid(labels, shiftMm) }, LESIONS);
    expect(worstError(await quantifySpect(moved, outlines, OPTIONS))).toBeLessThan(0.05);
  });

  test("gives the same from DICOM as from Interfile", async () => {
    const values = [];
    for (const projections of ["counts.hs", "counts-dual-head.dcm"]) {
      const { study, labels } = await readCase("thorax", projections);
      const { results } = await quantifySpect(study, labelOutlines({ volume: labels }, LESIONS), OPTIONS);
      values.push(results.lesions.map(({ concentration }) => concentration));
    }
    for (const [order, value] of values[0].entries())
      expect(Math.abs(values[1][order] / value - 1)).toBeLessThan(0.005);
  });

  test("names a map that is upside down, and a rotation that is reversed", async () => {
    const { study } = await readCase("thorax", "counts.hs");
    const { scan, attenuation } = study;
    const mu = {
      ...attenuation.mu,
      affine: composeAffines(scalingAffine([1, 1, -1], [0, 0, 0]), attenuation.mu.affine),
    };
    const anglesDeg = scan.geometry.anglesDeg.map((angle, _, [first]) => 2 * first - angle);
    for (const [change, finding] of [
      [{ attenuation: { mu } }, /mirrored head to foot/],
      [{ scan: { ...scan, geometry: { ...scan.geometry, anglesDeg } } }, /rotation reversed/],
    ]) {
      const { warnings } = await reconstructSpect({ ...study, ...change }, { ...OPTIONS, iterations: 1 });
      expect(warnings.join()).toMatch(finding);
    }
  });

  test("warns of a 180° error", async () => {
    const { study } = await readCase("thorax", "counts.hs");
    const analysis = await openSpectAnalysis({ ...study, camera: { ...study.camera, angleZero: "anterior" } }, OPTIONS);
    analysis.close();
    expect(analysis.warnings.join()).toMatch(/180°/);
  });
});

test("a real Lu-177 patient's organ means agree with PyTomography's", () => {
  const inStudy = (name) => join(REFERENCE, "spect", "ge-lu177", name);
  const { spheres, sphereDiameterMm } = readJson(inStudy("peer.json"));
  succeeds(
    ["spect", "quantify", inStudy("projections.dcm"), "--ct", inStudy("ct.nrrd"), "--camera", inStudy("camera.json")],
    spheres.map(({ centreLpsMm }) => `--sphere=${centreLpsMm},${sphereDiameterMm}`),
    ["--out", folder],
  );
  const { lesions, provenance } = readJson(folder, "results.json");
  expect(provenance.settings).toMatchObject({ scatter: "tew", rows: [21, 106] });
  for (const [order, peer] of spheres.entries())
    expect(Math.abs(lesions[order].imageMean / peer.mean - 1)).toBeLessThan(0.1);
  expect(mean(lesions, ({ reducedChiSquare }) => reducedChiSquare)).toBeLessThan(1.25);
});
