import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { expect, test } from "vitest";
import { Inputs } from "../../src/cli/inputs.ts";
import { readBlood } from "../../src/formats/blood-table.ts";
import { readCurveTable } from "../../src/formats/curve-table.ts";
import { readRegionCurves } from "../../src/formats/region-table.ts";
import { arterialInput, mergeBlood } from "../../src/pet/kinetics/blood-input.ts";
import { fitRegions } from "../../src/pet/kinetics/fit-regions.ts";
import { REFERENCE, readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";

const at = (path) => join(REFERENCE, path);
const open = (path) => new Inputs().open(at(path), "table");
const blood = async (path, options) => readBlood(await open(path), options);
const plainRows = (path) =>
  Papa.parse(readFileSync(at(path), "utf8"), {
    delimiter: "\t",
    header: true,
    dynamicTyping: true,
    skipEmptyLines: true,
  }).data;
const filesLike = (pattern) =>
  readdirSync(at("files"), { recursive: true })
    .filter((path) => pattern.test(path))
    .map((path) => `files/${path}`);
const expectClose = (values, expected) => {
  expect(values.length).toBe(expected.length);
  expect(values.filter((value, i) => !(Math.abs(value - expected[i]) <= 1e-9 * Math.abs(expected[i])))).toEqual([]);
};

const EXPECTED = plainRows("kinetics/expected-scipy.tsv");
const out = scratchFolder();

test.each([...new Set(EXPECTED.map(({ scan }) => scan))])("every fit of %s agrees with SciPy's", async (scan) => {
  const curves = await readRegionCurves(await open(`kinetics/${scan}_tacs.tsv`));
  const samples = await blood(`kinetics/${scan}_blood.tsv`);
  for (const { region, model, delay_s, Ki, Vt } of EXPECTED.filter((row) => row.scan === scan)) {
    const isLine = model === "patlak" || model === "logan";
    const [fit] = fitRegions(curves, samples, model.replace("_irr", "-irreversible"), {
      regions: [region],
      delaySeconds: delay_s,
      vb: isLine ? 0 : 0.05,
      tStarMinutes: scan === "fdg-kmap" ? 20 : 30,
    }).regions;
    const ratio = Vt === "n/a" ? fit.ki / Ki : fit.vt / Vt;
    expect(Math.abs(ratio - 1), `${region} ${model}`).toBeLessThan(1e-4);
  }
});

test("pet fit finds the minimum of mc1-sub05 putamen that a single start misses", () => {
  const words = ["pet", "fit", at("kinetics/mc1-sub05_tacs.tsv"), "--blood", at("kinetics/mc1-sub05_blood.tsv")];
  expect(succeeds(words, "--model", "2tcm", "--delay", -9, "--vb", 0.05, "--out", out).stderr).toMatch(/share one/);
  expect(readJson(out, "results.json").regions[1].vt).toBeCloseTo(2.6817, 3);
});

test("PETPrep's curves in Bq/mL fit with BIDS blood in kBq/mL, once their unit is given", () => {
  const tacs = at(filesLike(/sub-04_ses-baseline_desc-gtmseg_tacs.tsv$/)[0]);
  const samples = at(filesLike(/sub-04_ses-baseline_recording-manual_blood.tsv$/)[0]);
  const words = [
    "pet",
    "fit",
    tacs,
    "--blood",
    samples,
    "--model",
    "logan",
    "--t-star",
    30,
    "--region",
    "Left-Putamen",
  ];
  expect(refusal(words, "--out", out)).toMatch(/--tac-unit/);
  succeeds(words, "--tac-unit", "Bq/mL", "--out", out);
  const { Vt } = EXPECTED.find((row) => row.scan === "mc1-sub04" && row.region === "putamen" && row.model === "logan");
  expect(readJson(out, "results.json").regions[0].vt / Vt).toBeCloseTo(1, 1);
});

test.each(filesLike(/_blood\.tsv$/))("%s opens with its values, in Bq/mL", async (path) => {
  const samples = await blood(path);
  const rows = plainRows(path).sort((a, b) => a.time - b.time);
  const scale = path.includes("pet003") ? 1 : 1000;
  expect(samples.unit).toBe("Bq/mL");
  for (const [quantity, heading, factor] of [
    ["plasma", "plasma_radioactivity", scale],
    ["wholeBlood", "whole_blood_radioactivity", scale],
    ["parentFraction", "metabolite_parent_fraction", 1],
  ]) {
    const measured = rows.filter((row) => typeof row[heading] === "number");
    expectClose(
      samples[quantity]?.timesSeconds ?? [],
      measured.map(({ time }) => time),
    );
    expectClose(
      samples[quantity]?.values ?? [],
      measured.map((row) => row[heading] * factor),
    );
  }
});

test.each(filesLike(/_tacs\.tsv$/))("%s opens with every region and no unit", async (path) => {
  const { unit, regions, frameStartSeconds } = await readRegionCurves(await open(path));
  const rows = plainRows(path);
  expect([unit, regions.length]).toEqual([undefined, Object.keys(rows[0]).length - 2]);
  expectClose(
    frameStartSeconds,
    rows.map((row) => row.frame_start),
  );
  for (const { name, values } of regions)
    expectClose(
      values,
      rows.map((row) => row[name]),
    );
});

const PMOD = "files/pet2bids/pmod";

test.each([
  ["Ex_bld_wholeblood_and_plasma_only", "whole_blood.bld", "wholeBlood", "wholeBlood"],
  ["Ex_bld_wholeblood_and_plasma_only", "plasma_parent.bld", "parentPlasma", "plasma"],
  ["Ex_bld_manual_and_autosampled_mixed", "S001_Whole Blood Activity.bld", "wholeBlood", "wholeBlood"],
  ["Ex_bld_manual_and_autosampled_mixed", "S001_ParentFraction.bld", "parentFraction", "parentFraction"],
  ["Ex_txt_manual_and_autosampled_mixed", "WholeBloodActivity.txt", "wholeBlood", "wholeBlood"],
  ["Ex_txt_manual_and_autosampled_mixed", "ParentFraction.txt", "parentFraction", "parentFraction"],
])("PMOD's %s/%s holds each sample of its BIDS form", async (folder, name, quantity, bidsQuantity) => {
  const curve = (await blood(`${PMOD}/${folder}/${name}`))[quantity];
  const converted = await Promise.all(filesLike(new RegExp(`${folder}/converted.*tsv$`)).map((path) => blood(path)));
  const { timesSeconds, values } = mergeBlood(converted)[bidsQuantity];
  expect(values.length / curve.values.length).toBeGreaterThan(0.98);
  // PET2BIDS takes some times from a file that rounds its minutes differently.
  const nearest = timesSeconds.map((time) => curve.timesSeconds.findIndex((own) => Math.abs(own - time) < 0.05));
  expectClose(
    nearest.map((sample) => curve.values[sample]),
    values,
  );
});

test("a PMOD curve headed only by 'value' is refused until it is named, and then gives PET2BIDS's plasma", async () => {
  const folder = `${PMOD}/Ex_txt_manual_and_autosampled_mixed`;
  await expect(blood(`${folder}/PlasmaWholeBloodRatio.txt`)).rejects.toThrow(/does not say what/);
  const ratio = await blood(`${folder}/PlasmaWholeBloodRatio.txt`, { holds: "plasmaRatio" });
  const { plasma } = arterialInput(mergeBlood([await blood(`${folder}/WholeBloodActivity.txt`), ratio])).input;
  expectClose([plasma.values[plasma.timesSeconds.indexOf(600)]], [2928.9161709]);
});

test("PMOD's .tac and Turku's .dft open in seconds and Bq/mL, and a list of frame times is refused", async () => {
  const tac = await readRegionCurves(await open("files/tacmagic/AD06.tac"));
  const rows = plainRows("files/tacmagic/AD06.tac");
  expect([tac.unit, tac.regions.at(-1).name]).toEqual(["Bq/mL", "CBW_C"]);
  expectClose(
    tac.frameStartSeconds,
    rows.map((row) => row["start[seconds]"]),
  );
  for (const { name, values } of tac.regions) expect(values).toEqual(rows.map((row) => 1000 * row[name]));

  const dft = await readRegionCurves(await open("files/tacmagic/sample.dft"));
  expect(dft.regions.map(({ name }) => name)).toEqual(["putam dx", "putam sin", "cereb"]);
  expect([dft.frameStartSeconds[9], dft.frameDurationSeconds[9]]).toEqual([300, 300]);
  expect(dft.regions.map(({ values }) => values[9])).toEqual([25600, Number.NaN, 7050]);
  await expect(readCurveTable(await open("files/tacmagic/AD06.acqtimes"))).rejects.toThrow(/no header/);
});
