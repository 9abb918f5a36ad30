import { join } from "node:path";
import { mean, range, sum } from "d3-array";
import { beforeAll, describe, expect, it } from "vitest";
import { gaussianTaps } from "../../dist/compute/smooth.js";
import { withWorkspace } from "../../dist/compute/workspace.js";
import { InputError, reconstructSpect, simulateSpect } from "../../dist/index.js";
import { attenuationOnGrid } from "../../dist/spect/attenuation.js";
import { createLayout, GUARD_SLICES, packImage, unpackProjections } from "../../dist/spect/layout.js";
import { applyHalo } from "../../dist/spect/monte-carlo/local-scatter.js";
import { monteCarloProjector } from "../../dist/spect/monte-carlo/projector.js";
import { smoothScatter } from "../../dist/spect/monte-carlo/smooth-scatter.js";
import { readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";
import { orbit, simulateSpheres, sphereRecoveries } from "../support/monte-carlo.js";

const SMALL = { views: 20, bins: 56, rows: 44, pixelMm: 6, histories: 600_000 };
const FIT = { scatter: "monte-carlo", histories: 300_000 };
const studyOf = ({ noisefree, camera, mu }) => ({ scan: noisefree, camera, attenuation: { mu } });
const relativeDifference = (a, b) => sum(a, (value, index) => Math.abs(value - b[index])) / sum(a);
const folder = scratchFolder();

describe("a Tc-99m phantom with scatter", () => {
  let simulation;
  beforeAll(async () => {
    simulation = await simulateSpheres("Tc-99m", 140.5, "siemens-lehr", SMALL);
  });

  it("is quantified within 3% from the photopeak alone, and reads high with no correction", async () => {
    const finer = await simulateSpheres("Tc-99m", 140.5, "siemens-lehr");
    const peakOnly = {
      ...finer,
      noisefree: { ...finer.noisefree, windows: finer.noisefree.windows.slice(0, 1) },
    };
    for (const recovery of await sphereRecoveries(peakOnly, { scatter: "monte-carlo" }))
      expect(Math.abs(recovery - 1)).toBeLessThan(0.03);
    expect(mean(await sphereRecoveries(peakOnly, { scatter: "none" }))).toBeGreaterThan(1.08);
  });

  it("reconstructs to the true total, and to the same image on one thread and on two", async () => {
    const run = async (threads) =>
      (await reconstructSpect(studyOf(simulation), { ...FIT, iterations: 5, threads })).image.data;
    const [one, two] = [await run(1), await run(2)];
    expect(Math.abs(sum(one) / sum(simulation.activity.data) - 1)).toBeLessThan(0.02);
    expect(relativeDifference(one, two)).toBeLessThan(1e-4);
  });

  it("is reproduced by the operator, which leaves the views that it was not asked for", () =>
    withWorkspace(2, async (workspace) => {
      const { noisefree, camera, activity, mu } = simulation;
      const layout = createLayout(noisefree.geometry);
      const [values, muPerCm] = [activity, mu].map((volume) => attenuationOnGrid(volume, Number, layout.grid).data);
      const gain = (camera.sensitivityCpsPerMBq * noisefree.secondsPerView * SMALL.pixelMm ** 3) / 1e6;
      const settings = {
        radionuclide: "Tc-99m",
        photopeakKeV: 140.5,
        windowKeV: [[126, 154]],
        histories: 100_000,
        seed: 1,
      };
      const operator = await monteCarloProjector(workspace, layout, {
        ...settings,
        camera,
        muPerCm,
        gains: range(SMALL.views).map(() => gain),
      });
      const projections = workspace.floats(layout.projectionsLength);
      await operator.forward(packImage(workspace, layout, values), projections, workspace.ints([0, 1]));
      const [counts, length] = [unpackProjections(layout, projections), 2 * SMALL.bins * SMALL.rows];
      expect(Math.abs(sum(counts) / sum(noisefree.windows[0].counts.subarray(0, length)) - 1)).toBeLessThan(0.015);
      expect(sum(counts.subarray(length))).toBe(0);
    }));

  it("warns that the simulated sensitivity does not belong to scatter windows", async () => {
    const { warnings } = await reconstructSpect(studyOf(simulation), { scatter: "tew", iterations: 1 });
    expect(warnings.join()).toMatch(/sensitivity belongs to --scatter monte-carlo, not tew/);
  });

  it.each([
    [{ attenuation: "none" }, {}, /needs --ct or --mu/],
    [{ camera: { photopeakKeV: 140.5 } }, {}, /collimator or a psf/],
    [{}, { histories: 10 }, /--histories/],
    [{}, { scatter: "tew" }, /--histories goes with/],
  ])("refuses %o with %o", async (change, options, message) => {
    const run = reconstructSpect({ ...studyOf(simulation), ...change }, { ...FIT, ...options });
    await expect(run).rejects.toThrow(InputError);
    await expect(run).rejects.toThrow(message);
  });
});

it.each([
  ["Lu-177", 208.4, "ge-megp"],
  ["In-111", 171.3, "siemens-melp"],
  ["I-123", 159, "siemens-melp"],
  ["I-131", 364.5, "ge-hegp"],
])("quantifies %s within 4%% on average", async (...setting) => {
  const recoveries = await sphereRecoveries(await simulateSpheres(...setting, SMALL), FIT);
  expect(Math.abs(mean(recoveries) - 1)).toBeLessThan(0.04);
});

it("gives the analytic projector's primary counts, in total and pixel by pixel", async () => {
  const options = { sphereCount: 9, views: 4, bins: 96, rows: 48, secondsPerView: 1 };
  const analytic = (await simulateSpect(options)).noisefree.windows[0].counts;
  const { parts } = await simulateSpect({ ...options, projector: "monte-carlo", histories: 400_000 });
  expect(Math.abs(sum(parts.primary.windows[0].counts) / sum(analytic) - 1)).toBeLessThan(0.02);
  expect(relativeDifference(analytic, parts.primary.windows[0].counts)).toBeLessThan(0.03);
});

it("blurs a patch of any width as the sum of its Gaussians", () =>
  withWorkspace(2, async (workspace) => {
    const [bins, rows, weights] = [11, 16, [0.1, 0.2, 0.5]];
    const values = workspace.floats(bins * rows);
    values[2 * rows + 13] = 1;
    const patches = { values, bins, rows, firstRow: 4, imageCount: 1 };
    await applyHalo(patches, [weights], { ...orbit(1, 200, 32, 4), rowMm: 5 }, { keepsPrimary: false, threads: 2 });
    const tap = (sigma, offset) => gaussianTaps(sigma)[Math.abs(offset)] ?? 0;
    for (const [index, value] of values.entries()) {
      const blurs = [3, 12, 40].map(
        (sigmaMm) => tap(sigmaMm / 4, Math.floor(index / rows) - 2) * tap(sigmaMm / 5, (index % rows) - 13),
      );
      expect(value).toBeCloseTo(
        sum(blurs, (blur, order) => blur * weights[order]),
        6,
      );
    }
  }));

it("smooths noise out of scatter and keeps the body's edge", () =>
  withWorkspace(2, async (workspace) => {
    const layout = createLayout(orbit(1, 200, 40, 4));
    const isLive = (row) => row >= GUARD_SLICES && row < GUARD_SLICES + 40;
    const silhouette = Float32Array.from({ length: layout.viewLength }, (_, index) =>
      Number(index >= 20 * layout.columnLength && isLive(index % layout.columnLength)),
    );
    const scatter = workspace.floats(silhouette.map((inside, index) => inside * (10 + 3 * Math.sin(index ** 2))));
    await smoothScatter(layout, scatter, silhouette, 2);
    for (const [index, value] of scatter.entries()) expect(Math.abs(value - 10 * silhouette[index])).toBeLessThan(1);
  }));

describe("the command line", () => {
  const at = (name) => join(folder, name);
  const simulate = ["simulate", "spect", "--projector", "monte-carlo", "--out", folder];

  it("simulates a built-in camera, and quantifies what it wrote", () => {
    const size = ["--spheres", 2, "--views", 16, "--bins", 48, "--rows", 32, "--pixel-mm", 8, "--histories", 2e5];
    succeeds(simulate, size, "--camera", "ge-megp", "--radionuclide", "lu177", "--windows", "187-229");
    expect(readJson(at("camera.json")).photopeakKeV).toBeCloseTo(208.4, 1);
    expect(readJson(at("truth.json")).scatter_fraction).toBeGreaterThan(0.15);
    const study = [
      at("counts.hs"),
      "--mu",
      at("mu.nii.gz"),
      "--camera",
      at("camera.json"),
      "--labels",
      at("lesions.nii.gz"),
      "--out",
      at("out"),
    ];
    expect(refusal("spect", "quantify", study)).toMatch(/Choose --scatter monte-carlo/);
    succeeds("spect", "quantify", study, "--scatter", "monte-carlo", "--histories", 1e5, "--seed", 3);
    const { monteCarlo } = readJson(at("out/results.json")).provenance.settings;
    expect(monteCarlo).toMatchObject({ radionuclide: "Lu-177", windowKeV: [[187, 229]], histories: 1e5, seed: 3 });
  });

  it.each([
    [["--radionuclide", "I-131"], /no strong line at 140.5 keV/],
    [["--windows", "92-126"], /first window must hold/],
    [["--windows", "126"], /form 126-154/],
    [["--camera", "ge-megp"], /give --radionuclide/],
  ])("refuses %j", (options, message) => {
    expect(refusal(simulate, "--views", 2, "--bins", 16, options)).toMatch(message);
  });
});
