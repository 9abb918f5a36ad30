// The Monte Carlo studies that docs/validation.md reports. Arguments pick studies by name.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { deviation, mean, range, sum, transpose } from "d3-array";
import { unzipSync } from "fflate";
import { Matrix, solve } from "ml-matrix";
import { printTable } from "../dist/cli/terminal.js";
import { attenuationPerCm } from "../dist/core/attenuation-coefficients.js";
import { formatNumber } from "../dist/core/format-number.js";
import { transformPoint, voxelVolumeMl } from "../dist/core/grid.js";
import {
  builtInCamera,
  labelOutlines,
  memoryFile,
  openSpectAnalysis,
  quantifySpect,
  readVolume,
  simulatedSensitivity,
  simulateSpect,
  sphereOutlines,
  transportPhotons,
} from "../dist/index.js";
import { forVoxelsNear } from "../dist/phantoms/sphere.js";
import { cropCounts } from "../dist/spect/live-rows.js";
import { emissionLines } from "../dist/spect/monte-carlo/emission-lines.js";
import { withNoise } from "../dist/spect/simulate.js";
import { reconstructLutetium } from "../test/support/lutetium.js";
import {
  CHEST,
  comptonScatter,
  geometricResponse,
  orbit,
  PAPER_CAMERA,
  simindSensitivity,
  simulateSpheres,
  sphereRecoveries,
  TECHNETIUM,
  transmissionThroughWater,
  WATER_PER_CM,
} from "../test/support/monte-carlo.js";

const REFERENCE = fileURLToPath(new URL("../../shared/reference/", import.meta.url));
const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

async function closedForms() {
  const { measured, expected } = await transmissionThroughWater(100, 1e6);
  const { bands, worstKeV } = await comptonScatter(3e6);
  const { efficiency, sigma } = await geometricResponse(PAPER_CAMERA.collimator, 150, { histories: 1000 });
  const small = { sphereCount: 9, views: 20, bins: 96, secondsPerView: 1 };
  const analytic = (await simulateSpect(small)).noisefree.windows[0].counts;
  const primary = (await simulateSpect({ ...small, projector: "monte-carlo", histories: 1e6 })).parts.primary.windows[0]
    .counts;
  printTable(
    ["Check", "Difference"],
    [
      ["Transmission through 10 cm of water", percent(measured / expected - 1)],
      ...bands.map(({ ratio, error }, band) => [
        `Compton band ${band + 1}`,
        `${percent(ratio - 1)} ± ${percent(error)}`,
      ]),
      ["Compton energies", `${formatNumber(worstKeV)} keV`],
      ["Geometric efficiency", percent(efficiency - 1)],
      ["Geometric resolution", percent(sigma - 1)],
      ["SIMIND's sensitivity", percent((await simindSensitivity({ histories: 1000 })) / 10.66 - 1)],
      ["Primary counts against the analytic projector", percent(sum(primary) / sum(analytic) - 1)],
    ],
  );
}

async function timedTransport(options) {
  const start = process.cpuUsage();
  const windows = await transportPhotons(CHEST.decays, options);
  const { user, system } = process.cpuUsage(start);
  return { windows, seconds: (user + system) / 1e6 };
}

async function compareModes(scene, histories) {
  const views = 60;
  const options = {
    ...scene,
    muPerCm: CHEST.muPerCm(attenuationPerCm("water", scene.photopeakKeV)),
    geometry: orbit(views, 120, 80, 4),
  };
  const analogue = await timedTransport({ ...options, histories, isAnalogue: true });
  const [first, second] = [
    await timedTransport({ ...options, histories: 2e6 }),
    await timedTransport({ ...options, histories: 2e6, seed: 2 }),
  ];
  const countsPerEvent =
    (views *
      sum(CHEST.decays.data) *
      sum(emissionLines(scene.radionuclide), ([keV, perDecay]) => (keV > 50 ? perDecay : 0))) /
    histories;
  const rows = scene.windows.flatMap(([limits], window) =>
    ["primary", "scatter"].map((part) => {
      const [counted, reduced] = [analogue, first].map(({ windows }) => sum(windows[window][part]));
      return [
        `${limits.join("–")} keV, ${part}`,
        ...[counted, reduced].map((counts) => formatNumber(counts / countsPerEvent)),
        ((counted - reduced) / Math.sqrt(reduced * countsPerEvent)).toFixed(1),
      ];
    }),
  );
  printTable([scene.radionuclide, "Analogue events", "Variance-reduced", "Standard errors apart"], rows);

  // The analogue mode's variance is Poisson's. The other's shows in the difference between two seeds.
  const [{ primary, scatter }, other] = [first.windows[0], second.windows[0]];
  const differences = primary.map(
    (count, pixel) => count + scatter[pixel] - other.primary[pixel] - other.scatter[pixel],
  );
  const byView = range(views).map((view) => sum(differences.subarray(view * 80 ** 2, (view + 1) * 80 ** 2)));
  const analogueCost = countsPerEvent * (sum(primary) + sum(scatter)) * analogue.seconds;
  const gain = (errors) => formatNumber(analogueCost / ((sum(errors, (error) => error ** 2) / 2) * second.seconds));
  console.log(
    `Times less time for equal variance in the photopeak: ${gain(differences)} by pixel, ${gain(byView)} by view.`,
  );
}

async function varianceReduction() {
  await compareModes({ ...TECHNETIUM, windows: [[[126, 154]], [[108, 126]], [[90, 108]], [[70, 90]]] }, 96e6);
  await compareModes(
    {
      radionuclide: "I-123",
      photopeakKeV: 159,
      camera: builtInCamera("siemens-lehr"),
      windows: [[[143, 175]], [[100, 143]], [[175, 600]]],
    },
    24e6,
  );
}

async function radionuclides() {
  const rows = [];
  for (const setting of [
    ["Tc-99m", 140.5, "siemens-lehr"],
    ["Lu-177", 208.4, "ge-megp"],
    ["Lu-177", 113, "siemens-melp"],
    ["In-111", 171.3, "siemens-melp"],
    ["I-123", 159, "siemens-lehr"],
    ["I-131", 364.5, "ge-hegp"],
  ]) {
    const simulation = await simulateSpheres(...setting);
    const errors = async (scatter) =>
      (await sphereRecoveries(simulation, { scatter })).map((ratio) => percent(ratio - 1)).join(" ");
    rows.push([setting.join(", "), await errors("monte-carlo"), await errors("tew")]);
  }
  printTable(["Radionuclide, keV, camera", "Monte Carlo", "TEW"], rows);
}

/** Each seed samples both the data and the fit's scatter afresh. `reproduce spect` has the other corrections. */
async function nineSpheres() {
  const biases = [];
  for (const seed of range(2, 6)) {
    const { noisefree, camera, mu, torso } = await simulateSpect({
      projector: "monte-carlo",
      sphereCount: 9,
      refinement: 2,
      bins: 96,
      rows: 112,
      windowsKeV: [[126, 154]],
      seed,
    });
    const study = { scan: noisefree, camera, attenuation: { mu } };
    const analysis = await openSpectAnalysis(study, { scatter: "monte-carlo", seed });
    const bias = async (choices) => {
      const { results } = await analysis.quantify(sphereOutlines(torso.spheres), choices);
      return mean(results.lesions, ({ concentration }) => concentration / torso.concentration - 1);
    };
    biases.push([await bias({ background: "uniform", isPositionFixed: true }), await bias()]);
    analysis.close();
  }
  const summary = (values) => `${percent(mean(values))} ± ${percent(deviation(values) / Math.sqrt(values.length))}`;
  printTable(
    ["The paper's method", "Default fit"],
    [...biases.map((row) => row.map(percent)), transpose(biases).map(summary)],
  );
}

/** Simulates the windows beside the photopeak from the image, and sets them against the measured ones. */
async function predictSideWindows({ acquisition: { scan, geometry, rows, mu, camera }, image }) {
  const [peak, lower, upper] = [208, 180, 240].map((keV) =>
    scan.windows.find(({ rangesKeV: [[low, high]] }) => low < keV && keV < high),
  );
  const scene = {
    geometry,
    camera,
    radionuclide: "Lu-177",
    photopeakKeV: 208,
    windows: [peak, lower, upper].map(({ rangesKeV }) => rangesKeV),
  };
  const decaysPerUnit =
    (1000 * voxelVolumeMl(image) * scan.secondsPerView * camera.sensitivityCpsPerMBq) /
    (await simulatedSensitivity(scene));
  const simulated = await transportPhotons(
    { ...image, data: image.data.map((value) => value * decaysPerUnit) },
    { ...scene, muPerCm: mu, histories: 1e6 },
  );
  const predicted = simulated.map(({ primary, scatter }) => primary.map((count, pixel) => count + scatter[pixel]));
  const measured = [peak, lower, upper].map(({ counts }) => cropCounts(scan.geometry, counts, rows));
  const [peakKeV, ...sidesKeV] = scene.windows.map(([[low, high]]) => high - low);
  const tew = (windows) =>
    (sum(sidesKeV, (widthKeV, side) => sum(windows[side + 1]) / widthKeV) * peakKeV) / 2 / sum(windows[0]);
  const shapes = [predicted[1], simulated[0].primary, predicted[1].map(() => 1)];
  const dot = (a, b) => sum(a, (value, pixel) => value * b[pixel]);
  const weights = solve(
    new Matrix(shapes.map((a) => shapes.map((b) => dot(a, b)))),
    Matrix.columnVector(shapes.map((shape) => dot(shape, measured[1]))),
  );
  console.log(
    `TEW finds ${percent(tew(measured))} in the measured windows and ${percent(tew(predicted))} in the simulated ones.`,
  );
  console.log(
    "Measured over simulated, lower and upper:",
    ...[1, 2].map((window) => formatNumber(sum(measured[window]) / sum(predicted[window]))),
  );
  console.log(
    "The lower window as its simulation, primary counts and a constant:",
    ...shapes.map((shape, index) => percent((weights.get(index, 0) * sum(shape)) / sum(measured[1]))),
  );
}

async function lutetium() {
  const runs = { tew: undefined, "monte-carlo": undefined };
  for (const scatter of Object.keys(runs))
    runs[scatter] = await reconstructLutetium(`${REFERENCE}spect/ge-lu177`, scatter);
  printTable(
    ["Method", "Scatter", "Right kidney", "Left kidney", "Liver", "Total (MBq)"],
    Object.entries(runs).map(([scatter, { scatterFraction, organs, image }]) => [
      scatter,
      percent(scatterFraction),
      ...[...organs, (sum(image.data) * voxelVolumeMl(image)) / 1000].map((value) => formatNumber(value)),
    ]),
  );
  await predictSideWindows(runs["monte-carlo"]);
}

/** Each sphere's nominal diameter in mm, and its column and row in the voxel phantom. All are centred on one slice. */
const JASZCZAK = {
  spheres: [
    [9.5, 170.5, 86.3],
    [12.7, 172.4, 147.4],
    [15.9, 119.3, 180.2],
    [19.1, 65, 149.8],
    [25.4, 64.5, 88],
    [31.8, 116.4, 57],
  ],
  slice: 43.7,
  level: 10,
};

/** Outlines at half height, as from a CT. The hot stems and rods are one neighbouring tissue. */
function jaszczakLabels(phantom) {
  const data = Uint8Array.from(phantom.data, (value) => Number(value > (JASZCZAK.level + 1) / 2));
  for (const [order, [diameterMm, column, row]] of JASZCZAK.spheres.entries()) {
    const centreMm = transformPoint(phantom.affine, [column, row, JASZCZAK.slice]);
    forVoxelsNear(phantom, { centreMm, diameterMm }, (index, ...offsetMm) => {
      if (data[index] && Math.hypot(...offsetMm) < diameterMm / 2) data[index] = 11 + order;
    });
  }
  return labelOutlines({ volume: { ...phantom, data } }, range(11, 17));
}

async function jaszczak() {
  const files = unzipSync(readFileSync(`${REFERENCE}files/auer-jaszczak/Fillable_Jaszczak.zip`));
  const read = (part) => readVolume(memoryFile(files, `Fillable_Jaszczak_238x237x134_${part}.h33`));
  const [activity, water] = [await read("with_bkg"), await read("Atn")];
  const mu = { ...water, data: Float32Array.from(water.data, (inside) => inside * WATER_PER_CM) };
  const simulation = await simulateSpect({
    projector: "monte-carlo",
    radionuclide: "Tc-99m",
    camera: builtInCamera("siemens-lehr"),
    maps: { activity, mu },
    bins: 80,
    rows: 64,
    pixelMm: 3.3,
    refinement: 2,
  });
  const outlines = jaszczakLabels(activity);
  const lesionsOf = async (scan, scatter) => {
    const { results } = await quantifySpect({ scan, camera: simulation.camera, attenuation: { mu } }, outlines, {
      scatter,
    });
    return results.lesions;
  };
  const [exact, windows] = [
    await lesionsOf(simulation.noisefree, "monte-carlo"),
    await lesionsOf(simulation.noisefree, "tew"),
  ];
  const noisy = [];
  for (const seed of range(2, 6))
    noisy.push(await lesionsOf(await withNoise(simulation.noisefree, seed), "monte-carlo"));
  const recovery = (value) => percent(value / JASZCZAK.level);
  printTable(
    ["Sphere (mm)", "Outlined (mm)", "Fit", "Standard error", "With noise", "With TEW", "Image mean"],
    exact.map(({ volumeMl, concentration, standardError, imageMean }, order) => [
      String(JASZCZAK.spheres[order][0]),
      Math.cbrt((6000 * volumeMl) / Math.PI).toFixed(1),
      ...[concentration, standardError].map(recovery),
      [mean, deviation].map((measure) => recovery(measure(noisy, (run) => run[order].concentration))).join(" ± "),
      ...[windows[order].concentration, imageMean].map(recovery),
    ]),
  );
}

const wanted = process.argv.slice(2);
for (const study of [closedForms, varianceReduction, radionuclides, nineSpheres, lutetium, jaszczak]) {
  if (wanted.length === 0 || wanted.includes(study.name)) await study();
}
