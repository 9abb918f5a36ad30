// Repeats the table of 20 heads in docs/validation.md: node scripts/validate-pet.js FOLDER
// Heads are simulated into FOLDER, where a second run finds them.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { greatest, max, median, quantile, range } from "d3-array";
import { Inputs } from "../dist/cli/node.js";
import { InputError, openDynamicPet, quantifyPet, readBlood, readVolume } from "../dist/index.js";
import { patlak } from "../dist/pet/kinetics/patlak.js";
import { inMemory, overlap } from "../test/support/pet-scans.js";

const COMMAND = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const HEAD_COUNT = 20;
const FIRST_SEED = 201;

/** Each setting takes 20 evenly spaced values, in its own order. */
function settingsOf(head) {
  const share = (stride, offset) => ((head * stride + offset) % HEAD_COUNT) / (HEAD_COUNT - 1);
  return [
    ["--seed", FIRST_SEED + head, "--size", "small"],
    ["--carotid-diameter", (4 + 4 * share(1, 0)).toFixed(1), "--bolus-arrival", (10 + 50 * share(7, 3)).toFixed(0)],
    ["--fwhm", (3 + 5 * share(9, 14)).toFixed(1), "--count-level", (0.2 * 10 ** share(13, 8)).toFixed(2)],
  ].flat();
}

function score({ results, carotids, patlak: line }, truth, masks) {
  const trueRegions = results.regions.map(({ label }) => truth.regions[label]);
  const errors = results.regions.map(({ ki }, region) => ki / trueRegions[region].ki - 1);
  // On noise-free region curves, only the input is wrong.
  const inputError = median(trueRegions, ({ frameMeans, ki }) => patlak(frameMeans, line).ki / ki - 1);
  const { sides = [], fittedFwhmMm } = results.carotids;
  return {
    Q: overlap(carotids, masks.carotids),
    "Overlap with the veins": overlap(carotids, masks.veins),
    "Carotids traced": sides.length,
    "Diameter, worse side (mm)": greatest(
      sides.map(({ diameterMm }) => diameterMm - truth.carotidDiameterMm),
      Math.abs,
    ),
    "Transaxial FWHM (mm)": fittedFwhmMm[0] - truth.imageFwhmMm.transaxial,
    "Peak (%)": 100 * (max(results.input.frameMeans) / max(truth.plasmaFrameMeans) - 1),
    "Ki from the input (%)": 100 * inputError,
    "The same in standard errors": inputError / results.input.kiError,
    "Ki, worst region (%)": 100 * greatest(errors, Math.abs),
  };
}

const cases = new Map();
for (const head of range(HEAD_COUNT)) {
  const folder = join(process.argv[2], String(FIRST_SEED + head));
  const words = [COMMAND, "simulate", "pet", "--out", folder, ...settingsOf(head)];
  if (!existsSync(join(folder, "truth/truth.json"))) execFileSync(process.execPath, words.map(String));
  const open = (name) => new Inputs().open(join(folder, name), name);
  const volume = async (name) => readVolume(await open(`${name}.nii.gz`));
  const truth = JSON.parse(readFileSync(join(folder, "truth/truth.json"), "utf8"));
  const scan = await inMemory(await openDynamicPet(await open("pet.nii.gz")));
  const [labels, blood] = [await volume("regions"), await readBlood(await open("venous_blood.tsv"))];
  const masks = { carotids: await volume("truth/carotids"), veins: await volume("truth/veins") };
  const { timesSeconds, values } = blood.wholeBlood;
  const one = { timesSeconds: [timesSeconds[head % 4]], values: [values[head % 4]] };
  const { transaxial, axial } = truth.imageFwhmMm;
  for (const [name, options] of Object.entries({
    "Four samples": { blood },
    "One sample": { blood: { unit: blood.unit, wholeBlood: one } },
    "No blood": { vesselMask: await volume("truth/angiogram-mask"), fwhmMm: [transaxial, transaxial, axial] },
  })) {
    try {
      const scores = score(await quantifyPet(scan, { labels, ...options }), truth, masks);
      cases.set(name, [...(cases.get(name) ?? []), scores]);
      console.error(FIRST_SEED + head, name, ...Object.values(scores).map((value) => value?.toFixed(2)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.log(`Seed ${FIRST_SEED + head}, ${name}: ${error.message}`);
    }
  }
}
for (const [name, heads] of cases) {
  console.log(`\n${name}, ${heads.length} heads: median (lowest to highest)`);
  for (const measure of Object.keys(heads[0])) {
    const [low, middle, high] = [0, 0.5, 1].map((share) => quantile(heads, share, (head) => head[measure])?.toFixed(2));
    if (middle) console.log(`${measure}: ${middle} (${low} to ${high})`);
  }
}
