// How often the label check refuses labels that are right, and how often it passes labels that are off.
// Heads of varied size and pose are painted with each pattern of early uptake, blurred and given noise.
import { range } from "d3-array";
import { randomNormal } from "d3-random";
import { printTable } from "../dist/cli/terminal.js";
import { smoothVolume } from "../dist/compute/smooth.js";
import { centredGrid, translateGrid, voxelCentreMm } from "../dist/core/grid.js";
import { seededRandom } from "../dist/core/random.js";
import { prepareLabelCheck } from "../dist/pet/label-check.js";
import { placeRegions } from "../dist/pet/regions.js";
import { brainRegions, headPainter, headPhantom } from "../dist/phantoms/head/head.js";
import { HEAD_STRUCTURES } from "../dist/phantoms/head/structures.js";
import { sphereFractions } from "../dist/phantoms/sphere.js";

const HEAD_COUNT = Number(process.argv[2] ?? 12);
const SHIFTS_MM = [0, 3, 10, 15];
const flow = ({ tissue, uptake }) => uptake * { grey: 1, white: 0.35, soft: 0.2 }[tissue];
const FLOW_PATTERNS = {
  "normal flow": flow,
  "left cortex at 40%": (part) => flow(part) * (/left-(fro|par|tem|occ|ins)/.test(part.name) ? 0.4 : 1),
  "striatum at twice": (part) => flow(part) * (/caudate|putamen/.test(part.name) ? 2 : 1),
  "a tumour at 6 times": flow,
  "low contrast": ({ tissue, uptake }) => uptake * { grey: 1, white: 0.65, soft: 0.45 }[tissue],
};
/** With patterns that the first minutes should never show. */
const PATTERNS = {
  ...FLOW_PATTERNS,
  "white matter above grey": ({ tissue, uptake }) => uptake * { grey: 0.55, white: 1, soft: 0.3 }[tissue],
  "scalp as bright as brain": ({ tissue, uptake }) => uptake * { grey: 1, white: 0.7, soft: 0.9 }[tissue],
};
const only = (pattern) => (label) => (pattern.test(HEAD_STRUCTURES[label - 1].name) ? label : 0);
const ATLASES = {
  "25 regions": (label) => label,
  "grey matter only": only(/^(?!.*white)/),
  "one brain mask": () => 1,
  "cubes of 15 mm": (_, pointMm) => pointMm.reduce((label, mm) => 20 * label + Math.floor(mm / 15 + 10), 0),
  "cortex in 15 mm parcels": (label, pointMm) =>
    only(/fro|par|tem|occ/)(label) && ATLASES["cubes of 15 mm"](label, pointMm),
  "temporal lobes": only(/temporal/),
  "one hemisphere": only(/^left/),
  "white matter only": only(/white/),
  "striatum and cerebellum": only(/caudate|putamen|cerebellum/),
};

function addTumour(image, regions, random) {
  const brain = range(regions.data.length).filter((voxel) => regions.data[voxel]);
  const centreMm = voxelCentreMm(regions, brain[Math.floor(random() * brain.length)]);
  const shares = sphereFractions(image, { centreMm, diameterMm: 24 + 16 * random() });
  for (const [voxel, share] of shares.entries()) image.data[voxel] += share * (6 - image.data[voxel]);
}

async function refusalOf(labels, image) {
  const check = prepareLabelCheck(placeRegions(labels, undefined, image).regions, {
    ...image,
    frameStartSeconds: [0],
    frameDurationSeconds: [3600],
  });
  check.addFrame(image.data, 0);
  return (await check.warnings(true))[0];
}

const outcomes = [];
for (const seed of range(101, 101 + HEAD_COUNT)) {
  const random = seededRandom(seed);
  const normal = randomNormal.source(random)();
  // Every third field of view is too short for the head.
  const grid = centredGrid([80, 90, seed % 3 === 0 ? 36 : 52], [3, 3, 3]);
  const head = await headPhantom(5, random);
  const [paint, regions, fwhmMm] = [headPainter(head, grid), brainRegions(head, grid), 3 + 6 * random()];
  const atlases = Object.entries(ATLASES).map(([atlas, relabel]) => [
    atlas,
    {
      ...grid,
      data: Int32Array.from(regions.data, (label, voxel) => label && relabel(label, voxelCentreMm(grid, voxel))),
    },
  ]);
  for (const [pattern, uptakeOf] of Object.entries(PATTERNS)) {
    const sharp = paint({ structures: HEAD_STRUCTURES.map(uptakeOf), arteries: 1.5, veins: 1.5 });
    if (pattern.includes("tumour")) addTumour(sharp, regions, random);
    const image = await smoothVolume(sharp, [fwhmMm, fwhmMm, fwhmMm]);
    image.data = image.data.map((value) => value + 0.1 * Math.sqrt(value) * normal());
    for (const [atlas, labels] of atlases) {
      for (const lengthMm of SHIFTS_MM) {
        const direction = [normal(), normal(), normal()];
        const shiftMm = direction.map((part) => (lengthMm * part) / Math.hypot(...direction));
        outcomes.push({ atlas, pattern, lengthMm, refusal: await refusalOf(translateGrid(labels, shiftMm), image) });
      }
    }
  }
}

const counts = (isChosen) =>
  SHIFTS_MM.map((mm) => {
    const chosen = outcomes.filter((each) => isChosen(each) && each.lengthMm === mm);
    const countOf = (pattern) => chosen.filter(({ refusal = "" }) => pattern.test(refusal)).length;
    return `${countOf(/hardly any/)} + ${countOf(/far better/)} of ${chosen.length}`;
  });
printTable(
  ["Refused as dark + as shifted", ...SHIFTS_MM.map((mm) => `${mm} mm`)],
  [
    ...Object.keys(ATLASES).map((name) => [
      name,
      ...counts(({ atlas, pattern }) => atlas === name && pattern in FLOW_PATTERNS),
    ]),
    ...Object.keys(PATTERNS).map((name) => [name, ...counts(({ pattern }) => pattern === name)]),
  ],
);
