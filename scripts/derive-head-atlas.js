// Writes src/phantoms/head/atlas-data.ts from the ICBM152 2009a symmetric tissue probabilities:
//   npm run build && node scripts/derive-head-atlas.js GREY.nii.gz WHITE.nii.gz LICENSE
// The parcels are model-labelled: planes and ellipsoids in MNI space, good for a phantom and not for anatomy.
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { Inputs } from "../dist/cli/node.js";
import { smoothVolume } from "../dist/compute/smooth.js";
import { averageOnto } from "../dist/core/average.js";
import { transformPoint } from "../dist/core/grid.js";
import { readVolume } from "../dist/formats/volume.js";
import { HALF_ATLAS_GRID, HEAD_STRUCTURES } from "../dist/phantoms/head/structures.js";

// Points below are MNI: mm from the midline, forwards and upwards.
const inEllipsoid = (point, centre, semiAxes) =>
  Math.hypot(...point.map((value, axis) => (value - centre[axis]) / semiAxes[axis])) < 1;
const clamp = (value) => Math.min(1, Math.max(0, value));

function isBrainstem([x, y, z]) {
  const descent = clamp((-38 - z) / 22);
  return z < -9 && Math.hypot(x, y + 26 + 16 * descent) < 15 - 4 * descent;
}

function isUnderTentorium([x, y, z]) {
  const ridge = 27 * Math.exp(-((x / 21) ** 1.5)) * clamp((y + 92) / 35);
  return y < -26 && z < -25 + ridge - 0.4 * Math.max(0, y + 45);
}

function deepNucleus(point) {
  if (inEllipsoid(point, [11, -19, 6], [12, 16, 10])) return "thalamus";
  if (inEllipsoid(point, [12, 13, 6], [8, 12, 14]) || inEllipsoid(point, [15, -3, 20], [6, 20, 7])) return "caudate";
  if (inEllipsoid(point, [25, 2, 1], [8, 20, 13])) return "putamen";
}

function cortex(point) {
  const [x, y, z] = point;
  if (inEllipsoid(point, [25, -18, -17], [11, 24, 13])) return "hippocampus";
  if (inEllipsoid(point, [38, 0, 2], [8, 30, 17])) return "insula";
  if (inEllipsoid(point, [0, -10, 4], [14, 26, 17])) return "thalamus";
  if (x < 13 && z > 8 && inEllipsoid(point, [0, -5, 12], [40, 52, 35])) return "cingulate";
  if (y < -66 - 0.45 * Math.max(0, z - 10)) return "occipital";
  const sylvianZ = Math.min(18, -4 - 0.55 * y);
  if (y < 28 && z < sylvianZ && (x > 14 || y < -10)) return "temporal";
  const centralY = -8 - 0.42 * Math.max(0, z - 18);
  return y > centralY || z < 0 ? "frontal" : "parietal";
}

function outsideBrain(point, nearness) {
  const [x, y, z] = point;
  // The blurred brain falls to these levels about 6 and 13 mm out.
  if (nearness > 0.14) return "bone-and-fluid";
  const isNeck = z < -20 && Math.hypot(x / 62, (y + 32) / 62) < 1;
  const isFace = inEllipsoid(point, [0, 22, -52], [64, 60, 70]);
  const isMastoid = inEllipsoid(point, [48, -36, -40], [26, 38, 30]);
  if (nearness > 0.01 || isNeck || isFace || isMastoid) return "soft-tissue";
}

function structureAt(point, grey, white, nearness) {
  if (grey + white < 0.5) return outsideBrain(point, nearness);
  if (isBrainstem(point)) return "brainstem";
  const nucleus = deepNucleus(point);
  if (nucleus && grey > 0.35) return nucleus;
  if (white > grey) return "white-matter";
  return isUnderTentorium(point) ? "cerebellum" : cortex(point);
}

const [greyPath, whitePath, noticePath] = process.argv.slice(2);
const probabilities = async (path) =>
  averageOnto(await readVolume(await new Inputs().open(path, "atlas")), HALF_ATLAS_GRID).data.map((byte) => byte / 255);
const [grey, white] = [await probabilities(greyPath), await probabilities(whitePath)];
const brain = { ...HALF_ATLAS_GRID, data: grey.map((value, index) => Number(value + white[index] >= 0.5)) };
const nearness = (await smoothVolume(brain, [14, 14, 14])).data;
const labelByName = new Map(HEAD_STRUCTURES.map(({ name, label }) => [name.replace("left-", ""), label]));
const [columns, rows] = HALF_ATLAS_GRID.shape;
const labels = Uint8Array.from(grey, (_, index) => {
  const voxel = [index % columns, Math.floor(index / columns) % rows, Math.floor(index / columns / rows)];
  const [x, y, z] = transformPoint(HALF_ATLAS_GRID.affine, voxel);
  return labelByName.get(structureAt([x, -y, z], grey[index], white[index], nearness[index])) ?? 0;
});

const notice = readFileSync(noticePath, "utf8").trim().split("\n");
writeFileSync(
  new URL("../src/phantoms/head/atlas-data.ts", import.meta.url),
  `/*!
 * Written by scripts/derive-head-atlas.js from the ICBM152 2009a symmetric atlas. Do not edit.
 *
${notice.map((line) => ` * ${line.trim()}`).join("\n")}
 */
export const HALF_ATLAS_GZIP_BASE64: string =
  "${gzipSync(labels, { level: 9 }).toString("base64")}";
`,
);
