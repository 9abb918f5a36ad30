import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { encodeNifti, memoryFile, openDynamicPet, readVolume } from "../../dist/index.js";
import { readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";
import { inMemory, overlap } from "../support/pet-scans.js";
import { CAROTIDS, GRID, LABELS, TRUE_KI, toyHead, VENOUS_BLOOD } from "../support/toy-head.js";

describe("a BIDS sidecar", () => {
  const image = encodeNifti({ ...GRID, shape: [1, 1, 1], data: Float32Array.of(1, 2, 3) });
  const standard = {
    FrameTimesStart: [0, 10, 20],
    FrameDuration: [10, 10, 20],
    Units: "Bq/mL",
    InjectionStart: 0,
    ImageDecayCorrected: true,
  };
  const openText = (text, options) => openDynamicPet(memoryFile({ "a.nii": image, "a.json": text }, "a.nii"), options);
  const open = (changes, options) => openText(JSON.stringify({ ...standard, ...changes }), options);
  const valuesOf = async (scan) => (await inMemory(scan)).stored.map(([value]) => value);

  test("is required, because pixdim does not hold frame times", async () => {
    await expect(openDynamicPet(memoryFile({ "a.nii": image }, "a.nii"))).rejects.toThrow(/no frame times.*a\.json/);
  });

  test("may start with a byte order mark", async () => {
    expect((await openText(`\ufeff${JSON.stringify(standard)}`)).warnings).toEqual([]);
  });

  test("puts shuffled frames in time order", async () => {
    const scan = await open({ FrameTimesStart: [20, 0, 10], FrameDuration: [20, 10, 10] });
    expect([scan.frameStartSeconds, scan.frameDurationSeconds, await valuesOf(scan)]).toEqual([
      [0, 10, 20],
      [10, 10, 20],
      [2, 3, 1],
    ]);
  });

  test("converts the unit to Bq/mL", async () => {
    expect(await valuesOf(await open({ Units: "kBq/cc" }))).toEqual([1000, 2000, 3000]);
  });

  test("counts times from the injection, which the user can override", async () => {
    const times = { frameStartSeconds: [-5, 5, 15], decayReferenceSeconds: -5, timeZeroSeconds: -5 };
    expect(await open({ InjectionStart: 5 })).toMatchObject(times);
    expect((await open({}, { scanStartSeconds: 7 })).frameStartSeconds).toEqual([7, 17, 27]);
  });

  test.each([
    [{ FrameDuration: [10, 20, 40] }, /end times/],
    [{ FrameDuration: [10000, 10000, 20000] }, /overlap/],
    [{ FrameDuration: [10, 0, 20] }, /not above 0/],
    [{ FrameTimesStart: [0, 10] }, /lists 2 frames/],
    [{ FrameTimesStart: undefined }, /FrameTimesStart/],
    [{ Units: "SUV" }, /must be a concentration/],
  ])("is refused with %j", (changes, message) => expect(open(changes)).rejects.toThrow(message));
});

describe("pet quantify", async () => {
  const folder = scratchFolder();
  const path = (name) => join(folder, name);
  const scan = await toyHead();
  const data = new Float32Array(scan.stored.length * scan.stored[0].length);
  for (const [frame, values] of scan.stored.entries()) data.set(values, frame * values.length);
  const compressed = gzipSync(encodeNifti({ ...GRID, data }), { level: 1 });
  const { timesSeconds, values } = VENOUS_BLOOD.wholeBlood;
  const rows = timesSeconds.map((time, sample) => `${time / 60},${values[sample] / 1000}`);
  const sidecar = JSON.stringify({
    FrameTimesStart: scan.frameStartSeconds,
    FrameDuration: scan.frameDurationSeconds,
    Units: "Bq/mL",
    TracerName: "FDG",
    InjectionStart: 0,
    ImageDecayCorrected: true,
  });
  for (const [name, contents] of Object.entries({
    "Jane-Doe.nii.gz": compressed,
    "Jane-Doe.json": sidecar,
    "cut.nii.gz": compressed.subarray(0, -1000),
    "cut.json": sidecar,
    "labels.nii": encodeNifti(LABELS),
    "labels.tsv": "index\tname\n1\t<b>right</b>\n2\t=left\n",
    "blood.csv": ["Time (min),Whole blood (kBq/mL)", ...rows.reverse()].join("\r\n"),
  })) {
    writeFileSync(path(name), contents);
  }
  const words = (pet, out) => ["pet", "quantify", path(pet), "--blood", path("blood.csv"), "--out", path(out)];
  const fitWords = (out) => [
    ...["pet", "fit", path("out/tacs.tsv"), "--blood", path("out/input_blood.tsv")],
    ...["--model", "patlak", "--out", path(out)],
  ];

  test("writes every result, prints its assumptions, and keeps users' text as text", async () => {
    const { stdout } = succeeds(words("Jane-Doe.nii.gz", "out"), "--labels", path("labels.nii"), "--glucose", 5);
    expect(stdout).toMatch(/plasma ratio 1\.1 .*t\* 15 min[\s\S]*lumped constant 0\.65/);
    expect(readdirSync(path("out"))).toEqual(
      expect.arrayContaining([
        "carotids.nii.gz",
        "cmrglc.nii.gz",
        "input_blood.tsv",
        "ki.nii.gz",
        "results.tsv",
        "veins.nii.gz",
      ]),
    );
    const { regions, provenance, warnings } = readJson(folder, "out/results.json");
    expect(Math.abs(regions[0].ki / TRUE_KI - 1)).toBeLessThan(0.02);
    expect([provenance.inputs.length, warnings]).toEqual([5, []]);
    expect(
      overlap(await readVolume(await new Inputs().open(path("out/carotids.nii.gz"), "mask")), CAROTIDS),
    ).toBeGreaterThan(0.8);
    const [report, table, json] = ["report.html", "results.tsv", "results.json"].map((name) =>
      readFileSync(path(`out/${name}`), "utf8"),
    );
    expect(report).toContain("&lt;b&gt;right");
    expect(table).toContain("'=left");
    expect(report + json).not.toMatch(/Jane|unspill-test|NaN/);

    succeeds(fitWords("fit"));
    expect(readJson(folder, "fit/results.json").regions[0].ki).toBeCloseTo(regions[0].ki, 6);
  });

  test("shares no folder with another command or with the user's own files, though each may run again", () => {
    const before = readJson(folder, "out/results.json");
    expect(refusal(fitWords("out"))).toMatch(/holds the results of unspill pet quantify, which pet fit would replace/);
    expect(readJson(folder, "out/results.json")).toEqual(before);
    expect(refusal(words("Jane-Doe.nii.gz", "fit"))).toMatch(/holds the results of unspill pet fit/);
    succeeds(fitWords("fit"));
    writeFileSync(path("fit/results.json"), "");
    succeeds(fitWords("fit"));

    mkdirSync(path("mine"));
    writeFileSync(path("mine/results.tsv"), "mine");
    expect(refusal(fitWords("mine"))).toMatch(/results\.tsv would be replaced, and nothing shows that it is from/);
    expect(readdirSync(path("mine"))).toEqual(["results.tsv"]);
  });

  test("leaves no map or curve of an earlier run beside new results", () => {
    mkdirSync(path("again"));
    const earlier = { carotids: {}, regions: [{}], provenance: { settings: { glucoseMmolPerL: 5 } } };
    for (const name of ["results.json", "cmrglc.nii.gz", "tacs.tsv", "vt.nii.gz"]) {
      writeFileSync(path(`again/${name}`), JSON.stringify(earlier));
    }
    succeeds(words("Jane-Doe.nii.gz", "again"));
    const isKept = (name) => existsSync(path(`again/${name}`));
    expect(["cmrglc.nii.gz", "tacs.tsv", "vt.nii.gz", "ki.nii.gz"].filter(isKept)).toEqual(["vt.nii.gz", "ki.nii.gz"]);
  });

  test("refuses a file that is cut short, and writes nothing", () => {
    expect(refusal(words("cut.nii.gz", "none"))).toMatch(/cut short/);
    expect(existsSync(path("none"))).toBe(false);
  });
});
