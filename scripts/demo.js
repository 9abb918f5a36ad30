// Both main jobs on simulated studies, through the command line, with the results beside the truth.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { mean } from "d3-array";
import { printTable } from "../dist/cli/terminal.js";
import { formatNumber } from "../dist/core/format-number.js";

const COMMAND = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const FOLDER = "demo-output";

function unspill(...words) {
  console.log(`$ unspill ${words.flat().join(" ")}`);
  execFileSync(process.execPath, [COMMAND, ...words.flat()], { stdio: ["ignore", "ignore", "inherit"] });
}

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const errorOf = (value, truth) => `${value < truth ? "−" : "+"}${Math.abs(100 * (value / truth - 1)).toFixed(1)}%`;

function spect() {
  console.log("SPECT: twenty 16 mm spheres in a torso, 30 million counts\n");
  const at = (name) => join(FOLDER, "spect", name);
  unspill("simulate", "spect", "--out", at(""));
  unspill(
    ["spect", "quantify", at("counts.hs"), "--mu", at("mu.nii.gz"), "--camera", at("camera.json")],
    ["--labels", at("lesions.nii.gz"), "--out", at("results")],
  );
  const { labels } = readJson(at("truth.json"));
  const { lesions, unit } = readJson(at("results/results.json"));
  const row = (name, truth, imageMean, estimate, error) => [
    name,
    ...[truth, imageMean].map((value) => formatNumber(value)),
    errorOf(imageMean, truth),
    `${formatNumber(estimate)}${error ? ` ± ${error.toFixed(1).padStart(4)}` : ""}`,
    errorOf(estimate, truth),
  ];
  const truths = lesions.map(({ label }) => labels[label].concentration);
  const meanOf = (field) => mean(lesions, (lesion) => lesion[field]);
  console.log();
  printTable(
    [unit, "Truth", "Image mean", "Error", "VOIest", "Error"],
    [
      ...lesions.map(({ label, imageMean, concentration, standardError }, order) =>
        row(labels[label].name, truths[order], imageMean, concentration, standardError),
      ),
      row("Mean", mean(truths), meanOf("imageMean"), meanOf("concentration")),
    ],
  );
  console.log(`\nReport: ${at("results/report.html")}\n`);
}

function pet() {
  console.log("PET: an hour of FDG in a head with 5 mm carotids, and four venous samples\n");
  const at = (name) => join(FOLDER, "pet", name);
  unspill("simulate", "pet", "--out", at(""));
  const { regions: truth, glucoseMmolPerL } = readJson(at("truth/truth.json"));
  unspill(
    ["pet", "quantify", at("pet.nii.gz"), "--blood", at("venous_blood.tsv"), "--glucose", String(glucoseMmolPerL)],
    ["--labels", at("regions.nii.gz"), "--out", at("results")],
  );
  console.log();
  printTable(
    ["CMRglc, µmol/100 cm³/min", "With the true input", "From the carotids", "Error"],
    readJson(at("results/results.json")).regions.map(({ label, name, cmrglc }) => [
      name,
      ...[truth[label].cmrglc, cmrglc].map((value) => formatNumber(value)),
      errorOf(cmrglc, truth[label].cmrglc),
    ]),
  );
  console.log(`\nReport: ${at("results/report.html")}`);
}

spect();
pet();
