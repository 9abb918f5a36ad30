import { join } from "node:path";
import { median, range, sum } from "d3-array";
import { Inputs, writeOutputs } from "../dist/cli/node.js";
import { encodeLabels } from "../dist/formats/labels.js";
import { centredGrid, encodeImage, openDrawing, openDynamicPet, readVolume } from "../dist/index.js";
import { torsoSpheres } from "../dist/phantoms/torso.js";
import { findChromium, openPage, startBrowser, startServer } from "../test/support/browser.js";
import { resampledScan } from "./pet-scans.js";
import { FIFTY_SPHERES, SIZES, simulate, writeLargeMaps } from "./spect-studies.js";
import { timeCommand, withScratchFolder } from "./support.js";

const EDITS = 3;
const NOTE =
  "Each job counts all the time that the page is busy, from the drop to the export. The aim is at most 1.5 times the " +
  "command. Chromium draws without a graphics card here, on the same cores.";

/** Each edit is a dab of the brush on the rim of another lesion. */
async function timeEdits(workbench) {
  const edits = [];
  await workbench.page.keyboard.press("Escape");
  await workbench.press("Paint");
  for (const _ of range(EDITS)) {
    for (const key of [".", "ArrowRight", "ArrowRight"]) await workbench.page.locator(".pane.axial").press(key);
    await workbench.drawn();
    await workbench.page.keyboard.press("Enter");
    await workbench.idle();
    edits.push((await workbench.seconds("edit")).at(-1));
  }
  return median(edits);
}

/** One job in a fresh page, and the same as a command. Both take every core. */
async function timeJob(open, folder, { work, job, files, words, editWork }) {
  const at = (name) => join(folder, name);
  // First, because a closing page keeps the cores busy.
  const paths = words.map((word) => (files.includes(word) ? at(word) : word));
  const { seconds: peerSeconds } = timeCommand([job, "quantify", ...paths, "--out", at("out")], 1);
  const workbench = await open();
  await workbench.drop(...files.map(at));
  if (job === "pet") await workbench.type(/Plasma glucose/, 5);
  await workbench.press(job === "pet" ? "Quantify" : "Reconstruct");
  await workbench.drawn();
  await workbench.press("Export");
  await workbench.button("Download everything").waitFor();
  const rows = [{ work, seconds: sum(await workbench.seconds("task")) }];
  if (editWork) rows.push({ work: editWork, seconds: await timeEdits(workbench) });
  await workbench.close();
  return rows.map((row) => ({ ...row, work: `workbench, ${row.work}`, peer: `${job} quantify`, peerSeconds }));
}

async function* spectJobs(folder) {
  for (const [stem, spheres] of Object.entries({ one: [torsoSpheres()[1]], fifty: FIFTY_SPHERES })) {
    const edits = spheres.map((sphere, order) => ({ kind: "sphere", label: order + 1, ...sphere }));
    await writeOutputs(folder, await encodeLabels((await openDrawing({})(edits)).labelMap, stem));
  }
  for (const size of SIZES.slice(0, 3)) {
    simulate(folder, size);
    const job = (what, labels, [option, map] = ["--mu", "mu.nii.gz"]) => ({
      work: `SPECT ${size.bins} × ${size.rows}, ${size.views} views, ${what}`,
      job: "spect",
      files: ["counts.hs", "counts.s", "camera.json", map, labels],
      words: ["counts.hs", "--camera", "camera.json", option, map, "--labels", labels],
    });
    yield job("1 lesion", "one.nii.gz");
    if (size === SIZES[2])
      yield { ...job("20 lesions", "lesions.nii.gz"), editWork: "estimate after an edit, 20 lesions" };
    if (size !== SIZES[1]) continue;
    yield job("50 lesions", "fifty.nii.gz");
    writeLargeMaps(folder);
    const ct = await readVolume(await new Inputs().open(join(folder, "ct.nii"), "CT"));
    await writeOutputs(folder, await encodeImage({ ...ct, modality: "CT", unit: "HU" }, "ct"));
    yield job("512 × 512 × 400 DICOM CT and labels", "large-labels.nii", ["--ct", "ct"]);
  }
}

async function* petJobs(folder) {
  timeCommand(["simulate", "pet", "--out", folder, "--seed", 21], 1);
  const job = (what, ...scan) => ({
    work: `PET ${what}`,
    job: "pet",
    files: [...scan, "regions.nii.gz", "regions.tsv", "venous_blood.tsv", "venous_blood.json"],
    words: [scan[0], "--blood", "venous_blood.tsv", "--labels", "regions.nii.gz", "--glucose", 5],
  });
  yield job("256 × 256 × 63 × 24, .nii.gz", "pet.nii.gz", "pet.json");
  const scan = await openDynamicPet(await new Inputs().open(join(folder, "pet.nii.gz"), "PET"));
  const small = resampledScan(scan, centredGrid([128, 128, 47], [2, 2, 3.27]), 24);
  await writeOutputs(folder, await encodeImage(small, "series"));
  yield job("128 × 128 × 47 × 24, DICOM", "series");
  const hrrt = resampledScan(scan, centredGrid([256, 256, 207], [1.22, 1.22, 1.22]), 38);
  await writeOutputs(folder, await encodeImage(hrrt, "hrrt.nii"));
  yield job("256 × 256 × 207 × 38, .nii", "hrrt.nii", "hrrt.json");
}

export default async () => {
  if (!findChromium()) {
    console.error("Workbench skipped: chromium is not on the PATH.");
    return [];
  }
  const [browser, server, rows] = [await startBrowser(), await startServer(), []];
  const open = () => openPage(browser, server.origin);
  try {
    for (const jobs of [spectJobs, petJobs]) {
      await withScratchFolder(async (folder) => {
        for await (const job of jobs(folder)) rows.push(...(await timeJob(open, folder, job)));
      });
    }
  } finally {
    server.stop();
    await browser.close();
  }
  rows[0].note = NOTE;
  return rows;
};
