// The simulation studies of the default SPECT fit that docs/validation.md reports. Arguments pick studies by name.
// Every study is projected on a grid twice as fine as the fit's.
import { cross, deviation, mean, range } from "d3-array";
import { printTable } from "../dist/cli/terminal.js";
import { centredGrid, emptyVolume, transformPoint } from "../dist/core/grid.js";
import { labelOutlines, openSpectAnalysis, quantifySpect, simulateSpect, sphereOutlines } from "../dist/index.js";
import { sphereFractions, sphereVolumeMl } from "../dist/phantoms/sphere.js";
import { torsoBody } from "../dist/phantoms/torso.js";
import { withNoise } from "../dist/spect/simulate.js";

const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
const studyOf = ({ camera, mu }, scan) => ({ scan, camera, attenuation: { mu } });
const movedBy = (spheres, shiftMm) =>
  spheres.map((sphere) => ({ ...sphere, centreMm: sphere.centreMm.map((value, axis) => value + shiftMm[axis]) }));

async function withAnalysis(study, work) {
  const analysis = await openSpectAnalysis(study);
  try {
    return await work(async (outlines, choices) => (await analysis.quantify(outlines, choices)).results);
  } finally {
    analysis.close();
  }
}

function withCounts(scan, factor) {
  const windows = scan.windows.map((window) => ({ ...window, counts: window.counts.map((count) => factor * count) }));
  return { ...scan, windows, secondsPerView: factor * scan.secondsPerView };
}

async function coverage() {
  const objects = [...[8, 4, 2].map((contrast) => ({ contrast })), { contrast: 8, isLumpy: true }];
  const all = [];
  for (const [order, object] of objects.entries()) {
    const simulation = await simulateSpect({ ...object, totalCounts: 30e6, refinement: 2 });
    const { spheres, concentration: truth } = simulation.torso;
    for (const [totalCounts, run] of cross(object.isLumpy ? [30e6] : [10e6, 30e6, 90e6], range(6))) {
      const condition = { ...object, totalCounts };
      const seed = 10_000 * order + totalCounts / 1e5 + run;
      const scan = await withNoise(withCounts(simulation.noisefree, totalCounts / 30e6), seed);
      const { results } = await quantifySpect(studyOf(simulation, scan), sphereOutlines(spheres));
      for (const { name, concentration, standardError, interval95, centreMm } of results.lesions) {
        all.push({
          ...condition,
          isDeep: Math.hypot(centreMm[0], centreMm[1]) < 70,
          error: concentration / truth - 1,
          z: (concentration - truth) / standardError,
          isCovered: interval95[0] <= truth && truth <= interval95[1],
          isWarned: results.warnings.some((warning) => new RegExp(`${name}\\b`).test(warning)),
        });
      }
    }
  }
  const groups = [
    ["All", () => true],
    ...[8, 4, 2].map((contrast) => [`${contrast}:1`, (one) => one.contrast === contrast && !one.isLumpy]),
    ...[10, 30, 90].map((millions) => [
      `${millions}M counts`,
      (one) => one.totalCounts === millions * 1e6 && !one.isLumpy,
    ]),
    ["Within 70 mm of the axis", (one) => one.isDeep],
    ["Further out", (one) => !one.isDeep],
    ["Lumpy background", (one) => one.isLumpy],
  ];
  printTable(
    ["Estimates", "Number", "Mean error", "SD of error / SE", "Covered", "Warned"],
    groups.map(([name, belongs]) => {
      const group = all.filter(belongs);
      const share = (field) => percent(mean(group, (one) => one[field]));
      const spread = deviation(group, ({ z }) => z).toFixed(2);
      return [name, String(group.length), share("error"), spread, share("isCovered"), share("isWarned")];
    }),
  );
}

async function outlines() {
  const simulation = await simulateSpect({ refinement: 2 });
  const { spheres, concentration } = simulation.torso;
  const resized = (factor) =>
    spheres.map((sphere) => ({ ...sphere, diameterMm: sphere.diameterMm * Math.cbrt(factor) }));
  const paper = { background: "uniform", isPositionFixed: true };
  const cases = [
    ["True outline", spheres, {}],
    ["True outline, fixed position", spheres, { isPositionFixed: true }],
    ["True outline, paper's method", spheres, paper],
    ["Moved 4 mm in x and z", movedBy(spheres, [4, 0, 4]), {}],
    ["Moved 4 mm in x and z, paper's method", movedBy(spheres, [4, 0, 4]), paper],
    ["Volume 20% too large", resized(1.2), {}],
    ["Volume 20% too small", resized(0.8), {}],
  ];
  const trueMBq = (concentration * sphereVolumeMl(spheres[0])) / 1000;
  const errors = cases.map(() => []);
  for (const run of range(11)) {
    const scan = run === 0 ? simulation.noisefree : await withNoise(simulation.noisefree, 5000 + run);
    await withAnalysis(studyOf(simulation, scan), async (quantify) => {
      for (const [order, [, given, choices]] of cases.entries()) {
        const { lesions } = await quantify(sphereOutlines(given), choices);
        errors[order].push(lesions.map(({ activityMBq }) => activityMBq / trueMBq - 1));
      }
    });
  }
  printTable(
    ["Total activity", "Without noise", "Its worst", "Mean error", "SD"],
    cases.map(([name], order) => {
      const [noisefree, ...noisy] = errors[order];
      const worst = noisefree.reduce((a, b) => (Math.abs(a) > Math.abs(b) ? a : b));
      return [name, ...[mean(noisefree), worst, mean(noisy.flat()), deviation(noisy.flat())].map(percent)];
    }),
  );
}

const FINE_GRID = centredGrid([180, 140, 90], [2, 2, 2]);

/** A slab of the paper's torso, in which `paint` changes the activity from a background of 10 kBq/mL. */
function simulateSlab(paint) {
  const body = torsoBody(FINE_GRID);
  const [activity, mu] = [10, 0.1538].map((level) => ({ ...body, data: body.data.map((inside) => level * inside) }));
  paint(activity.data);
  return simulateSpect({ maps: { activity, mu }, rows: 56, totalCounts: 15e6, refinement: 2 });
}

function addSphere(data, sphere, excess) {
  for (const [index, fraction] of sphereFractions(FINE_GRID, sphere).entries()) data[index] += excess * fraction;
}

async function unevenUptake() {
  const cored = [
    { centreMm: [-90, -20, 0], diameterMm: 30, coreMm: 20 },
    { centreMm: [0, 70, 10], diameterMm: 50, coreMm: 36 },
  ];
  const labels = emptyVolume(FINE_GRID);
  const kidney = { label: 3, centreMm: [90, -10, 0], halfAxesMm: [30, 24, 54], cortexMm: 9 };
  const truths = [0, 0, 0, 0];
  const simulation = await simulateSlab((data) => {
    const [width, depth] = FINE_GRID.shape;
    for (let index = 0; index < data.length; index++) {
      const pointMm = transformPoint(FINE_GRID.affine, [
        index % width,
        Math.floor(index / width) % depth,
        Math.floor(index / (width * depth)),
      ]);
      const radius = (centreMm, halfAxes) =>
        Math.hypot(...pointMm.map((value, axis) => (value - centreMm[axis]) / halfAxes[axis]));
      const paint = (label, level) => {
        [labels.data[index], data[index]] = [label, level];
        truths[label] += (level * 0.008) / 1000;
      };
      for (const [order, { centreMm, diameterMm, coreMm }] of cored.entries()) {
        const acrossMm = 2 * radius(centreMm, [1, 1, 1]);
        if (acrossMm < diameterMm) paint(order + 1, acrossMm < coreMm ? 0 : 100);
      }
      if (radius(kidney.centreMm, kidney.halfAxesMm) < 1) {
        const isMedulla =
          radius(
            kidney.centreMm,
            kidney.halfAxesMm.map((half) => half - kidney.cortexMm),
          ) < 1;
        paint(kidney.label, isMedulla ? 30 : 100);
      }
    }
  });
  const names = ["30 mm lesion, 20 mm cold core", "50 mm lesion, 36 mm cold core", "Kidney, cortex 10:3 over medulla"];
  const errorsOf = ({ lesions }) => lesions.map(({ label, activityMBq }) => percent(activityMBq / truths[label] - 1));
  const columns = [];
  for (const scan of [simulation.noisefree, simulation.noisy]) {
    await withAnalysis(studyOf(simulation, scan), async (quantify) => {
      const given = labelOutlines({ volume: labels });
      columns.push(
        errorsOf(await quantify(given)),
        errorsOf(await quantify(given, { background: "uniform", isPositionFixed: true })),
      );
    });
  }
  printTable(
    ["Total activity", "Without noise", "Paper's method", "With noise", "Paper's method"],
    names.map((name, order) => [name, ...columns.map((column) => column[order])]),
  );
}

async function neighbours() {
  const pairs = [
    [
      [0, 0, 0],
      [25, 0, 0],
    ],
    [
      [-110, 0, 0],
      [0, 0, 25],
    ],
    [
      [110, 0, 0],
      [0, 25, 0],
    ],
    [
      [0, -90, 0],
      [-14.4, 14.4, 14.4],
    ],
    [
      [0, 90, 0],
      [25, 0, 0],
    ],
  ];
  const spheres = pairs.map(([centreMm]) => ({ centreMm, diameterMm: 16 }));
  const simulation = await simulateSlab((data) => {
    for (const [order, sphere] of spheres.entries()) {
      for (const each of [sphere, ...movedBy([sphere], pairs[order][1])]) addSphere(data, each, 70);
    }
  });
  const runs = [];
  for (const run of range(6)) {
    const scan = run === 0 ? simulation.noisefree : await withNoise(simulation.noisefree, 7000 + run);
    runs.push(await quantifySpect(studyOf(simulation, scan), sphereOutlines(spheres)));
  }
  printTable(
    ["Lesion with an equal one 25 mm away", "Error without noise", "Warned of 6"],
    spheres.map(({ centreMm }, order) => [
      String(centreMm),
      percent(runs[0].results.lesions[order].concentration / 80 - 1),
      String(runs.filter(({ fits }) => fits[order].hotNeighbourMm).length),
    ]),
  );
}

const wanted = process.argv.slice(2);
for (const study of [coverage, outlines, unevenUptake, neighbours]) {
  if (wanted.length === 0 || wanted.includes(study.name)) await study();
}
