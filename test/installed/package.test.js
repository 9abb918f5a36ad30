// The package as a user gets it: packed, and installed outside the checkout. Needs the npm registry and chromium.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build, preview } from "vite";
import { beforeAll, expect, test } from "vitest";
import { openPage, startBrowser, startServer } from "../support/browser.js";
import { readJson, scratchFolder } from "../support/cli.js";
import {
  QUICK_PET,
  QUICK_SPECT,
  SPHERE_CELLS,
  writeBidsDataset,
  writeFiles,
  writeSpectStudies,
} from "../support/cohorts.js";
import { LESION_KBQ_PER_ML } from "../support/small-torso.js";
import { TRUE_KI } from "../support/toy-head.js";

const project = scratchFolder();
const command = join(project, "node_modules/.bin/unspill");

function run(program, words, cwd = project) {
  const { status, stdout, stderr } = spawnSync(program, words, { cwd, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** A sphere in a block at 20 kBq/mL, on two threads. */
const COMPUTATION = `
import { centredGrid, type LesionResult, quantifySpect, type SpectStudy, simulateSpect, sphereOutlines } from "unspill";

export async function estimate(): Promise<number> {
  const grid = centredGrid([12, 12, 12], [10, 10, 10]);
  const filled = (value: number) => ({ ...grid, data: new Float32Array(12 ** 3).fill(value) });
  const maps = { activity: filled(20), mu: filled(0.15) };
  const { noisefree, camera, mu } = await simulateSpect({ maps, bins: 32, views: 24, pixelMm: 7, threads: 2 });
  const study: SpectStudy = { scan: noisefree, camera, attenuation: { mu } };
  const outlines = sphereOutlines([{ centreMm: [0, 0, 0], diameterMm: 25 }]);
  const { results } = await quantifySpect(study, outlines, { isPositionFixed: true, threads: 2 });
  const [lesion]: LesionResult[] = results.lesions;
  return lesion.concentration;
}
`;

beforeAll(() => {
  const [{ filename }] = JSON.parse(
    run("npm", ["pack", "--json", "--ignore-scripts", "--pack-destination", project], "."),
  );
  writeFiles(project, { "package.json": '{ "private": true, "type": "module" }', "estimate.ts": COMPUTATION });
  run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", "--engine-strict", `./${filename}`]);
});

test("the lock file names no registry, and the command the package's version", () => {
  expect(readFileSync("package-lock.json", "utf8")).not.toContain('"resolved"');
  expect(run(command, ["--version"]).trim()).toBe(readJson("package.json").version);
});

test("the installed command quantifies a SPECT study", async () => {
  await writeSpectStudies(project, ["."]);
  const inputs = ["counts.hs", "--mu", "mu.nii.gz", "--camera", "camera.json", `--sphere=${SPHERE_CELLS[0]}`];
  run(command, ["spect", "quantify", ...inputs, ...QUICK_SPECT, "--out", "spect"]);
  expect(
    Math.abs(readJson(project, "spect/results.json").lesions[0].concentration / LESION_KBQ_PER_ML - 1),
  ).toBeLessThan(0.15);
});

test("the installed command quantifies a PET dataset, and finds its workflow", async () => {
  await writeBidsDataset(join(project, "bids"), ["sub-01"]);
  run(command, ["bids", "bids", "pet", "participant", ...QUICK_PET, "--labels", "bids/derivatives/atlas"]);
  expect(readJson(project, "pet/sub-01/pet/sub-01_results.json").regions[0].ki / TRUE_KI).toBeCloseTo(1, 1);
  expect(existsSync(run(command, ["workflow"]).trim())).toBe(true);
});

test("a strict TypeScript project resolves every type, with no other package's", () => {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: false,
    target: "ES2023",
    module: "NodeNext",
    types: [],
  };
  writeFiles(project, {
    "tsconfig.json": JSON.stringify({ compilerOptions, files: ["estimate.ts", "disk.ts"] }),
    "disk.ts": `
      import { readVolume } from "unspill";
      import { Inputs } from "unspill/node";
      // @ts-expect-error The types are real, so a volume is no number.
      export const volume: number = await readVolume(await new Inputs().open("mu.nii.gz", "map"));`,
  });
  expect(run(resolve("node_modules/.bin/tsc"), [])).toBe("");
});

test("the installed workbench opens, and a Vite page computes with the library", async () => {
  writeFiles(project, {
    "index.html": `<!doctype html><link rel="icon" href="data:,"><output></output><script type="module">
      import { estimate } from "./estimate.ts";
      document.querySelector("output").textContent = await estimate();</script>`,
  });
  const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
  const config = {
    root: project,
    configFile: false,
    logLevel: "error",
    preview: { host: "127.0.0.1", port: 0, headers },
  };
  await build(config);
  const [site, workbench, browser] = await Promise.all([preview(config), startServer(command), startBrowser()]);
  try {
    const own = await openPage(browser, new URL(site.resolvedUrls.local[0]).origin);
    expect(Number(await own.page.locator("output:not(:empty)").textContent()) / 20).toBeCloseTo(1, 1);
    const installed = await openPage(browser, workbench.origin);
    await installed.page.getByRole("button").first().waitFor();
    expect([...own.faults, ...installed.faults]).toEqual([]);
  } finally {
    workbench.stop();
    await Promise.all([browser.close(), site.close()]);
  }
});
