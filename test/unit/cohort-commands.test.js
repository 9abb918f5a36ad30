import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { openBidsCohort, openSpectCohort, summariseCohort } from "../../dist/cli/node.js";
import { areInputsUnchanged, StudyInputs } from "../../dist/cli/study-inputs.js";
import { StudyProcess } from "../../dist/cli/study-process.js";
import { decodeTsv } from "../../dist/formats/results-files.js";
import { readJson, refusal, scratchFolder, start, succeeds, unspill } from "../support/cli.js";
import {
  bloodTable,
  QUICK_PET,
  QUICK_SPECT,
  SPHERE_CELLS,
  writeBidsDataset,
  writeFiles,
  writeSpectStudies,
} from "../support/cohorts.js";
import { TRUE_KI } from "../support/toy-head.js";

const statusesOf = ({ studies }) => Object.fromEntries(studies.map(({ name, status }) => [name, status]));
const groupRows = (out) => decodeTsv(readFileSync(join(out, "results.tsv"), "utf8"), ["name"]);

describe("unspill bids", async () => {
  const folder = scratchFolder();
  const [dataset, out] = ["dataset", "out"].map((name) => join(folder, name));
  await writeBidsDataset(dataset, ["sub-01", "sub-02", "sub-03_ses-a_trc-FDG_run-1"]);
  const doubtful = "sub-03_ses-a_trc-FDG_run-1";
  const brokenSidecar = "sub-02/pet/sub-02_pet.json";
  const soundSidecar = readFileSync(join(dataset, brokenSidecar));
  writeFiles(dataset, {
    [brokenSidecar]: "{",
    "participants.tsv": "participant_id\tglucose\nsub-01\t5\nsub-02\t6\nsub-03\tn/a\n",
    "sub-03/ses-a/pet/sub-03_ses-a_trc-PIB_recording-manual_blood.tsv": bloodTable(),
  });
  const options = [...QUICK_PET, "--labels", join(dataset, "derivatives/atlas")];
  const participants = (...more) => ["bids", dataset, out, "participant", ...options, ...more];
  const statuses = async (given) => statusesOf(await summariseCohort(await openBidsCohort(dataset), out, given));

  test("goes on past a bad subject, says so in its exit status, and writes derivatives", () => {
    const { status, stdout, stderr } = unspill(participants());
    expect([status, stdout.trim().split("\n").at(-1)]).toEqual([1, "2 analysed, 0 already current, 1 failed."]);
    expect(stderr).toMatch(/error: sub-02: sub-02_pet\.json is not valid JSON/);
    expect(readJson(out, "dataset_description.json")).toMatchObject({
      DatasetType: "derivative",
      GeneratedBy: [{ Name: "unspill" }],
    });
    expect(readdirSync(join(out, "sub-01/pet"))).toEqual(
      expect.arrayContaining(
        [
          "report.html",
          "desc-ki_mimap.nii.gz",
          "label-carotids_mask.nii.gz",
          "recording-image_desc-input_blood.tsv",
        ].map((name) => `sub-01_${name}`),
      ),
    );
    const { regions, provenance } = readJson(out, "sub-01/pet/sub-01_results.json");
    expect(Math.abs(regions[0].ki / TRUE_KI - 1)).toBeLessThan(0.02);
    expect([regions[1].name, provenance.settings.glucoseMmolPerL, provenance.inputs.length]).toEqual(["=left", 5, 7]);
    expect(existsSync(join(out, "sub-02"))).toBe(false);
  });

  test("puts failed and doubtful scans first in the group, without being told the options again", () => {
    succeeds("bids", dataset, out, "group");
    const rows = groupRows(out);
    expect(rows.map((row) => [row.participant_id, row.session_id, row.status, row.name])).toEqual([
      ["sub-02", undefined, "failed", undefined],
      ["sub-03", "ses-a", "doubtful", "<b>right</b>"],
      ["sub-03", "ses-a", "doubtful", "=left"],
      ["sub-01", undefined, "ok", "<b>right</b>"],
      ["sub-01", undefined, "ok", "=left"],
    ]);
    const { ki, cmrglc } = readJson(out, "sub-01/pet/sub-01_results.json").regions[1];
    expect([rows[4].ki, rows[4].cmrglc, rows[2].cmrglc]).toEqual([ki, cmrglc, undefined]);
    expect(readFileSync(join(out, "results.tsv"), "utf8")).toContain("'=left");
    const report = readFileSync(join(out, "report.html"), "utf8");
    expect(report).toContain("&lt;b&gt;right");
    expect(report).not.toMatch(/NaN|undefined|unspill-test/);
    expect(existsSync(join(out, /href="(.*?)"/.exec(report)[1]))).toBe(true);
  });

  test("redoes only the repaired subject, even after the others' files were touched", () => {
    writeFiles(dataset, { [brokenSidecar]: soundSidecar });
    utimesSync(join(dataset, "sub-01/pet/sub-01_pet.nii"), new Date(), new Date());
    expect(succeeds(participants("--threads", 1)).stdout).toMatch(/sub-02: done[\s\S]*1 analysed, 2 already current/);
  });

  test.each([
    ["its blood", "sub-01/pet/sub-01_recording-manual_blood.tsv", bloodTable(2)],
    ["a new recording", "sub-01/pet/sub-01_recording-late_blood.tsv", bloodTable()],
    ["a new inherited sidecar", "sub-01/sub-01_pet.json", '{"InjectionStart": 5}'],
    ["its glucose", "participants.tsv", "participant_id\tglucose\nsub-01\t5.5\nsub-02\t6\n"],
    ["new label names", "derivatives/atlas/sub-01/pet/sub-01_dseg.tsv", "index\tname\n1\tone\n"],
    ["one of its outputs", "../out/sub-01/pet/sub-01_results.tsv", "label\n"],
  ])("keeps a result out of the group after a change to %s", async (_, name, contents) => {
    const path = join(dataset, name);
    const earlier = existsSync(path) && { bytes: readFileSync(path), ...statSync(path) };
    writeFiles(dataset, { [name]: contents });
    if (earlier) utimesSync(path, earlier.atimeMs / 1000, earlier.mtimeMs / 1000);
    expect(await statuses()).toEqual({ "sub-01": "outdated", "sub-02": "ok", [doubtful]: "doubtful" });
    expect(groupRows(out)[0]).toMatchObject({ participant_id: "sub-01", ki: undefined });
    if (earlier) writeFiles(dataset, { [name]: earlier.bytes });
    else rmSync(path);
    expect((await statuses())["sub-01"]).toBe("ok");
  });

  test("takes other settings, or another build, for outdated", async () => {
    expect(new Set(Object.values(await statuses({ tStar: 20 })))).toEqual(new Set(["outdated"]));
    const build = join(folder, "build");
    for (const name of ["dist", "package.json"]) cpSync(name, join(build, name), { recursive: true });
    symlinkSync(resolve("node_modules"), join(build, "node_modules"));
    const dryRun = () =>
      execFileSync(process.execPath, [join(build, "dist/cli/main.js"), ...participants("--dry-run")]);
    expect(`${dryRun()}`).toContain("sub-01\tsub-01\tcurrent");
    appendFileSync(join(build, "dist/pet/quantify.js"), "\n");
    expect(`${dryRun()}`).toMatch(/sub-01\tdue\t.*another version/);
  });

  test("leaves whole results when killed, and no mixture of settings in the group", async () => {
    const run = start(participants("--t-star", 20));
    await once(run.stdout, "data");
    run.kill("SIGKILL");
    await once(run, "close");
    const { studies } = await summariseCohort(await openBidsCohort(dataset), out);
    const tStar = ({ name }) =>
      readJson(out, `${name.split("_").slice(0, 2).join("/")}/pet/${name}_results.json`).provenance.settings
        .tStarMinutes;
    expect(studies.map(tStar)).toEqual(studies.map(({ status }) => (status === "outdated" ? 15 : 20)));
    expect(statusesOf({ studies })["sub-01"]).toBe("ok");
  });

  test("lets jobs for different subjects share the folder, drops outputs that no longer arise, and keeps edits", async () => {
    writeFiles(dataset, { "participants.tsv": "participant_id\tglucose\nsub-01\t5\n" });
    const mask = "sub-02/pet/sub-02_label-carotids_mask.nii.gz";
    writeFiles(out, { [mask]: "redrawn" });
    const runs = ["02", "sub-03"].map((label) => start(participants("--t-star", 20, "--participant-label", label)));
    expect((await Promise.all(runs.map((run) => once(run, "close")))).map(([status]) => status)).toEqual([0, 0]);
    expect(await statuses()).toEqual({ "sub-01": "ok", "sub-02": "ok", [doubtful]: "doubtful" });
    expect(readdirSync(join(out, "sub-02/pet")).filter((name) => name.includes("cmrglc"))).toEqual([]);
    expect(readFileSync(join(out, `${mask}.edited`), "utf8")).toBe("redrawn");
    expect(readdirSync(join(out, ".unspill/sub-02/pet/sub-02"))).toEqual(["record.json", "request.json"]);
  });

  test("refuses an unknown subject, the dataset as its output, and a group without results", () => {
    expect(refusal(participants("--participant_label", "09"))).toMatch(/no participant "09"/);
    expect(refusal("bids", dataset, dataset, "participant")).toMatch(/holds another dataset/);
    expect(refusal("bids", dataset, join(folder, "empty"), "group")).toMatch(/participant level first/);
  });
});

describe("unspill spect cohort", async () => {
  const folder = scratchFolder();
  const [project, out] = [join(folder, "project"), join(folder, "project/out")];
  await writeSpectStudies(project, ["Jane Doe", "John Roe"]);
  writeFiles(project, {
    "Max Moe/counts.hs": readFileSync(join(project, "Jane Doe/counts.hs")),
    "studies.csv": [
      "Subject;Time point;Projections;Mu;Sphere;Ward",
      `P 1;24 h;Jane Doe\\counts.hs;Jane Doe\\mu.nii.gz;"${SPHERE_CELLS.join("; ")}";East`,
      `P2;;Max Moe/counts.hs;Jane Doe/mu.nii.gz;${SPHERE_CELLS[0]};`,
      `P3;;John Roe/counts.hs;John Roe/mu.nii.gz;${SPHERE_CELLS[1]};`,
    ].join("\r\n"),
  });
  const [table, camera] = ["studies.csv", "Jane Doe/camera.json"].map((name) => join(project, name));

  test("gives what spect quantify gives, and keeps patients' names out of the output folder", () => {
    const run = unspill("spect", "cohort", table, out, "participant", "--camera", camera, QUICK_SPECT);
    expect([run.status, run.stderr]).toEqual([1, expect.stringMatching(/not used: "Ward"[\s\S]*error: sub-P2: /)]);
    const [counts, mu] = ["counts.hs", "mu.nii.gz"].map((name) => join(project, "Jane Doe", name));
    const spheres = SPHERE_CELLS.map((cell) => `--sphere=${cell}`);
    succeeds("spect", "quantify", counts, "--mu", mu, "--camera", camera, spheres, QUICK_SPECT, "--out", folder);
    expect(readJson(out, "sub-P-1/ses-24-h/results.json")).toEqual(readJson(folder, "results.json"));

    succeeds("spect", "cohort", table, out, "group");
    const rows = groupRows(out);
    expect(rows.map((row) => row.participant_id).sort()).toEqual(["sub-P-1", "sub-P-1", "sub-P2", "sub-P3"]);
    expect(rows[0].status).toBe("failed");
    const texts = readdirSync(out, { recursive: true }).filter((name) => /(results|record|report)\.\w+$/.test(name));
    expect(texts.map((name) => readFileSync(join(out, name), "utf8")).join()).not.toMatch(/Doe|Roe|Moe|East/);
  });

  test("keeps results when the project moves, and sees a change in a header's data file", async () => {
    const moved = join(folder, "moved");
    renameSync(project, moved);
    const data = readFileSync(join(moved, "John Roe/counts.s"));
    writeFiles(moved, { "John Roe/counts.s": data.reverse() });
    const group = await summariseCohort(await openSpectCohort(join(moved, "studies.csv")), join(moved, "out"));
    expect(statusesOf(group)).toEqual({
      "sub-P-1_ses-24-h": expect.stringMatching(/ok|doubtful/),
      "sub-P2": "failed",
      "sub-P3": "outdated",
    });
  });
});

test("a study whose process dies fails alone", async () => {
  const worker = new StudyProcess();
  const job = { modality: "pet", files: [{ path: "absent.nii" }], options: {}, warnings: [] };
  vi.stubEnv("NODE_OPTIONS", "--import=data:text/javascript,process.kill(process.pid,9)");
  await expect(worker.run({ job })).rejects.toThrow(/stopped \(SIGKILL\)/);
  vi.unstubAllEnvs();
  await expect(worker.run({ job })).rejects.toThrow(/no such file/);
  worker.close();
});

describe("a result's inputs", () => {
  const folder = scratchFolder();
  const dicom = (text) => `${" ".repeat(128)}DICM${text}`;

  test.each([
    ["a folder", "series", (file) => file.contents()],
    ["one file of a series", "slices/1", (file) => file.neighbours()],
  ])("given as %s change with its DICOM files alone", async (_, name, read) => {
    const series = join(folder, name.split("/")[0]);
    writeFiles(series, { 1: dicom("a"), 2: dicom("b") });
    const job = { files: [{ path: join(folder, name) }] };
    const inputs = new StudyInputs(job);
    await read(await inputs.open(job.files[0].path, "CT"));
    const isUnchangedBy = (files) => {
      writeFiles(series, files);
      return areInputsUnchanged(job, inputs.sightings());
    };
    expect(await isUnchangedBy({ "notes.txt": "checked" })).toBe(true);
    expect(await isUnchangedBy({ 2: dicom("c") })).toBe(false);
    expect(await isUnchangedBy({ 2: dicom("b") })).toBe(true);
    expect(await isUnchangedBy({ 3: dicom("d") })).toBe(false);
  });

  test("change when a companion that was looked for appears", async () => {
    writeFiles(folder, { "labels.nii": "" });
    const job = { files: [{ path: join(folder, "labels.nii") }] };
    const inputs = new StudyInputs(job);
    await (await inputs.open(job.files[0].path, "labels")).sibling("labels.tsv");
    expect(await areInputsUnchanged(job, inputs.sightings())).toBe(true);
    writeFiles(folder, { "labels.tsv": "" });
    expect(await areInputsUnchanged(job, inputs.sightings())).toBe(false);
  });
});
