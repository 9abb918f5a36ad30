import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Inputs, writeOutputs } from "../../dist/cli/node.js";
import { writeSimulation } from "../../dist/cli/outputs.js";
import { centredGrid } from "../../dist/core/grid.js";
import { encodeNiftiGz, readVolume, simulatedSpectFiles } from "../../dist/index.js";
import { sphereFractions } from "../../dist/phantoms/sphere.js";
import { expectOwnFolder, readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";
import { LESION_KBQ_PER_ML, SPHERES, simulateSmallTorso } from "../support/small-torso.js";

const folder = scratchFolder();
const at = (...names) => join(folder, ...names);
const STUDY = [at("counts.hs"), "--mu", at("mu.nii.gz"), "--camera", at("camera.json")];
const SPHERE = "--sphere=52,11,4,20";

beforeAll(async () => {
  const grid = centredGrid([30, 30, 30], [1, 1, 1], SPHERES[0].centreMm);
  const data = Uint8Array.from(sphereFractions(grid, SPHERES[0]), (fraction) => (fraction >= 0.5 ? 7 : 0));
  const files = {
    ...(await simulatedSpectFiles(await simulateSmallTorso(), 1)),
    "one.nii.gz": await encodeNiftiGz({ ...grid, data }),
  };
  await writeOutputs(folder, files, new Inputs());
  writeFileSync(at("one.tsv"), "index\tname\n7\t=<script>x</script>\n");
});

test("quantify writes the results, the image and a report in which a label's name stays text", async () => {
  const tracer = ["--radionuclide", "Tc-99m", "--injected-mbq", 700, "--weight-kg", 70, "--hours-since-injection", 0];
  succeeds("spect", "quantify", STUDY, "--labels", at("one.nii.gz"), tracer, "--out", at("out"));
  await expectOwnFolder(at("out"), "spect quantify");
  expect(readdirSync(at("out")).sort()).toEqual([
    "reconstruction.nii.gz",
    "report.html",
    "results.json",
    "results.tsv",
  ]);
  const { formatVersion, provenance, unit, lesions } = readJson(at("out", "results.json"));
  expect([formatVersion, unit, provenance.inputs.length > 3]).toEqual([1, "kBq/mL", true]);
  const [{ label, concentration, interval95, suv, shiftMm }] = lesions;
  expect([label, interval95.length, shiftMm.length]).toEqual([7, 2, 3]);
  expect(Math.abs(concentration / LESION_KBQ_PER_ML - 1)).toBeLessThan(0.05);
  expect(suv).toBeCloseTo(concentration / 10, 6);
  expect(readFileSync(at("out", "report.html"), "utf8")).not.toContain("<script>");
  expect(readFileSync(at("out", "results.tsv"), "utf8")).not.toMatch(/\t=/);
});

test("reconstruct keeps the total activity, with any number of subsets and a post-filter", async () => {
  succeeds("spect", "reconstruct", STUDY, "--subsets", 7, "--post-filter", 8, "--out", at("image.nii.gz"));
  const totalOf = async (name) =>
    (await readVolume(await new Inputs().open(at(name), name))).data.reduce((a, b) => a + b);
  expect(Math.abs((await totalOf("image.nii.gz")) / (await totalOf("activity.nii.gz")) - 1)).toBeLessThan(0.02);
});

test.each([
  ["no attenuation map", [at("counts.hs"), "--camera", at("camera.json"), SPHERE], /--ct or --mu/],
  ["no camera", [at("counts.hs"), "--mu", at("mu.nii.gz"), SPHERE], /--camera/],
  ["no lesion", STUDY, /--labels/],
  ["a lesion beyond the scan", [...STUDY, "--sphere=0,0,900,20"], /outside/],
  ["a lesion in the air", [...STUDY, "--sphere=110,110,0,10"], /outside the body/],
  ["a label that is not there", [...STUDY, "--labels", at("one.nii.gz"), "--lesions", 3], /no label 3/],
  ["an activity map for µ", [at("counts.hs"), "--mu", at("activity.nii.gz"), SPHERE], /1\/cm/],
  ["windows that the scan lacks", [...STUDY, SPHERE, "--scatter", "tew"], /needs a window/],
])("quantify refuses %s and writes nothing", (_, words, message) => {
  expect(refusal("spect", "quantify", words, "--out", at("refused"))).toMatch(message);
  expect(existsSync(at("refused"))).toBe(false);
});

test("a simulated study replaces an earlier one, but never a real study's files", async () => {
  const simulate = (out, text) => writeSimulation(at(out), { "camera.json": text, "truth.json": text }, "truth.json");
  await simulate("twice", "first");
  await simulate("twice", "second");
  await writeOutputs(at("real"), { "camera.json": "measured" });
  await expect(simulate("real", "simulated")).rejects.toThrow(/camera\.json is not from a simulation/);
  expect(["twice", "real"].map((out) => readFileSync(at(out, "camera.json"), "utf8"))).toEqual(["second", "measured"]);
});

test("time-course refuses a path that leads through a file", () => {
  expect(refusal("spect", "time-course", at("camera.json", "day1"), at("out"), "--out", at("refused"))).toMatch(
    /Cannot read/,
  );
});
