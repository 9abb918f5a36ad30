// Needs the program snakemake.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readJson, scratchFolder, succeeds } from "../support/cli.js";
import {
  bloodTable,
  QUICK_PET,
  QUICK_SPECT,
  SPHERE_CELLS,
  writeBidsDataset,
  writeFiles,
  writeSpectStudies,
} from "../support/cohorts.js";

/** A shell would run or expand each part of it, and Snakemake would take the braces for a wildcard. */
const AWKWARD = "a b'; touch ran; '$(touch ran) `touch ran` {x y}";
const folder = scratchFolder();
const snakefile = succeeds("workflow").stdout.trim();

/** Returns the exit status, the subjects that got a job, and everything printed. */
function snakemake(config, ...words) {
  writeFiles(folder, { "cohort.json": JSON.stringify(config) });
  const { error, status, stdout, stderr } = spawnSync(
    "snakemake",
    ["--snakefile", snakefile, "--configfile", "cohort.json", ...words],
    { cwd: folder, encoding: "utf8" },
  );
  if (error) throw error;
  const jobs = new Set([...stderr.matchAll(/wildcards: participant=(.+)/g)].map(([, subject]) => subject));
  return { status, jobs: [...jobs].sort(), log: stdout + stderr };
}

const statuses = (out) => readJson(folder, out, "results.json").studies.map(({ name, status }) => `${name} ${status}`);

test("a BIDS dataset gets one job for each subject that is due, and a report though one fails", async () => {
  const [bids, out] = [`data ${AWKWARD}`, `out ${AWKWARD}`];
  await writeBidsDataset(join(folder, bids), ["sub-01_ses-a", "sub-01_ses-b", "sub-02"]);
  const blood = `${bids}/sub-02/pet/sub-02_recording-manual_blood.tsv`;
  writeFiles(folder, { [blood]: "time\n" });
  const config = { bids, out, threads: 1, options: [...QUICK_PET, "--t-star", 20, "--tracer", `FDG ${AWKWARD} {sub}`] };

  const first = snakemake(config, "--cores", "2");
  expect([first.status, first.jobs], first.log).toEqual([1, ["sub-01", "sub-02"]]);
  expect(statuses(out)).toEqual(["sub-02 failed", "sub-01_ses-a ok", "sub-01_ses-b ok"]);
  expect(readJson(folder, out, "sub-01/ses-a/pet/sub-01_ses-a_results.json").provenance.settings).toMatchObject({
    tStarMinutes: 20,
    tracer: config.options.at(-1),
  });

  writeFiles(folder, { [blood]: bloodTable(1.01) });
  const second = snakemake(config, "--cores", "2");
  expect([second.status, second.jobs], second.log).toEqual([0, ["sub-02"]]);
  expect(statuses(out)).toContain("sub-02 ok");

  const third = snakemake(config, "--cores", "2");
  expect([third.status, third.jobs], third.log).toEqual([0, []]);
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

test("a table of SPECT studies runs with each job submitted as a script, as on a cluster", async () => {
  await writeSpectStudies(folder, ["one", "two"]);
  const rows = [`${AWKWARD}\tone/counts.hs\tone/mu.nii.gz`, "Müller\ttwo/counts.hs\ttwo/mu.nii.gz"];
  writeFiles(folder, { "studies.tsv": ["subject\tprojections\tmu", ...rows].join("\n") });
  const options = [...QUICK_SPECT, "--camera", "one/camera.json", `--sphere=${SPHERE_CELLS[0]}`];
  const config = { table: "studies.tsv", out: "spect", threads: 1, options };
  const { status, jobs, log } = snakemake(config, "--jobs", "2", "--cluster-sync", "bash");
  expect([status, jobs], log).toEqual([0, ["sub-Müller", "sub-a-b-touch-ran-touch-ran-touch-ran-x-y"]]);
  expect(readJson(folder, "spect/results.json").studies.map(({ rows }) => rows.length)).toEqual([1, 1]);
  expect(readdirSync(folder)).not.toContain("ran");
});

test("a mistyped setting is refused", () => {
  const { status, log } = snakemake({ bids: "data", out: "out", option: [] }, "--cores", "1");
  expect([status, log]).toEqual([1, expect.stringContaining("Unknown settings ['option']")]);
});
